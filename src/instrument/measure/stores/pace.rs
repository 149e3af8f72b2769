//! A clock around each operation: for `--rate`, and for latency.

use std::time::{Duration, Instant};
use std::{hint, thread};

use crate::Running;
use crate::barrier::Barrier;
use crate::instrument::measure::latency::Histogram;

/// The end of a wait is spent polling, since a sleep may overrun by nearly this much.
const SPIN: Duration = Duration::from_millis(2);

/// When one mutator's operations are due, and how long they took. The default is flat out.
#[derive(Default)]
pub(super) struct Pace {
    /// When the first store was due, and the nanoseconds for each.
    schedule: Option<(Instant, f64)>,
    stores_made: u64,
    /// From when the latency of the present operation counts.
    began: Option<Instant>,
    pub latencies: Option<Histogram>,
}

/// What a mutator must do before its next operation.
pub(super) enum Turn {
    Sleep(Duration),
    Poll,
    Go,
}

impl Pace {
    /// Spreads `stores` evenly over `span`, from now.
    pub fn new(stores: u64, span: Option<Duration>, latencies: Option<Histogram>) -> Self {
        let schedule =
            |span: Duration| (Instant::now(), span.as_nanos() as f64 / stores.max(1) as f64);
        Self { schedule: span.map(schedule), stores_made: 0, began: None, latencies }
    }

    /// Whether it has neither a schedule to keep nor latencies to record.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.schedule.is_none() && self.latencies.is_none()
    }

    /// The schedule never slips, so an operation that starts late is charged for its wait.
    #[inline]
    pub fn turn(&mut self) -> Turn {
        if self.is_idle() { Turn::Go } else { self.turn_by_the_clock() }
    }

    #[inline(never)]
    fn turn_by_the_clock(&mut self) -> Turn {
        let now = Instant::now();
        let due = self.schedule.map_or(now, |(start, ns_per_store)| {
            start + Duration::from_nanos((self.stores_made as f64 * ns_per_store) as u64)
        });
        self.began = Some(due);
        match due.saturating_duration_since(now) {
            Duration::ZERO => Turn::Go,
            wait if wait > SPIN => Turn::Sleep(wait - SPIN),
            _ => Turn::Poll,
        }
    }

    /// Ends an operation of `stores` that [`Turn::Go`] began.
    #[inline]
    pub fn finish(&mut self, stores: usize) {
        self.stores_made += stores as u64;
        if let (Some(latencies), Some(began)) = (&mut self.latencies, self.began) {
            latencies.record(began.elapsed());
        }
    }

    /// Waits for the next operation without holding a handshake up.
    #[inline(always)]
    pub fn wait<B: Barrier>(&mut self, m: &mut Running<'_, B>) {
        loop {
            match self.turn() {
                Turn::Go => return,
                Turn::Sleep(time) => m.blocking(|| thread::sleep(time)),
                Turn::Poll => {
                    m.poll();
                    hint::spin_loop();
                }
            }
        }
    }

    /// The same, outside any scope.
    pub fn wait_parked(&mut self) {
        loop {
            match self.turn() {
                Turn::Go => return,
                Turn::Sleep(time) => thread::sleep(time),
                Turn::Poll => hint::spin_loop(),
            }
        }
    }
}
