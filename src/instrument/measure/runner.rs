//! One round of one trial. Each kind of workload only sets its spans up, and hands them to the meter.

use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::{Itertools, izip};

use super::check::{self, Check};
use super::clocks::milliseconds;
use super::meter::{Meter, Play, Span};
use super::placement::confined;
use super::plan::Trial;
use super::round::{Collections, Pass, Pauses, Round};
use super::stores::{Actor, Player, Recorded};
use super::{dumped, roots};
use crate::barrier::AnyBarrier;
use crate::collect::{Collection, Collector, Totals};
use crate::heap::{Heap, RegionKind};
use crate::pipeline::handles::AnyPipeline;
use crate::programs::dump::Dump;
use crate::remset::{Groups, Tally};
use crate::workload::allocating::{Allocating, AnyScope};
use crate::workload::recorded::Playback;
use crate::{Error, Pause};

impl Trial {
    pub fn round(&self, pass: Pass) -> Result<Round> {
        // The heap is touched, and the pauses run, on the placement's CPUs too.
        let cpus = self.load.placement.as_ref().map_or(&[][..], |placement| &placement.cpus);
        confined(cpus, || {
            let (meter, workload) = (Meter::new(self, pass), &self.load.workload);
            match (workload.recorded(), workload.allocating(), workload.dumped()) {
                (Some(playback), ..) => play_recording(meter, playback),
                (_, Some(workload), _) => run_programs(meter, workload)
                    .map_err(|error| with_remedy(error, workload.config.heap_size)),
                (.., Some(dump)) => build_sets(meter, dump),
                _ => play_streams(meter),
            }
        })?
    }
}

/// A pipeline on a fresh heap, and its mutators.
fn open(meter: &Meter<'_>, heap: Heap) -> Result<(AnyPipeline, Vec<Player>)> {
    let load = &meter.trial.load;
    let pipeline = meter.start(meter.barrier().0, heap)?;
    let players = (0..load.workload.shape.mutators).map(|_| pipeline.mutator()).collect();
    Ok((pipeline, players))
}

fn finish(meter: Meter<'_>, mut pause: Pause<'_>, stores: u64) -> Round {
    meter.trial.learnt.lock().costs = pause.costs();
    pause.with_sets(|sets| meter.finish(sets, stores))
}

/// Times and checks a round's only span.
fn time_whole<'r>(
    meter: &mut Meter<'_>,
    pipeline: &'r AnyPipeline,
    span: Span<'_>,
) -> Result<Pause<'r>> {
    let trial = meter.trial;
    let (mut pause, mut check) = meter.time(pipeline, trial.teach(pipeline.pause()?), span)?;
    pause.with_sets(|sets| meter.read_sets(sets));
    check.add(check::sets(trial, &pause, || trial.load.allowed_entries(pipeline.heap())));
    meter.round.check = check;
    Ok(pause)
}

fn play_streams(mut meter: Meter<'_>) -> Result<Round> {
    let load = &*meter.trial.load;
    let (pipeline, mut players) = open(&meter, load.new_heap()?)?;
    let play = meter.barrier().1.play_share;
    let plays = players.iter_mut().zip(load.workload.shares(load.stores));
    let plays = plays.map(|(player, share)| -> Play<'_> {
        (share.remaining(), Box::new(move |conduct| play(player, share, conduct)))
    });
    let span = Span { interval: 0, plays: plays.collect(), collection_set: roots::collection_set };
    let pause = time_whole(&mut meter, &pipeline, span)?;
    Ok(finish(meter, pause, load.stores))
}

fn play_recording(mut meter: Meter<'_>, playback: &Playback) -> Result<Round> {
    let (heap, walker) = playback.prepare(meter.trial.load.new_heap()?)?;
    let (trial, (pipeline, mut players)) = (meter.trial, open(&meter, heap)?);
    let (properties, heap) = (trial.barrier.properties, pipeline.heap());
    let play = meter.barrier().1.play_part;
    drop(trial.teach(pipeline.pause()?));
    let (mut allowed, mut number) = (Vec::new(), 0);
    playback.for_each_interval(trial.load.stores, &mut |interval| {
        let holders = if properties.uses_holder { interval.holders() } else { &[] };
        let plays = izip!(0.., &mut players, &interval.parts);
        let plays = plays.map(|(index, player, part)| -> Play<'_> {
            let holders = holders.get(index).map_or(&[][..], |it: &Vec<_>| it);
            let recorded = Recorded { heap, part, holders };
            (part.stores, Box::new(move |conduct| play(player, recorded, conduct)))
        });
        let (plays, collection_set) = (plays.collect(), roots::collection_set);
        let mut set_up = pipeline.pause()?;
        let remember = &mut |pause: &mut Pause<'_>, slots: &[_]| meter.remember(pause, slots);
        interval.set_up(&mut set_up, walker.as_deref(), properties.remembers.then_some(remember));
        let span = Span { interval: interval.index, plays, collection_set };
        let (mut pause, mut check) = meter.time(&pipeline, set_up, span)?;

        if interval.stands_for_round {
            pause.with_sets(|sets| meter.read_sets(sets));
        }
        check.add(check::sets(trial, &pause, || interval.bound_sets(&mut allowed)));
        if let Some(walker) = &walker {
            *meter.round.counts.unwalked_cards.get_or_insert(0) +=
                interval.tear_down(&pause, walker);
        }
        number += 1;
        check.failure = check.failure.map(|failure| format!("in interval {number}: {failure}"));
        meter.round.check.add(check);
        Ok(())
    })?;
    Ok(finish(meter, pipeline.pause()?, trial.load.stores))
}

fn run_programs(mut meter: Meter<'_>, workload: &Allocating) -> Result<Round> {
    let (load, (design, loops)) = (&meter.trial.load, meter.barrier());
    let start = &mut |design, heap| meter.start(design, heap);
    let collector = Collector::<AnyBarrier>::with_pipeline(design, &workload.config, start)?;
    let stock =
        |scope: &mut AnyScope<'_>| (loops.start_programs)(workload, scope, &load.workload.shape);
    let programs = collector.mutator().enter(stock)?.into_iter();
    collector.collect(Collection::Full)?;
    collector.begin_measuring(meter.pass == Pass::Checking);
    let mut actors =
        programs.map(|program| Actor { program, mutator: collector.mutator() }).collect_vec();
    let count = actors.len() as u64;
    let mut outcomes = actors.iter().map(|_| Ok(0)).collect_vec();
    let plays = izip!(0.., &mut actors, &mut outcomes).map(|(index, actor, outcome)| -> Play<'_> {
        let stores = (load.stores + index) / count;
        let act = move |conduct: &mut _| {
            *outcome = match actor.act(stores, conduct) {
                Err(damage @ Error::Corrupt(_)) => Err(damage),
                made => Ok(made?),
            };
            Ok(())
        };
        (stores, Box::new(act))
    });
    let span = Span { interval: 0, plays: plays.collect(), collection_set: roots::young_regions };
    let pause = time_whole(&mut meter, collector.pipeline(), span)?;

    let (totals, pauses) = (collector.totals(), collector.take_pauses());
    meter.clocks.paused += totals.pause_time;
    pauses.iter().flat_map(|pause| pause.scanned).for_each(|it| meter.add_scan(it, it.roots));
    let made: crate::Result<u64> = outcomes.into_iter().sum();
    let stores_made = *made.as_ref().unwrap_or(&load.stores);
    let mut round = finish(meter, pause, stores_made);
    add_collections(
        &mut round,
        totals,
        &pauses.iter().map(|it| it.length).collect_vec(),
        stores_made,
    );
    let intact = made.and_then(|_| collector.verify_objects());
    if let Err(damage) = intact.and_then(|()| actors.iter_mut().try_for_each(|it| it.check())) {
        // A collection that trusted a wrong set leaves a lost object as the only trace.
        round.check.add(Check { lost: 1, spurious: 0, failure: Some(damage.to_string()) });
    }
    Ok(round)
}

fn add_collections(round: &mut Round, totals: Totals, pauses: &[Duration], stores_made: u64) {
    if let Some(latency) = &mut round.latency {
        pauses.iter().for_each(|&pause| latency.pause.record(pause));
    }
    round.times.pauses = Some(Pauses {
        pause_ms: milliseconds(totals.pause_time) / totals.pauses.max(1) as f64,
        longest_pause_ms: milliseconds(pauses.iter().copied().max().unwrap_or_default()),
        total_pause_ms: milliseconds(totals.pause_time),
    });
    round.counts.collections = Some(Collections {
        collections: totals.collections(),
        young_collections: totals.young,
        mixed_collections: totals.mixed,
        markings: totals.markings,
        full_collections: totals.full,
        stores_made,
    });
}

fn with_remedy(error: anyhow::Error, heap_size: u64) -> anyhow::Error {
    let Some(cause @ Error::OutOfMemory { .. }) = error.downcast_ref() else { return error };
    let mebibytes = heap_size as f64 / f64::from(1 << 20);
    Error::Invalid(format!("{cause}; the heap is {mebibytes} MiB, so raise --heap")).into()
}

/// A dump has no heap, and so neither stores nor roots.
fn build_sets(mut meter: Meter<'_>, dump: &Dump) -> Result<Round> {
    let trial = meter.trial;
    let groups = Groups::new(trial.options.group, dump.geometry, |_| RegionKind::Old);
    let mut sets = Groups::over(groups.as_ref(), trial.new_sets()?);
    let threads = trial.load.workload.shape.mutators;
    let batches = dump.batches();
    let team = dumped::insert_all(&*sets, &batches, threads, &trial.cpu_sets()[0])?;
    sets.settle();
    meter.clocks.stop(&team, Instant::now());

    meter.read_sets(&*sets);
    let total = |count: fn(&Tally) -> usize| team.outcomes.iter().map(count).sum::<usize>() as u64;
    let counts = &mut meter.round.counts;
    counts.inserts = dump.entries();
    counts.duplicate_inserts = total(|tally| tally.duplicates);
    counts.contended_inserts = total(|tally| tally.contended);
    counts.root_scan_cards = dumped::cards_to_scan(dump.geometry, &*sets);
    let merged = groups.map(|groups| dump.witness.merged(&groups.names()));
    let witness = merged.as_ref().unwrap_or(&dump.witness);
    meter.round.check = dumped::check(trial, witness, &*sets, &meter.all_regions());
    meter.round.latency = None;
    Ok(meter.finish(&mut *sets, trial.load.stores))
}
