//! One round of a heap dump: all threads insert its entries, as G1 rebuilds its sets after marking.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Map, Value};

use super::plan::Trial;
use super::round::{self, Check, Counts, Round, Times};
use super::team::{self, Finished, Job};
use super::usage;
use crate::Error;
use crate::dump::{Dump, Witness};
use crate::heap::RegionKind;
use crate::remset::{Entry, Groups, RegionSet, RemSet, Tally};

/// Threads claim runs of batches. With so many for each, they end close together.
const RUNS_PER_THREAD: usize = 16;

/// The settings that have an effect where there are no stores, barriers or queues.
pub(super) const SETTINGS: &[&str] = &[
    "remset",
    "workload",
    "mutators",
    "shards",
    "remset_budget",
    "group",
    "region",
    "card",
    "track",
    "pin",
    "stores",
];

/// The figures that mean something there.
pub(super) const FIGURES: &[&str] = &[
    "stores_per_sec",
    "wall_ns_per_store",
    "cpu_ns_per_store",
    "drain_ms",
    "use_ms",
    "use_cards",
    "iterate_ms",
    "clear_ms",
    "inserts",
    "duplicate_inserts",
    "contended_inserts",
    "busiest_shard_share",
    "remset_entries",
    "remset_bytes",
];

/// Makes all other fields null.
pub(super) fn keep_only(names: &[&str], fields: &mut Map<String, Value>) {
    let others = fields.iter_mut().filter(|(name, _)| !names.contains(&name.as_str()));
    others.for_each(|(_, value)| *value = Value::Null);
}

pub(super) fn run(trial: &Trial, dump: &Dump) -> Result<Round> {
    let geometry = dump.geometry;
    let groups = Groups::new(trial.options.group, geometry, |_| RegionKind::Old);
    let mut sets = Groups::over(groups.as_ref(), trial.new_sets()?);
    let batches = dump.batches();
    let threads = trial.load.workload.shape.mutators;
    let team = insert_all(&*sets, &runs(&batches, threads), threads, &trial.cpus()[0])?;
    let settling = round::timed(|| sets.settle());
    let (wall, cpu) = (team.start.elapsed(), team::process_cpu_time() - team.cpu_at_start);

    let used = usage::without_heap(geometry, &*sets);
    let (all, mut entries) = (RegionSet::new(geometry, geometry.all_regions()), 0);
    let iterate = round::timed(|| sets.read(&all, &mut |_| entries += 1));
    let total = |count: fn(&Tally) -> usize| team.outcomes.iter().map(count).sum::<usize>() as u64;
    let counts = Counts {
        inserts: dump.entries(),
        duplicate_inserts: total(|tally| tally.duplicates),
        contended_inserts: total(|tally| tally.contended),
        busiest_shard_share: round::busiest_share(&sets.shard_loads()),
        remset_entries: entries,
        remset_bytes: sets.bytes() as u64,
        use_cards: Some(used.cards),
        ..Counts::default()
    };
    let check = match groups {
        Some(groups) => check(trial, &dump.witness.merged(&groups.names()), &*sets, &all),
        None => check(trial, &dump.witness, &*sets, &all),
    };
    let start = Instant::now();
    sets.clear(&all);

    let per_store = |time: std::time::Duration| time.as_nanos() as f64 / trial.load.stores as f64;
    let times = Times {
        clear_ms: round::milliseconds(start.elapsed()),
        stores_per_sec: 1e9 / per_store(wall),
        wall_ns_per_store: per_store(wall),
        cpu_ns_per_store: per_store(cpu),
        drain_ms: round::milliseconds(settling),
        use_ms: Some(round::milliseconds(used.time)),
        iterate_ms: round::milliseconds(iterate),
        ..Times::default()
    };
    Ok(Round {
        times,
        counts,
        exits: round::Exits::default(),
        drains: Vec::new(),
        latency: None,
        check,
    })
}

/// Divides `batches`, in their order, into runs with about as many entries each.
pub(super) fn runs<T: AsRef<[Entry]>>(batches: &[T], threads: usize) -> Vec<&[T]> {
    let all: usize = batches.iter().map(|batch| batch.as_ref().len()).sum();
    let (share, mut so_far) = (all.div_ceil(threads * RUNS_PER_THREAD).max(1), 0);
    let is_in_same_run = |batch: &T, _: &T| {
        let before = so_far;
        so_far += batch.as_ref().len();
        before / share == so_far / share
    };
    batches.chunk_by(is_in_same_run).collect()
}

/// Each of `threads` claims one run after another.
pub(super) fn insert_all<T: AsRef<[Entry]> + Sync>(
    sets: &dyn RemSet,
    runs: &[&[T]],
    threads: usize,
    cpus: &[usize],
) -> crate::Result<Finished<Tally>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut sum = Tally::default();
        while let Some(run) = runs.get(next.fetch_add(1, Relaxed)) {
            for tally in run.iter().map(|batch| sets.insert(batch.as_ref())) {
                sum.duplicates += tally.duplicates;
                sum.contended += tally.contended;
            }
        }
        Ok(sum)
    };
    let jobs = (0..threads).map(|_| Box::new(work) as Job<'_, Tally>).collect_vec();
    team::run_pinned(jobs, cpus).map_err(|error| match error {
        Error::MutatorPanicked => Error::RefinementPanicked,
        other => other,
    })
}

pub(super) fn check(trial: &Trial, witness: &Witness, sets: &dyn RemSet, all: &RegionSet) -> Check {
    let [lost, mut added] = witness.compare(|visit| sets.read(all, visit));
    if !trial.is_exact() {
        added = Default::default();
    }
    let failures = [(&lost, "the sets lack"), (&added, "no reference calls for")];
    let failure = failures.into_iter().find_map(|(entries, fault)| {
        let (count, Entry { card, target }) = (entries.count, entries.example?);
        Some(format!(
            "{count} entries that {fault}, such as card {card} in the set of region {target}"
        ))
    });
    Check { lost: lost.count, spurious: added.count, failure }
}
