//! The concurrent map that a Rust programmer would reach for first.
//!
//! It is keyed by region pair, with a bitmap for a value. Keying it by entry measured about the
//! same on `mesh` and three times slower on dense and popular targets, where neighbours share a lock.

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

use super::recent::RecentSpans;
use super::sharded::grouped;
use super::{Config, Entry, RegionSet, RemSet, Spans, Strategy, Tally, visit_word};
use crate::Result;
use crate::ground::error::require;
use crate::heap::Region;

/// `dashmap`: a DashMap with a count of shards, which must be a power of two from 2.
pub const DASHMAP: Strategy =
    Strategy::new("dashmap", "A DashMap with --shards shards, keyed by region pair", build)
        .sharded()
        .dense();

fn build(&Config { geometry, shards, .. }: &Config) -> Result<Box<dyn RemSet>> {
    require!(
        shards >= 2 && shards.is_power_of_two(),
        "dashmap needs a power of two from 2 for its shards, not {shards}"
    );
    let pairs = DashMap::with_hasher_and_shard_amount(FxBuildHasher, shards);
    let spans = Spans::new(geometry);
    let recent = RecentSpans::new(geometry.regions(), geometry.cards() >> spans.shift);
    Ok(Box::new(Dashed { pairs, spans, recent }))
}

struct Dashed {
    pairs: DashMap<(Region, u32), Cards, FxBuildHasher>,
    spans: Spans,
    recent: RecentSpans,
}

struct Cards {
    bitmap: Box<[u64]>,
    inserts: u64,
}

impl Dashed {
    /// The keys of `targets` in `spans`, unless looking them up is more work than a walk.
    fn keys(
        &self,
        targets: &RegionSet,
        spans: &[u32],
    ) -> Option<impl Iterator<Item = (Region, u32)>> {
        let keys =
            targets.iter().flat_map(move |target| spans.iter().map(move |&span| (target, span)));
        (targets.iter().len() * spans.len() < self.pairs.len()).then_some(keys)
    }
}

impl RemSet for Dashed {
    fn insert(&self, entries: &[Entry]) -> Tally {
        let mut tally = Tally::default();
        let key_of = |entry: &Entry| (entry.target, self.spans.of(entry.card));
        // The batch is in card order, so within a target each pair's entries end up adjacent.
        let entries = grouped(entries, usize::MAX, |entry| entry.target.index());
        for run in entries.chunk_by(|a, b| key_of(a) == key_of(b)) {
            let key = key_of(&run[0]);
            let place = self.pairs.try_entry(key).unwrap_or_else(|| {
                tally.contended += 1;
                self.pairs.entry(key)
            });
            let mut cards = place.or_insert_with(|| {
                self.recent.add(key.1, key.0);
                Cards { bitmap: vec![0; self.spans.bitmap_words()].into(), inserts: 0 }
            });
            cards.inserts += run.len() as u64;
            for entry in run {
                let offset = self.spans.offset_of(entry.card);
                let (word, bit) = (&mut cards.bitmap[offset as usize / 64], 1 << (offset % 64));
                tally.duplicates += usize::from(*word & bit != 0);
                *word |= bit;
            }
        }
        tally
    }

    fn settle(&mut self) {
        self.recent.settle();
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        let mut read = |(&(target, span), cards): (&(Region, u32), &Cards)| {
            for (offset, &word) in (0..).step_by(64).zip(&cards.bitmap) {
                visit_word(target, self.spans.card(span, offset), word, visit);
            }
        };
        if let Some(keys) = self.keys(targets, &self.recent.of(targets)) {
            keys.filter_map(|key| self.pairs.get(&key)).for_each(|pair| read(pair.pair()));
        } else {
            let pairs = self.pairs.iter().filter(|pair| targets.contains(pair.key().0));
            pairs.for_each(|pair| read(pair.pair()));
        }
    }

    fn clear(&mut self, targets: &RegionSet) {
        let spans = self.recent.take(targets);
        match self.keys(targets, &spans) {
            Some(keys) => keys.for_each(|key| drop(self.pairs.remove(&key))),
            None => self.pairs.retain(|&(target, _), _| !targets.contains(target)),
        }
    }

    fn bytes(&self) -> usize {
        let shards = self.pairs.shards();
        let tables: usize =
            shards.iter().map(|shard| shard.read().allocation_info().1.size()).sum();
        size_of_val(shards)
            + tables
            + self.recent.bytes()
            + self.pairs.len() * self.spans.bitmap_words() * size_of::<u64>()
    }

    fn shard_loads(&self) -> Vec<u64> {
        let mut loads = vec![0; self.pairs.shards().len()];
        for pair in &self.pairs {
            loads[self.pairs.determine_map(pair.key())] += pair.inserts;
        }
        loads
    }
}
