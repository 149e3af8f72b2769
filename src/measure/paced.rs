//! The store loop with a clock around each operation: for `--rate`, and for latency.

use std::time::{Duration, Instant};
use std::{hint, thread};

use super::latency::Histogram;
use super::play::{Accompaniment, copy, store_all};
use crate::barrier::Barrier;
use crate::workload::stream::{Block, OPERATION, Share};
use crate::{Mutator, Result, Running};

/// The end of a wait is spent polling, since a sleep may overrun by nearly this much.
const SPIN: Duration = Duration::from_millis(2);

/// When one mutator's operations are due, and how long they took.
pub(super) struct Pace<'a> {
    start: Instant,
    /// `None` is flat out.
    ns_per_store: Option<f64>,
    stores_made: u64,
    latencies: Option<&'a mut Histogram>,
}

/// What a mutator must do before its next operation.
pub(super) enum Turn {
    Sleep(Duration),
    Poll,
    /// Go, and count the latency from this time if there is one.
    Go(Option<Instant>),
}

impl<'a> Pace<'a> {
    /// Spreads `stores` evenly over `span`, from now.
    pub fn new(stores: u64, span: Option<Duration>, latencies: Option<&'a mut Histogram>) -> Self {
        let ns_per_store = span.map(|span| span.as_nanos() as f64 / stores.max(1) as f64);
        Self { start: Instant::now(), ns_per_store, stores_made: 0, latencies }
    }

    /// Whether it has neither a schedule to keep nor latencies to record.
    pub fn is_idle(&self) -> bool {
        self.ns_per_store.is_none() && self.latencies.is_none()
    }

    /// The schedule never slips, so an operation that starts late is charged for its wait.
    #[inline]
    pub fn turn(&self) -> Turn {
        let Some(ns_per_store) = self.ns_per_store else {
            return Turn::Go(self.latencies.is_some().then(Instant::now));
        };
        let due =
            self.start + Duration::from_nanos((self.stores_made as f64 * ns_per_store) as u64);
        match due.checked_duration_since(Instant::now()) {
            None => Turn::Go(Some(due)),
            Some(wait) if wait > SPIN => Turn::Sleep(wait - SPIN),
            Some(_) => Turn::Poll,
        }
    }

    /// Ends an operation of `stores` that [`Turn::Go`] began.
    #[inline]
    pub fn finish(&mut self, began: Option<Instant>, stores: usize) {
        self.stores_made += stores as u64;
        if let (Some(latencies), Some(began)) = (&mut self.latencies, began) {
            latencies.record(began.elapsed());
        }
    }

    /// Waits for the next operation without holding a handshake up.
    #[inline(always)]
    pub fn wait<B: Barrier>(&self, m: &mut Running<'_, B>) -> Option<Instant> {
        loop {
            match self.turn() {
                Turn::Go(began) => return began,
                Turn::Sleep(time) => m.blocking(|| thread::sleep(time)),
                Turn::Poll => {
                    m.poll();
                    hint::spin_loop();
                }
            }
        }
    }
}

/// Makes a mutator's stores. An operation is 64 stores or one copy, and the poll after it.
#[inline(never)]
pub(super) fn play_paced<B: Barrier, A: Accompaniment>(
    mutator: &mut Mutator<B>,
    mut share: Share<'_>,
    mut pace: Pace<'_>,
    mut accompaniment: A,
) -> Result<A> {
    let tiling = share.tiling;
    mutator.enter(
        #[inline(always)]
        |m| {
            while let Some(block) = share.next_block() {
                match block {
                    Block::Stores(writes) => {
                        for operation in writes.chunks(OPERATION) {
                            let began = pace.wait(m);
                            store_all(m, operation, tiling, &mut accompaniment);
                            pace.finish(began, operation.len());
                        }
                    }
                    Block::Copy { holder, from, to } => {
                        let began = pace.wait(m);
                        copy(m, holder, from, to, &mut accompaniment);
                        pace.finish(began, to.len());
                    }
                }
            }
            // The last operation has its share of the time too, or the rate would be exceeded.
            pace.wait(m);
            accompaniment
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::barrier::{Exit, Fenceless};
    use crate::heap::{Geometry, Heap, RegionKind};
    use crate::workload::stream::{Tiling, Write};
    use crate::{Options, Pipeline};

    const OPERATIONS: u64 = 1000;
    const INTERVAL: Duration = Duration::from_micros(100);
    const STALLED_OPERATIONS: u32 = 800;

    /// Sleeps once, in the first operation.
    struct Stall(Option<Duration>);

    impl Accompaniment for Stall {
        fn after_store(&mut self, _: Write, _: Exit) {
            self.0.take().into_iter().for_each(thread::sleep);
        }
    }

    fn latencies_with_a_stall(span: Option<Duration>) -> Histogram {
        let geometry = Geometry::new(1024, 128, 2).unwrap();
        let heap = Heap::new(geometry, &[RegionKind::Old, RegionKind::Young]).unwrap();
        let write = Write { slot: heap.slot(0).unwrap(), value: heap.reference(1024).unwrap() };
        let writes = vec![write; OPERATIONS as usize * OPERATION];
        let pipeline = Pipeline::<Fenceless>::new(heap, &Options::default()).unwrap();
        let (mut mutator, mut latencies) = (pipeline.mutator(), Histogram::default());
        let pace = Pace::new(writes.len() as u64, span, Some(&mut latencies));
        let stall = Stall(Some(STALLED_OPERATIONS * INTERVAL));
        play_paced(&mut mutator, Share::of(&writes, Tiling::new(4)), pace, stall).unwrap();
        assert_eq!(latencies.summary()["count"], OPERATIONS);
        latencies
    }

    #[test]
    fn a_stall_reaches_every_operation_that_it_delayed() {
        let latencies = latencies_with_a_stall(Some(OPERATIONS as u32 * INTERVAL));
        // The operation that was due `n` intervals into the stall waited for the rest of it.
        for n in 0..STALLED_OPERATIONS {
            assert!(latencies.count_from((STALLED_OPERATIONS - n) * INTERVAL) > n.into(), "{n}");
        }
        assert!(latencies.summary()["p50"].as_u64().unwrap() >= 30_000_000);
    }

    #[test]
    fn flat_out_it_reaches_only_its_own() {
        let summary = latencies_with_a_stall(None).summary();
        assert!(summary["max"].as_u64().unwrap() >= 80_000_000);
        assert!(summary["p99"].as_u64().unwrap() < 30_000_000);
    }
}
