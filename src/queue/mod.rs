//! Where marked cards wait: in a thread's buffer, then in the shared queue, and once cleaned on a
//! board of tasks until their handshake has passed. Notes go the same way, but skip the board.
//!
//! No thread holds cards while it waits, so a pause finds every pending card here.

mod board;
mod buffer;
mod lane;

use std::sync::atomic::{AtomicBool, AtomicU64};

use rustc_hash::FxHashMap;

pub(crate) use board::{Job, Next, Task};
pub(crate) use buffer::CardBuffer;
use lane::Lane;

use crate::heap::{Ref, Slot};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, Condvar, Counter, Mutex};

/// A card's index in the card table or, under the slot log, a slot's in the heap.
pub(crate) type Unit = u32;

/// A store that left its card clean. It holds all that its entry needs, so a refiner reads nothing
/// that mutators write, and needs no fence or handshake.
///
/// It is one word, since each store of the barrier's takes a place in the CPU's store buffer from
/// one that could be waiting for memory.
#[derive(Clone, Copy)]
pub(crate) struct Note(u64);

impl Note {
    #[inline(always)]
    pub(crate) fn new(slot: Slot, value: Ref) -> Self {
        Self(u64::from(slot.0) | u64::from(value.0) << 32)
    }

    #[inline(always)]
    pub(crate) fn slot(self) -> Slot {
        Slot(self.0 as u32)
    }

    #[inline(always)]
    pub(crate) fn value(self) -> Ref {
        Ref((self.0 >> 32) as u32)
    }
}

/// Mutators refine too once the backlog is this many times its limit.
const OVERFLOW_FACTOR: usize = 4;

/// How far past that it grows before a mutator refines as it enters a scope, without a poll.
const OVERFLOW_SLACK: usize = 64;

/// All that waits for refinement.
pub(crate) struct Backlog {
    limit: usize,
    /// With swapped tables, its count is of the marks in the mutators' table.
    dirty: Lane<Unit>,
    /// These have the limit to themselves, so that they never cause a hot card to be cleaned.
    notes: Lane<Note>,
    /// Set by refiners, and cleared by a drain. A hint: no protocol depends on it.
    wants_notes: AtomicBool,
    /// Whether any barrier has tried to take a note, so that the advice is worth working out.
    is_asked_for_notes: AtomicBool,
    /// Set when the backlog has grown although it overflows. A hint too.
    needs_help: AtomicBool,
    /// Units on the board. Written under its lock.
    posted: AtomicUsize,
    board: Mutex<board::Board>,
    has_work: Condvar,
    /// The partial buffers of parked mutators, by owner.
    shelf: Mutex<FxHashMap<u64, Partial>>,
    next_owner: AtomicU64,
    /// Units found to point into young regions. They do not count towards the limit.
    deferred: Mutex<Vec<Unit>>,
    pub(crate) enqueued: Counter,
}

/// What a parked mutator has not handed on.
struct Partial {
    units: Vec<Unit>,
    notes: Vec<Note>,
}

/// Everything that a drain has to refine, apart from marks that it sweeps for.
pub(crate) struct Pending {
    pub(crate) dirty: Vec<Unit>,
    pub(crate) cleaned: Vec<Unit>,
    pub(crate) deferred: Vec<Unit>,
    pub(crate) notes: Vec<Note>,
}

impl Backlog {
    /// Without a limit, everything waits for the drain.
    pub(crate) fn new(limit: Option<usize>) -> Self {
        let unreachable = isize::MAX as usize / (2 * OVERFLOW_FACTOR);
        Self {
            limit: limit.map_or(unreachable, |limit| limit.min(unreachable)),
            dirty: Lane::new(),
            notes: Lane::new(),
            wants_notes: AtomicBool::new(false),
            is_asked_for_notes: AtomicBool::new(false),
            needs_help: AtomicBool::new(false),
            posted: AtomicUsize::new(0),
            board: Mutex::default(),
            has_work: Condvar::default(),
            shelf: Mutex::default(),
            next_owner: AtomicU64::new(0),
            deferred: Mutex::default(),
            enqueued: Counter::default(),
        }
    }

    fn enqueue<T>(&self, lane: &Lane<T>, buffer: Vec<T>) {
        let count = buffer.len();
        if count > 0 {
            self.enqueued.add(count);
            self.wake_at_limit(lane.push(buffer), count);
        }
    }

    /// Takes a running mutator's full buffer, and says whether that mutator must now refine.
    fn hand_on<T>(&self, lane: &Lane<T>, buffer: &mut Vec<T>) -> bool {
        self.enqueue(lane, std::mem::take(buffer));
        self.is_overflowing()
    }

    fn add_marks(&self, count: usize) {
        self.wake_at_limit(self.dirty.raise_count(count), count);
    }

    fn wake_at_limit(&self, before: isize, added: usize) {
        if before + added as isize > (self.limit * OVERFLOW_FACTOR + OVERFLOW_SLACK) as isize {
            self.needs_help.store(true, Relaxed);
        }
        if (before..before + added as isize).contains(&(self.limit as isize)) {
            fault!(WakeUnlocked => { self.has_work.notify_one(); return });
            // A worker reads the count and goes to sleep under this lock. So it has either seen
            // the count cross the limit, or is asleep by now and is woken.
            let _board = self.board.lock();
            self.has_work.notify_one();
        }
    }

    fn is_over_limit<T>(&self, lane: &Lane<T>) -> bool {
        lane.count() > self.limit as isize
    }

    /// Whether mutators must refine too.
    pub(crate) fn is_overflowing(&self) -> bool {
        let waiting = self.dirty.count() + self.notes.count() + self.posted.load(Relaxed) as isize;
        waiting > (self.limit * OVERFLOW_FACTOR) as isize
    }

    /// Whether the caller is the one to assist on behalf of mutators that have not polled.
    pub(crate) fn take_call_for_help(&self) -> bool {
        self.needs_help.load(Relaxed) && self.needs_help.swap(false, Relaxed)
    }

    pub(crate) fn is_asked_for_notes(&self) -> bool {
        self.is_asked_for_notes.load(Relaxed)
    }

    /// Notes pay only if the cards in use, where known, are too many to stay marked in the backlog.
    pub(crate) fn advise_notes(&self, cards_in_use: Option<usize>) {
        let are_wanted = cards_in_use.is_none_or(|cards| cards > self.limit * OVERFLOW_FACTOR);
        self.wants_notes.store(are_wanted, Relaxed);
    }

    pub(crate) fn defer(&self, units: &[Unit]) {
        self.deferred.lock().extend_from_slice(units);
    }

    /// Empties the backlog, in a pause.
    pub(crate) fn take_all(&self) -> Pending {
        let (mut dirty, mut notes) = (Vec::new(), Vec::new());
        // The shelf comes before the queue: a handle dropped meanwhile moves cards the same way.
        for (_, partial) in self.shelf.lock().drain() {
            self.enqueued.add(partial.units.len() + partial.notes.len());
            dirty.push(partial.units);
            notes.push(partial.notes);
        }
        dirty.extend(self.dirty.take(usize::MAX));
        notes.extend(self.notes.take(usize::MAX));
        self.wants_notes.store(false, Relaxed);
        let cleaned = self.clear_board();
        let deferred = std::mem::take(&mut *self.deferred.lock());
        let (dirty, notes) = (dirty.concat(), notes.concat());
        fault!(DrainSkipsCleaned => let cleaned = Vec::new());
        fault!(DrainSkipsDeferred => let deferred = Vec::new());
        fault!(DrainSkipsNotes => let notes = Vec::new());
        Pending { dirty, cleaned, deferred, notes }
    }

    /// Forgets the count of marks in the mutators' table, which is about to be swept.
    pub(crate) fn take_marks(&self) -> usize {
        self.dirty.take_count()
    }

    fn new_owner(&self) -> u64 {
        self.next_owner.fetch_add(1, Relaxed)
    }

    fn shelve(&self, owner: u64, partial: Partial) {
        self.shelf.lock().insert(owner, partial);
    }

    fn unshelve(&self, owner: u64) -> Option<Partial> {
        self.shelf.lock().remove(&owner)
    }

    fn enqueue_shelved(&self, owner: u64) {
        // A pause does not wait for a parked handle. Holding the lock keeps its drain from looking
        // while the cards are in neither place.
        let mut shelf = self.shelf.lock();
        if let Some(Partial { mut units, mut notes }) = shelf.remove(&owner) {
            fault!(BufferDroppedAtExit => return);
            fault!(BufferHandedOnTwice => self.enqueue(&self.dirty, units.clone()));
            fault!(ExitUnlocked => drop(shelf));
            units.shrink_to_fit();
            self.enqueue(&self.dirty, units);
            fault!(NotesDroppedAtExit => return);
            notes.shrink_to_fit();
            self.enqueue(&self.notes, notes);
        }
    }
}
