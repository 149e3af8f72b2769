//! Workloads that allocate, and so run on the collector.

mod churn;
mod humongous;
mod lru;
mod outside;
mod trees;

use std::any::TypeId;
use std::marker::PhantomData;

pub use outside::AllocatingWorkload;
pub(crate) use outside::{Compiled, allocating_recipe};

use super::{Plan, Recipe, Shape, Workload};
use crate::barrier::{AnyBarrier, Barrier};
use crate::collect::{self, Config, Root, Scope};
use crate::{Error, Result};

pub(super) const ALL: &[Recipe] =
    &[churn::RECIPE, churn::LARGE, lru::RECIPE, trees::RECIPE, humongous::RECIPE];

const YOUNG: u64 = 64 << 20;
const SMALLEST_DEFAULT_HEAP: u64 = 256 << 20;
const LARGEST_DEFAULT_HEAP: u64 = 8 << 30;

/// The settings of a collected heap. `None` leaves one to the workload.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Collected {
    pub heap: Option<u64>,
    pub young: Option<u64>,
}

impl Collected {
    pub const UNSET: Self = Self { heap: None, young: None };
}

/// One mutator's part of an allocating workload.
pub trait Program<B: Barrier>: Send {
    /// Makes about `stores` stores, and returns how many. A poll follows each call.
    ///
    /// # Errors
    /// If the heap has no room, or with [`Error::Corrupt`] if its objects are not as it left them.
    fn operate(&mut self, scope: &mut Scope<'_, B>, stores: usize) -> Result<usize>;

    /// Checks its objects against what it did, once every mutator has stopped.
    ///
    /// # Errors
    /// With [`Error::Corrupt`], which fails the round.
    fn check(&self, scope: &Scope<'_, B>) -> Result<()>;
}

pub(crate) type AnyScope<'a> = Scope<'a, AnyBarrier>;
pub(crate) type Programs = Vec<Box<dyn Program<AnyBarrier>>>;

/// One of our own programs. Only what is timed of it is compiled for each barrier.
trait Own: Send + 'static {
    fn operate<B: Barrier>(&mut self, scope: &mut Scope<'_, B>, stores: usize) -> Result<usize>;

    fn check(&self, scope: &AnyScope<'_>) -> Result<()>;
}

/// A program whose stores are compiled around `B`.
struct Behind<B, P>(P, PhantomData<fn(B)>);

impl<B: Barrier, P: Own> Program<AnyBarrier> for Behind<B, P> {
    fn operate(&mut self, scope: &mut AnyScope<'_>, stores: usize) -> Result<usize> {
        self.0.operate(scope.behind_mut::<B>(), stores)
    }

    fn check(&self, scope: &AnyScope<'_>) -> Result<()> {
        self.0.check(scope)
    }
}

/// Wraps each kind of program, for one barrier.
struct Wrappers {
    churn: Wrap<churn::Churn<{ churn::SLOTS }>>,
    large_churn: Wrap<churn::Churn<{ churn::LARGE_SLOTS }>>,
    lru: Wrap<lru::Cache>,
    trees: Wrap<trees::Trees>,
    humongous: Wrap<humongous::Arrays>,
}

type Wrap<P> = fn(P) -> Box<dyn Program<AnyBarrier>>;

fn wrap<B: Barrier, P: Own>(program: P) -> Box<dyn Program<AnyBarrier>> {
    Box::new(Behind::<B, P>(program, PhantomData))
}

/// An allocating workload, with its sizes settled.
pub(crate) struct Allocating {
    kind: Kind,
    pub(super) compiled: Compiled,
    /// All but the pipeline's options, which are the trial's.
    pub config: Config,
}

#[derive(Clone, Copy)]
enum Kind {
    Churn,
    LargeChurn,
    Lru { capacity: u32 },
    Trees { long_lived_nodes: u32 },
    Humongous,
    Outside,
}

impl Allocating {
    /// Allocates what is there before the first store, and returns each mutator's program, with its
    /// stores compiled around `B`.
    pub fn start<B: Barrier>(&self, scope: &mut AnyScope<'_>, shape: &Shape) -> Result<Programs> {
        let wrappers = Wrappers {
            churn: wrap::<B, _>,
            large_churn: wrap::<B, _>,
            lru: wrap::<B, _>,
            trees: wrap::<B, _>,
            humongous: wrap::<B, _>,
        };
        self.start_wrapped(scope, shape, &wrappers, TypeId::of::<B>())
    }

    #[inline(never)]
    fn start_wrapped(
        &self,
        scope: &mut AnyScope<'_>,
        shape: &Shape,
        wrap: &Wrappers,
        barrier: TypeId,
    ) -> Result<Programs> {
        let mutators = 0..shape.mutators;
        match self.kind {
            Kind::Churn => Ok(churn::start(scope, shape)?.map(wrap.churn).collect()),
            Kind::LargeChurn => Ok(churn::start(scope, shape)?.map(wrap.large_churn).collect()),
            Kind::Lru { capacity } => mutators
                .map(|mutator| lru::Cache::new(scope, shape, mutator, capacity).map(wrap.lru))
                .collect(),
            Kind::Trees { long_lived_nodes } => {
                let mut long_lived =
                    Some(trees::plant(scope, long_lived_nodes)?).zip(Some(long_lived_nodes));
                mutators
                    .map(|_| trees::Trees::new(scope, long_lived.take()).map(wrap.trees))
                    .collect()
            }
            Kind::Humongous => mutators
                .map(|mutator| humongous::Arrays::new(scope, shape, mutator).map(wrap.humongous))
                .collect(),
            Kind::Outside => self.compiled.start(scope, shape, barrier),
        }
    }
}

/// A workload that keeps about `live` bytes reachable.
fn build(shape: &Shape, kind: Kind, live: u64, default_stores: u64) -> anyhow::Result<Workload> {
    let Collected { heap, young } = shape.collected;
    let young = young.unwrap_or(heap.map_or(YOUNG, |heap| YOUNG.min(heap / 4)).max(shape.region));
    let roomy = young.saturating_add(live.saturating_mul(2)).saturating_mul(2);
    let heap = heap
        .unwrap_or(roomy.clamp(SMALLEST_DEFAULT_HEAP, LARGEST_DEFAULT_HEAP).next_power_of_two());
    let config = Config {
        heap_size: heap,
        young_size: young,
        region_size: shape.region,
        card_size: shape.card,
        track: shape.track,
        ..Config::default()
    };
    let collected = Collected { heap: Some(heap), young: Some(young) };
    Ok(Workload {
        shape: Shape { collected, track: shape.track, ..shape.common() },
        default_stores,
        geometry: config.geometry()?,
        kinds: Vec::new(),
        dense_slots: None,
        initial: Vec::new(),
        plan: Plan::Allocating(Allocating { kind, compiled: Compiled::default(), config }),
    })
}

/// A new object, in a root of its own.
fn rooted(scope: &mut AnyScope<'_>, shape: collect::Shape) -> Result<Root> {
    scope.allocate(shape).map(|(object, scope)| scope.root(Some(object)))
}

/// An object that the workload never replaced by null.
#[inline(always)]
fn present<T>(object: Option<T>) -> Result<T> {
    object.ok_or_else(|| damaged("a reference has become null"))
}

/// Fails unless the workload's own data is as it should be.
fn expect(is_intact: bool, problem: &str) -> Result<()> {
    if is_intact { Ok(()) } else { Err(damaged(problem)) }
}

#[cold]
fn damaged(problem: &str) -> Error {
    Error::Corrupt(problem.to_owned())
}

#[cfg(all(test, feature = "whitebox"))]
mod tests;
