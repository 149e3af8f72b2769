//! What G1's remembered sets would take for a dump, under each region size from its own up.

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::Dump;
use crate::Options;
use crate::heap::{Card, Geometry, Region};
use crate::remset::{CARD_SET, Entry};

/// The largest that G1 chooses for itself.
const LARGEST_REGION: u64 = 32 << 20;

#[derive(Serialize)]
pub(crate) struct G1Sets {
    pub region_size: u64,
    pub entries: u64,
    pub bytes: u64,
    /// Of the regions that the dump has in use.
    pub share: f64,
}

impl Dump {
    pub(super) fn g1_sets(&self) -> Result<Vec<G1Sets>> {
        let doublings = (LARGEST_REGION / self.geometry.region_size()).checked_ilog2().unwrap_or(0);
        let sets = (0..=doublings).map(|doublings| self.g1_sets_after(doublings));
        sets.filter_map(Result::transpose).collect()
    }

    /// Objects stay where they are, and neighbouring regions merge. A sparse heap may then have too
    /// many cards to number.
    fn g1_sets_after(&self, doublings: u32) -> Result<Option<G1Sets>> {
        let (small, merged) = (self.geometry, |place: &u64| place >> doublings);
        let used = self.places.iter().map(merged).dedup().collect_vec();
        let number = |place| used.partition_point(|&other| other < merged(place)) as u32;
        let regions = self.places.iter().map(number).collect_vec();
        let region_size = small.region_size() << doublings;
        let Ok(large) = Geometry::wide(region_size, small.card_size(), used.len()) else {
            return Ok(None);
        };
        let mut sets = Options { remset: CARD_SET, ..Options::default() }.build_sets(large)?;

        let (cards, mut entries) = (small.cards_per_region() as u32, 0);
        for ((own, &source), place) in self.by_source.iter().zip(&regions).zip(&self.places) {
            let first = (source << doublings | (place % (1 << doublings)) as u32) * cards;
            let moved = own.iter().map(|Entry { card, target }| Entry {
                card: Card(first + card.0 % cards),
                target: Region(regions[target.index()]),
            });
            let batch = moved.filter(|entry| entry.target.0 != source).collect_vec();
            entries += (batch.len() - sets.insert(&batch).duplicates) as u64;
        }
        sets.settle();
        let bytes = sets.bytes() as u64;
        Ok(Some(G1Sets {
            region_size,
            entries,
            bytes,
            share: bytes as f64 / small.heap_size() as f64,
        }))
    }
}
