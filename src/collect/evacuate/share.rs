//! Dividing an evacuation among threads, and knowing when it has ended.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use crate::sync::Ordering::Relaxed;
use crate::sync::{Condvar, Mutex};

/// Takings of pieces for each thread, so that one which gets the full cards holds nobody up.
const TAKINGS_PER_THREAD: usize = 16;

pub(super) struct Shares {
    state: Mutex<State>,
    changed: Condvar,
    /// A thread waits for work. Only a hint, so that the others need not take the lock to ask.
    is_wanted: AtomicBool,
    pieces_per_taking: usize,
}

struct State {
    slots: Vec<Vec<u32>>,
    pieces: Range<usize>,
    /// Threads that hold work, and so may yet give some away.
    busy: usize,
}

pub(super) enum Work {
    Slots(Vec<u32>),
    /// Pieces of the root scan.
    Pieces(Range<usize>),
}

/// Counts its thread as busy. It ends in a panic too, so that the others do not wait for ever.
pub(super) struct Busy<'a>(&'a Shares);

impl Shares {
    pub(super) fn new(slots: Vec<u32>, pieces: Range<usize>, threads: usize) -> Self {
        Self {
            pieces_per_taking: pieces.len().div_ceil(threads * TAKINGS_PER_THREAD),
            state: Mutex::new(State { slots: vec![slots], pieces, busy: 0 }),
            changed: Condvar::default(),
            is_wanted: AtomicBool::new(false),
        }
    }

    /// Waits for work, until there is none and nobody could make more.
    pub(super) fn take(&self) -> Option<(Work, Busy<'_>)> {
        let mut state = self.state.lock();
        let work = loop {
            if let Some(slots) = state.slots.pop() {
                break Work::Slots(slots);
            }
            let Range { start, end } = state.pieces;
            if start < end {
                state.pieces.start = end.min(start + self.pieces_per_taking);
                break Work::Pieces(start..state.pieces.start);
            }
            if state.busy == 0 {
                return None;
            }
            self.is_wanted.store(true, Relaxed);
            self.changed.wait(&mut state);
        };
        state.busy += 1;
        Some((work, Busy(self)))
    }

    /// Gives the older half of `stack` away if a thread waits. In a tree, those lead to the most.
    pub(super) fn offer(&self, stack: &mut Vec<u32>) {
        if stack.len() >= 2 && self.is_wanted.load(Relaxed) {
            let given = stack.drain(..stack.len() / 2).collect();
            let mut state = self.state.lock();
            state.slots.push(given);
            self.is_wanted.store(false, Relaxed);
            self.changed.notify_all();
        }
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.busy -= 1;
        if state.busy == 0 {
            self.0.changed.notify_all();
        }
    }
}
