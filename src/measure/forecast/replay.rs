//! Timing a set's inserts alone, with no mutator and no scan around them.

use std::thread;

use anyhow::Result;
use itertools::Itertools;

use crate::Error;
use crate::dump::Witness;
use crate::measure::plan::Trial;
use crate::measure::round::{Check, busiest_share, timed};
use crate::measure::statistics::median;
use crate::measure::{dumped, team};
use crate::remset::{Entry, RegionSet, RemSet};

/// Settling that takes under this share of the inserts' time on two workers is taken not to grow.
const NEGLIGIBLE: f64 = 0.02;

/// Times are in nanoseconds.
pub(super) struct Replays {
    /// Each batch's median on one worker.
    pub batch_times: Vec<f64>,
    /// For each count of workers that the machine has cores for.
    pub speed_ups: Vec<f64>,
    /// For every count.
    pub settles: Vec<f64>,
    /// The busiest shard's share of the inserts.
    pub shard_share: Option<f64>,
    /// The first that failed, of one for each count that was timed.
    pub failed_check: Option<Check>,
}

impl Replays {
    /// `counts` ascend from 1. Workers take `cpus` in order, unless there are none.
    pub fn run(
        trial: &Trial,
        batches: &[Vec<Entry>],
        counts: &[usize],
        cores: usize,
        cpus: &[usize],
        rounds: usize,
    ) -> Result<Self> {
        let geometry = trial.load.workload.geometry;
        let new_sets = || trial.options.build_sets(geometry);
        let witness = Witness::of(geometry.regions(), batches.iter().flatten().copied());
        let all = RegionSet::new(geometry, geometry.all_regions());
        let measured = counts.iter().copied().filter(|&workers| workers <= cores).collect_vec();
        let (mut walls, mut alone) = (vec![Vec::new(); measured.len()], Vec::new());
        let (mut shard_share, mut failed_check) = (None, None);
        for round in 0..rounds {
            let sets = new_sets()?;
            let time_each = || {
                let time = |batch: &Vec<Entry>| nanoseconds(|| _ = sets.insert(batch));
                Ok(batches.iter().map(time).collect_vec())
            };
            alone.extend(team::run_pinned(vec![Box::new(time_each)], cpus)?.outcomes);
            drop(sets);
            for (&workers, walls) in measured.iter().zip(&mut walls) {
                let (mut sets, runs) = (new_sets()?, dumped::runs(batches, workers));
                let start = dumped::insert_all(&*sets, &runs, workers, cpus)?.start;
                sets.settle();
                walls.push(start.elapsed().as_nanos() as f64);
                shard_share = busiest_share(&sets.shard_loads());
                if round == 0 && failed_check.is_none() {
                    let mut check = dumped::check(trial, &witness, &*sets, &all);
                    check.failure = check.failure.map(|failure| format!("in a replay: {failure}"));
                    failed_check = check.failure.is_some().then_some(check);
                }
            }
        }
        let middle = |times: &[f64]| median(times).expect("there is a round");
        let of_batch = |index: usize| middle(&alone.iter().map(|times| times[index]).collect_vec());
        let batch_times = (0..batches.len()).map(of_batch).collect_vec();
        let speed_up = |times: &Vec<f64>| {
            middle(&walls[0].iter().zip(times).map(|(one, many)| one / many).collect_vec())
        };

        let settle = |workers| settle_after(new_sets()?, batches, workers);
        let on_two = settle(2)?;
        let settles = match on_two < NEGLIGIBLE * batch_times.iter().sum::<f64>() {
            true => vec![on_two; counts.len()],
            false => counts.iter().map(|&workers| settle(workers)).try_collect()?,
        };
        Ok(Self {
            batch_times,
            speed_ups: walls.iter().map(speed_up).collect(),
            settles,
            shard_share,
            failed_check,
        })
    }
}

fn nanoseconds(work: impl FnOnce()) -> f64 {
    timed(work).as_nanos() as f64
}

/// Settling is one thread's work, so it can be timed after any number of workers, cores or not.
fn settle_after(mut sets: Box<dyn RemSet>, batches: &[Vec<Entry>], workers: usize) -> Result<f64> {
    let runs = dumped::runs(batches, workers);
    // A thread that ended early would leave its private sets to the next.
    let all_done = crossbeam_utils::sync::WaitGroup::new();
    thread::scope(|scope| {
        for worker in 0..workers {
            let (sets, runs, all_done) = (&*sets, &runs, all_done.clone());
            let work = move || {
                let own = runs.iter().skip(worker).step_by(workers).copied().flatten();
                own.for_each(|batch| _ = sets.insert(batch));
                all_done.wait();
            };
            thread::Builder::new().spawn_scoped(scope, work).map_err(Error::no_thread)?;
        }
        drop(all_done);
        Ok::<_, Error>(())
    })?;
    Ok(nanoseconds(|| sets.settle()))
}
