//! One round of one trial: a fresh heap, the stores, the drain, and then the checks.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use super::clocks::Clocks;
use super::collected::{self, Collections, Pauses};
use super::latency::{Histogram, LagProbe, Latency, Stamping};
use super::paced::{Pace, play_paced};
use super::placement::confined;
use super::plan::{Load, Trial};
use super::play::{ExitCounter, Thinking, play, play_with};
use super::team::{self, Finished, Job};
use super::{recorded, usage};
use crate::barrier::Barrier;
use crate::heap::Heap;
use crate::remset::{Entry, RemSet};
use crate::workload::stream::Share;
use crate::{Mutator, Options, Pause, Pipeline};

/// What a round is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pass {
    /// Warms the machine up, and counts where stores leave the barrier. Its times are dropped.
    Counting,
    Timed,
    /// Times each operation, and the pauses.
    Operations,
    /// Times sampled cards from store to insert, and the pauses. That would slow operations.
    Lag,
}

/// Stores by [`Exit`](crate::barrier::Exit).
pub(crate) type Exits = [u64; 5];

pub(crate) struct Round {
    pub times: Times,
    pub counts: Counts,
    pub exits: Exits,
    /// Each timed drain, those at collections included.
    pub drains: Vec<Duration>,
    /// From the two passes that record it.
    pub latency: Option<Latency>,
    pub check: Check,
}

#[derive(Default, Serialize)]
pub(crate) struct Times {
    pub stores_per_sec: f64,
    pub wall_ns_per_store: f64,
    pub cpu_ns_per_store: f64,
    pub mutator_ns_per_store: f64,
    /// The last.
    pub drain_ms: f64,
    pub longest_drain_ms: f64,
    /// All drains but those within the collector's pauses.
    pub total_drain_ms: f64,
    pub handshake_wait_ms: f64,
    /// Reading the sets that a collection would need, and scanning their cards.
    pub use_ms: Option<f64>,
    pub iterate_ms: f64,
    pub clear_ms: f64,
    #[serde(flatten)]
    pub pauses: Option<Pauses>,
}

#[derive(Default, Serialize)]
pub(crate) struct Counts {
    pub cards_enqueued: u64,
    pub cards_refined: u64,
    pub cards_noted: u64,
    pub cards_drained: u64,
    pub mutator_refined_share: f64,
    pub handshakes: u64,
    pub inserts: u64,
    pub duplicate_inserts: u64,
    pub contended_inserts: u64,
    pub busiest_shard_share: Option<f64>,
    pub remset_entries: u64,
    pub remset_bytes: u64,
    /// The cards that `use_ms` scans.
    pub use_cards: Option<u64>,
    #[serde(flatten)]
    pub collections: Option<Collections>,
}

/// How the sets stand to their two bounds.
#[derive(Default)]
pub(crate) struct Check {
    /// Entries that the final heap needs and the sets lack, and cards that are marked in no queue.
    pub lost: u64,
    /// Entries that no store called for.
    pub spurious: u64,
    /// What went wrong, for the user.
    pub failure: Option<String>,
}

/// What one mutator noted beside its stores.
pub(super) struct Notes {
    pub exits: Exits,
    pub operations: Option<Histogram>,
    /// What it found wrong with a collected heap.
    pub damage: Option<String>,
}

pub(super) fn run<B: Barrier>(trial: &Trial, pass: Pass) -> Result<Round> {
    // The heap is touched, and the drain runs, on the placement's CPUs too.
    let cpus = trial.load.placement.as_ref().map_or(&[][..], |placement| &placement.cpus);
    confined(cpus, || run_confined::<B>(trial, pass))?
}

fn run_confined<B: Barrier>(trial: &Trial, pass: Pass) -> Result<Round> {
    let load = &*trial.load;
    let probe = (pass == Pass::Lag).then(|| LagProbe::new(load.workload.geometry));
    let mut sets = trial.new_sets()?;
    if let Some(probe) = &probe {
        sets = probe.watch(sets);
    }
    if let Some(workload) = load.workload.allocating() {
        return collected::run::<B>(trial, workload, pass, sets, probe);
    }
    let mut round = match load.workload.recorded() {
        Some(playback) => recorded::run::<B>(trial, playback, pass, sets, probe.as_deref()),
        None => run_streams::<B>(trial, pass, sets, probe.as_deref()),
    }?;
    if let Some((latency, probe)) = round.latency.as_mut().zip(probe) {
        latency.lag.add(&probe.lags.lock());
    }
    Ok(round)
}

fn run_streams<B: Barrier>(
    trial: &Trial,
    pass: Pass,
    sets: Box<dyn RemSet>,
    probe: Option<&LagProbe>,
) -> Result<Round> {
    let load = &*trial.load;
    let pipeline = start::<B>(trial, load.new_heap()?, sets)?;
    let mut mutators: Vec<_> =
        (0..load.workload.shape.mutators).map(|_| pipeline.mutator()).collect();
    let jobs =
        mutators.iter_mut().zip(load.workload.shares(load.stores)).map(|(mutator, share)| {
            Box::new(move || play_share(mutator, share, load, pass, probe)) as Job<'_, Notes>
        });
    let team = team::run_pinned(jobs.collect(), &trial.cpus()[0])?;
    let drain_start = Instant::now();
    Ok(conclude(trial, &team, pass, drain_start, pipeline.drain()?))
}

/// A pipeline whose refiners are where the trial wants them.
pub(super) fn start<B: Barrier>(
    trial: &Trial,
    heap: Heap,
    sets: Box<dyn RemSet>,
) -> crate::Result<Pipeline<B>> {
    let [_, pinned] = trial.cpus();
    let unpinned = Options { refiners: trial.options.refiners - pinned.len(), ..trial.options };
    let mut pipeline = Pipeline::with_sets(heap, sets, &unpinned)?;
    trial.teach(&pipeline.shared.refinery);
    for cpu in pinned {
        confined(&[cpu], || pipeline.add_worker())??;
    }
    Ok(pipeline)
}

/// Makes one mutator's stores, in the plainest loop that the pass and the load allow.
fn play_share<B: Barrier>(
    mutator: &mut Mutator<B>,
    share: Share<'_>,
    load: &Load,
    pass: Pass,
    probe: Option<&LagProbe>,
) -> crate::Result<Notes> {
    let Load { work, rate, .. } = *load;
    let mut exits = Exits::default();
    let mut operations = (pass == Pass::Operations).then(Histogram::default);
    let pace = Pace::new(share.remaining(), load.span(), operations.as_mut());
    match (pass, rate, probe) {
        (Pass::Timed, None, _) => play(mutator, share, work)?,
        (Pass::Counting, None, _) => {
            exits = play_with(mutator, share, ExitCounter::new(work))?.counts;
        }
        (Pass::Counting, ..) => {
            exits = play_paced(mutator, share, pace, ExitCounter::new(work))?.counts;
        }
        (.., Some(probe)) => {
            play_paced(mutator, share, pace, Stamping { probe, thinking: Thinking::new(work) })?;
        }
        _ if work == 0 => play_paced(mutator, share, pace, ())?,
        _ => drop(play_paced(mutator, share, pace, Thinking::new(work))?),
    }
    Ok(Notes { exits, operations, damage: None })
}

/// Stops the clocks, then checks and measures the sets.
pub(super) fn conclude(
    trial: &Trial,
    team: &Finished<Notes>,
    pass: Pass,
    drain_start: Instant,
    pause: Pause<'_>,
) -> Round {
    let mut clocks = Clocks::new(pass);
    clocks.stop(team, drain_start, &pause);
    let allowed = |pause: &Pause<'_>| trial.load.allowed_entries(&pause.refinery.heap);
    let sets = SetFigures::read(trial, &pause);
    let check = check(trial, &pause, || allowed(&pause));
    sum_up(trial, clocks, sets, check, pause)
}

/// The sets as one drain left them.
pub(super) struct SetFigures {
    used: Option<usage::Use>,
    entries: u64,
    bytes: u64,
    iterate: Duration,
}

impl SetFigures {
    pub fn read(trial: &Trial, pause: &Pause<'_>) -> Self {
        let has_sets = trial.barrier.properties.remembers;
        let used = has_sets.then(|| usage::in_heap(pause));
        let (regions, mut entries) = (trial.load.workload.geometry.all_regions(), 0);
        let iterate = timed(|| pause.read(regions, |_| entries += 1));
        Self {
            used,
            entries,
            bytes: if has_sets { pause.remset_bytes() as u64 } else { 0 },
            iterate,
        }
    }
}

/// Ends a round by clearing the sets.
pub(super) fn sum_up(
    trial: &Trial,
    clocks: Clocks,
    sets: SetFigures,
    check: Check,
    mut pause: Pause<'_>,
) -> Round {
    *trial.costs.lock() = pause.refinery.costs();
    let (counts, SetFigures { used, iterate, .. }) = (count(&pause, &sets), sets);
    let clear = timed(|| pause.clear(trial.load.workload.geometry.all_regions()));

    let drains = clocks.drains;
    let per_store = |time: Duration| time.as_nanos() as f64 / trial.load.stores as f64;
    let times = Times {
        stores_per_sec: 1e9 / per_store(clocks.wall),
        wall_ns_per_store: per_store(clocks.wall),
        cpu_ns_per_store: per_store(clocks.cpu),
        mutator_ns_per_store: per_store(clocks.mutator_cpu),
        drain_ms: milliseconds(drains.last().copied().unwrap_or_default()),
        longest_drain_ms: milliseconds(drains.iter().copied().max().unwrap_or_default()),
        total_drain_ms: milliseconds(drains.iter().sum()),
        handshake_wait_ms: milliseconds(pause.refinery.statistics().handshake_wait),
        use_ms: used.map(|used| milliseconds(used.time)),
        iterate_ms: milliseconds(iterate),
        clear_ms: milliseconds(clear),
        pauses: None,
    };
    Round { times, counts, exits: clocks.exits, drains, latency: clocks.latency, check }
}

pub(super) fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

pub(super) fn busiest_share(loads: &[u64]) -> Option<f64> {
    share(*loads.iter().max()?, loads.iter().sum())
}

fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

pub(super) fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn count(pause: &Pause<'_>, sets: &SetFigures) -> Counts {
    let statistics = pause.refinery.statistics();
    let loads = pause.refinery.sets.read().shard_loads();
    Counts {
        cards_enqueued: statistics.cards_enqueued,
        cards_refined: statistics.cards_refined,
        cards_noted: statistics.cards_noted,
        cards_drained: statistics.cards_drained,
        mutator_refined_share: share(statistics.cards_assisted, statistics.cards_refined)
            .unwrap_or(0.0),
        handshakes: statistics.handshakes,
        inserts: statistics.inserts,
        duplicate_inserts: statistics.duplicate_inserts,
        contended_inserts: statistics.contended_inserts,
        busiest_shard_share: busiest_share(&loads),
        remset_entries: sets.entries,
        remset_bytes: sets.bytes,
        use_cards: sets.used.map(|used| used.cards),
        ..Counts::default()
    }
}

/// The sets must hold at least the final heap's entries, and at most the contract's.
pub(super) fn check<'a>(
    trial: &Trial,
    pause: &Pause<'_>,
    allowed: impl FnOnce() -> &'a [Entry],
) -> Check {
    if !trial.barrier.properties.remembers {
        return Check::default();
    }
    let report = pause.verify();
    let mut spurious = Vec::new();
    if trial.is_exact() {
        spurious = excess(&pause.sorted_entries(), &pause.as_grouped(allowed()));
    }
    let excess = spurious.first().map(|Entry { card, target }| {
        let count = spurious.len();
        format!("{count} entries that no store called for, such as card {card} in the set of region {target}")
    });
    Check {
        lost: (report.lost + report.stranded) as u64,
        spurious: spurious.len() as u64,
        failure: (!report.is_clean()).then(|| report.to_string()).or(excess),
    }
}

/// The entries of `held` that `allowed` lacks, or that come twice. Both are sorted.
fn excess(held: &[Entry], allowed: &[Entry]) -> Vec<Entry> {
    let mut allowed = allowed.iter().peekable();
    let is_excess = |entry: &&Entry| {
        while allowed.next_if(|other| other < entry).is_some() {}
        allowed.next_if_eq(entry).is_none()
    };
    held.iter().filter(is_excess).copied().collect()
}
