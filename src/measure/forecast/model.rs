//! A discrete-event model of workers that insert batches.
//!
//! Workers claim runs of batches, as they do in a replay. A lock serves them in the order that they
//! come. A lock or a line that another worker wrote last has to move to this one's cache first.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::iter::Flatten;
use std::slice;

use super::costs::Shared;
use super::script::{Script, Step};

/// A core's own cache keeps about this many of the lines that it has written: 512 KiB.
const PRIVATE_LINES: u64 = 8192;

/// Times are in picoseconds, so that they order exactly.
fn ticks(nanoseconds: f64) -> u64 {
    (nanoseconds * 1e3) as u64
}

#[derive(Clone, Default)]
struct Lock {
    last_holder: Option<usize>,
    is_held: bool,
    waiting: VecDeque<usize>,
}

#[derive(Clone, Copy, Default)]
struct Line {
    /// The last writer, and how many writes it had made.
    writer: Option<(usize, u64)>,
    /// When its last move ends.
    arrives: u64,
}

struct Worker<'a> {
    steps: Flatten<slice::Iter<'a, Vec<Step>>>,
    writes: u64,
}

/// The nanoseconds that `workers` take over `script`. `runs` has the number of batches in each run.
pub(super) fn play(script: &Script, runs: &[usize], workers: usize, costs: Shared) -> f64 {
    let (transfer, migration) = (ticks(costs.transfer_ns), ticks(costs.migration_ns));
    let mut unclaimed = &script.batches[..];
    let mut runs = runs.iter().map(|&len| unclaimed.split_off(..len).expect("they sum to all"));
    let (mut locks, mut lines) =
        (vec![Lock::default(); script.locks], vec![Line::default(); script.lines]);
    let idle = |_| Worker { steps: [].iter().flatten(), writes: 0 };
    let mut states: Vec<Worker<'_>> = (0..workers).map(idle).collect();
    let mut ready: BinaryHeap<_> = (0..workers).map(|worker| Reverse((0, worker))).collect();
    let mut end = 0;

    while let Some(Reverse((mut now, me))) = ready.pop() {
        loop {
            let Some(&step) = states[me].steps.next() else {
                let Some(run) = runs.next() else { break };
                states[me].steps = run.iter().flatten();
                continue;
            };
            match step {
                Step::Work(time) => now += ticks(time.into()),
                Step::Lock(lock) => {
                    let lock = &mut locks[lock as usize];
                    if std::mem::replace(&mut lock.is_held, true) {
                        lock.waiting.push_back(me);
                        break;
                    }
                    if lock.last_holder.replace(me).is_some_and(|last| last != me) {
                        now += transfer;
                    }
                }
                Step::Unlock(lock) => {
                    let lock = &mut locks[lock as usize];
                    let next = lock.waiting.pop_front();
                    (lock.is_held, lock.last_holder) = (next.is_some(), next.or(Some(me)));
                    ready.extend(next.map(|next| Reverse((now + transfer, next))));
                }
                Step::Write(line) => {
                    let line = &mut lines[line as usize];
                    states[me].writes += 1;
                    let is_elsewhere = |(last, writes): (usize, u64)| {
                        last != me && states[last].writes - writes < PRIVATE_LINES
                    };
                    // Its writer overlaps the miss with others, but the line makes one move at a time.
                    if line.writer.replace((me, states[me].writes)).is_some_and(is_elsewhere) {
                        let start = now.max(line.arrives);
                        (now, line.arrives) = (start + migration, start + transfer);
                    }
                }
            }
            if ready.peek().is_some_and(|&Reverse((next, _))| next < now) {
                ready.push(Reverse((now, me)));
                break;
            }
        }
        end = end.max(now);
    }
    end as f64 / 1e3
}

#[cfg(test)]
mod tests {
    use super::Step::{Lock, Unlock, Work, Write};
    use super::*;

    fn time(batch: &[Step], workers: usize, transfer_ns: f64) -> f64 {
        let script =
            Script { batches: vec![batch.into(); 64], locks: 1, lines: 1, ..Script::default() };
        play(&script, &[1; 64], workers, Shared { transfer_ns, migration_ns: transfer_ns / 10.0 })
    }

    #[test]
    fn work_that_shares_nothing_divides_until_the_runs_are_too_few() {
        let times = [1, 4, 64, 256].map(|workers| time(&[Work(100.0)], workers, 50.0));
        assert_eq!(times, [6400.0, 1600.0, 100.0, 100.0]);
    }

    #[test]
    fn a_lock_serves_one_at_a_time_and_each_handover_costs() {
        let batch = [Work(90.0), Lock(0), Work(10.0), Unlock(0)];
        assert_eq!(time(&batch, 1, 50.0), 6400.0);
        assert_eq!(time(&batch, 2, 0.0), 3210.0);
        assert_eq!(time(&batch, 64, 0.0), 90.0 + 640.0);
        assert_eq!(time(&batch, 64, 50.0), 90.0 + 640.0 + 63.0 * 50.0);
    }

    #[test]
    fn a_line_that_all_write_makes_one_move_at_a_time() {
        let batch = [Write(0), Work(10.0)];
        assert_eq!(time(&batch, 1, 50.0), 640.0);
        assert_eq!(time(&batch, 64, 50.0), 62.0 * 50.0 + 5.0 + 10.0);
    }
}
