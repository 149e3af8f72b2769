//! Counting where stores leave the barrier, and starting the clocks of refinement's lag.

use std::cell::RefCell;
use std::sync::Arc;

use crate::barrier::Exit;
use crate::heap::Slots;
use crate::instrument::measure::latency::LagProbe;
use crate::instrument::measure::round::Exits;

// A barrier has no state of its own, and each mutator of a round has a new thread.
thread_local!(static OBSERVER: RefCell<Observer> = RefCell::default());

#[derive(Default)]
pub(in crate::instrument::measure) struct Observer {
    exits: Exits,
    probe: Option<Arc<LagProbe>>,
}

impl Observer {
    /// Begins on this thread.
    pub fn begin(probe: Option<Arc<LagProbe>>) {
        OBSERVER.set(Self { probe, ..Self::default() });
    }

    pub fn end() -> Exits {
        OBSERVER.take().exits
    }

    /// Hears of a store and its exit, or of a copy.
    pub fn see(slots: Slots, exit: Option<Exit>) {
        OBSERVER.with_borrow_mut(|Self { exits, probe }| {
            exit.inspect(|&exit| exits[exit as usize] += 1);
            if let (None | Some(Exit::Marked), Some(probe), false) = (exit, probe, slots.is_empty())
            {
                probe.marked(slots);
            }
        });
    }
}
