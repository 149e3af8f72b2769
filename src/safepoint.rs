//! One polled word that serves both handshakes and pauses.
//!
//! A refiner takes a [`Ticket`] by raising the word. A mutator that polls and finds it changed
//! copies it to its [`HandshakeSlot`], without a lock. Once every running mutator has done so the ticket
//! has passed, and two things hold: what each stored before its answer is visible to whoever saw
//! the ticket pass, and what the refiner wrote before the ticket is visible to each from then on.
//!
//! The word is odd while someone sleeps on answers or wants a pause. That sends answering
//! mutators to the lock, to wake the sleeper or to stop.

use std::marker::PhantomData;
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::thread::{self, ThreadId};
use crate::sync::{AtomicU64, Condvar, Mutex, MutexGuard, capacity};
use crate::{Error, Result};

/// A parked mutator's answer, which passes every ticket.
const PARKED: u64 = u64::MAX;

/// Checks of a ticket before sleeping on it: about 10 µs, or the cost of a sleep and a wake-up.
const SPINS: usize = capacity(32, 0);

/// A handshake in flight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) struct Ticket(u64);

/// Where one mutator leaves its answers.
pub(crate) struct HandshakeSlot(Arc<CachePadded<AtomicU64>>);

#[derive(Default)]
pub(crate) struct Safepoint {
    /// Only ever rises, so that a mutator cannot mistake a new request for one that it has seen.
    signal: CachePadded<AtomicU64>,
    state: Mutex<State>,
    /// A ticket that someone sleeps on has passed.
    answered: Condvar,
    /// The last running thread has stopped.
    stopped: Condvar,
    /// A pause has ended, or all that it held up have resumed.
    resumed: Condvar,
}

#[derive(Default)]
struct State {
    slots: Vec<HandshakeSlot>,
    /// Threads that a pause waits for: mutators in their scopes, and workers in a step.
    running: Vec<ThreadId>,
    pauser: Option<ThreadId>,
    /// Threads that a pause holds up. They go before the next pause, which could starve them.
    held_up: usize,
    slept_on: Vec<Ticket>,
    signal_is_odd: bool,
    closed: bool,
}

impl State {
    fn has_passed(&self, ticket: Ticket) -> bool {
        // Acquire pairs with the Release in `answer`: the stores before an answer are visible.
        self.slots.iter().all(|slot| slot.0.load(Acquire) >= ticket.0)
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
    /// The word to poll. When it differs from the last answer, call [`Self::answer`].
    pub(crate) fn signal(&self) -> &AtomicU64 {
        &self.signal
    }

    /// Adds a parked mutator.
    pub(crate) fn register(&self) -> HandshakeSlot {
        let slot = Arc::new(CachePadded::new(AtomicU64::new(PARKED)));
        self.state.lock().slots.push(HandshakeSlot(Arc::clone(&slot)));
        HandshakeSlot(slot)
    }

    /// Removes a parked mutator.
    pub(crate) fn unregister(&self, slot: &HandshakeSlot) {
        self.state.lock().slots.retain(|other| !Arc::ptr_eq(&other.0, &slot.0));
    }

    /// Waits out any pause, then counts the mutator as running. Returns its first answer.
    pub(crate) fn unpark(&self, slot: &HandshakeSlot) -> Result<u64> {
        // The lock orders this against `has_passed`. If that came first and skipped the slot, the
        // refiner's cleans are visible here; if it comes second, it finds the slot running.
        let _state = self.start_running()?;
        fault!(UnparkUnlocked => drop(_state));
        // Acquire pairs with the Release in `take_ticket`, as in `answer`.
        let signal = self.signal.load(Acquire);
        slot.0.store(signal, Relaxed);
        Ok(signal)
    }

    /// Counts the mutator as running although its own thread holds a pause. That pause cannot
    /// race with it, and the next must wait for it. Returns its first answer.
    pub(crate) fn unpark_in_own_pause(&self, slot: &HandshakeSlot) -> u64 {
        let mut state = self.state.lock();
        state.running.push(thread::current().id());
        // No ticket is taken in a pause, and stopping the world has ordered the earlier ones.
        let signal = self.signal.load(Relaxed);
        slot.0.store(signal, Relaxed);
        signal
    }

    pub(crate) fn park(&self, slot: &HandshakeSlot) {
        let mut state = self.state.lock();
        slot.0.store(PARKED, Relaxed);
        fault!(ParkWakesNobody => return self.stop_running(&mut state));
        self.wake_sleepers(&state);
        self.stop_running(&mut state);
    }

    /// Answers every ticket so far. Returns the answer, and whether the mutator must park.
    pub(crate) fn answer(&self, slot: &HandshakeSlot) -> (u64, bool) {
        // Acquire pairs with the Release in `take_ticket`: later barriers see the cleaned cards.
        let signal = self.signal.load(Acquire);
        // Release pairs with the Acquire in `has_passed`: the scan sees the earlier stores.
        slot.0.store(signal, Release);
        if signal.is_multiple_of(2) {
            return (signal, false);
        }
        let state = self.state.lock();
        fault!(AnswerWakesNobody => return (signal, state.pauser.is_some()));
        self.wake_sleepers(&state);
        (signal, state.pauser.is_some())
    }

    fn wake_sleepers(&self, state: &State) {
        if state.slept_on.iter().min().is_some_and(|&oldest| state.has_passed(oldest)) {
            self.answered.notify_all();
        }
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
        Ticket(self.signal.fetch_add(2, Release) + 2)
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
        state.slept_on.push(ticket);
        // A mutator that is answering just now without the lock finds this change at its next poll.
        self.announce(&mut state);
        while !state.has_passed(ticket) && !state.closed {
            self.answered.wait(&mut state);
        }
        remove_one(&mut state.slept_on, &ticket);
        self.announce(&mut state);
    }

    /// Waits out any pause, then holds the next one off until the guard is dropped.
    pub(crate) fn hold_off_pauses(&self) -> Result<Unpaused<'_>> {
        drop(self.start_running()?);
        fault!(PauseIgnoresWorker => drop(Unpaused(self)));
        Ok(Unpaused(self))
    }

    /// Releases everyone who waits, for good.
    pub(crate) fn close(&self) {
        self.state.lock().closed = true;
        fault!(CloseWakesNobody => return);
        self.answered.notify_all();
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
            self.resumed.wait(&mut state);
        }
        state.pauser = Some(thread);
        self.announce(&mut state);
        while !state.running.is_empty() {
            self.stopped.wait(&mut state);
        }
        Ok(Stopped { safepoint: self, on_one_thread: PhantomData })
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
            fault!(ResumeWakesNobody => { state.running.push(thread); return Ok(state) });
            if state.held_up == 0 {
                self.resumed.notify_all();
            }
        }
        state.running.push(thread);
        Ok(state)
    }

    fn stop_running(&self, state: &mut State) {
        remove_one(&mut state.running, &thread::current().id());
        if state.running.is_empty() && state.pauser.is_some() {
            self.stopped.notify_one();
        }
    }

    /// Changes the signal, leaving it odd if mutators are wanted at the lock.
    fn announce(&self, state: &mut State) {
        let wanted = state.pauser.is_some() || !state.slept_on.is_empty();
        self.signal.fetch_add(if wanted == state.signal_is_odd { 2 } else { 1 }, Relaxed);
        state.signal_is_odd = wanted;
    }
}

fn remove_one<T: PartialEq>(items: &mut Vec<T>, item: &T) {
    if let Some(position) = items.iter().position(|other| other == item) {
        items.swap_remove(position);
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
        self.safepoint.resumed.notify_all();
    }
}
