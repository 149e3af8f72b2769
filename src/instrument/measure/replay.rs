//! Sending a write log through the pipeline so that the sets come out as the contract's.
//!
//! Refinement reads a slot's present value, while the contract counts overwritten values too. So
//! the writes go in waves of distinct slots, with a drain after each. Their order does not change
//! the sets, and neither does a repeat of a slot and a target region.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::BarrierEntry;
use super::stores::{Conduct, Loops, Player};
use super::team::{self, Job};
use crate::Options;
use crate::heap::{Geometry, Heap};
use crate::pipeline::handles::AnyPipeline;
use crate::verify::Report;
use crate::workload::DEFAULT_OBJECT;
use crate::workload::log::WriteLog;
use crate::workload::stream::{Share, Tiling, Write};

/// Writes that share a heap. Each can touch a page of the heap and one of the sets, so a fresh
/// pipeline for each part is what bounds the memory of a large, sparse log.
const PART: usize = 1 << 15;

/// Waves get threads of their own if they are this long, or among this many of the longest.
/// Starting threads for each of 65,000 one-write waves would take seconds.
const LONG_WAVE: usize = 1024;
const THREADED_WAVES: usize = 8;

/// A larger card goes through the pipeline in parts of this size, or each wave would scan all of it.
const LARGEST_CARD: u64 = 64 << 10;

pub(crate) struct Replay<'a> {
    pub log: &'a WriteLog,
    pub mutators: usize,
    pub options: Options,
}

#[derive(Default)]
pub(crate) struct Replayed {
    /// The cards of each region that has any, ascending. A young-only barrier gives old ones none.
    pub sets: BTreeMap<u32, Vec<u32>>,
    /// The verifier's report, if it found a loss.
    pub failure: Option<Report>,
}

pub(crate) fn run(barrier: BarrierEntry, replay: &Replay<'_>) -> Result<Replayed> {
    ensure!(
        barrier.properties.remembers,
        "barrier {} keeps no sets, so it cannot replay",
        barrier.name
    );
    let Replay { log, mutators, options } = replay;
    // With the usual sizes a short log would leave the workers nothing to do.
    let options = Options { backlog: Some(64), buffer: 16, ..options.clone() };
    let card = log.geometry.card_size().min(LARGEST_CARD);
    let parts_of_a_card = (log.geometry.card_size() / card) as u32;
    let geometry = Geometry::new(log.geometry.region_size(), card, log.kinds.len())?;
    options.build_sets(geometry)?;
    let tiling = Tiling::new(DEFAULT_OBJECT.min(geometry.region_size()));
    let Loops { play_share, .. } = barrier.loops;
    let play = &|mutator: &mut Player, writes: &[Write]| {
        play_share(mutator, Share::of(writes, tiling), &mut Conduct::default())
    };
    let mut replayed = Replayed::default();
    for part in distinct_writes(log).chunks(PART) {
        let heap = Heap::new(geometry, &log.kinds)?;
        let heap = if barrier.properties.young_only { heap.tracking_young_only() } else { heap };
        let pipeline =
            AnyPipeline::start(barrier.design, heap, options.build_sets(geometry)?, &options)?;
        let mut handles: Vec<_> = (0..*mutators).map(|_| pipeline.mutator()).collect();
        let mut play_and_drain = |(rank, wave): (usize, &Vec<Write>)| {
            wave.iter().for_each(|write| pipeline.heap().declare(write.slot.into()));
            if rank < THREADED_WAVES || wave.len() >= LONG_WAVE {
                store_on_threads(&mut handles, wave, play)?;
            } else {
                play(&mut handles[rank % mutators], wave)?;
            }
            anyhow::Ok(pipeline.drain()?)
        };
        // The shortest wave goes first, so that a sweeping drain has few slots to cover until then.
        let waves = waves(part);
        for wave in waves.iter().enumerate().skip(1).rev() {
            play_and_drain(wave)?;
        }
        let pause = play_and_drain((0, &waves[0]))?;
        let report = pause.verify();
        replayed.failure = replayed.failure.or((!report.is_clean()).then_some(report));
        for entry in pause.sorted_entries() {
            replayed.sets.entry(entry.target.0).or_default().push(entry.card.0 / parts_of_a_card);
        }
    }
    // Parts ascend by slot, so the repeats of a card are adjacent.
    replayed.sets.values_mut().for_each(Vec::dedup);
    Ok(replayed)
}

/// One write for each slot and target region, by slot.
fn distinct_writes(log: &WriteLog) -> Vec<Write> {
    let key = |write: &Write| (write.slot, write.value.0 >> log.geometry.region_shift);
    let mut writes = log.writes.clone();
    writes.sort_unstable_by_key(key);
    writes.dedup_by_key(|write| key(write));
    writes
}

/// Wave `n` holds each slot's write number `n`.
fn waves(by_slot: &[Write]) -> Vec<Vec<Write>> {
    let mut waves: Vec<Vec<Write>> = Vec::new();
    for writes in by_slot.chunk_by(|a, b| a.slot == b.slot) {
        waves.resize_with(waves.len().max(writes.len()), Vec::new);
        waves.iter_mut().zip(writes).for_each(|(wave, &write)| wave.push(write));
    }
    waves
}

/// Deals the writes out one at a time, so that mutators meet on cards.
fn store_on_threads(
    mutators: &mut [Player],
    wave: &[Write],
    play: &(dyn Fn(&mut Player, &[Write]) -> crate::Result<()> + Sync),
) -> Result<()> {
    let threads = mutators.len().min(wave.len());
    let jobs = mutators[..threads].iter_mut().enumerate().map(|(index, mutator)| {
        let writes: Vec<Write> = wave[index..].iter().step_by(threads).copied().collect();
        Box::new(move || play(mutator, &writes)) as Job<'_, ()>
    });
    team::run(jobs.collect(), &[], || ())?;
    Ok(())
}
