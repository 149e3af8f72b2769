//! One polled word that serves both handshakes and pauses.
//!
//! A refiner takes a [`Ticket`] by raising the word. A mutator that polls and finds it changed
//! copies it to its [`HandshakeSlot`], without a lock. Once every running mutator has done so the ticket
//! has passed, and two things hold: what each stored before its answer is visible to whoever saw
//! the ticket pass, and what the refiner wrote before the ticket is visible to each from then on.
//!
//! The word is odd while someone sleeps on answers or wants a pause. That sends answering
//! mutators to the lock, to wake the sleeper or to stop.

mod answers;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crossbeam_utils::CachePadded;
use rustc_hash::FxHashSet;

use answers::Answers;
pub(crate) use answers::HandshakeSlot;

use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::thread::{self, ThreadId};
use crate::sync::{AtomicU64, Condvar, Mutex, MutexGuard, capacity};
use crate::{Error, Result};

/// Checks of a ticket before sleeping on it: about 10 µs, or the cost of a sleep and a wake-up.
const SPINS: usize = capacity(32, 0);

/// A handshake in flight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) struct Ticket(u64);

#[derive(Default)]
pub(crate) struct Safepoint {
    /// Only ever rises, so that a mutator cannot mistake a new request for one that it has seen.
    signal: CachePadded<AtomicU64>,
    /// A hint to a worker between two pieces. Without it, a pause would only wait longer.
    is_pause_wanted: AtomicBool,
    /// Raised in each pause and read by running threads, so the lock orders it.
    pauses: AtomicUsize,
    state: Mutex<State>,
    /// The last running thread has stopped.
    stopped: Condvar,
    /// A pause has ended.
    resumed: Condvar,
    /// A pause has ended, and all that it held up have resumed.
    may_pause: Condvar,
    /// Tells a runtime that its threads should poll.
    request_polls: Option<Box<dyn Fn() + Send + Sync>>,
}

#[derive(Default)]
struct State {
    answers: Answers,
    /// Threads that a pause waits for: mutators in their scopes, and workers in a step.
    running: FxHashSet<ThreadId>,
    pauser: Option<ThreadId>,
    /// Threads that a pause holds up. They go before the next pause, which could starve them.
    held_up: usize,
    /// Threads that wait for a ticket, oldest first, each with its own way to be woken.
    sleepers: BTreeMap<(Ticket, u64), Arc<Condvar>>,
    last_id: u64,
    signal_is_odd: bool,
    closed: bool,
}

impl State {
    fn has_passed(&mut self, ticket: Ticket) -> bool {
        self.answers.have_reached(ticket.0)
    }

    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// Wakes one sleeper, which wakes the next as it leaves. Mutators that woke all at once would
    /// hold up the next handshake until each had had a turn on a core, only to sleep again.
    fn wake_oldest_sleeper(&mut self) {
        if let Some((&(ticket, _), sleeper)) = self.sleepers.first_key_value()
            && (self.closed || self.answers.have_reached(ticket.0))
        {
            sleeper.notify_one();
        }
    }

    fn wants_mutators_at_the_lock(&self) -> bool {
        self.pauser.is_some() || !self.sleepers.is_empty()
    }

    fn refuse_reentry(&self, thread: ThreadId) -> Result<()> {
        if self.pauser == Some(thread) || self.running.contains(&thread) {
            return Err(Error::Reentered);
        }
        Ok(())
    }
}

/// The mutators' side.
impl Safepoint {
    pub(crate) fn new(request_polls: Option<Box<dyn Fn() + Send + Sync>>) -> Self {
        Self { request_polls, ..Self::default() }
    }

    /// The word to poll. When it differs from the last answer, call [`Self::answer`].
    pub(crate) fn signal(&self) -> &AtomicU64 {
        &self.signal
    }

    /// A slot for a new mutator, which is parked.
    pub(crate) fn register(&self) -> HandshakeSlot {
        HandshakeSlot::new(self.state.lock().new_id())
    }

    /// Waits out any pause, then counts the mutator as running. Returns its first answer.
    pub(crate) fn unpark(&self, slot: &HandshakeSlot) -> Result<u64> {
        // The lock orders this against `has_passed`. If that came first and missed the slot, the
        // refiner's cleans are visible here; if it comes second, it finds the slot.
        let mut state = self.start_running()?;
        state.answers.add(slot);
        fault!(UnparkUnlocked => { slot.answer().store(u64::MAX, Relaxed); drop(state) });
        // Acquire pairs with the Release in `take_ticket`, as in `answer`.
        let signal = self.signal.load(Acquire);
        slot.answer().store(signal, Relaxed);
        Ok(signal)
    }

    /// Counts the mutator as running although its own thread holds a pause. That pause cannot
    /// race with it, and the next must wait for it. Returns its first answer.
    pub(crate) fn unpark_in_own_pause(&self, slot: &HandshakeSlot) -> u64 {
        let mut state = self.state.lock();
        state.running.insert(thread::current().id());
        state.answers.add(slot);
        // No ticket is taken in a pause, and stopping the world has ordered the earlier ones.
        let signal = self.signal.load(Relaxed);
        slot.answer().store(signal, Relaxed);
        signal
    }

    /// Does nothing if the mutator is parked already.
    pub(crate) fn park(&self, slot: &HandshakeSlot) {
        let mut state = self.state.lock();
        if state.answers.remove(slot) {
            self.stop_running(&mut state);
            fault!(ParkWakesNobody => return);
            state.wake_oldest_sleeper();
        }
    }

    /// Answers every ticket so far. Returns the answer, and whether the mutator must park.
    pub(crate) fn answer(&self, slot: &HandshakeSlot) -> (u64, bool) {
        // Acquire pairs with the Release in `take_ticket`: later barriers see the cleaned cards.
        let signal = self.signal.load(Acquire);
        // Release pairs with the Acquire in `have_reached`: the scan sees the earlier stores.
        slot.answer().store(signal, Release);
        if signal.is_multiple_of(2) {
            return (signal, false);
        }
        let mut state = self.state.lock();
        fault!(AnswerWakesNobody => return (signal, state.pauser.is_some()));
        state.wake_oldest_sleeper();
        (signal, state.pauser.is_some())
    }
}

/// The refiners' side.
impl Safepoint {
    /// Starts a handshake. A batch takes its own after its last clean: a mutator may have
    /// answered an earlier ticket before those cleans, and so still see the cards as dirty.
    pub(crate) fn take_ticket(&self) -> Ticket {
        fault!(NoHandshake => return Ticket(0));
        fault!(JoinsHandshake => if let Some(ticket) = self.in_flight() { return ticket });
        // Release pairs with the Acquire in `answer` and `unpark`. Every change to the signal is a
        // read-modify-write, so a mutator that reads a later value synchronises with this too.
        let ticket = Ticket(self.signal.fetch_add(2, Release) + 2);
        self.request_polls.iter().for_each(|request| request());
        ticket
    }

    #[cfg(cardmark_faults)]
    fn in_flight(&self) -> Option<Ticket> {
        Some(Ticket(self.signal.load(Relaxed))).filter(|&newest| !self.has_passed(newest))
    }

    pub(crate) fn has_passed(&self, ticket: Ticket) -> bool {
        self.state.lock().has_passed(ticket)
    }

    /// Blocks until `ticket` has passed or the safepoint is closed. The caller is not running.
    pub(crate) fn wait_for(&self, ticket: Ticket) {
        for _ in std::iter::repeat_n((), SPINS) {
            if self.has_passed(ticket) {
                return;
            }
            (0..16).for_each(|_| std::hint::spin_loop());
        }
        let mut state = self.state.lock();
        if state.has_passed(ticket) {
            return;
        }
        let (place, woken) = ((ticket, state.new_id()), Arc::new(Condvar::default()));
        state.sleepers.insert(place, Arc::clone(&woken));
        // A mutator that is answering just now without the lock finds this change at its next poll.
        self.update_parity(&mut state);
        while !state.has_passed(ticket) && !state.closed {
            woken.wait(&mut state);
        }
        state.sleepers.remove(&place);
        self.update_parity(&mut state);
        state.wake_oldest_sleeper();
    }

    /// Waits out any pause, then holds the next one off until the guard is dropped.
    pub(crate) fn hold_off_pauses(&self) -> Result<Unpaused<'_>> {
        drop(self.start_running()?);
        fault!(PauseIgnoresWorker => drop(Unpaused(self)));
        Ok(Unpaused(self))
    }

    /// Releases everyone who waits, for good.
    pub(crate) fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        fault!(CloseWakesNobody => return);
        state.wake_oldest_sleeper();
        self.resumed.notify_all();
    }
}

/// Pauses.
impl Safepoint {
    /// Stops every mutator and worker until the guard is dropped.
    pub(crate) fn stop_the_world(&self) -> Result<Stopped<'_>> {
        let thread = thread::current().id();
        let mut state = self.state.lock();
        state.refuse_reentry(thread)?;
        while state.pauser.is_some() || state.held_up > 0 {
            self.may_pause.wait(&mut state);
        }
        state.pauser = Some(thread);
        self.is_pause_wanted.store(true, Relaxed);
        self.announce(&mut state);
        while !state.running.is_empty() {
            self.stopped.wait(&mut state);
        }
        self.is_pause_wanted.store(false, Relaxed);
        self.pauses.fetch_add(1, Relaxed);
        Ok(Stopped { safepoint: self, on_one_thread: PhantomData })
    }

    /// Counts a thread that works for the pause as running, so that it is refused where it would
    /// wait for that pause to end.
    pub(crate) fn join_pause(&self) -> Option<Unpaused<'_>> {
        let (thread, mut state) = (thread::current().id(), self.state.lock());
        (state.pauser != Some(thread) && state.running.insert(thread)).then(|| Unpaused(self))
    }

    pub(crate) fn is_pause_wanted(&self) -> bool {
        self.is_pause_wanted.load(Relaxed)
    }

    /// How many there have been.
    pub(crate) fn pauses(&self) -> usize {
        self.pauses.load(Relaxed)
    }

    fn start_running(&self) -> Result<MutexGuard<'_, State>> {
        let thread = thread::current().id();
        let mut state = self.state.lock();
        state.refuse_reentry(thread)?;
        if state.pauser.is_some() {
            state.held_up += 1;
            while state.pauser.is_some() && !state.closed {
                self.resumed.wait(&mut state);
            }
            state.held_up -= 1;
            fault!(ResumeWakesNobody => { state.running.insert(thread); return Ok(state) });
            if state.held_up == 0 {
                self.may_pause.notify_one();
            }
        }
        state.running.insert(thread);
        Ok(state)
    }

    fn stop_running(&self, state: &mut State) {
        state.running.remove(&thread::current().id());
        if state.running.is_empty() && state.pauser.is_some() {
            self.stopped.notify_one();
        }
    }

    /// A signal that is odd already needs no change, which would cost every mutator an answer.
    fn update_parity(&self, state: &mut State) {
        if state.signal_is_odd != state.wants_mutators_at_the_lock() {
            self.announce(state);
        }
    }

    /// Changes the signal, leaving it odd if mutators are wanted at the lock.
    fn announce(&self, state: &mut State) {
        let wanted = state.wants_mutators_at_the_lock();
        self.signal.fetch_add(if wanted == state.signal_is_odd { 2 } else { 1 }, Relaxed);
        state.signal_is_odd = wanted;
        self.request_polls.iter().filter(|_| wanted).for_each(|request| request());
    }
}

/// While this lives, no pause begins.
pub(crate) struct Unpaused<'a>(&'a Safepoint);

impl Drop for Unpaused<'_> {
    fn drop(&mut self) {
        self.0.stop_running(&mut self.0.state.lock());
    }
}

/// While this lives, no mutator or worker runs.
pub(crate) struct Stopped<'a> {
    safepoint: &'a Safepoint,
    /// Re-entry is recognised by thread, so the guard stays on its own.
    on_one_thread: PhantomData<std::sync::MutexGuard<'static, ()>>,
}

impl Drop for Stopped<'_> {
    fn drop(&mut self) {
        let mut state = self.safepoint.state.lock();
        state.pauser = None;
        self.safepoint.announce(&mut state);
        if state.held_up > 0 {
            self.safepoint.resumed.notify_all();
        } else {
            self.safepoint.may_pause.notify_one();
        }
    }
}
