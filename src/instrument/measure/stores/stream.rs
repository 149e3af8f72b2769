//! The store loop for streams. Every barrier gets this same one, compiled around its fast path.

use super::conduct::{Accompaniment, Conduct, Thinking};
use super::pace::Pace;
use crate::barrier::Barrier;
use crate::workload::stream::{Block, OPERATION, Share, Tiling, Write};
use crate::{Mutator, Result, Running};

/// Stores in the loop's body. Left to itself, the compiler would unroll only the smallest barriers.
const UNROLL: usize = 8;

/// Makes a mutator's stores, in the plainest loop that `conduct` allows.
pub(super) fn play<B: Barrier>(
    mutator: &mut Mutator<B>,
    share: Share<'_>,
    conduct: &mut Conduct,
) -> Result<()> {
    if !B::IS_ERASED && conduct.is_plain() {
        // SAFETY: on x86-64, `is_plain` has found that this CPU has BMI2.
        return unsafe { play_plainly(mutator, share) };
    }
    play_with(mutator, share, Some(&mut conduct.pace), Thinking::new(conduct.work))
}

/// # Safety
/// On x86-64, the CPU has BMI2.
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "bmi2"))]
#[inline(never)]
unsafe fn play_plainly<B: Barrier>(mutator: &mut Mutator<B>, share: Share<'_>) -> Result<()> {
    play_with(mutator, share, None, ())
}

/// An operation is 64 stores or one copy, and the poll after it.
#[inline(always)]
fn play_with<B: Barrier, A: Accompaniment>(
    mutator: &mut Mutator<B>,
    mut share: Share<'_>,
    mut pace: Option<&mut Pace>,
    mut accompaniment: A,
) -> Result<()> {
    let tiling = share.tiling;
    mutator.enter(
        #[inline(always)]
        |m| {
            while let Some(block) = share.next_block() {
                match (block, &mut pace) {
                    (Block::Stores(writes), None) => {
                        store_all(m, writes, tiling, &mut accompaniment)
                    }
                    (Block::Stores(writes), Some(pace)) => {
                        for run in
                            writes.chunks(if pace.is_idle() { usize::MAX } else { OPERATION })
                        {
                            pace.wait(m);
                            store_all(m, run, tiling, &mut accompaniment);
                            pace.finish(run.len());
                        }
                    }
                    (Block::Copy { holder, from, to }, pace) => {
                        if let Some(pace) = pace {
                            pace.wait(m);
                        }
                        m.copy_in(holder, from, to);
                        accompaniment.after(to.len());
                        m.poll();
                        if let Some(pace) = pace {
                            pace.finish(to.len());
                        }
                    }
                }
            }
        },
    )
}

#[inline(always)]
fn store_all<B: Barrier, A: Accompaniment>(
    m: &mut Running<'_, B>,
    mut writes: &[Write],
    tiling: Tiling,
    accompaniment: &mut A,
) {
    if !B::IS_ERASED {
        let operations;
        (operations, writes) = writes.as_chunks::<OPERATION>();
        for operation in operations {
            for body in operation.as_chunks::<UNROLL>().0 {
                macro_rules! unrolled {
                    ($($index:literal)+) => { $(store(m, body[$index], tiling, accompaniment);)+ };
                }
                unrolled!(0 1 2 3 4 5 6 7);
            }
            m.poll();
        }
    }
    for operation in writes.chunks(OPERATION) {
        for &write in operation {
            store(m, write, tiling, accompaniment);
        }
        m.poll();
    }
}

/// A debug build calls it, which spares the compiler most of the work.
#[cfg_attr(not(debug_assertions), inline(always))]
fn store<B: Barrier>(
    m: &mut Running<'_, B>,
    write: Write,
    tiling: Tiling,
    accompaniment: &mut impl Accompaniment,
) {
    m.store_in(tiling.holder(write.slot), write.slot, write.value);
    accompaniment.after(1);
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::Duration;

    use super::*;
    use crate::barrier::Fenceless;
    use crate::heap::{Geometry, Heap, RegionKind};
    use crate::instrument::measure::latency::Histogram;
    use crate::{Options, Pipeline};

    const OPERATIONS: u64 = 1000;
    const INTERVAL: Duration = Duration::from_micros(100);
    const STALLED_OPERATIONS: u32 = 800;

    /// Sleeps once, in the first operation.
    struct Stall(Option<Duration>);

    impl Accompaniment for Stall {
        fn after(&mut self, _: usize) {
            self.0.take().into_iter().for_each(thread::sleep);
        }
    }

    fn latencies_with_a_stall(span: Option<Duration>) -> Histogram {
        let geometry = Geometry::new(1024, 128, 2).unwrap();
        let heap = Heap::new(geometry, &[RegionKind::Old, RegionKind::Young]).unwrap();
        let write = Write { slot: heap.slot(0).unwrap(), value: heap.reference(1024).unwrap() };
        let writes = vec![write; OPERATIONS as usize * OPERATION];
        let pipeline = Pipeline::<Fenceless>::new(heap, &Options::default()).unwrap();
        let mut pace = Pace::new(writes.len() as u64, span, Some(Histogram::default()));
        let stall = Stall(Some(STALLED_OPERATIONS * INTERVAL));
        let share = Share::of(&writes, Tiling::new(4));
        play_with(&mut pipeline.mutator(), share, Some(&mut pace), stall).unwrap();
        let latencies = pace.latencies.unwrap();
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
