//! The single-threaded sets inside every locked or private shard, so that those strategies differ
//! in their sharding alone.

use hashbrown::HashMap;
use rustc_hash::FxBuildHasher;

use super::{Entry, RegionSet};
use crate::heap::{Card, Region};

/// Cards that share one key. A lone card costs 8 bytes, and a dense run 2 bits a card.
pub(super) const CARDS_PER_KEY: u32 = u32::BITS;

/// One target's cards: a hash table of the non-empty words of a bitmap.
#[derive(Default)]
pub(super) struct CardSet(HashMap<u32, u32, FxBuildHasher>);

impl CardSet {
    /// Adds the cards of `entries`, and returns how many were there already.
    #[inline]
    pub(super) fn insert(&mut self, entries: &[Entry]) -> usize {
        let mut duplicates = 0;
        for Entry { card, .. } in entries {
            let word = self.0.entry(card.0 / CARDS_PER_KEY).or_default();
            let bit = 1 << (card.0 % CARDS_PER_KEY);
            duplicates += usize::from(*word & bit != 0);
            *word |= bit;
        }
        duplicates
    }

    fn merge(&mut self, mut other: Self) {
        if other.0.len() > self.0.len() {
            std::mem::swap(self, &mut other);
        }
        for (key, word) in other.0 {
            *self.0.entry(key).or_default() |= word;
        }
    }

    pub(super) fn read(&self, target: Region, visit: &mut impl FnMut(Region, Card, u64)) {
        for (&key, &word) in &self.0 {
            visit(target, Card(key * CARDS_PER_KEY), word.into());
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.allocation_size()
    }
}

/// A [`CardSet`] for each target that has one.
#[derive(Default)]
pub(super) struct SetsByTarget(HashMap<Region, CardSet, FxBuildHasher>);

impl SetsByTarget {
    /// Returns how many of `entries` were there already.
    #[inline]
    pub(super) fn insert(&mut self, entries: &[Entry]) -> usize {
        let runs = entries.chunk_by(|a, b| a.target == b.target);
        runs.map(|run| self.0.entry(run[0].target).or_default().insert(run)).sum()
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (target, cards) in other.0 {
            self.0.entry(target).or_default().merge(cards);
        }
    }

    pub(super) fn read(&self, targets: &RegionSet, visit: &mut impl FnMut(Region, Card, u64)) {
        if targets.iter().len() < self.0.len() {
            for target in targets.iter() {
                self.0.get(&target).inspect(|cards| cards.read(target, visit));
            }
        } else {
            for (&target, cards) in self.0.iter().filter(|&(&target, _)| targets.contains(target)) {
                cards.read(target, visit);
            }
        }
    }

    pub(super) fn clear(&mut self, targets: &RegionSet) {
        if targets.iter().len() < self.0.len() {
            targets.iter().for_each(|target| drop(self.0.remove(&target)));
        } else {
            self.0.retain(|&target, _| !targets.contains(target));
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.allocation_size() + self.0.values().map(CardSet::bytes).sum::<usize>()
    }
}
