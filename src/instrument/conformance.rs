//! The checks that every barrier and every remembered-set strategy must pass.
//!
//! ```no_run
//! use cardmark::barrier::Fenceless;
//! use cardmark::cli::Registry;
//! use cardmark::{conformance, remset};
//!
//! let pair = Registry::empty().with_barrier::<Fenceless>().with_remset(remset::BITMAP);
//! conformance::check(&pair).unwrap();
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use itertools::{Itertools, iproduct};
use serde::Deserialize;
use serde_json::Value;

use crate::Options;
use crate::collect::Track;
use crate::heap::{Card, Geometry, Region, RegionKind};
use crate::instrument::measure::BarrierEntry;
use crate::instrument::measure::plan::{Load, Trial};
use crate::instrument::measure::replay::{self, Replay};
use crate::instrument::measure::round::Pass;
use crate::instrument::registry::Registry;
use crate::instrument::stress;
use crate::pipeline::refine::Properties;
use crate::remset::{Entry, RegionSet, RemSet, Strategy};
use crate::workload::allocating::Collected;
use crate::workload::log::WriteLog;
use crate::workload::stream::{Random, lower, upper};
use crate::workload::{self, Shape, WorkloadEntry};

/// Small regions keep each round's heap to a few megabytes.
const SHAPE: Shape = Shape {
    mutators: 8,
    region: 1 << 16,
    sources: Some(64),
    collected: Collected { young: Some(YOUNG), ..Collected::UNSET },
    ..Shape::DEFAULT
};
const REFINERS: usize = 3;
const STORES: u64 = 100_000;

/// Enough for each allocating workload to fill its young regions and be collected.
const YOUNG: u64 = 1 << 20;
/// Our own programs fit this, and most of their time would go to touching a larger heap.
const HEAP: u64 = 64 << 20;
const ALLOCATING_STORES: u64 = 400_000;

/// The epochs of `stress` that each barrier gets, with about one root scan in each.
const EPOCHS: usize = 24;

/// Checks each strategy against a plain model. Runs scripts of stores, swaps, exchanges, copies and
/// root scans behind each barrier. Then, for each pair of a barrier and a strategy, replays the
/// contract's cases and runs every stream of stores. The recordings and the allocating workloads,
/// whose heaps are slow to fill, run with each barrier and with each strategy, though not with each
/// pair. Workloads have 8 mutators and 3 refiners, and track only young regions for a barrier that
/// remembers no others.
///
/// # Errors
/// With the first failure, naming the pair and the case. Also if there is no pair to check.
pub fn check(registry: &Registry) -> Result<(), String> {
    check_pairs(registry).map_err(|error| format!("{error:#}"))
}

fn check_pairs(registry: &Registry) -> Result<()> {
    let barriers: Vec<_> =
        registry.barriers.iter().filter(|barrier| barrier.properties.remembers).collect();
    ensure!(
        !barriers.is_empty() && !registry.remsets.is_empty(),
        "there is no barrier and set to check"
    );
    let (cases, loads) = (contract_cases()?, loads(registry, &barriers)?);
    let is_slow = |load: &Arc<Load>| {
        load.workload.allocating().is_some() || load.workload.recorded().is_some()
    };
    let (slow, loads): (Vec<_>, Vec<_>) = loads.into_iter().partition(is_slow);
    for &remset in &registry.remsets {
        check_against_model(remset).with_context(|| format!("remset {}", remset.name()))?;
    }
    stress::run_epochs(&registry.remembering(), &registry.remsets, EPOCHS)?;
    for (turn, &remset) in registry.remsets.iter().enumerate() {
        for (turn, &&barrier) in (turn..).zip(&barriers) {
            // Among several sets, each barrier has deferral with every other one.
            let is_due = |&defers: &bool| registry.remsets.len() == 1 || defers == (turn % 2 == 1);
            let check = |defers| check_loads(barrier, remset, defers, &loads);
            check_cases(barrier, remset, &cases)
                .and_then(|()| [false, true].into_iter().filter(is_due).try_for_each(check))
                .with_context(|| name_pair(barrier, remset))?;
        }
    }
    // A lone pair has two turns, so that it runs with and without deferral.
    for turn in 0..barriers.len().max(registry.remsets.len()).max(2) {
        let barrier = *barriers[turn % barriers.len()];
        let remset = registry.remsets[turn % registry.remsets.len()];
        check_loads(barrier, remset, turn % 2 == 1, &slow)
            .with_context(|| name_pair(barrier, remset))?;
    }
    Ok(())
}

fn name_pair(barrier: BarrierEntry, remset: Strategy) -> String {
    format!("barrier {} with remset {}", barrier.name, remset.name())
}

#[derive(Deserialize)]
struct Case {
    name: String,
    log: Value,
    expected: BTreeMap<u32, Vec<u32>>,
}

fn contract_cases() -> Result<Vec<Case>> {
    Ok(serde_json::from_str(include_str!("../../data/contract.json"))?)
}

/// Exact slots are a design's way to defer, and it has them only where old regions have no sets.
fn track_for(barrier: &BarrierEntry, defers: bool) -> Track {
    let Properties { young_only, has_exact_slots, .. } = barrier.properties;
    if young_only || has_exact_slots && defers { Track::Young } else { Track::All }
}

/// Each workload, under each way of tracking that some barrier needs.
fn loads(registry: &Registry, barriers: &[&BarrierEntry]) -> Result<Vec<Arc<Load>>> {
    let needed = iproduct!(barriers, [false, true]).map(|(it, defers)| track_for(it, defers));
    let tracks = [Track::All, Track::Young].into_iter().filter(|it| needed.clone().contains(it));
    let load = |(track, entry): (Track, &WorkloadEntry)| {
        let heap = is_ours(entry.recipe.name).then_some(HEAP);
        let collected = Collected { heap, ..SHAPE.collected };
        let workload = Arc::new(entry.build(&Shape { track, collected, ..SHAPE })?);
        let stores = if workload.allocating().is_some() { ALLOCATING_STORES } else { STORES };
        Ok(Arc::new(Load::new(entry.recipe.name, workload, Some(stores), 0)))
    };
    // It differs from `churn` only in its size.
    let workloads = registry.workloads.iter().filter(|entry| entry.recipe.name != "churn-large");
    tracks.cartesian_product(workloads).map(load).collect()
}

fn is_ours(name: &str) -> bool {
    workload::every().iter().any(|recipe| recipe.name == name)
}

fn check_cases(barrier: BarrierEntry, remset: Strategy, cases: &[Case]) -> Result<()> {
    for Case { name, log, expected } in cases {
        let log = WriteLog::read(log.to_string().as_bytes())?;
        let mut expected = expected.clone();
        if barrier.properties.young_only {
            expected.retain(|&target, _| log.kinds[target as usize] != RegionKind::Old);
        }
        for (mutators, refiners) in [(1, 0), (3, 2)] {
            let options = Options { remset, refiners, ..Options::default() };
            let sets = replay::run(barrier, &Replay { log: &log, mutators, options })?.sets;
            ensure!(sets == expected, "case {name} gave {sets:?}, not {expected:?}");
        }
    }
    Ok(())
}

fn check_loads(
    barrier: BarrierEntry,
    remset: Strategy,
    defer_young: bool,
    loads: &[Arc<Load>],
) -> Result<()> {
    // A short backlog keeps workers and assisting mutators busy even in a short round.
    let options = Options {
        remset,
        refiners: REFINERS,
        backlog: Some(64),
        buffer: 16,
        defer_young,
        ..Options::default()
    };
    let check = |load: &Arc<Load>| {
        let trial = Trial::new(barrier, options.clone(), Arc::clone(load));
        let round = trial.round(Pass::Checking)?;
        if let Some(failure) = round.check.failure {
            bail!(failure);
        }
        let has_used_the_sets = round.counts.collections.is_none_or(|it| it.collections > 0);
        // Another crate's workload may allocate as little as it likes.
        ensure!(has_used_the_sets || !is_ours(&load.name), "nothing was collected");
        Ok(())
    };
    let suits = |load: &&Arc<Load>| load.workload.shape.track == track_for(&barrier, defer_young);
    loads.iter().filter(suits).try_for_each(|load| {
        check(load)
            .with_context(|| format!("workload {} with defer_young {defer_young}", load.name))
    })
}

/// Inserts from several threads, reads and clears some targets, and goes round again.
fn check_against_model(remset: Strategy) -> Result<()> {
    for (region_size, card_size, regions) in [(64, 16, 5), (1 << 20, 512, 70), (1 << 24, 128, 3)] {
        let geometry = Geometry::new(region_size, card_size, regions)?;
        let mut sets = Options { remset, shards: 8, ..Options::default() }.build_sets(geometry)?;
        let (mut model, mut random) = (BTreeSet::new(), Random::new(region_size, 0));
        for count in [10, 40_000, 1000, 40_000] {
            let entries: Vec<Entry> =
                (0..count).map(|_| random_entry(geometry, random.next())).collect();
            thread::scope(|scope| {
                for share in entries.chunks(count / 4) {
                    scope.spawn(|| share.chunks(100).for_each(|batch| _ = sets.insert(batch)));
                }
            });
            sets.settle();
            model.extend(entries);
            let some =
                RegionSet::new(geometry, geometry.all_regions().filter(|_| random.next() % 3 == 0));
            compare(&*sets, &model, &some).context("after inserts")?;
            sets.clear(&some);
            model.retain(|entry| !some.contains(entry.target));
            compare(&*sets, &model, &RegionSet::new(geometry, geometry.all_regions()))
                .context("after a clear")?;
        }
    }
    Ok(())
}

fn random_entry(geometry: Geometry, random: u64) -> Entry {
    Entry {
        card: Card(upper(random, geometry.cards() as u32)),
        target: Region(lower(random, geometry.regions() as u32)),
    }
}

fn compare(sets: &dyn RemSet, model: &BTreeSet<Entry>, targets: &RegionSet) -> Result<()> {
    let mut expected: BTreeSet<&Entry> =
        model.iter().filter(|entry| targets.contains(entry.target)).collect();
    let mut unexpected = None;
    sets.read(targets, &mut |entry| {
        if !expected.remove(&entry) {
            unexpected = Some(entry);
        }
    });
    if let Some(entry) = expected.first() {
        bail!("{entry:?} is lost");
    }
    if let Some(entry) = unexpected {
        bail!("{entry:?} was read twice, or should not have been");
    }
    Ok(())
}
