//! The batches as steps: work, locks and writes, with the times that one worker took.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::measure::round::timed;
use crate::remset::{Entry, Sharing, Touch};

/// Locks and lines are numbered from 0.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// Nanoseconds that involve no other worker.
    Work(f32),
    Lock(u32),
    Unlock(u32),
    Write(u32),
}

#[derive(Default)]
pub(super) struct Script {
    pub batches: Vec<Vec<Step>>,
    pub locks: usize,
    pub lines: usize,
    /// The nanoseconds for which the busiest lock is held.
    pub busiest_lock: f64,
    /// The atomic writes to the line that gets most. A lock's own word has two for each use.
    pub most_writes: u64,
}

/// Numbers things as they come, and keeps a total for each.
#[derive(Default)]
struct Totals<T> {
    ids: IndexSet<u64, FxBuildHasher>,
    totals: Vec<T>,
}

impl<T: Default + Clone> Totals<T> {
    fn of(&mut self, id: u64) -> (u32, &mut T) {
        let number = self.ids.insert_full(id).0;
        self.totals.resize(self.ids.len(), T::default());
        (number as u32, &mut self.totals[number])
    }
}

impl Script {
    /// What is left of a batch's time once it is arranged is spread evenly over its entries.
    pub fn new(mut sharing: Sharing, batches: &[Vec<Entry>], times: &[f64]) -> Self {
        let (mut locks, mut lines) = (Totals::<(f64, u64)>::default(), Totals::<u64>::default());
        let mut held = FxHashSet::default();
        let steps_of = |(batch, &time): (&Vec<Entry>, &f64)| {
            let arrange = || timed(|| drop((sharing.arrange)(batch))).as_nanos() as f64;
            let arranging = arrange().min(arrange()).min(time);
            let each = (time - arranging) / batch.len() as f64;
            let entries = (sharing.arrange)(batch);
            let touches = entries.iter().map(|&entry| (sharing.touch)(entry, held.insert(entry)));

            let mut steps = vec![Step::Work(arranging as f32)];
            for run in Vec::from_iter(touches).chunk_by(|a, b| a.lock == b.lock) {
                let lock = run[0].lock.map(|id| {
                    let (number, (time, writes)) = locks.of(id);
                    (*time, *writes) = (*time + each * run.len() as f64, *writes + 2);
                    number
                });
                steps.extend(lock.map(Step::Lock));
                for same in run.chunk_by(|a: &Touch, b| a.line == b.line) {
                    if let Some((number, writes)) = same[0].line.map(|id| lines.of(id)) {
                        *writes += if lock.is_none() { same.len() as u64 } else { 0 };
                        steps.push(Step::Write(number));
                    }
                    steps.push(Step::Work((each * same.len() as f64) as f32));
                }
                steps.extend(lock.map(Step::Unlock));
            }
            steps
        };
        let batches = batches.iter().zip(times).map(steps_of).collect();
        let writes = locks.totals.iter().map(|lock| lock.1).chain(lines.totals.iter().copied());
        Self {
            batches,
            locks: locks.totals.len(),
            lines: lines.totals.len(),
            busiest_lock: locks.totals.iter().map(|lock| lock.0).fold(0.0, f64::max),
            most_writes: writes.max().unwrap_or(0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Options;
    use crate::heap::{Card, Geometry, Region};
    use crate::remset::{ALL, BITMAP, BY_TARGET, GLOBAL, PER_WORKER};

    #[test]
    fn shares_follow_the_strategys_locks_and_lines() {
        let geometry = Geometry::new(1 << 20, 512, 8).unwrap();
        // Region 0 has three quarters of the entries, and all of those in one line of a bitmap.
        let entry = |card: u32| Entry { card: Card(2048 + card), target: Region(card / 300 * 2) };
        let batches = vec![Vec::from_iter((0..400).map(entry)); 2];
        for (remset, lock_share, most_writes) in
            [(GLOBAL, 1.0, 4), (BY_TARGET, 0.75, 4), (BITMAP, 0.0, 300), (PER_WORKER, 0.0, 0)]
        {
            let sharing = Options { remset, ..Options::default() }.sharing(geometry).unwrap();
            let script = Script::new(sharing, &batches, &[1e12; 2]);
            assert!((script.busiest_lock / 2e12 - lock_share).abs() < 0.01, "{remset:?}");
            assert_eq!(script.most_writes, most_writes, "{remset:?}");
        }
        for &remset in ALL {
            assert!(
                Options { remset, ..Options::default() }.sharing(geometry).is_some(),
                "{remset:?}"
            );
        }
    }
}
