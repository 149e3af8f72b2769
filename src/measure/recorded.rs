//! One round of a recording: for each interval a set-up, the stores, a drain and the checks.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::clocks::Clocks;
use super::latency::{Histogram, LagProbe, Stamping};
use super::paced::Pace;
use super::plan::{Load, Trial};
use super::play::{ExitCounter, Thinking};
use super::round::{self, Exits, Notes, Pass, Round, SetFigures};
use super::sited::{self, Task};
use super::team::{self, Job};
use crate::barrier::Barrier;
use crate::heap::Heap;
use crate::remset::RemSet;
use crate::workload::recorded::{Interval, Playback};
use crate::{Mutator, Pipeline};

pub(super) fn run<B: Barrier>(
    trial: &Trial,
    playback: &Playback,
    pass: Pass,
    sets: Box<dyn RemSet>,
    probe: Option<&LagProbe>,
) -> Result<Round> {
    let load = &*trial.load;
    let pipeline = round::start::<B>(trial, load.new_heap()?, sets)?;
    let mut mutators: Vec<_> =
        (0..load.workload.shape.mutators).map(|_| pipeline.mutator()).collect();
    let (mut clocks, mut check, mut number) = (Clocks::new(pass), round::Check::default(), 0);
    let (mut sets, mut has_had_whole) = (None, false);
    playback.for_each_interval(load.stores, &mut |interval| {
        let mut pause = pipeline.drain()?;
        probe.inspect(|probe| probe.forget_stamps());
        interval.set_up(&mut pause);
        if trial.barrier.properties.remembers {
            interval.enter_initial_entries(&mut pause);
        }
        drop(pause);

        let jobs = jobs(&pipeline, &mut mutators, interval, load, pass, probe);
        let team = team::run_pinned(jobs, &trial.cpus()[0])?;
        let drain_start = Instant::now();
        let pause = pipeline.drain()?;
        clocks.stop(&team, drain_start, &pause);

        // An interval that was cut short says less of the sets than the whole one before it.
        if interval.is_whole || !has_had_whole {
            sets = Some(SetFigures::read(trial, &pause));
        }
        has_had_whole |= interval.is_whole;
        number += 1;
        let found = round::check(trial, &pause, || &interval.allowed_entries);
        (check.lost, check.spurious) = (check.lost + found.lost, check.spurious + found.spurious);
        let failure = found.failure.map(|failure| format!("in interval {number}: {failure}"));
        check.failure = check.failure.take().or(failure);
        Ok(())
    })?;
    Ok(round::sum_up(trial, clocks, sets.expect("a round has stores"), check, pipeline.drain()?))
}

fn jobs<'a, B: Barrier>(
    pipeline: &'a Pipeline<B>,
    mutators: &'a mut [Mutator<B>],
    interval: &'a Interval,
    load: &'a Load,
    pass: Pass,
    probe: Option<&'a LagProbe>,
) -> Vec<Job<'a, Notes>> {
    let heap: &Heap = pipeline.heap();
    let stores: u64 = interval.parts.iter().map(|part| part.stores).sum();
    let span = load.rate.map(|rate| Duration::from_secs_f64(stores as f64 / rate as f64));
    let job = |(index, mutator): (usize, &'a mut Mutator<B>)| {
        let part = &interval.parts[index];
        let holders = if B::USES_HOLDER { &interval.holders()[index][..] } else { &[] };
        Box::new(move || {
            let mut exits = Exits::default();
            let mut operations = (pass == Pass::Operations).then(Histogram::default);
            let pace = Pace::new(part.stores, span, operations.as_mut());
            let task = Task { heap, part, holders };
            if pass == Pass::Counting {
                exits = sited::observe(mutator, task, pace, ExitCounter::new(load.work))?.counts;
            } else if let Some(probe) = probe {
                sited::observe(
                    mutator,
                    task,
                    pace,
                    Stamping { probe, thinking: Thinking::new(load.work) },
                )?;
            } else {
                sited::play(mutator, task, pace, load.work)?;
            }
            Ok(Notes { exits, operations, damage: None })
        }) as Job<'a, Notes>
    };
    mutators.iter_mut().enumerate().map(job).collect()
}
