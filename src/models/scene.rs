//! The stage that the models of barriers share.
//!
//! The heap has one old region of two cards, with slots 0 and 1 in the first and 2 and 3 in the
//! second, and young regions 1 to 3. A model's racing store is the last to its card, so that
//! nothing repairs a loss.

use std::sync::Arc;

use super::Verdict;
use crate::barrier::{Barrier, Properties};
use crate::heap::RegionKind::{Old, Young};
use crate::heap::{Geometry, Heap, Ref, Slot, Slots};
use crate::refine::{Refiner, Role, Step};
use crate::remset::{self, RemSet};
use crate::sync::thread::{self, JoinHandle};
use crate::{Mutator, Options, Pipeline, Running};

const REGION: u64 = 16;
const CARD: u64 = 8;

/// No workers, and refinement wanted for any queued card. Buffers are too long to fill, so
/// mutators never assist. The sets take no lock that could order one refiner after another.
pub(super) fn options() -> Options {
    Options {
        refiners: 0,
        backlog: Some(0),
        buffer: 8,
        remset: remset::PER_WORKER,
        ..Options::default()
    }
}

pub(super) struct Scene<B: Barrier> {
    pub(super) pipeline: Pipeline<B>,
    pub(super) old: Slots,
    /// Two fields of the object in region 3.
    pub(super) young: Slots,
    objects: [Ref; 3],
}

impl<B: Barrier> Scene<B> {
    pub(super) fn new(options: &Options) -> Arc<Self> {
        Arc::new(Self::with_sets(options, |sets| sets))
    }

    pub(super) fn with_sets(
        options: &Options,
        wrap: impl FnOnce(Box<dyn RemSet>) -> Box<dyn RemSet>,
    ) -> Self {
        let build = || -> crate::Result<Self> {
            let heap = Heap::new(Geometry::new(REGION, CARD, 4)?, &[Old, Young, Young, Young])?;
            let heap = tracking_for::<B>(heap);
            let (old, young) = (heap.slots(0, 4)?, heap.slots(3 * REGION, 2)?);
            let object = |region| heap.reference(region * REGION);
            let objects = [object(1)?, object(2)?, object(3)?];
            let sets = wrap(options.build_sets(heap.geometry())?);
            Ok(Self { pipeline: Pipeline::with_sets(heap, sets, options)?, old, young, objects })
        };
        build().expect("the scene is valid")
    }

    pub(super) fn slot(&self, index: usize) -> Slot {
        self.old.at(index)
    }

    /// The object in young region `region`.
    pub(super) fn object(&self, region: usize) -> Ref {
        self.objects[region - 1]
    }

    /// Stores into an object that is the two slots of a card.
    pub(super) fn store(&self, running: &mut Running<'_, B>, slot: usize, region: usize) {
        let holder = self.old.slice(slot / 2 * 2..slot / 2 * 2 + 2);
        running.store_in(holder, self.slot(slot), self.object(region));
    }

    /// A parked mutator that has made one store, and still holds its card.
    pub(super) fn mutator_holding(&self, slot: usize, region: usize) -> Mutator<B> {
        let mut mutator = self.pipeline.mutator();
        enter(&mut mutator, |running| self.store(running, slot, region));
        mutator
    }

    /// Makes one store, and leaves its card in the backlog.
    pub(super) fn queue(&self, slot: usize, region: usize) {
        drop(self.mutator_holding(slot, region));
    }

    /// One of a worker's steps.
    pub(super) fn step(&self) -> Step {
        if !Properties::of::<B>().is_concurrent {
            return Step::Idle;
        }
        Refiner::new(Role::Worker).step(self.pipeline.modelled_refinery())
    }

    /// Starts a thread that takes a worker's steps until there is nothing to do. Unlike a worker
    /// it does not take the safepoint's lock around each, which could hide a missing ordering.
    pub(super) fn spawn_refiner(self: &Arc<Self>) -> JoinHandle<()> {
        self.spawn(|scene| {
            loop {
                match scene.step() {
                    Step::Worked => {}
                    Step::Blocked(ticket) => scene.pipeline.modelled_refinery().wait_for(ticket),
                    Step::Idle => return,
                }
            }
        })
    }

    pub(super) fn spawn<R: 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> R + 'static,
    ) -> JoinHandle<R> {
        let scene = Arc::clone(self);
        thread::spawn(move || work(&scene))
    }

    /// Runs `work` as a mutator, against a refiner that starts once the mutator is running.
    pub(super) fn race(self: &Arc<Self>, work: impl FnOnce(&mut Running<'_, B>)) -> Verdict {
        let mut mutator = self.pipeline.mutator();
        let refiner = enter(&mut mutator, |running| {
            let refiner = self.spawn_refiner();
            work(running);
            refiner
        });
        join(refiner);
        self.drain()
    }

    pub(super) fn drain(&self) -> Verdict {
        drain(&self.pipeline)
    }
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
