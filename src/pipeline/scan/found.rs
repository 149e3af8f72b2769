//! The outcome of reading one piece.

use crate::heap::{Card, Heap, Region, RegionKind};
use crate::pipeline::queue::{Unit, Work};
use crate::remset::Entry;

#[derive(Default)]
pub(crate) struct Found {
    pub(crate) entries: Vec<Entry>,
    /// What points into young regions, if that is deferred. It adds no entries.
    pub(crate) deferred: Work,
}

impl Found {
    pub(crate) fn clear(&mut self) {
        self.entries.clear();
        self.deferred.units.clear();
        self.deferred.pairs.clear();
    }

    /// Adds an entry for each of a card's `targets`, or else defers `unit`.
    #[inline(always)]
    pub(crate) fn add(
        &mut self,
        heap: &Heap,
        unit: Unit,
        card: Card,
        targets: impl Iterator<Item = Region> + Clone,
        defer_young: bool,
    ) {
        if defer_young && targets.clone().any(|target| heap.kind(target) == RegionKind::Young) {
            self.deferred.units.push(unit);
        } else {
            self.entries.extend(targets.map(|target| Entry { target, card }));
        }
    }
}
