//! Refinement's reads of a heap whose slots only a runtime can find.

use std::iter::once;

use super::{Found, Scanner};
use crate::heap::{Heap, Outside, Ref, References, Region};
use crate::pipeline::queue::{Pair, Unit};

impl Scanner {
    pub(super) fn walk_cards(
        &mut self,
        heap: &Heap,
        outside: &Outside,
        units: &[Unit],
        defer: bool,
    ) {
        let (geometry, Self { targets, found, .. }) = (heap.geometry(), self);
        outside.read_cards(
            heap,
            units.iter().copied(),
            &mut References::default(),
            |unit, card| {
                let (first, shift) = (unit << geometry.card_shift, geometry.region_shift);
                let regions = card.values.iter().map(|value| value.0 >> shift);
                targets.start_card();
                targets.extend(regions.filter(|&region| region != 0 && region != first >> shift));
                let targets = targets.of_card().iter().map(|&target| Region(target - 1));
                found.add(heap, unit, geometry.card_at(first), targets, defer);
            },
        );
    }
}

impl Found {
    /// Adds the entries of the slots that have these indices, or defers those.
    pub(crate) fn add_slots(
        &mut self,
        heap: &Heap,
        outside: &Outside,
        slots: &[Unit],
        defer: bool,
    ) {
        let is_source = |&slot: &Unit| heap.kind(heap.geometry().region_at(slot)).is_source();
        let mut found = References::default();
        outside.read_slots(heap, slots.iter().copied().filter(is_source), &mut found);
        self.add_references(heap, outside, &found, defer);
    }

    /// Adds the entries of the slots in `runs`.
    pub(crate) fn add_runs(&mut self, heap: &Heap, outside: &Outside, runs: &[Pair]) {
        let words = |run: &Pair| run.first() as usize..run.first() as usize + run.second() as usize;
        let mut found = References::default();
        outside.read_words(heap, runs.iter().map(words), &mut found);
        self.add_references(heap, outside, &found, false);
    }

    /// Adds the entries of `found`, which is in sources, or defers its words.
    pub(crate) fn add_references(
        &mut self,
        heap: &Heap,
        outside: &Outside,
        found: &References,
        defer: bool,
    ) {
        let geometry = heap.geometry();
        for (slot, Ref(value)) in found.iter().filter(|(_, value)| !value.is_null()) {
            let (word, target) = (outside.addresses.word(slot), geometry.region_at(value));
            if target != geometry.region_at(word) {
                self.add(heap, word, geometry.card_at(word), once(target), defer);
            }
        }
    }
}
