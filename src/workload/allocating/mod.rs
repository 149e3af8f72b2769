//! Workloads that allocate, and so run on the collector. `docs/collector.md` specifies each.

mod churn;
mod humongous;
mod lru;
mod trees;

use super::outside::Compiled;
use super::{Plan, Recipe, Shape, Workload};
use crate::barrier::Barrier;
use crate::collect::{self, Config, Object, Root, Scope};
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

pub(crate) type Programs<B> = Vec<Box<dyn Program<B>>>;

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
    /// Allocates what is there before the first store, and returns each mutator's program.
    pub fn start<B: Barrier>(
        &self,
        scope: &mut Scope<'_, B>,
        shape: &Shape,
    ) -> Result<Programs<B>> {
        match self.kind {
            Kind::Churn => churn::start::<B, { churn::SLOTS }>(scope, shape),
            Kind::LargeChurn => churn::start::<B, { churn::LARGE_SLOTS }>(scope, shape),
            Kind::Lru { capacity } => {
                each_mutator(shape, |mutator| lru::Cache::new(scope, shape, mutator, capacity))
            }
            Kind::Trees { long_lived_nodes } => trees::start(scope, shape, long_lived_nodes),
            Kind::Outside => self.compiled.start(scope, shape),
            Kind::Humongous => {
                each_mutator(shape, |mutator| humongous::Arrays::new(scope, shape, mutator))
            }
        }
    }
}

fn each_mutator<B: Barrier, P: Program<B> + 'static>(
    shape: &Shape,
    mut program: impl FnMut(usize) -> Result<P>,
) -> Result<Programs<B>> {
    let boxed = |program| Box::new(program) as Box<dyn Program<B>>;
    (0..shape.mutators).map(|mutator| program(mutator).map(boxed)).collect()
}

pub(super) fn outside(shape: &Shape, live: u64, default_stores: u64) -> anyhow::Result<Workload> {
    build(shape, Kind::Outside, live, default_stores)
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
fn rooted<B: Barrier>(scope: &mut Scope<'_, B>, shape: collect::Shape) -> Result<Root> {
    scope.allocate(shape).map(|(object, scope)| scope.root(Some(object)))
}

/// An object that the workload never replaced by null.
#[inline(always)]
fn present(object: Option<Object<'_>>) -> Result<Object<'_>> {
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
