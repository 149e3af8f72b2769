//! What a mutator does around its stores.

use std::hint::black_box;
use std::time::Duration;

use super::pace::Pace;
use crate::instrument::measure::latency::Histogram;

/// One mutator's, for one timed span. The default is bare stores, flat out.
#[derive(Default)]
pub(in crate::instrument::measure) struct Conduct {
    pub(super) pace: Pace,
    /// Steps of computation after each store.
    pub(super) work: u32,
}

impl Conduct {
    /// Spreads `stores` evenly over `span` from now, if there is one.
    pub fn new(
        stores: u64,
        span: Option<Duration>,
        work: u32,
        latencies: Option<Histogram>,
    ) -> Self {
        Self { pace: Pace::new(stores, span, latencies), work }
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
        self.work == 0 && self.pace.is_idle()
    }
}

/// What is compiled into a store loop beside the barrier.
pub(super) trait Accompaniment {
    #[inline(always)]
    fn after(&mut self, _stores: usize) {}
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
    fn after(&mut self, stores: usize) {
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
