//! Marked cards are queued, and so are notes. A refiner cleans a batch of cards, fences or
//! handshakes once, and scans them. A note needs none of that.

mod fenceless;
mod g1;
mod g1_handshake;
mod g1_notes;
mod hot_cards;
mod notes;
mod working_set;

use std::ops::Range;

pub use fenceless::Fenceless;
pub use g1::G1;
pub use g1_handshake::G1Handshake;
pub use g1_notes::G1Notes;
pub use notes::Notes;
use notes::{Advice, NoteTaker};
use working_set::WorkingSetEstimator;

use crate::Result;
use crate::heap::{CardState, Heap, RegionKind, Slot};
use crate::protocol::{
    CardTable, Order, Pair, Pending, Reader, Refinement, Resumed, Schedule, Unit, Work,
};

/// Marked cards are queued. A refiner cleans them, fences and scans, so the barrier must fence
/// between its store and its load of the card.
pub type Fenced = CardQueue<true, false>;

/// Marked cards are queued. A refiner cleans them, handshakes with every mutator and scans.
pub type Handshaken = CardQueue<false, false>;

/// [`Handshaken`], with references into young regions kept as [exact slots](Refinement::EXACT_SLOTS).
pub type ExactSlots = CardQueue<false, true>;

/// [`Fenced`] or [`Handshaken`], with or without [exact slots](ExactSlots).
pub struct CardQueue<const FENCED: bool, const EXACT: bool> {
    cards: CardTable,
    advice: Advice,
}

#[derive(Default)]
pub struct Local {
    taker: NoteTaker,
    estimator: WorkingSetEstimator,
}

impl<const FENCED: bool, const EXACT: bool> Refinement for CardQueue<FENCED, EXACT> {
    const SCHEDULE: Schedule = Schedule::Queued;
    const CARDS: Option<fn(&Self, usize) -> &CardTable> = Some(|this, _| &this.cards);
    const EXACT_SLOTS: bool = EXACT;
    type Local = Local;

    fn new(heap: &Heap) -> Result<Self> {
        Ok(Self { cards: CardTable::new(heap)?, advice: Advice::new(EXACT && !heap.tracks_all()) })
    }

    fn reset(&self, kind: RegionKind, words: Range<usize>, in_use: Range<usize>) {
        self.cards.reset(kind, words, in_use);
    }

    fn resume(&self, local: &mut Local, _: Resumed) {
        local.taker.hot_cards.look_afresh();
    }

    fn clean(&self, reader: &Reader<'_>, local: &mut Local, batch: &mut Work) -> Order {
        if batch.units.is_empty() {
            return Order::Immediate;
        }
        self.advice.give(reader.room(), || local.estimator.estimate(&self.cards, &batch.units));
        self.clean_dirty(&mut batch.units);
        if FENCED { Order::Fence } else { Order::Handshake }
    }

    fn refine(&self, reader: &mut Reader<'_>, cards: &[Unit]) {
        reader.scan_cards(cards, Some(&|card| self.defer(card)));
    }

    fn refine_pairs(&self, reader: &mut Reader<'_>, notes: &[Pair]) {
        let before = reader.duplicates();
        reader.read_notes(notes, Some(&|card| self.defer(card)));
        self.advice.count_repeats(reader.duplicates() - before, notes.len());
    }

    fn drain(&self, mut pending: Pending) -> Work {
        self.advice.start_again();
        pending.deferred.units.iter().for_each(|&card| self.cards.set(card, CardState::CLEAN));
        self.clean_dirty(&mut pending.queued.units);
        pending.into_work()
    }

    /// As G1 does up to JDK 25, it marks their cards again and queues them.
    fn remember(&self, reader: &mut Reader<'_>, slots: &[Slot]) {
        let cards = slots.iter().map(|&slot| self.cards.card_of(slot));
        let clean = cards.filter(|&card| self.cards.get(card) == CardState::CLEAN);
        reader.enqueue(clean.inspect(|&card| self.cards.set(card, CardState::DIRTY)));
    }

    fn state(&self, words: Range<usize>) -> CardState {
        self.cards.state(words)
    }
}

impl<const FENCED: bool, const EXACT: bool> CardQueue<FENCED, EXACT> {
    /// Drops the cards that another refiner has cleaned or deferred since they were marked: that
    /// refiner's scan, or the pause's, comes after the store.
    fn clean_dirty(&self, cards: &mut Vec<Unit>) {
        cards.retain(|&card| {
            let is_dirty = self.cards.get(card) == CardState::DIRTY;
            if is_dirty {
                self.cards.set(card, CardState::CLEAN);
            }
            is_dirty
        });
    }

    fn defer(&self, card: Unit) -> bool {
        let is_new = self.cards.get(card) != CardState::DEFERRED;
        self.cards.set(card, CardState::DEFERRED);
        is_new
    }
}
