//! G1's barrier from JDK 26, after JEP 522.

mod watcher;

use std::ops::Range;

pub use watcher::Watcher;

use crate::Result;
use crate::barrier::{Barrier, Exit, Marker, rarely};
use crate::heap::{CardState, Heap, Ref, RegionKind, Slot, Slots};
use crate::protocol::{
    CardTable, Pending, Reader, Refinement, Resumed, Schedule, Unit, Watch, Work,
};

/// `dual-table`: filters and a conditional mark. Mutators mark one table while refiners sweep the
/// other, so neither needs a fence or a queue. While there are refiners, mutators do nothing else.
pub struct DualTable;

impl Barrier for DualTable {
    const NAME: &'static str = "dual-table";
    const DESCRIPTION: &'static str =
        "G1 from JDK 26: filters, conditional mark; two tables swapped";
    type Protocol = SwappedTables;
    const DEFERS_YOUNG: bool = true;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        match marker.filter(slot, value) {
            Some(exit) => exit,
            None => mark_if_clean(marker, slot),
        }
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        for slot in marker.cards_of(slots) {
            mark_if_clean(marker, slot);
        }
    }
}

/// `dual-table-lookup`: [`DualTable`], but it marks no card for a value whose region has no set.
pub struct DualTableLookup;

impl Barrier for DualTableLookup {
    const NAME: &'static str = "dual-table-lookup";
    const DESCRIPTION: &'static str = "dual-table with fenceless's lookup of the value's region";
    type Protocol = SwappedTables;
    const DEFERS_YOUNG: bool = true;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        match marker.filter_untracked(slot, value) {
            Some(exit) => exit,
            None => mark_if_clean(marker, slot),
        }
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        DualTable::after_copy(marker, slots);
    }
}

#[inline(always)]
fn mark_if_clean(marker: &mut Marker<'_, SwappedTables>, slot: Slot) -> Exit {
    let card = marker.card(slot);
    if card != CardState::CLEAN {
        return Exit::at(card);
    }
    rarely();
    SwappedTables::mark(marker, slot);
    Exit::Marked
}

/// Marks are sampled by a worker, or else counted. A refiner swaps two tables by handshake, and sweeps the one left behind. Young
/// and deferred cards are marked so in both.
pub struct SwappedTables([CardTable; 2]);

#[derive(Default)]
pub struct Local {
    is_watched: bool,
    watcher: Watcher,
}

impl Refinement for SwappedTables {
    const SCHEDULE: Schedule = Schedule::Swapped;
    const CARDS: Option<fn(&Self, usize) -> &CardTable> = Some(|this, side| &this.0[side]);
    const WATCH: Watch<Self> =
        Some(|this, local, sight| local.watcher.look(&this.0[sight.side], sight));
    type Local = Local;

    fn new(heap: &Heap) -> Result<Self> {
        Ok(Self([CardTable::new(heap)?, CardTable::new(heap)?]))
    }

    fn reset(&self, kind: RegionKind, words: Range<usize>, in_use: Range<usize>) {
        self.0.iter().for_each(|table| table.reset(kind, words.clone(), in_use.clone()));
    }

    fn resume(&self, local: &mut Local, resumed: Resumed) {
        local.is_watched = resumed.is_watched;
    }

    fn sweep(&self, side: usize, words: Range<usize>, cards: &mut Vec<Unit>) {
        self.0[side].sweep(words, cards);
    }

    fn refine(&self, reader: &mut Reader<'_>, cards: &[Unit]) {
        reader.scan_cards(cards, Some(&|card| self.defer(card)));
    }

    fn drain(&self, pending: Pending) -> Work {
        pending.deferred.units.iter().for_each(|&card| self.set_in_both(card, CardState::CLEAN));
        pending.into_work()
    }

    /// As JDK 26 does, it marks their cards so that no refiner looks at them.
    fn remember(&self, reader: &mut Reader<'_>, slots: &[Slot]) {
        let cards = slots.iter().map(|&slot| self.0[0].card_of(slot));
        reader.defer(cards.filter(|&card| self.defer(card)), []);
    }

    fn state(&self, words: Range<usize>) -> CardState {
        let mut states = self.0.iter().map(|table| table.state(words.clone()));
        states.find(|&state| state != CardState::CLEAN).unwrap_or(CardState::CLEAN)
    }
}

impl SwappedTables {
    /// Makes the slot's card dirty, and counts it unless a worker watches the table.
    #[inline(always)]
    pub fn mark(marker: &Marker<'_, Self>, slot: Slot) {
        marker.mark(slot);
        if !marker.local().is_watched {
            marker.count(1);
        }
    }

    fn defer(&self, card: Unit) -> bool {
        let is_new = self.0[0].get(card) != CardState::DEFERRED;
        self.set_in_both(card, CardState::DEFERRED);
        is_new
    }

    fn set_in_both(&self, card: Unit, state: CardState) {
        self.0.iter().for_each(|table| table.set(card, state));
    }
}
