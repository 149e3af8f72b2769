//! What mutators and collections share, and the pause in which collections run.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crossbeam_utils::CachePadded;

use super::config::{Config, Track};
use super::layout::Memory;
use super::mark::{Candidate, Marking, Phase, Snapshot};
use super::roots::Roots;
use super::space::Space;
use super::totals::PauseTimes;
use crate::heap::{Heap, Region, Tracking};
use crate::pipeline::handles::Shared;
use crate::pipeline::refine::Refinery;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, Condvar, Mutex, MutexGuard};
use crate::{Error, Pause, Result, Scanned};

/// A way for humongous objects to be reclaimed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Path {
    /// The end of concurrent marking.
    Marking,
    /// A full collection.
    Full,
    /// Eager reclaim, in a young or mixed collection.
    EagerReclaim,
}

/// The time between two pauses. Its lowest bit says whether marking is tracing, and the others
/// count the pauses.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Era(u64);

impl Era {
    #[inline(always)]
    pub(super) fn is_tracing(self) -> bool {
        self.0 & 1 == 1
    }

    #[inline(always)]
    pub(super) fn pauses_since(self, earlier: Self) -> u64 {
        (self.0 >> 1) - (earlier.0 >> 1)
    }

    fn next(self, is_tracing: bool) -> Self {
        Self((self.0 | 1) + 1 + u64::from(is_tracing))
    }
}

/// Locks are taken in the order of these fields, and the world is stopped after the first.
pub(crate) struct Engine {
    shared: Arc<Shared>,
    pub(super) track: Track,
    /// Mutators that run out of room queue here, so that one collection serves them all.
    pub(super) gate: Mutex<()>,
    pub(crate) space: CachePadded<Mutex<Space>>,
    pub(super) reservation_ended: Condvar,
    pub(crate) marking: CachePadded<Mutex<Marking>>,
    /// The marking thread has something to do.
    pub(super) marking_is_due: Condvar,
    pub(super) roots: Roots,
    pub(super) snapshot: Snapshot,
    /// Written in pauses and read by running mutators, so the safepoint's lock orders it.
    era: AtomicU64,
    blocked: [AtomicBool; 3],
}

const _: () = assert!(align_of::<Engine>() >= 64, "polls must not share a line with the locks");

impl Engine {
    /// It is boxed here, so that no caller's frame holds it: a model's stack is small.
    pub(super) fn new(shared: Arc<Shared>, config: &Config) -> Result<Arc<Self>> {
        let geometry = shared.refinery.heap.geometry();
        let young_regions = (config.young_size / config.region_size) as usize;
        Ok(Arc::new(Self {
            shared,
            track: config.track,
            gate: Mutex::default(),
            space: CachePadded::new(Mutex::new(Space::new(geometry, young_regions))),
            reservation_ended: Condvar::default(),
            marking: CachePadded::new(Mutex::new(Marking::new(geometry))),
            marking_is_due: Condvar::default(),
            roots: Roots::default(),
            snapshot: Snapshot::new(geometry)?,
            era: AtomicU64::new(0),
            blocked: Default::default(),
        }))
    }

    #[inline(always)]
    pub(crate) fn refinery(&self) -> &Refinery {
        &self.shared.refinery
    }

    #[inline(always)]
    pub(crate) fn heap(&self) -> &Heap {
        &self.refinery().heap
    }

    #[inline(always)]
    pub(super) fn era(&self) -> Era {
        Era(self.era.load(Relaxed))
    }

    #[cfg(any(feature = "whitebox", cardmark_loom))]
    pub(crate) fn set_blocked(&self, path: Path, is_blocked: bool) {
        self.blocked[path as usize].store(is_blocked, Relaxed);
    }

    pub(super) fn is_blocked(&self, path: Path) -> bool {
        self.blocked[path as usize].load(Relaxed)
    }

    /// Does some of marking's work outside a pause. The caller holds pauses off, so if `work`
    /// panics none can trust what it left.
    pub(super) fn work_on(
        &self,
        mut marking: MutexGuard<'_, Marking>,
        work: impl FnOnce(&mut Marking),
    ) -> Result<()> {
        if panic::catch_unwind(AssertUnwindSafe(|| work(&mut marking))).is_ok() {
            return Ok(());
        }
        drop(marking);
        self.space.lock().is_broken = true;
        Err(broken())
    }

    /// Stops the world and completes the sets, to look at the heap.
    pub(crate) fn stop(&self) -> Result<World<'_>> {
        let mut world = self.stop_undrained()?;
        world.pause.drain()?;
        Ok(world)
    }

    fn stop_undrained(&self) -> Result<World<'_>> {
        let pause = Pause::begin(self.refinery())?;
        let (space, marking) = (self.space.lock(), self.marking.lock());
        if space.is_broken {
            return Err(broken());
        }
        let heap = self.heap();
        Ok(World {
            engine: self,
            heap,
            memory: Memory::new(heap),
            space,
            marking,
            scanned: None,
            pause,
        })
    }

    /// Stops the world to change the heap. `work` scans for roots or drains before it frees any.
    pub(crate) fn pause(&self, work: impl FnOnce(&mut World<'_>) -> Result<()>) -> Result<()> {
        let mut world = self.stop_undrained()?;
        let before = world.space.totals;
        // The era ends first, so that TLABs end with it even if `work` panics.
        let era = self.era();
        self.era.store(era.next(false).0, Relaxed);
        world.space.is_broken = true;
        let result = work(&mut world);
        world.space.is_broken = false;
        if world.marking.is_tracing() {
            self.era.store(era.next(true).0, Relaxed);
        }
        if world.marking.is_under_way() {
            self.marking_is_due.notify_one();
        }
        world.pause.hand_on();
        if world.space.totals != before {
            let (length, scanned) = (world.pause.elapsed(), world.scanned);
            world.space.totals.pauses += 1;
            world.space.totals.pause_time += length;
            world
                .space
                .pauses
                .iter_mut()
                .for_each(|pauses| pauses.push(PauseTimes { scanned, length }));
        }
        result
    }
}

fn broken() -> Error {
    Error::Corrupt("a collection panicked".to_owned())
}

/// The heap while no mutator, refiner or marker runs.
pub(crate) struct World<'a> {
    pub(super) engine: &'a Engine,
    pub(super) heap: &'a Heap,
    pub(super) memory: Memory<'a>,
    pub(super) space: MutexGuard<'a, Space>,
    pub(super) marking: MutexGuard<'a, Marking>,
    /// The root scan that the pause began with, if any.
    pub(super) scanned: Option<Scanned>,
    /// Last, so that the locks are free by the time that the world resumes.
    pub(super) pause: Pause<'a>,
}

impl World<'_> {
    /// Frees `regions` and empties their sets.
    pub(super) fn free(&mut self, regions: &[Region]) {
        if regions.is_empty() {
            return;
        }
        self.pause.clear_evacuated(regions.iter().copied());
        self.space.release(self.heap, regions);
        for &region in regions {
            self.marking.tracer.forget(&self.engine.snapshot, region);
            self.marking.rebuild.iter_mut().for_each(|rebuild| rebuild.forget(region));
        }
    }

    /// Puts every object into the snapshot, and gives the tracer the roots.
    pub(super) fn take_snapshot(&mut self) {
        for region in self.heap.geometry().all_regions() {
            self.engine.snapshot.set_top(region, self.space.used(region).len());
        }
        self.marking.tracer.add(self.engine.roots.objects().into_iter().map(|root| root as u32));
    }

    /// Stops any marking that is under way, and frees nothing.
    pub(super) fn abandon_marking(&mut self) {
        if self.marking.is_tracing() {
            self.marking.tracer.reset(&self.engine.snapshot);
        }
        if self.marking.rebuild.take().is_some() {
            self.drop_candidates();
        }
        self.marking.phase = Phase::Idle;
    }

    pub(super) fn drop_candidates(&mut self) {
        self.marking.popular.clear();
        let candidates = std::mem::take(&mut self.marking.candidates);
        self.untrack(&candidates);
    }

    /// Drops any sets that `candidates` had only as such.
    pub(super) fn untrack(&mut self, candidates: &[Candidate]) {
        if self.engine.track == Track::Candidates && !candidates.is_empty() {
            let regions = candidates.iter().map(|candidate| candidate.region);
            regions.clone().for_each(|it| self.heap.set_tracking(it, Tracking::Untracked));
            self.pause.clear_evacuated(regions);
        }
    }
}
