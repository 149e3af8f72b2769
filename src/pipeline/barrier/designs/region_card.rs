//! .NET's barrier for regions, after dotnet/runtime 67389 and 111636.
//!
//! It looks both regions up in a table, sets the card's bit atomically if that is clear, and marks
//! the card's bundle. Nothing is refined, and a pause passes over clean bundles.

use std::ops::Range;

use crate::Result;
use crate::barrier::{Barrier, Exit, Marker, rarely};
use crate::heap::{CardState, Heap, Ref, RegionKind, Slot, Slots};
use crate::protocol::{BitTable, ByteTable, Reader, Refinement, Schedule, Unit};

/// The cards under one byte of the bundle table: two cache lines of bits.
const BUNDLE_CARDS: u64 = 1024;

/// A region that has no set. Null's region is one, since a table starts out zeroed.
const OLD: u8 = 0;
/// Both a source and a target, since its set lets a young collection reclaim it.
const HUMONGOUS: u8 = 1;
const YOUNG: u8 = 2;

/// `region-card`: marks a card only for a reference from an older region to a younger one.
pub struct RegionCard;

impl Barrier for RegionCard {
    const NAME: &'static str = "region-card";
    const DESCRIPTION: &'static str = ".NET's: generations by table, a bit for each card, bundles";
    type Protocol = BundledCards;
    const YOUNG_ONLY: bool = true;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        if marker.bytes().get(slot.index()) == YOUNG {
            return Exit::Young;
        }
        if marker.bytes().get(value.index()) == OLD {
            return Exit::Null;
        }
        mark(marker, slot)
    }

    /// As in .NET, a copy marks its cards without looking at the values.
    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        for slot in marker.cards_of(slots) {
            if marker.bytes().get(slot.index()) != YOUNG {
                mark(marker, slot);
            }
        }
    }
}

#[inline(always)]
fn mark(marker: &Marker<'_, BundledCards>, slot: Slot) -> Exit {
    let card = marker.card_index(slot);
    if marker.bits().get(card) {
        return Exit::Dirty;
    }
    rarely();
    marker.bits().set(card);
    let bundles = marker.protocol().bundles.view();
    if bundles.get(slot.index()) == 0 {
        bundles.set(slot.index(), 1);
    }
    Exit::Marked
}

/// Only a pause clears a mark, and it orders every store before it.
pub struct BundledCards {
    generations: ByteTable,
    cards: BitTable,
    bundles: ByteTable,
    card_words: usize,
}

impl Refinement for BundledCards {
    const SCHEDULE: Schedule = Schedule::AtDrain;
    const BYTES: Option<fn(&Self, usize) -> &ByteTable> = Some(|this, _| &this.generations);
    const BITS: Option<fn(&Self, usize) -> &BitTable> = Some(|this, _| &this.cards);
    type Local = ();

    fn new(heap: &Heap) -> Result<Self> {
        let geometry = heap.geometry();
        Ok(Self {
            generations: ByteTable::new(heap, geometry.region_size())?,
            cards: BitTable::per_card(heap)?,
            bundles: ByteTable::new(heap, BUNDLE_CARDS * geometry.card_size())?,
            card_words: geometry.card_size() as usize / size_of::<Ref>(),
        })
    }

    fn reset(&self, kind: RegionKind, words: Range<usize>, in_use: Range<usize>) {
        let generation = match kind {
            RegionKind::Young => YOUNG,
            RegionKind::Humongous | RegionKind::Continuation => HUMONGOUS,
            _ => OLD,
        };
        self.generations.fill(words, generation);
        if generation != YOUNG {
            self.cards.fill(self.cards_over(in_use.clone()), false);
            self.bundles.fill(in_use, 0);
        }
    }

    fn sweep(&self, _: usize, words: Range<usize>, cards: &mut Vec<Unit>) {
        for bundle in self.bundles.take(words) {
            self.cards.take_alone(self.cards_over(bundle), None, cards);
        }
    }

    fn remember(&self, _: &mut Reader<'_>, slots: &[Slot]) {
        for slot in slots {
            let card = slot.index() / self.card_words as u32;
            if !self.cards.view().get(card) {
                self.cards.view().set(card);
                self.bundles.view().set(slot.index(), 1);
            }
        }
    }

    fn bytes(&self) -> usize {
        self.generations.bytes() + self.cards.bytes() + self.bundles.bytes()
    }

    fn state(&self, words: Range<usize>) -> CardState {
        if self.cards.any(self.cards_over(words)) { CardState::DIRTY } else { CardState::CLEAN }
    }
}

impl BundledCards {
    fn cards_over(&self, words: Range<usize>) -> Range<usize> {
        words.start / self.card_words..words.end.div_ceil(self.card_words)
    }
}
