//! Where marked cards wait: in a thread's buffer, then in the shared queue, and once cleaned on a
//! board of tasks until their handshake has passed.
//!
//! No thread holds cards while it waits, so a pause finds every pending card here.

mod board;
mod buffer;

use std::sync::atomic::AtomicU64;

use crossbeam_utils::CachePadded;
use rustc_hash::FxHashMap;

pub(crate) use board::{Job, Next, Task};
pub(crate) use buffer::CardBuffer;

use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicIsize, AtomicUsize, Condvar, Counter, Mutex, Queue};

/// A card's index in the card table or, under the slot log, a slot's in the heap.
pub(crate) type Unit = u32;

/// Mutators refine too once the backlog is this many times its limit.
const OVERFLOW_FACTOR: usize = 4;

/// All that waits for refinement.
pub(crate) struct Backlog {
    limit: usize,
    full_buffers: Queue<Vec<Unit>>,
    /// Units in `full_buffers`, or marks in the mutators' table. It is raised after a push, so it
    /// can be briefly negative.
    dirty: CachePadded<AtomicIsize>,
    /// Units on the board. Written under its lock.
    posted: AtomicUsize,
    board: Mutex<board::Board>,
    has_work: Condvar,
    /// The partial buffers of parked mutators, by owner.
    shelf: Mutex<FxHashMap<u64, Vec<Unit>>>,
    next_owner: AtomicU64,
    /// Units found to point into young regions. They do not count towards the limit.
    deferred: Mutex<Vec<Unit>>,
    pub(crate) enqueued: Counter,
}

/// Everything that a drain has to refine, apart from marks that it sweeps for.
#[derive(Default)]
pub(crate) struct Pending {
    pub(crate) dirty: Vec<Unit>,
    pub(crate) cleaned: Vec<Unit>,
    pub(crate) deferred: Vec<Unit>,
}

impl Backlog {
    /// Without a limit, everything waits for the drain.
    pub(crate) fn new(limit: Option<usize>) -> Self {
        let unreachable = isize::MAX as usize / OVERFLOW_FACTOR;
        Self {
            limit: limit.map_or(unreachable, |limit| limit.min(unreachable)),
            full_buffers: Queue::new(),
            dirty: CachePadded::default(),
            posted: AtomicUsize::new(0),
            board: Mutex::default(),
            has_work: Condvar::default(),
            shelf: Mutex::default(),
            next_owner: AtomicU64::new(0),
            deferred: Mutex::default(),
            enqueued: Counter::default(),
        }
    }

    fn enqueue(&self, buffer: Vec<Unit>) {
        let count = buffer.len();
        self.enqueued.add(count);
        self.full_buffers.push(buffer);
        self.add_dirty(count);
    }

    fn add_dirty(&self, count: usize) {
        let before = self.dirty.fetch_add(count as isize, Relaxed);
        if (before..before + count as isize).contains(&(self.limit as isize)) {
            fault!(WakeUnlocked => { self.has_work.notify_one(); return });
            // A worker reads the count and goes to sleep under this lock. So it has either seen
            // the count cross the limit, or is asleep by now and is woken.
            let _board = self.board.lock();
            self.has_work.notify_one();
        }
    }

    fn is_over_limit(&self) -> bool {
        self.dirty.load(Relaxed) > self.limit as isize
    }

    /// Whether mutators must refine too.
    pub(crate) fn is_overflowing(&self) -> bool {
        let waiting = self.dirty.load(Relaxed) + self.posted.load(Relaxed) as isize;
        waiting > (self.limit * OVERFLOW_FACTOR) as isize
    }

    /// Takes whole buffers from the queue until it has `wanted` units or the queue is empty.
    fn dequeue(&self, wanted: usize) -> Vec<Unit> {
        let mut units = Vec::new();
        while units.len() < wanted
            && let Some(buffer) = self.full_buffers.pop()
        {
            units.extend(buffer);
        }
        fault!(BufferLostInQueue => if wanted > 1 { self.dequeue(1); });
        self.dirty.fetch_sub(units.len() as isize, Relaxed);
        units
    }

    pub(crate) fn defer(&self, units: &[Unit]) {
        self.deferred.lock().extend_from_slice(units);
    }

    /// Empties the backlog, in a pause.
    pub(crate) fn take_all(&self) -> Pending {
        let mut pending = Pending::default();
        // The shelf comes before the queue: a handle dropped meanwhile moves cards the same way.
        for (_, buffer) in self.shelf.lock().drain() {
            self.enqueued.add(buffer.len());
            pending.dirty.extend(buffer);
        }
        pending.dirty.extend(self.dequeue(usize::MAX));
        pending.cleaned = self.clear_board();
        pending.deferred = std::mem::take(&mut self.deferred.lock());
        fault!(DrainSkipsCleaned => pending.cleaned.clear());
        fault!(DrainSkipsDeferred => pending.deferred.clear());
        pending
    }

    /// Forgets the count of marks in the mutators' table, which is about to be swept.
    pub(crate) fn take_marks(&self) -> usize {
        self.dirty.swap(0, Relaxed).max(0) as usize
    }

    fn new_owner(&self) -> u64 {
        self.next_owner.fetch_add(1, Relaxed)
    }

    fn shelve(&self, owner: u64, buffer: Vec<Unit>) {
        self.shelf.lock().insert(owner, buffer);
    }

    fn unshelve(&self, owner: u64) -> Option<Vec<Unit>> {
        self.shelf.lock().remove(&owner)
    }

    fn enqueue_shelved(&self, owner: u64) {
        // A pause does not wait for a parked handle. Holding the lock keeps its drain from looking
        // while the cards are in neither place.
        let mut shelf = self.shelf.lock();
        if let Some(mut buffer) = shelf.remove(&owner) {
            fault!(BufferDroppedAtExit => return);
            fault!(BufferHandedOnTwice => self.enqueue(buffer.clone()));
            fault!(ExitUnlocked => drop(shelf));
            buffer.shrink_to_fit();
            self.enqueue(buffer);
        }
    }
}
