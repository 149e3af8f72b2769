//! A coarse bound on a round's memory, so that one which cannot fit is refused beforehand.

use anyhow::{Context, Result, ensure};

use super::plan::{Load, Trial};
use crate::heap::Geometry;
use crate::programs::recording::survey::Interval;
use crate::remset::Strategy;
use crate::support::memory;
use crate::support::text::rough_size;
use crate::sync::page_size;
use crate::workload::stream::Share;

/// What sets take for each entry, and for each pair of a source region and a target among them.
const ENTRY_BYTES: u64 = 24;
const PAIR_BYTES: u64 = 160;

/// What the checks keep for each entry: the verifier's list, the sets' entries sorted, and the
/// contract's.
const CHECK_BYTES: u64 = 40;

/// What a decoded interval keeps for each store or held reference.
const REFERENCE_BYTES: u64 = 24;

/// The most that a load can call for, whatever the barrier and the sets.
#[derive(Clone, Copy)]
struct Demand {
    /// The heap, its side tables and the stores themselves.
    heap_bytes: u64,
    entries: u64,
    pairs: u64,
    targets: u64,
}

/// Rounds run one at a time, so each must fit by itself.
pub(crate) fn check_all(trials: &[Trial]) -> Result<()> {
    let Some(available) = memory::available() else { return Ok(()) };
    trials.iter().try_for_each(|trial| check(trial, available).with_context(|| trial.label()))
}

/// Fails now if the sets of `trial` cannot be built, or would not hold a dump's entries.
pub(crate) fn check_sets(trial: &Trial) -> Result<()> {
    if let Some(available) = trial.load.workload.dumped().and_then(|_| memory::available()) {
        check(trial, available)?;
    }
    trial.new_sets().map(drop)
}

/// Fails if a round of `trial` could take more than `available` bytes.
fn check(trial: &Trial, available: u64) -> Result<()> {
    let (workload, remset) = (&trial.load.workload, trial.options.remset);
    let demand = Demand::of(&trial.load);
    let size = |bytes: u64| rough_size(bytes as f64);
    let remembers = u64::from(trial.barrier.properties.remembers);
    let sets = remembers * demand.sets_bytes(remset, workload.geometry);
    if workload.dumped().is_some() {
        // Its entries are in memory already.
        let (name, all) = (remset.name(), size(available));
        ensure!(
            sets <= available,
            "{name} could take {}, and only {all} of memory is available",
            size(sets)
        );
        return Ok(());
    }
    let parts = [demand.heap_bytes, sets, remembers * CHECK_BYTES * demand.entries];
    let (total, [heap, sets, checks]) = (parts.iter().sum(), parts.map(size));
    ensure!(
        total <= available,
        "a round could take {} (the heap {heap}, the sets {sets}, the checks {checks}), and only {} \
         of memory is available; lower --stores or the heap's size, or choose other sets",
        size(total),
        size(available),
    );
    Ok(())
}

impl Demand {
    fn of(load: &Load) -> Self {
        let (workload, geometry) = (&load.workload, load.workload.geometry);
        let regions = geometry.regions() as u64;
        let targets = workload.shape.targets.unwrap_or(regions);
        if let Some(dump) = workload.dumped() {
            return Self {
                heap_bytes: 0,
                entries: dump.entries(),
                pairs: dump.pairs().count() as u64,
                targets,
            };
        }
        let shares = workload.shares(load.stores).into_iter().map(Share::without_repeats);
        let stores: u64 = shares.map(|share| share.remaining()).sum();
        let (pages, decoded, references) = match workload.recorded() {
            Some(playback) => {
                let most = |count: &dyn Fn(&Interval) -> u64| {
                    let intervals = playback.survey().intervals.iter();
                    intervals.map(|it| count(it).min(load.stores) + it.held).max().unwrap_or(0)
                };
                let objects = playback.survey().intervals.iter().map(|it| it.objects).max();
                let kept = most(&|it| it.counts.stores) + objects.unwrap_or(0);
                (load.pages().bytes(), kept, most(&|it| it.remembered))
            }
            // Its pages are all touched before the clock starts. Its sets depend on the program.
            None if workload.allocating().is_some() => (geometry.heap_size(), 0, 0),
            None if workload.is_sparse() => {
                (geometry.heap_size().min(stores * page_size() as u64), 0, stores)
            }
            None => (load.pages().bytes(), 0, stores),
        };
        let entries = references.min(geometry.cards() as u64 * targets);
        // Beside the heap are the slot bitmap, and a barrier's bit for each word at most.
        let heap_bytes = pages + pages / 16 + decoded * REFERENCE_BYTES;
        Self { heap_bytes, entries, pairs: entries.min(regions * targets), targets }
    }

    fn sets_bytes(self, remset: Strategy, geometry: Geometry) -> u64 {
        let for_a_pair = (geometry.cards_per_region() / 8).max(page_size()) as u64;
        let for_a_target = (geometry.cards() / 8 + page_size()) as u64;
        let bitmaps = self.pairs.saturating_mul(for_a_pair).min(self.targets * for_a_target);
        self.entries * ENTRY_BYTES
            + self.pairs * (PAIR_BYTES + geometry.cards_per_region() as u64 / 64)
            + u64::from(remset.is_dense()) * bitmaps
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::Options;
    use crate::heap::{Card, Region};
    use crate::remset::{self, Entry};
    use crate::workload::stream::{Random, lower, upper};

    #[test]
    fn no_set_grows_to_twice_the_bound() {
        for (region, card, sources, targets, stores) in [
            (1 << 20, 512, 16, 16, 60_000),
            (1 << 20, 512, 2000, 3, 20_000),
            (1 << 20, 512, 3, 2000, 20_000),
            (16 << 10, 16, 2000, 2000, 10_000),
            (32 << 20, 128, 20, 20, 10_000),
            (4 << 10, 512, 200, 200, 40_000),
        ] {
            let geometry = Geometry::new(region, card, (sources + targets) as usize).unwrap();
            let (cards, mut random) =
                (sources * geometry.cards_per_region() as u32, Random::new(1, 0));
            let entry = |bits| Entry {
                card: Card(upper(bits, cards)),
                target: Region(sources + lower(bits, targets)),
            };
            let entries = (0..stores).map(|_| entry(random.next())).sorted().dedup().collect_vec();
            let pairs = entries.iter().map(|it| (geometry.region_of(it.card), it.target)).unique();
            let (count, pairs) = (entries.len() as u64, pairs.count() as u64);
            let demand = Demand { heap_bytes: 0, entries: count, pairs, targets: targets.into() };
            for &remset in remset::ALL {
                let mut sets =
                    Options { remset, ..Options::default() }.build_sets(geometry).unwrap();
                let empty = sets.bytes();
                sets.insert(&entries);
                sets.settle();
                let ratio =
                    (sets.bytes() - empty) as f64 / demand.sets_bytes(remset, geometry) as f64;
                assert!(
                    ratio < 2.0,
                    "{remset:?} takes {ratio:.2} times it, from {sources} regions"
                );
            }
        }
    }
}
