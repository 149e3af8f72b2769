//! About how much memory a round will take, so that one which cannot fit is refused beforehand.

use std::hash::Hash;

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::plan::{Load, Trial};
use crate::heap::{Ref, Slot, WORD};
use crate::remset::{self, Occupancy};
use crate::report::text::rough_size;
use crate::sync::{huge_page_size, page_size};
use crate::workload::stream::{Block, Share};
use crate::workload::{Pages, entry_for};

/// What the checks keep for each entry: the verifier's list, the sets' entries sorted, and the
/// contract's.
const CHECK_BYTES: u64 = 40;

/// What a decoded interval keeps for each store, and for each held reference.
const STORE_BYTES: u64 = 21;
const HELD_BYTES: u64 = 16;

/// The stores from which a round's entries and pages are estimated.
const SAMPLE: u64 = 1 << 19;

/// What a load calls for, whatever the barrier and the sets.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    /// The heap, its side tables and the stores themselves.
    heap_bytes: u64,
    entries: u64,
    pairs: u64,
}

/// Fails if a round of `trial` would take more than `available` bytes.
pub(crate) fn check(trial: &Trial, available: u64) -> Result<()> {
    let parts = |demand: Demand| {
        // A dump's entries are in memory already, and its check keeps a flag for each.
        let is_dump = trial.load.workload.dumped().is_some();
        let checks = demand.entries.saturating_mul(if is_dump { 1 } else { CHECK_BYTES });
        let remembers = u64::from(trial.barrier.properties.remembers);
        [demand.heap_bytes, remembers * sets_bytes(trial, demand), remembers * checks]
    };
    let total = |parts: [u64; 3]| parts.into_iter().fold(0, u64::saturating_add);
    // Most runs fit even at their worst, and are spared the sample.
    if Demand::at_most(&trial.load).is_some_and(|demand| total(parts(demand)) <= available) {
        return Ok(());
    }
    let parts = parts(trial.load.demand()?);
    let [heap, sets, checks] = parts.map(|bytes| rough_size(bytes as f64));
    ensure!(
        total(parts) <= available || trial.load.workload.dumped().is_none(),
        "{} would take about {sets}, and only {} of memory is available",
        trial.options.remset.name(),
        rough_size(available as f64),
    );
    ensure!(
        total(parts) <= available,
        "a round would take about {} (the heap {heap}, the sets {sets}, the checks {checks}), and \
         only {} of memory is available; lower --stores or the heap's size, or choose other sets",
        rough_size(total(parts) as f64),
        rough_size(available as f64),
    );
    Ok(())
}

fn sets_bytes(trial: &Trial, Demand { entries, pairs, .. }: Demand) -> u64 {
    let (options, workload) = (&trial.options, &trial.load.workload);
    let regions = workload.geometry.regions() as u64;
    let (sources, targets) = (workload.shape.sources, workload.shape.targets);
    let [sources, targets] = [sources, targets].map(|count| count.unwrap_or(regions).min(pairs));
    let config = remset::Config {
        geometry: workload.geometry,
        shards: options.shards,
        budget: options.remset_budget,
    };
    let occupancy = Occupancy { entries, pairs, sources, targets };
    options.remset.estimate_bytes(&config, occupancy).unwrap_or(0)
}

/// The slot bitmap, and a barrier's bit for each word at most, beside `bytes` of heap.
fn with_side_tables(bytes: u64) -> u64 {
    bytes + bytes / 16
}

impl Demand {
    /// For streams, what the heap's size and the count of stores allow.
    fn at_most(load: &Load) -> Option<Self> {
        let geometry = load.workload.geometry;
        let regions = geometry.regions() as u64;
        let entries = load.stores.min(geometry.cards() as u64 * regions);
        let heap_bytes = with_side_tables(geometry.heap_size());
        load.workload.has_streams().then_some(Self {
            heap_bytes,
            entries,
            pairs: entries.min(regions * regions),
        })
    }

    pub fn of(load: &Load) -> Result<Self> {
        let geometry = load.workload.geometry;
        if let Some(dump) = load.workload.dumped() {
            let (entries, pairs) = (dump.entries(), dump.pairs().count() as u64);
            return Ok(Self { heap_bytes: 0, entries, pairs });
        }
        if load.workload.allocating().is_some() {
            // Its pages are all touched before the clock starts. Its sets depend on the program.
            return Ok(Self {
                heap_bytes: with_side_tables(geometry.heap_size()),
                entries: 0,
                pairs: 0,
            });
        }
        let Some(playback) = load.workload.recorded() else { return Self::sample(load) };
        let of_interval = |interval: &crate::recording::survey::Interval| {
            let tables =
                interval.counts.stores.min(load.stores) * STORE_BYTES + interval.held * HELD_BYTES;
            // About half of the held references leave their region.
            let most = interval.counts.cards.saturating_mul(geometry.regions() as u64);
            let entries = interval.remembered.min(load.stores).min(most) + interval.held / 2;
            Self {
                heap_bytes: with_side_tables(playback.pages().bytes()) + tables,
                entries,
                pairs: entries.min((geometry.regions() as u64).pow(2) / 4),
            }
        };
        let demands = playback.survey().intervals.iter().map(of_interval);
        let largest = demands.max_by_key(|demand| demand.heap_bytes + demand.entries * CHECK_BYTES);
        Ok(largest.expect("a workload has stores"))
    }

    fn sample(load: &Load) -> Result<Self> {
        let (workload, heap) = (&load.workload, load.workload.bare_heap()?);
        let shares = workload.shares(load.stores).into_iter().map(Share::without_repeats);
        let stores: u64 = shares.map(|share| share.remaining()).sum();
        // A log's later stores need not be like its first, and it is in memory anyway.
        let sampled = if workload.is_logged() { load.stores } else { load.stores.min(SAMPLE) };
        let (mut entries, mut pairs) = (Sightings::default(), Sightings::default());
        let (mut small, mut huge, mut seen) = (Sightings::default(), Sightings::default(), 0);
        let mut see = |slot: Slot, value: Ref| {
            seen += 1;
            small.add(u64::from(slot.0) * WORD / page_size() as u64);
            huge.add(u64::from(slot.0) * WORD / huge_page_size() as u64);
            if let Some(entry) = entry_for(&heap, slot, value) {
                entries.add(entry);
                pairs.add((workload.geometry.region_of(entry.card), entry.target));
            }
        };
        workload.for_each_block(sampled, |block| match block {
            Block::Stores(writes) => writes.iter().for_each(|write| see(write.slot, write.value)),
            Block::Copy { from, to, .. } => {
                from.iter().zip(to.iter()).for_each(|(from, to)| see(to, heap.load(from)))
            }
        });
        let growth = stores as f64 / seen.max(1) as f64;
        let heap_bytes = if workload.is_dense() {
            with_side_tables(load.pages().bytes())
        } else {
            let pages = Pages { small: small.distinct(growth), huge: huge.distinct(growth) };
            // A lone slot takes a page of the bitmap too.
            pages.bytes() + pages.bytes().min(workload.geometry.heap_size() / 16)
        };
        Ok(Self { heap_bytes, entries: entries.distinct(growth), pairs: pairs.distinct(growth) })
    }
}

/// How often each thing has come up in a sample.
struct Sightings<T>(FxHashMap<T, u8>);

impl<T> Default for Sightings<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T: Hash + Eq> Sightings<T> {
    fn add(&mut self, thing: T) {
        let count = self.0.entry(thing).or_default();
        *count = count.saturating_add(1);
    }

    /// The distinct things in a sample `growth` times as large, from those seen once and twice, by
    /// Chao's estimator of unseen species (1984).
    fn distinct(&self, growth: f64) -> u64 {
        let seen = |times| self.0.values().filter(|&&count| count == times).count() as f64;
        let (once, twice) = (seen(1), seen(2));
        let unseen = once * (once - 1.0) / (2.0 * (twice + 1.0));
        let found = -unseen * (-(growth - 1.0).max(0.0) * once / unseen.max(1.0)).exp_m1();
        self.0.len() as u64 + found as u64
    }
}

#[cfg(test)]
mod tests {
    use super::Sightings;
    use crate::workload::stream::Random;

    #[test]
    fn a_sample_foretells_a_larger_one() {
        for things in [100, 30_000, 1_000_000, 1 << 40] {
            let (mut sightings, mut random) = (Sightings::default(), Random::new(1, 0));
            (0..20_000).for_each(|_| sightings.add(random.next() % things));
            let foretold = sightings.distinct(10.0) as f64;
            (0..180_000).for_each(|_| sightings.add(random.next() % things));
            let ratio = foretold / sightings.0.len() as f64;
            assert!((0.95..1.05).contains(&ratio), "{things}: {ratio}");
        }
    }
}
