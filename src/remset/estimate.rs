//! The memory that sets will take, worked out before they are built.
//!
//! Entries are taken to fall at random among the pairs of regions, and the pairs among the sources
//! and targets. Entries that cluster take less.

use super::{Config, Spans};
use crate::heap::Geometry;

/// What sets will hold.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Occupancy {
    /// Distinct entries.
    pub entries: u64,
    /// Distinct pairs of a source region and a target region among them.
    pub pairs: u64,
    /// Regions that have a card in some set. If that is unknown, all regions.
    pub sources: u64,
    /// Regions whose sets are not empty. If that is unknown, all regions.
    pub targets: u64,
}

/// A strategy's estimate of its own [`RemSet::bytes`](super::RemSet::bytes).
pub(super) type Estimate = fn(&Config, Occupancy) -> f64;

impl Occupancy {
    /// The distinct pairs of a target and an aligned group of `cards` cards of one region.
    pub(super) fn groups(self, geometry: Geometry, cards: usize) -> f64 {
        let groups = geometry.cards_per_region().div_ceil(cards) as f64;
        self.pairs as f64 * bins_hit(groups, self.entries as f64 / self.pairs.max(1) as f64)
    }

    /// The distinct pairs of a target and a span.
    pub(super) fn containers(self, geometry: Geometry) -> f64 {
        self.groups(geometry, Spans::new(geometry).cards() as usize)
    }
}

/// How many of `bins` get any of `balls` that are thrown at random.
pub(super) fn bins_hit(bins: f64, balls: f64) -> f64 {
    let bins = bins.max(1.0);
    bins * (1.0 - (1.0 - 1.0 / bins).powf(balls))
}

/// The share of containers with more than `cards` cards, if those after each one's first are
/// Poisson-distributed.
pub(super) fn share_above(cards: usize, mean_cards: f64) -> f64 {
    let rate = (mean_cards - 1.0).max(f64::MIN_POSITIVE);
    let (mut share, mut log_chance) = (1.0, -rate);
    for count in 1..=cards {
        share -= log_chance.exp();
        log_chance += (rate / count as f64).ln();
    }
    share.max(0.0)
}

/// The bytes of `tables` SwissTables that share `items` of type `T` evenly.
pub(super) fn hash_tables<T>(tables: f64, items: f64) -> f64 {
    // A table is at most 7/8 full. It has a control byte for each bucket, and 16 more.
    let buckets = ((items / tables.max(1.0) * 8.0 / 7.0).ceil() as u64).next_power_of_two().max(4);
    tables * (buckets as f64 * (size_of::<T>() + 1) as f64 + 16.0)
}

#[cfg(test)]
mod tests {
    use rand_xoshiro::SplitMix64;
    use rand_xoshiro::rand_core::{RngCore, SeedableRng};
    use rustc_hash::FxHashSet;

    use super::*;
    use crate::heap::{Card, Region};
    use crate::remset::{ALL, Entry};

    #[test]
    fn estimates_are_close_to_the_bytes_of_random_entries() {
        for (region, card, sources, targets, stores) in [
            (1 << 20, 512, 16, 16, 60_000),
            (1 << 20, 512, 100, 100, 40_000),
            (1 << 20, 512, 2000, 3, 20_000),
            (1 << 20, 512, 3, 2000, 20_000),
            (16 << 10, 16, 2000, 2000, 10_000),
            (32 << 20, 128, 20, 20, 10_000),
            (4 << 10, 512, 200, 200, 40_000),
        ] {
            let geometry = Geometry::new(region, card, (sources + targets) as usize).unwrap();
            let mut random = SplitMix64::seed_from_u64(1);
            let mut entries: Vec<_> = (0..stores)
                .map(|_| Entry {
                    card: Card(random.next_u32() % (sources * geometry.cards_per_region() as u32)),
                    target: Region(sources + random.next_u32() % targets),
                })
                .collect();
            entries.sort_unstable();
            entries.dedup();
            let pairs: FxHashSet<_> =
                entries.iter().map(|it| (geometry.region_of(it.card), it.target)).collect();
            let occupancy = Occupancy {
                entries: entries.len() as u64,
                pairs: pairs.len() as u64,
                sources: sources.into(),
                targets: targets.into(),
            };
            let config = Config { geometry, shards: 256, budget: None };
            for strategy in ALL {
                let mut sets = strategy.build(&config).unwrap();
                sets.insert(&entries);
                sets.settle();
                let estimate = strategy.estimate_bytes(&config, occupancy).unwrap();
                let ratio = estimate as f64 / sets.bytes() as f64;
                // Tables double, so one that is near a doubling is hard to tell.
                let is_close = ["bitmap", "adaptive", "dashmap"].contains(&strategy.name());
                let error = if is_close { 1.5 } else { 2.0 };
                assert!(
                    (1.0 / error..error).contains(&ratio),
                    "{strategy:?} is estimated at {ratio:.2} times its size for {occupancy:?}"
                );
            }
        }
    }
}
