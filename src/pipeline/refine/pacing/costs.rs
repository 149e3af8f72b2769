//! What a drain would take, learnt from refinement and from earlier drains. Times are in ns.

/// What a unit and a pair are taken to cost until some have been timed.
const FIRST_GUESSES: [f64; 2] = [200.0, 50.0];

/// A running mean covers about this many units or pairs.
const WINDOW: f64 = 8192.0;

/// Fewer are timed mostly by their cold start.
const FEWEST_TIMED: usize = 128;

/// A sample counts as at most this many times the estimate, since its thread may have lost its core.
const MOST_SURPRISE: f64 = 3.0;

/// The part of an estimate that each drain replaces, after the first few.
const GAIN: f64 = 0.3;

/// Each is predicted as its mean and this many mean deviations.
const CAUTION: f64 = 1.5;

#[derive(Clone, Debug)]
pub(crate) struct Costs {
    pub(super) units: Cost,
    pub(super) pairs: Cost,
    /// Whether pairs leave no mark, so that nothing is saved by letting them wait.
    pub(super) pairs_are_notes: bool,
    /// What a drain takes however little is pending: stopping the world, and sweeping tables.
    pub(super) fixed: Estimate,
}

impl Default for Costs {
    fn default() -> Self {
        let [units, pairs] = FIRST_GUESSES.map(Cost::guessed);
        Self { units, pairs, pairs_are_notes: true, fixed: Estimate::guessed(0.0) }
    }
}

/// The cost of units, or of pairs.
#[derive(Clone, Debug)]
pub(super) struct Cost {
    /// One thread's time for each.
    pub(super) busy: f64,
    timed: f64,
    /// Whether refiners have timed any since the last drain.
    is_fresh: bool,
    /// A drain's wall time over what `busy` foretold. It covers the drain's threads, its sorting,
    /// and any difference between the cards that wait and those that are refined.
    stretch: Estimate,
}

/// One kind of work in one drain.
#[derive(Clone, Copy, Default)]
pub(crate) struct Phase {
    pub(crate) count: usize,
    pub(crate) wall: f64,
    /// Summed over the drain's threads.
    pub(crate) busy: f64,
}

impl Cost {
    fn guessed(busy: f64) -> Self {
        Self { busy, timed: 0.0, is_fresh: false, stretch: Estimate::guessed(1.0) }
    }

    pub(super) fn is_known(&self) -> bool {
        self.timed >= FEWEST_TIMED as f64
    }

    /// What each one adds to a drain.
    pub(super) fn in_drain(&self) -> f64 {
        (self.busy * self.stretch.predict()).max(0.1)
    }

    /// Learns from `count` that one thread has refined in `time`.
    pub(super) fn add_step(&mut self, count: usize, time: f64) {
        let (count, mut each) = (count as f64, time / count as f64);
        if self.is_known() {
            each = each.min(MOST_SURPRISE * self.busy);
        }
        self.timed = (self.timed + count).min(WINDOW.max(count));
        self.busy += (each - self.busy) * count / self.timed;
        self.is_fresh = true;
    }

    /// Learns from a drain. A phase shorter than `telling` says nothing of how a long one shares
    /// out over the threads.
    pub(super) fn add_drain(&mut self, Phase { count, wall, busy }: Phase, telling: f64) {
        let was_fresh = std::mem::take(&mut self.is_fresh);
        if count < FEWEST_TIMED {
            return;
        }
        let count = count as f64;
        if !was_fresh {
            (self.busy, self.timed) = (busy / count, count.min(WINDOW));
        }
        if wall.max(count * self.in_drain()) >= telling {
            let stretch = wall / (count * self.busy).max(1.0);
            self.stretch.add(stretch.min(MOST_SURPRISE * self.stretch.predict()));
        }
    }
}

/// A decaying mean and mean deviation.
#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    mean: f64,
    deviation: f64,
    samples: f64,
}

impl Estimate {
    fn guessed(mean: f64) -> Self {
        Self { mean, deviation: mean / 10.0, samples: 0.0 }
    }

    /// Only a sample above the mean is a reason for caution.
    pub(super) fn add(&mut self, sample: f64) {
        let error = sample - self.mean;
        self.deviation += GAIN * (2.0 * error.max(0.0) - self.deviation);
        self.samples += 1.0;
        self.mean += GAIN.max(1.0 / self.samples) * error;
    }

    pub(super) fn predict(self) -> f64 {
        self.mean + CAUTION * self.deviation
    }
}
