//! Reading where there is a young set: a reference into a young region goes there as its slot, and
//! any other into the sets as an entry.

use super::{Reader, new_entry};
use crate::heap::{Outside, Ref, References, RegionKind, Slot};
use crate::protocol::{Pair, Unit, Young};
use crate::sync::capacity;

/// A card with more slots than this that point into young regions is read sooner as a card.
const MOST_IN_A_CARD: usize = capacity(16, 1);

impl Reader<'_> {
    /// Adds the slots of the notes of young values to the young set, and returns the other notes.
    /// With no such set, the pairs need not be notes.
    pub(crate) fn file_notes(&mut self, buffers: &[Vec<Pair>]) -> Vec<Pair> {
        let Some(young) = self.around.young else { return buffers.concat() };
        let is_young = |note: &Pair| young.heap.is_young(Ref(note.second()));
        let (mut slots, mut others) =
            (Vec::with_capacity(buffers.iter().map(Vec::len).sum()), Vec::new());
        for notes in buffers {
            if notes.iter().all(is_young) {
                slots.extend(notes.iter().map(|note| note.first()));
            } else {
                slots.extend(notes.iter().filter(|note| is_young(note)).map(|note| note.first()));
                others.extend(notes.iter().filter(|note| !is_young(note)));
            }
        }
        young.insert(&slots);
        self.counts.refined += slots.len();
        self.counts.noted += slots.len();
        others
    }

    /// In a root scan, lists the notes' slots for it. Otherwise it returns false.
    pub(super) fn list_notes(&mut self, notes: &[Pair]) -> bool {
        let slots = notes.iter().map(|note| note.first());
        let is_listed = self.list(notes.len(), |places| places.slots.extend(slots));
        self.counts.noted += if is_listed { notes.len() } else { 0 };
        is_listed
    }

    /// Scans `cards`, and then reads again, slot by slot, those that point into young regions.
    pub(super) fn file_cards(&mut self, cards: &[Unit], young: Young<'_>) {
        let (heap, mut slots) = (young.heap, Vec::new());
        if let Some(outside) = heap.card_walker() {
            return self.file_walked_cards(cards, young, outside);
        }
        let found = self.scanner.scan_units(heap, cards, true);
        for card in found.deferred.units.drain(..) {
            let start = slots.len();
            for word in heap.declared(young.table.words_of(card)).map(|word| word as Unit) {
                match new_entry(heap, Slot(word), &[]) {
                    Some(entry) if heap.kind(entry.target) == RegionKind::Young => slots.push(word),
                    entry => found.entries.extend(entry),
                }
                if slots.len() - start > MOST_IN_A_CARD {
                    slots.truncate(start);
                    young.insert_card(card);
                    break;
                }
            }
        }
        fault!(ScanFilesNoSlots => slots.clear());
        young.insert(&slots);
        self.remember(cards.len(), None, None);
    }

    /// The same in one pass, since a runtime's walk gives each slot. It keeps none as a card, which
    /// the pause would have to walk again.
    fn file_walked_cards(&mut self, cards: &[Unit], young: Young<'_>, outside: &Outside) {
        let (heap, found) = self.start();
        outside.read_cards(heap, cards.iter().copied(), &mut References::default(), |_, card| {
            found.add_references(heap, outside, card, true);
        });
        fault!(ScanFilesNoSlots => found.deferred.units.clear());
        young.insert(&std::mem::take(&mut found.deferred.units));
        self.remember(cards.len(), None, None);
    }

    /// Inserts the entries that part of a young set stands for. They were counted as they came.
    pub(crate) fn enter_young(&mut self, cards: &[Unit], slots: &[Unit]) {
        let refined = self.counts.refined;
        self.scan_cards(cards, None);
        self.read_slots(slots, None);
        self.counts.refined = refined;
    }
}
