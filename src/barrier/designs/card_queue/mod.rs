//! Marked cards are queued, and so are notes. A refiner cleans a batch of cards, fences or
//! handshakes once, and scans them. A note needs none of that.

mod fenceless;
mod g1;
mod g1_handshake;
mod g1_notes;
mod working_set;

use std::ops::Range;

pub use fenceless::Fenceless;
pub use g1::G1;
pub use g1_handshake::G1Handshake;
pub use g1_notes::G1Notes;
use working_set::WorkingSetEstimator;

use crate::Result;
use crate::heap::{CardState, Heap, RegionKind, Slot};
use crate::protocol::{CardTable, Order, Pair, Pending, Reader, Refinement, Schedule, Unit, Work};

/// Marked cards are queued. A refiner cleans them, fences and scans, so the barrier must fence
/// between its store and its load of the card.
pub type Fenced = CardQueue<true>;

/// Marked cards are queued. A refiner cleans them, handshakes with every mutator and scans.
pub type Handshaken = CardQueue<false>;

/// [`Fenced`] or [`Handshaken`].
pub struct CardQueue<const FENCED: bool>(CardTable);

impl<const FENCED: bool> Refinement for CardQueue<FENCED> {
    const SCHEDULE: Schedule = Schedule::Queued;
    const CARDS: Option<fn(&Self, usize) -> &CardTable> = Some(|this, _| &this.0);
    type Local = WorkingSetEstimator;

    fn new(heap: &Heap) -> Result<Self> {
        CardTable::new(heap).map(Self)
    }

    fn reset(&self, kind: RegionKind, words: Range<usize>, in_use: Range<usize>) {
        self.0.reset(kind, words, in_use);
    }

    fn clean(&self, reader: &Reader<'_>, estimator: &mut Self::Local, batch: &mut Work) -> Order {
        if batch.units.is_empty() {
            return Order::Immediate;
        }
        reader.advise_notes(|| estimator.estimate(&self.0, &batch.units));
        self.clean_dirty(&mut batch.units);
        if FENCED { Order::Fence } else { Order::Handshake }
    }

    fn refine(&self, reader: &mut Reader<'_>, cards: &[Unit]) {
        reader.scan_cards(cards, Some(&|card| self.defer(card)));
    }

    fn refine_pairs(&self, reader: &mut Reader<'_>, notes: &[Pair]) {
        reader.read_notes(notes, Some(&|card| self.defer(card)));
    }

    fn drain(&self, mut pending: Pending) -> Work {
        pending.deferred.units.iter().for_each(|&card| self.0.set(card, CardState::CLEAN));
        self.clean_dirty(&mut pending.queued.units);
        pending.into_work()
    }

    /// As G1 does up to JDK 25, it marks their cards again and queues them.
    fn remember(&self, reader: &mut Reader<'_>, slots: &[Slot]) {
        let cards = slots.iter().map(|&slot| self.0.card_of(slot));
        let clean = cards.filter(|&card| self.0.get(card) == CardState::CLEAN);
        reader.enqueue(clean.inspect(|&card| self.0.set(card, CardState::DIRTY)));
    }

    fn state(&self, words: Range<usize>) -> CardState {
        self.0.state(words)
    }
}

impl<const FENCED: bool> CardQueue<FENCED> {
    /// Drops the cards that another refiner has cleaned or deferred since they were marked: that
    /// refiner's scan, or the pause's, comes after the store.
    fn clean_dirty(&self, cards: &mut Vec<Unit>) {
        cards.retain(|&card| {
            let is_dirty = self.0.get(card) == CardState::DIRTY;
            if is_dirty {
                self.0.set(card, CardState::CLEAN);
            }
            is_dirty
        });
    }

    fn defer(&self, card: Unit) -> bool {
        let is_new = self.0.get(card) != CardState::DEFERRED;
        self.0.set(card, CardState::DEFERRED);
        is_new
    }
}
