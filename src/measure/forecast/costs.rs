//! What it costs on this machine to write a cache line, and to take one from another core.

use std::hint::{black_box, spin_loop};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use serde::Serialize;

use crate::measure::round::timed;
use crate::measure::statistics::median;
use crate::measure::{machine, team};

/// How long each cost is sampled for.
const SAMPLING: Duration = Duration::from_millis(60);

/// Lines that change hands together. They fit any core's own cache.
const LINES: usize = 512;

/// Turns of each thread that are timed together, so that the clock does not count.
const TURNS: u64 = 32;

#[derive(Clone, Copy, Serialize)]
pub(super) struct Costs {
    /// An atomic update of a line that the core has.
    pub atomic_ns: f64,
    /// `None` with one core.
    #[serde(flatten)]
    pub shared: Option<Shared>,
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct Shared {
    /// From a write on one core until another, which waits for it, has it.
    pub transfer_ns: f64,
    /// What an update of a line from another core adds, among many whose misses overlap.
    pub migration_ns: f64,
}

impl Costs {
    /// On the first two of `cpus`, unless there are none.
    pub fn measure(cpus: &[usize]) -> Self {
        let word = AtomicU64::new(0);
        let update = || (0..LINES).for_each(|_| _ = black_box(&word).fetch_add(1, Relaxed));
        let atomic_ns = least(update) / LINES as f64;
        Self { atomic_ns, shared: (machine::cores() > 1).then(|| Shared::measure(cpus)).flatten() }
    }
}

impl Shared {
    fn measure(cpus: &[usize]) -> Option<Self> {
        let lines: Vec<CachePadded<AtomicU64>> = (0..LINES).map(|_| Default::default()).collect();
        // Triangular numbers visit each line once, in an order that no prefetcher follows.
        let update_all = || {
            for line in (0..LINES).map(|index| &lines[index * (index + 1) / 2 % LINES]) {
                line.store(line.load(Relaxed) + 1, Relaxed);
            }
        };
        let transfer_ns = take_turns(&|| (), cpus)?;
        let added = take_turns(&update_all, cpus)? - transfer_ns - least(update_all);
        Some(Self { transfer_ns, migration_ns: (added / LINES as f64).clamp(0.0, transfer_ns) })
    }
}

fn least(work: impl Fn()) -> f64 {
    (0..100).map(|_| timed(&work).as_nanos() as f64).fold(f64::INFINITY, f64::min)
}

/// The median nanoseconds of a turn, as two threads do `work` alternately.
fn take_turns(work: &(dyn Fn() + Sync), cpus: &[usize]) -> Option<f64> {
    const OVER: u64 = u64::MAX;
    let turn = CachePadded::new(AtomicU64::new(0));
    // Waits for turn `number` and takes it, unless `is_over`.
    // The load pairs with the other's exchange. This times real cores, so loom cannot see it.
    let take = |number: u64, is_over: &dyn Fn() -> bool| {
        for spins in 1u64.. {
            match turn.load(Acquire) {
                current if current == number => break,
                OVER => return false,
                _ if spins.is_multiple_of(1 << 12) && is_over() => return false,
                _ => spin_loop(),
            }
        }
        work();
        // Pairs with the other's load, and loom cannot see this either.
        turn.compare_exchange(number, number + 1, Release, Relaxed).is_ok()
    };
    let lead = || {
        let (start, mut samples) = (Instant::now(), Vec::new());
        let is_over = || start.elapsed() > SAMPLING;
        for first in (0..).step_by(TURNS as usize) {
            let began = Instant::now();
            if is_over() || !(first..first + TURNS).all(|round| take(2 * round, &is_over)) {
                break;
            }
            samples.push(began.elapsed().as_nanos() as f64 / (2 * TURNS) as f64);
        }
        turn.store(OVER, Relaxed);
        Ok(median(&samples))
    };
    let follow = || {
        (0..).all(|round| take(2 * round + 1, &|| false));
        Ok(None)
    };
    team::run_pinned(vec![Box::new(lead), Box::new(follow)], cpus).ok()?.outcomes[0]
}
