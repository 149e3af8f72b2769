//! The heap as it was when marking began, and the barrier that preserves it.
//!
//! While marking runs, a store first logs the reference that it overwrites. Every object that was
//! reachable at the start is then either traced to or logged, and newer objects count as live.

use std::mem;
use std::sync::Arc;

use crate::heap::{Geometry, Region};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU32, AtomicUsize, Mutex, capacity};

const LOG_ENTRIES: usize = capacity(1024, 2);

pub(in crate::collect) struct Snapshot {
    /// For each region, how many of its words it had in use. Indexed by a reference shifted right,
    /// so that null has an entry, and written only in pauses.
    tops: Box<[AtomicU32]>,
    region_shift: u32,
    shared: Mutex<Shared>,
}

#[derive(Default)]
struct Shared {
    handed_on: Vec<u32>,
    logs: Vec<Arc<Log>>,
}

/// One mutator's overwritten references. Its owner writes it while running and a pause reads it,
/// so the safepoint's lock orders the two.
#[repr(align(64))]
pub(in crate::collect) struct Log {
    len: AtomicUsize,
    entries: [AtomicU32; LOG_ENTRIES],
}

impl Log {
    fn move_to(&self, objects: &mut Vec<u32>) {
        let entries = &self.entries[..self.len.load(Relaxed)];
        objects.extend(entries.iter().map(|entry| entry.load(Relaxed)));
        self.len.store(0, Relaxed);
    }
}

impl Snapshot {
    pub(in crate::collect) fn new(geometry: Geometry) -> Self {
        Self {
            tops: (0..=geometry.regions()).map(|_| AtomicU32::new(0)).collect(),
            region_shift: geometry.region_shift,
            shared: Mutex::default(),
        }
    }

    /// Whether `object` was there when marking began.
    #[inline(always)]
    pub(in crate::collect) fn contains(&self, object: usize) -> bool {
        let offset = object & ((1 << self.region_shift) - 1);
        offset < self.tops[object >> self.region_shift].load(Relaxed) as usize
    }

    /// How many words of `region` are in the snapshot.
    pub(super) fn top(&self, region: Region) -> usize {
        self.tops[region.index() + 1].load(Relaxed) as usize
    }

    pub(super) fn set_top(&self, region: Region, words: usize) {
        self.tops[region.index() + 1].store(words as u32, Relaxed);
    }

    /// The barrier's slow path, for a store that is about to overwrite `previous`.
    #[cold]
    #[inline(never)]
    pub(in crate::collect) fn log(&self, log: &Log, previous: u32) {
        fault!(NoSnapshotBarrier => return);
        if !self.contains(previous as usize) {
            return;
        }
        let len = log.len.load(Relaxed);
        log.entries[len].store(previous, Relaxed);
        log.len.store(len + 1, Relaxed);
        if len + 1 == LOG_ENTRIES {
            log.move_to(&mut self.shared.lock().handed_on);
        }
    }

    pub(in crate::collect) fn register(&self) -> Arc<Log> {
        let entries = std::array::from_fn(|_| AtomicU32::new(0));
        let log = Arc::new(Log { len: AtomicUsize::new(0), entries });
        self.shared.lock().logs.push(Arc::clone(&log));
        log
    }

    /// Hands on a parked mutator's log. A pause does not wait for this, but takes the same lock.
    pub(in crate::collect) fn unregister(&self, log: &Arc<Log>) {
        let mut shared = self.shared.lock();
        shared.logs.retain(|other| !Arc::ptr_eq(other, log));
        fault!(SnapshotLogDroppedAtExit => return);
        log.move_to(&mut shared.handed_on);
    }

    /// The references of full logs.
    pub(super) fn take_handed_on(&self) -> Vec<u32> {
        mem::take(&mut self.shared.lock().handed_on)
    }

    /// Those and the rest, in a pause.
    pub(super) fn take_all(&self) -> Vec<u32> {
        let mut shared = self.shared.lock();
        let mut objects = mem::take(&mut shared.handed_on);
        fault!(RemarkSkipsLogs => return objects);
        shared.logs.iter().for_each(|log| log.move_to(&mut objects));
        objects
    }
}
