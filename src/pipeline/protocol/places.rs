//! Where a root scan has to look.

use crate::heap::{Card, Geometry, Heap};
use crate::pipeline::queue::{Pair, Unit, order};
use crate::remset::Entry;

#[derive(Default)]
pub(crate) struct Places {
    /// Twice a card's index, plus 1 unless it was pending. Only a pending card can call for an
    /// entry that its set lacks.
    pub(crate) cards: Vec<u32>,
    /// Pending cards that can hold no root.
    pub(crate) passed_over: Vec<Unit>,
    pub(crate) slots: Vec<Unit>,
    /// Those of a young set.
    pub(crate) lists: Vec<Vec<Unit>>,
    pub(crate) runs: Vec<Pair>,
    /// Those of notes.
    pub(crate) entries: Vec<Entry>,
    /// How many units and pairs these came from.
    pub(crate) pending: usize,
}

impl Places {
    pub(crate) fn add_pending(&mut self, cards: &[Unit]) {
        self.cards.extend(cards.iter().map(|card| card << 1));
    }

    #[inline]
    pub(crate) fn add_remembered(&mut self, geometry: Geometry, card: Card) {
        self.cards.push((card.0 + geometry.cards_per_region() as u32) << 1 | 1);
    }

    /// For a collection set that has no sets.
    pub(crate) fn add_every_card(&mut self, heap: &Heap) {
        let shift = heap.geometry().card_shift;
        for region in heap.sources(0..heap.geometry().regions()) {
            let words = heap.used_words(region);
            let cards = words.start >> shift..words.end.div_ceil(1 << shift);
            self.cards.extend(cards.map(|card| (card as u32) << 1 | 1));
        }
    }

    pub(crate) fn append(&mut self, other: Self) {
        fn join<T>(first: &mut Vec<T>, mut second: Vec<T>) {
            if first.is_empty() { *first = second } else { first.append(&mut second) }
        }
        join(&mut self.cards, other.cards);
        join(&mut self.slots, other.slots);
        join(&mut self.runs, other.runs);
        join(&mut self.entries, other.entries);
        self.pending += other.pending;
    }

    /// Leaves each card once, ascending, and none at or past its region's place in `ends`.
    pub(crate) fn put_cards_in_order(&mut self, geometry: Geometry, ends: &[usize]) {
        order::exactly(&mut self.cards);
        let mut last = u32::MAX;
        // A pending card sorts just before its own entry in a set, and so is the one that stays.
        self.cards.retain(|&listed| {
            let first = (listed as usize >> 1) << geometry.card_shift;
            let is_new = std::mem::replace(&mut last, listed >> 1) != listed >> 1;
            let may_hold_roots =
                ends.get(first >> geometry.region_shift).is_some_and(|&end| first < end);
            if !may_hold_roots && listed & 1 == 0 {
                self.passed_over.push(listed >> 1);
            }
            is_new && may_hold_roots
        });
    }
}
