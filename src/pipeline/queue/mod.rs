//! Where work waits: in a thread's buffer, then in a shared queue of buffers, and once cleaned in a
//! queue of tasks until its handshake has passed. Pairs that need no handshake skip the last.
//!
//! No thread holds work while it waits, so a pause finds all that is pending here.

mod batch;
mod limits;
pub(crate) mod order;
mod shared;
mod shelf;
mod tasks;
mod work;

use std::mem;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

pub(crate) use batch::{Batch, PIECE};
pub(crate) use limits::{BATCH, Limit, Limits, MOST_PAIRS};
use limits::{Current, PAIR_CEILING};
use shared::BufferQueue;
pub(crate) use shelf::Partial;
use shelf::Shelf;
use tasks::TaskQueue;
pub(crate) use tasks::{Job, Next, Task, Waking};
pub use work::{Pair, Pending, Unit, Work};

use crate::remset::Entry;
use crate::sync::Ordering::Relaxed;
use crate::sync::{Condvar, Counter, Mutex};

/// How many units past its ceiling the backlog grows before a mutator refines as it enters a
/// scope, without a poll.
const OVERFLOW_SLACK: isize = 64;

/// All that waits for refinement.
pub(crate) struct Backlog {
    /// With swapped sides, its count is of the marks in the mutators' side.
    units: BufferQueue<Unit>,
    pairs: BufferQueue<Pair>,
    limits: Limits<Current>,
    /// Set when the backlog has grown although it overflows. A hint: no protocol depends on it.
    needs_help: AtomicBool,
    /// The units and pairs in the tasks that no refiner has claimed. A hint too.
    posted: AtomicUsize,
    /// Whether the last pause came during a swap or a sweep. Only that pause reads it.
    pub(crate) was_sweeping: AtomicBool,
    tasks: Mutex<TaskQueue>,
    has_work: Condvar,
    parked: Mutex<Shelf>,
    next_owner: AtomicU64,
    /// What was found to point into young regions. It does not count towards the limit, and its
    /// marks keep it from being listed again.
    deferred: Mutex<Work>,
    /// The most that a pause has found waiting.
    pub(crate) most_bytes: AtomicU64,
    pub(crate) enqueued: Counter,
}

impl Backlog {
    pub(crate) fn new(limits: Limits) -> Self {
        let current = Limits::<Current>::default();
        current.set(limits);
        Self {
            units: BufferQueue::new(),
            pairs: BufferQueue::new(),
            limits: current,
            needs_help: AtomicBool::new(false),
            posted: AtomicUsize::new(0),
            was_sweeping: AtomicBool::new(false),
            tasks: Mutex::default(),
            has_work: Condvar::default(),
            parked: Mutex::default(),
            next_owner: AtomicU64::new(0),
            deferred: Mutex::default(),
            most_bytes: AtomicU64::new(0),
            enqueued: Counter::default(),
        }
    }

    /// Changes the limits, and wakes a worker if it is now wanted.
    pub(crate) fn set_limits(&self, limits: Limits) {
        self.limits.set(limits);
        self.wake_if_needed(&self.tasks.lock());
    }

    pub(crate) fn unit_limit(&self) -> usize {
        self.limits.units.count.get()
    }

    pub(crate) fn enqueue_units(&self, buffer: Vec<Unit>) {
        self.enqueue(&self.units, &self.limits.units, buffer);
    }

    pub(crate) fn enqueue_pairs(&self, buffer: Vec<Pair>) {
        self.enqueue(&self.pairs, &self.limits.pairs, buffer);
    }

    fn enqueue<T>(&self, queue: &BufferQueue<T>, limit: &Limit<Current>, buffer: Vec<T>) {
        let count = buffer.len();
        if count > 0 {
            self.enqueued.add(count);
            self.react_to_growth(limit, queue.push(buffer), count);
        }
    }

    pub(crate) fn add_marks(&self, count: usize) {
        if count > 0 {
            self.react_to_growth(&self.limits.units, self.units.raise_count(count), count);
        }
    }

    fn react_to_growth(&self, limit: &Limit<Current>, before: isize, added: usize) {
        let after = before + added as isize;
        let load = (after - OVERFLOW_SLACK) * limit.weight.get() as isize;
        if load > self.limits.ceiling.get() as isize {
            self.needs_help.store(true, Relaxed);
        }
        let limit = limit.count.get() as isize;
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
        let (load, pairs) = self.load();
        load > self.limits.ceiling.get() as isize || pairs > PAIR_CEILING as isize
    }

    /// The weight of all that waits, and the number of queued pairs.
    fn load(&self) -> (isize, isize) {
        let [unit, pair] =
            [&self.limits.units, &self.limits.pairs].map(|it| it.weight.get() as isize);
        let (units, pairs) = (self.units.count(), self.pairs.count());
        let (posted_units, posted_pairs) = self.posted_counts();
        ((units + posted_units) * unit + (pairs + posted_pairs) * pair, pairs)
    }

    /// Takes a watcher's estimate of the marks in the mutators' side.
    pub(crate) fn set_marks(&self, marks: usize) {
        self.units.replace_count(marks);
    }

    /// Whether the caller is the one to assist on behalf of mutators that have not polled.
    pub(crate) fn take_call_for_help(&self) -> bool {
        self.needs_help.load(Relaxed) && self.needs_help.swap(false, Relaxed)
    }

    /// The most units that can stay marked for long.
    pub(crate) fn room(&self) -> usize {
        self.limits.room.get()
    }

    pub(crate) fn has_pairs(&self) -> bool {
        self.pairs.count() > 0
    }

    pub(crate) fn defer(&self, work: &Work) {
        self.deferred.lock().extend(work);
    }

    /// The units and the pairs that are deferred.
    pub(crate) fn deferred_counts(&self) -> (usize, usize) {
        let deferred = self.deferred.lock();
        (deferred.units.len(), deferred.pairs.len())
    }

    /// Empties the backlog, in a pause.
    pub(crate) fn take_all(&self, put_off: &mut Vec<Entry>) -> Pending {
        // Parked buffers come before the queues: a handle dropped meanwhile moves them that way.
        let parked = self.parked.lock().take_all().work;
        self.enqueued.add(parked.len());
        let (mut units, mut pairs) = (vec![parked.units], vec![parked.pairs]);
        units.extend(self.units.take(usize::MAX));
        pairs.extend(self.pairs.take(usize::MAX));
        let cleaned = self.clear_tasks(put_off);
        let deferred = mem::take(&mut *self.deferred.lock());
        let (units, pairs) = (units.concat(), pairs.concat());
        fault!(DrainSkipsCleaned => let cleaned = Work::default());
        fault!(DrainSkipsNotes => let pairs = Vec::new());
        let queued = Work { units, pairs };
        self.most_bytes
            .fetch_max((queued.bytes() + cleaned.bytes() + deferred.bytes()) as u64, Relaxed);
        Pending { queued, cleaned, deferred }
    }

    /// Forgets the count of marks in the mutators' side, which is about to be swept.
    pub(crate) fn take_marks(&self) -> usize {
        self.units.replace_count(0)
    }

    /// Gives a mutator back what it parked with, unless a pause has had it.
    pub(crate) fn unshelve(&self, owner: u64) -> Option<Partial> {
        self.parked.lock().take(owner)
    }

    pub(crate) fn new_owner(&self) -> u64 {
        self.next_owner.fetch_add(1, Relaxed)
    }

    /// Leaves `partial` for its owner or a pause. The owner is still running, so no pause can look
    /// while the others' work is on its way to the queues.
    pub(crate) fn shelve(&self, owner: u64, partial: Partial, size: usize) {
        let others = self.parked.lock().put(owner, partial, size);
        if let Some(Partial { work, marks }) = others {
            self.enqueue_units(work.units);
            self.enqueue_pairs(work.pairs);
            self.add_marks(marks);
        }
    }

    pub(crate) fn enqueue_parked(&self, owner: u64) {
        // A pause does not wait for a parked handle. Holding the lock keeps its drain from looking
        // while the work is in neither place.
        let mut parked = self.parked.lock();
        if let Some(Partial { work: Work { mut units, mut pairs }, marks }) = parked.take(owner) {
            self.add_marks(marks);
            fault!(BufferDroppedAtExit => return);
            fault!(ExitUnlocked => drop(parked));
            units.shrink_to_fit();
            self.enqueue_units(units);
            pairs.shrink_to_fit();
            self.enqueue_pairs(pairs);
        }
    }
}
