//! What a mutator does around its stores, and what it notes of them.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use super::pace::Pace;
use crate::barrier::Exit;
use crate::heap::{Slot, Slots};
use crate::measure::latency::{Histogram, LagProbe};
use crate::measure::round::Exits;

/// One mutator's, for one timed span. The default is bare stores, flat out.
#[derive(Default)]
pub(in crate::measure) struct Conduct {
    pub(super) pace: Pace,
    /// Steps of computation after each store.
    pub(super) work: u32,
    /// Only in a pass that is not timed.
    pub observer: Option<Observer>,
}

impl Conduct {
    /// Spreads `stores` evenly over `span` from now, if there is one.
    pub fn new(
        stores: u64,
        span: Option<Duration>,
        work: u32,
        latencies: Option<Histogram>,
        observer: Option<Observer>,
    ) -> Self {
        Self { pace: Pace::new(stores, span, latencies), work, observer }
    }

    /// The last operation has its share of the time too, or the rate would be exceeded.
    pub fn finish(&mut self) {
        self.pace.wait_parked();
    }

    pub fn latencies(&self) -> Option<&Histogram> {
        self.pace.latencies.as_ref()
    }

    /// Whether the plain loop will do. A JIT shifts by a constant. Our card size is a setting, and
    /// on x86-64 only with BMI2 is a shift by a register as cheap, so that loop is compiled for it.
    pub(super) fn is_plain(&self) -> bool {
        #[cfg(target_arch = "x86_64")]
        if !is_x86_feature_detected!("bmi2") {
            return false;
        }
        self.work == 0 && self.observer.is_none() && self.pace.is_idle()
    }
}

/// Counts where stores leave the barrier, and starts the clocks of refinement's lag.
#[derive(Default)]
pub(in crate::measure) struct Observer {
    pub exits: Exits,
    pub probe: Option<Arc<LagProbe>>,
}

impl Observer {
    pub(super) fn see(&mut self, slot: Slot, exit: Exit) {
        self.exits[exit as usize] += 1;
        if let (Exit::Marked, Some(probe)) = (exit, &self.probe) {
            probe.marked(slot.into());
        }
    }
}

/// What is compiled into a store loop beside the barrier.
pub(super) trait Accompaniment {
    /// Whether the loop is timed, and so worth many copies of the barrier.
    const IS_TIMED: bool = true;

    fn after_store(&mut self, _slot: Slot, _exit: Exit) {}

    fn after_copy(&mut self, _to: Slots) {}

    /// Follows stores whose barrier was dropped.
    fn after_elided(&mut self, _stores: usize) {}
}

impl Accompaniment for () {}

/// `--work`: a serial chain of a shift, an XOR and a multiply, about five cycles a step.
pub(super) struct Thinking {
    steps: u32,
    state: u64,
}

impl Thinking {
    pub(super) fn new(steps: u32) -> Self {
        Self { steps, state: black_box(1) }
    }

    #[inline(always)]
    fn think(&mut self) {
        for _ in 0..self.steps {
            self.state = (self.state ^ self.state >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        }
    }
}

impl Accompaniment for Thinking {
    #[inline(always)]
    fn after_store(&mut self, _: Slot, _: Exit) {
        self.think();
    }

    #[inline(always)]
    fn after_copy(&mut self, to: Slots) {
        self.after_elided(to.len());
    }

    #[inline(always)]
    fn after_elided(&mut self, stores: usize) {
        if self.steps > 0 {
            (0..stores).for_each(|_| self.think());
        }
    }
}

impl Drop for Thinking {
    #[inline(always)]
    fn drop(&mut self) {
        black_box(self.state);
    }
}

pub(super) struct Observing<'a>(pub &'a mut Observer, pub Thinking);

impl Accompaniment for Observing<'_> {
    const IS_TIMED: bool = false;

    fn after_store(&mut self, slot: Slot, exit: Exit) {
        self.0.see(slot, exit);
        self.1.think();
    }

    fn after_copy(&mut self, to: Slots) {
        self.0.probe.iter().for_each(|probe| probe.marked(to));
        self.1.after_copy(to);
    }

    fn after_elided(&mut self, stores: usize) {
        self.1.after_elided(stores);
    }
}
