//! Where work waits: in a thread's buffer, then in a shared queue of buffers, and once cleaned in a
//! queue of tasks until its handshake has passed. Pairs that need no handshake skip the last.
//!
//! No thread holds work while it waits, so a pause finds all that is pending here.

mod buffer;
mod shared;
mod tasks;
mod work;

use std::mem;
use std::sync::atomic::{AtomicBool, AtomicU64};

pub(crate) use buffer::LocalBuffer;
use rustc_hash::FxHashMap;
use shared::BufferQueue;
use tasks::TaskQueue;
pub(crate) use tasks::{Job, Next, Task};
pub use work::{Pair, Pending, Unit, Work};

use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, Condvar, Counter, Mutex};

/// Mutators refine too once the backlog is this many times its limit.
const OVERFLOW_FACTOR: isize = 4;

/// How far past that it grows before a mutator refines as it enters a scope, without a poll.
const OVERFLOW_SLACK: isize = 64;

/// The highest limit on pairs, 32 MiB of them. A barrier may queue one at every store.
const MOST_PAIRS: usize = 1 << 22;

/// All that waits for refinement.
pub(crate) struct Backlog {
    /// With swapped sides, its count is of the marks in the mutators' side.
    units: BufferQueue<Unit>,
    /// These have the limit to themselves, so that notes never cause a hot card to be cleaned.
    pairs: BufferQueue<Pair>,
    /// Set by refiners, and cleared by a drain. A hint: no protocol depends on it.
    wants_notes: AtomicBool,
    /// Whether any barrier has tried to take a note, so that the advice is worth working out.
    is_asked_for_notes: AtomicBool,
    /// Set when the backlog has grown although it overflows. A hint too.
    needs_help: AtomicBool,
    /// The weight of the tasks. Written under their lock.
    posted: AtomicUsize,
    tasks: Mutex<TaskQueue>,
    has_work: Condvar,
    /// The partial buffers of parked mutators, by owner.
    parked: Mutex<FxHashMap<u64, Work>>,
    next_owner: AtomicU64,
    /// What was found to point into young regions. It does not count towards the limit, and its
    /// marks keep it from being listed again.
    deferred: Mutex<Work>,
    pub(crate) enqueued: Counter,
}

impl Backlog {
    /// Without a limit, everything waits for the drain. Only a barrier that queues the same thing
    /// again and again can reach the ceilings here, which keep its memory bounded.
    pub(crate) fn new(limit: Option<usize>, heap_words: usize) -> Self {
        let limit = limit.unwrap_or(usize::MAX);
        Self {
            units: BufferQueue::new(limit.min(heap_words.max(MOST_PAIRS))),
            pairs: BufferQueue::new(limit.min(MOST_PAIRS)),
            wants_notes: AtomicBool::new(false),
            is_asked_for_notes: AtomicBool::new(false),
            needs_help: AtomicBool::new(false),
            posted: AtomicUsize::new(0),
            tasks: Mutex::default(),
            has_work: Condvar::default(),
            parked: Mutex::default(),
            next_owner: AtomicU64::new(0),
            deferred: Mutex::default(),
            enqueued: Counter::default(),
        }
    }

    fn enqueue<T>(&self, queue: &BufferQueue<T>, buffer: Vec<T>) {
        let count = buffer.len();
        if count > 0 {
            self.enqueued.add(count);
            self.react_to_growth(queue.limit, queue.push(buffer), count);
        }
    }

    /// Takes a running mutator's full buffer, and says whether that mutator must now refine.
    fn hand_on<T>(&self, queue: &BufferQueue<T>, buffer: &mut Vec<T>) -> bool {
        self.enqueue(queue, mem::take(buffer));
        self.is_overflowing()
    }

    fn add_marks(&self, count: usize) {
        self.react_to_growth(self.units.limit, self.units.raise_count(count), count);
    }

    fn react_to_growth(&self, limit: isize, before: isize, added: usize) {
        let after = before + added as isize;
        if after > limit * OVERFLOW_FACTOR + OVERFLOW_SLACK {
            self.needs_help.store(true, Relaxed);
        }
        if (before..after).contains(&limit) {
            fault!(WakeUnlocked => { self.has_work.notify_one(); return });
            // A worker reads the count and goes to sleep under this lock. So it has either seen
            // the count cross the limit, or is asleep by now and is woken.
            let _tasks = self.tasks.lock();
            self.has_work.notify_one();
        }
    }

    /// Whether mutators must refine too.
    pub(crate) fn is_overflowing(&self) -> bool {
        let (units, pairs) = (self.units.count(), self.pairs.count());
        units + pairs + self.posted.load(Relaxed) as isize > self.units.limit * OVERFLOW_FACTOR
            || pairs > self.pairs.limit * OVERFLOW_FACTOR
    }

    /// Whether the caller is the one to assist on behalf of mutators that have not polled.
    pub(crate) fn take_call_for_help(&self) -> bool {
        self.needs_help.load(Relaxed) && self.needs_help.swap(false, Relaxed)
    }

    /// Notes pay only if the cards in use, where known, are too many to stay marked in the backlog.
    pub(crate) fn advise_notes(&self, cards_in_use: impl FnOnce() -> Option<usize>) {
        if self.is_asked_for_notes.load(Relaxed) {
            let room = (self.units.limit * OVERFLOW_FACTOR) as usize;
            self.wants_notes.store(cards_in_use().is_none_or(|cards| cards > room), Relaxed);
        }
    }

    fn ask_for_notes(&self) -> bool {
        if !self.is_asked_for_notes.load(Relaxed) {
            self.is_asked_for_notes.store(true, Relaxed);
        }
        self.wants_notes.load(Relaxed)
    }

    pub(crate) fn defer(&self, work: &Work) {
        self.deferred.lock().extend(work);
    }

    /// Empties the backlog, in a pause.
    pub(crate) fn take_all(&self) -> Pending {
        let (mut units, mut pairs) = (Vec::new(), Vec::new());
        // Parked buffers come before the queues: a handle dropped meanwhile moves them that way.
        for (_, partial) in self.parked.lock().drain() {
            self.enqueued.add(partial.len());
            units.push(partial.units);
            pairs.push(partial.pairs);
        }
        units.extend(self.units.take(usize::MAX));
        pairs.extend(self.pairs.take(usize::MAX));
        self.wants_notes.store(false, Relaxed);
        let cleaned = self.clear_tasks();
        let deferred = mem::take(&mut *self.deferred.lock());
        let (units, pairs) = (units.concat(), pairs.concat());
        fault!(DrainSkipsCleaned => let cleaned = Work::default());
        fault!(DrainSkipsNotes => let pairs = Vec::new());
        Pending { queued: Work { units, pairs }, cleaned, deferred }
    }

    /// Forgets the count of marks in the mutators' side, which is about to be swept.
    pub(crate) fn take_marks(&self) -> usize {
        self.units.take_count()
    }

    fn new_owner(&self) -> u64 {
        self.next_owner.fetch_add(1, Relaxed)
    }

    fn enqueue_parked(&self, owner: u64) {
        // A pause does not wait for a parked handle. Holding the lock keeps its drain from looking
        // while the work is in neither place.
        let mut parked = self.parked.lock();
        if let Some(Work { mut units, mut pairs }) = parked.remove(&owner) {
            fault!(BufferDroppedAtExit => return);
            fault!(ExitUnlocked => drop(parked));
            units.shrink_to_fit();
            self.enqueue(&self.units, units);
            pairs.shrink_to_fit();
            self.enqueue(&self.pairs, pairs);
        }
    }
}
