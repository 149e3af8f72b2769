//! The stage that the models of barriers share.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::Verdict;
use crate::barrier::{Barrier, Design, Properties};
use crate::heap::RegionKind::{self, Humongous, Old, Young};
use crate::heap::{Geometry, Heap, Ref, Region, Slot, Slots};
use crate::pipeline::refine::{Refiner, Refinery, Step};
use crate::protocol::Role;
use crate::remset::{self, RemSet};
use crate::sync::thread::{self, JoinHandle};
use crate::{Mutator, Options, Pipeline, Running};

const REGION: u64 = 16;
const CARD: u64 = 8;

thread_local! {
    /// Whether scenes are read as a runtime's heap is. All of a model's threads share this.
    pub(super) static IS_WALKED: Cell<bool> = const { Cell::new(false) };
}

/// No workers, and refinement wanted for any queued card. Buffers are too long to fill, so
/// mutators never assist. The sets take no lock that could order one refiner after another.
pub fn options() -> Options {
    Options {
        refiners: 0,
        backlog: Some(0),
        buffer: 8,
        remset: remset::PER_WORKER,
        ..Options::default()
    }
}

/// A pipeline on a tiny heap, for a [`Model`](super::Model) to play on.
///
/// The heap has one old region of two cards, with slots 0 and 1 in the first and 2 and 3 in the
/// second. Regions 1 to 3 each hold an object, and 3 is young. So are the others under
/// `defer_young`. Otherwise they are humongous, since a design on slots leaves a young target to
/// the pause, which would hide a race with a refiner.
///
/// Make a racing store the last to its card, so that nothing repairs a loss.
pub struct Scene<B: Barrier> {
    /// The pipeline.
    pub pipeline: Pipeline<B>,
    /// The four slots of the old region.
    pub old: Slots,
    /// Two fields of the object in region 3.
    pub young: Slots,
    objects: [Ref; 3],
}

impl<B: Barrier> Scene<B> {
    /// A scene with no store made yet.
    pub fn new(options: &Options) -> Arc<Self> {
        Arc::new(Self::with_sets(options, |sets| sets))
    }

    pub(super) fn with_sets(
        options: &Options,
        wrap: impl FnOnce(Box<dyn RemSet>) -> Box<dyn RemSet>,
    ) -> Self {
        Self::build(
            options,
            if options.defer_young { Young } else { Humongous },
            tracking_for::<B>,
            wrap,
        )
    }

    /// A scene whose objects are all young.
    pub(super) fn young(options: &Options) -> Self {
        Self::build(options, Young, tracking_for::<B>, |sets| sets)
    }

    /// The same, with no set for the old region.
    pub(super) fn young_only(options: &Options) -> Self {
        Self::build(options, Young, Heap::tracking_young_only, |sets| sets)
    }

    fn build(
        options: &Options,
        kind: RegionKind,
        tracking: fn(Heap) -> Heap,
        wrap: impl FnOnce(Box<dyn RemSet>) -> Box<dyn RemSet>,
    ) -> Self {
        let build = || -> crate::Result<Self> {
            let heap = Heap::new(Geometry::new(REGION, CARD, 4)?, &[Old, kind, kind, Young])?;
            let heap = walked_if_wanted(tracking(heap));
            let (old, young) = (heap.slots(0, 4)?, heap.slots(3 * REGION, 2)?);
            let object = |region| heap.reference(region * REGION);
            let objects = [object(1)?, object(2)?, object(3)?];
            let sets = wrap(options.build_sets(heap.geometry())?);
            Ok(Self {
                pipeline: Pipeline::start(Design::of::<B>(), heap, sets, options)?,
                old,
                young,
                objects,
            })
        };
        build().expect("the scene is valid")
    }

    /// One of the old region's slots.
    pub fn slot(&self, index: usize) -> Slot {
        self.old.at(index)
    }

    /// The object in `region`.
    pub fn object(&self, region: usize) -> Ref {
        self.objects[region - 1]
    }

    /// Stores into an object that is the two slots of a card.
    pub fn store(&self, running: &mut Running<'_, B>, slot: usize, region: usize) {
        let holder = self.old.slice(slot / 2 * 2..slot / 2 * 2 + 2);
        running.store_in(holder, self.slot(slot), self.object(region));
    }

    /// A parked mutator that has made one store, and still holds its card.
    pub fn mutator_holding(&self, slot: usize, region: usize) -> Mutator<B> {
        let mut mutator = self.pipeline.mutator();
        enter(&mut mutator, |running| self.store(running, slot, region));
        mutator
    }

    /// Makes one store, and leaves its card in the backlog.
    pub fn queue(&self, slot: usize, region: usize) {
        drop(self.mutator_holding(slot, region));
    }

    /// One of a worker's steps.
    pub(super) fn step(&self) -> Step {
        if !Properties::of::<B>().is_concurrent {
            return Step::Idle;
        }
        Refiner::new(Role::Worker).step(&self.pipeline.core.shared.refinery, &|| true)
    }

    /// Starts a thread that takes a worker's steps until there is nothing to do. Unlike a worker
    /// it does not take the safepoint's lock around each, which could hide a missing ordering.
    pub fn spawn_refiner(self: &Arc<Self>) -> JoinHandle<()> {
        self.spawn(|scene| {
            if Properties::of::<B>().is_concurrent {
                refine_until_idle(&scene.pipeline.core.shared.refinery);
            }
        })
    }

    /// Runs `work` on a thread of loom's.
    pub fn spawn<R: 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> R + 'static,
    ) -> JoinHandle<R> {
        let scene = Arc::clone(self);
        thread::spawn(move || work(&scene))
    }

    /// Runs `work` as a mutator, against a refiner that starts once the mutator is running.
    pub fn race(self: &Arc<Self>, work: impl FnOnce(&mut Running<'_, B>)) -> Verdict {
        let mut mutator = self.pipeline.mutator();
        let refiner = enter(&mut mutator, |running| {
            let refiner = self.spawn_refiner();
            work(running);
            refiner
        });
        join(refiner);
        self.drain()
    }

    /// Scans for the roots of these regions, checks them against the heap, and remembers them.
    pub fn scan_roots(&self, regions: &[u32]) -> Verdict {
        let regions = Vec::from_iter(regions.iter().copied().map(Region));
        let mut pause = self.pipeline.pause().map_err(|error| error.to_string())?;
        let found = std::sync::Mutex::new(BTreeSet::<Slot>::new());
        let visit = |_, roots: &[Slot]| found.lock().expect("never poisoned").extend(roots);
        pause.scan_roots(&regions, visit).map_err(|error| error.to_string())?;
        let (found, roots) = (found.into_inner().expect("never poisoned"), pause.roots(&regions));
        pause.remember(&roots);
        if found.iter().eq(&roots) {
            return Ok(());
        }
        Err(format!("a root is lost or false: the scan found {found:?} of {roots:?}"))
    }

    /// Drains what is pending, and checks the sets against the heap.
    pub fn drain(&self) -> Verdict {
        drain(&self.pipeline)
    }
}

pub(super) fn refine_until_idle(refinery: &Refinery) {
    loop {
        match Refiner::new(Role::Worker).step(refinery, &|| true) {
            Step::Worked => {}
            Step::Blocked(ticket) => refinery.wait_for(ticket),
            Step::Idle => return,
        }
    }
}

/// Gives the old region's slots to a walk, if the model that is running wants that.
fn walked_if_wanted(heap: Heap) -> Heap {
    if !IS_WALKED.get() {
        return heap;
    }
    heap.walked_by(|card, slots| {
        slots.extend(card.step_by(4).filter(|&slot| slot < REGION as usize));
        true
    })
}

/// `heap`, tracking as much as `B` can.
pub(super) fn tracking_for<B: Barrier>(heap: Heap) -> Heap {
    if B::YOUNG_ONLY { heap.tracking_young_only() } else { heap }
}

/// Drains what is pending, and checks the sets against the heap.
pub(super) fn drain<B: Barrier>(pipeline: &Pipeline<B>) -> Verdict {
    let report = pipeline.drain().map_err(|error| error.to_string())?.verify();
    match (report.lost, report.stranded) {
        (0, 0) => Ok(()),
        (0, _) => Err(format!("a card is stranded: {report}")),
        _ => Err(format!("an entry is lost: {report}")),
    }
}

pub(super) fn enter<B: Barrier, R>(
    mutator: &mut Mutator<B>,
    work: impl FnOnce(&mut Running<'_, B>) -> R,
) -> R {
    mutator.enter(work).expect("no model enters a scope twice")
}

pub(super) fn join<R>(thread: JoinHandle<R>) -> R {
    thread.join().expect("loom ends the model at a panic")
}
