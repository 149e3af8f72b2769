//! What mutators and collections share, and the pause in which collections run.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use super::Config;
use super::layout::Memory;
use super::mark::{Marking, Snapshot};
use super::roots::Roots;
use super::space::Space;
use crate::heap::{Heap, Region};
use crate::pipeline::Shared;
use crate::refine::Refinery;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, Condvar, Mutex, MutexGuard};
use crate::{Error, Pause, Result};

/// A kind of collection.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Collection {
    /// Evacuates the young regions, and frees humongous objects that nothing refers to.
    Young,
    /// The same, and evacuates the emptiest old regions that the last marking found.
    Mixed,
    /// Traces the heap while mutators run, then frees dead humongous objects and empty regions.
    Marking,
    /// Traces and compacts the whole heap in one pause.
    Full,
}

/// What a collector has done since it started.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Totals {
    /// Evacuations of young regions alone, including the one with which each marking begins.
    pub young: u64,
    /// Evacuations that took old regions too.
    pub mixed: u64,
    /// The part of `young` and `mixed` that was large enough to be shared among threads.
    pub parallel: u64,
    /// Markings that ran to their end.
    pub markings: u64,
    /// Full collections.
    pub full: u64,
    /// The part of `full` that rescued an evacuation which ran out of room.
    pub rescues: u64,
    /// Humongous objects that evacuations freed.
    pub eagerly_reclaimed: u64,
    /// Times that the world was stopped for any of the above.
    pub pauses: u64,
    /// Their length in all, from each request to stop and with the drain.
    pub pause_time: Duration,
}

impl Totals {
    /// The collections of every kind.
    pub fn collections(&self) -> u64 {
        self.young + self.mixed + self.markings + self.full
    }
}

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

/// The time between two pauses. Its lowest bit says whether marking is under way.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Era(u64);

impl Era {
    #[inline(always)]
    pub(super) fn is_marking(self) -> bool {
        self.0 & 1 == 1
    }

    fn next(self, is_marking: bool) -> Self {
        Self((self.0 | 1) + 1 + u64::from(is_marking))
    }
}

/// Locks are taken in the order of these fields, and the world is stopped after the first.
pub(crate) struct Engine {
    shared: Arc<Shared>,
    /// Mutators that run out of room queue here, so that one collection serves them all.
    pub(super) gate: Mutex<()>,
    pub(crate) space: CachePadded<Mutex<Space>>,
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
    pub(super) fn new(shared: Arc<Shared>, config: &Config) -> Result<Self> {
        let geometry = shared.refinery.heap.geometry();
        let young_regions = (config.young_size / config.region_size) as usize;
        Ok(Self {
            shared,
            gate: Mutex::default(),
            space: CachePadded::new(Mutex::new(Space::new(geometry, young_regions))),
            marking: CachePadded::new(Mutex::new(Marking::new(geometry)?)),
            marking_is_due: Condvar::default(),
            roots: Roots::default(),
            snapshot: Snapshot::new(geometry),
            era: AtomicU64::new(0),
            blocked: Default::default(),
        })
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

    /// Stops the world and completes the sets, to look at the heap.
    pub(crate) fn stop(&self) -> Result<World<'_>> {
        let pause = Pause::begin(self.refinery())?;
        let (space, marking) = (self.space.lock(), self.marking.lock());
        if space.is_broken {
            return Err(broken());
        }
        let heap = self.heap();
        Ok(World { engine: self, heap, memory: Memory::new(heap), space, marking, pause })
    }

    /// Stops the world and completes the sets, to change the heap.
    pub(crate) fn pause(&self, work: impl FnOnce(&mut World<'_>) -> Result<()>) -> Result<()> {
        let start = Instant::now();
        let mut world = self.stop()?;
        let before = world.space.totals;
        // The era ends first, so that buffers end with it even if `work` panics.
        self.era.store(self.era().next(false).0, Relaxed);
        world.space.is_broken = true;
        let result = work(&mut world);
        world.space.is_broken = false;
        if world.marking.is_under_way() {
            self.era.store(self.era().next(true).0, Relaxed);
            self.marking_is_due.notify_one();
        }
        if world.space.totals != before {
            let length = start.elapsed();
            world.space.totals.pauses += 1;
            world.space.totals.pause_time += length;
            world.space.pauses.iter_mut().for_each(|pauses| pauses.push(length));
        }
        result
    }
}

pub(super) fn broken() -> Error {
    Error::Corrupt("a collection panicked".to_owned())
}

/// The heap while no mutator, refiner or marker runs, and nothing is pending.
pub(crate) struct World<'a> {
    pub(super) engine: &'a Engine,
    pub(super) heap: &'a Heap,
    pub(super) memory: Memory<'a>,
    pub(super) space: MutexGuard<'a, Space>,
    pub(super) marking: MutexGuard<'a, Marking>,
    /// Last, so that the locks are free by the time that the world resumes.
    pub(super) pause: Pause<'a>,
}

impl World<'_> {
    /// Frees `regions` and empties their sets.
    pub(super) fn free(&mut self, regions: &[Region]) {
        if regions.is_empty() {
            return;
        }
        self.pause.clear(regions.iter().copied());
        self.space.release(self.heap, regions);
        for &region in regions {
            self.marking.tracer.forget(&self.engine.snapshot, region);
        }
    }
}
