//! Allocating workloads that other crates write.

use std::any::TypeId;

use super::{AnyScope, Kind, Program, Programs};
use crate::barrier::{AnyBarrier, Barrier};
use crate::collect::Scope;
use crate::workload::{REFINED_STORES, Recipe, Settings, Shape};
use crate::{Error, Result};

/// A program for each mutator, which allocates and stores on [the collector](crate::collect).
pub trait AllocatingWorkload: 'static {
    /// The name on the command line and in results.
    const NAME: &'static str;
    /// One line for `cardmark list`.
    const DESCRIPTION: &'static str;
    /// The stores of a round, unless `--stores` is given.
    const STORES: u64 = REFINED_STORES;

    /// About how much it keeps reachable, which sets the default `--heap`.
    fn live_bytes(settings: &Settings) -> u64;

    /// Makes one mutator's program, and whatever it needs before its first store. This is not timed.
    ///
    /// # Errors
    /// If the heap has no room.
    fn start<B: Barrier>(
        scope: &mut Scope<'_, B>,
        settings: &Settings,
        mutator: usize,
    ) -> Result<Box<dyn Program<B>>>;
}

pub(crate) fn allocating_recipe<W: AllocatingWorkload>() -> Recipe {
    Recipe {
        name: W::NAME,
        description: W::DESCRIPTION,
        build: |shape| {
            super::build(shape, Kind::Outside, W::live_bytes(&Settings::of(shape)), W::STORES)
        },
    }
}

type Start = fn(&mut AnyScope<'_>, &Settings, usize) -> Result<Box<dyn Program<AnyBarrier>>>;

/// An allocating workload's code, compiled around each of some barriers.
#[derive(Clone, Default)]
pub(crate) struct Compiled {
    workload: Option<TypeId>,
    starts: Vec<(TypeId, Start)>,
}

impl Compiled {
    pub fn add<W: AllocatingWorkload, B: Barrier>(&mut self) {
        self.workload = Some(TypeId::of::<W>());
        self.starts.push((TypeId::of::<B>(), |scope, settings, mutator| {
            Ok(Box::new(Typed(W::start::<B>(scope.behind_mut(), settings, mutator)?)))
        }));
    }

    pub fn is_of<W: AllocatingWorkload>(&self) -> bool {
        self.workload == Some(TypeId::of::<W>())
    }

    pub(super) fn start(
        &self,
        scope: &mut AnyScope<'_>,
        shape: &Shape,
        barrier: TypeId,
    ) -> Result<Programs> {
        let Some((_, start)) = self.starts.iter().find(|(compiled, _)| *compiled == barrier) else {
            return Err(Error::Invalid(format!(
                "the workload is not compiled for barrier {}; pair them with \
                 `Registry::with_allocating_behind`",
                scope.barrier_name()
            )));
        };
        (0..shape.mutators).map(|mutator| start(scope, &Settings::of(shape), mutator)).collect()
    }
}

struct Typed<B: Barrier>(Box<dyn Program<B>>);

impl<B: Barrier> Program<AnyBarrier> for Typed<B> {
    fn operate(&mut self, scope: &mut AnyScope<'_>, stores: usize) -> Result<usize> {
        self.0.operate(scope.behind_mut(), stores)
    }

    fn check(&self, scope: &AnyScope<'_>) -> Result<()> {
        self.0.check(scope.behind())
    }
}
