//! Marked cards stay in the table until a pause sweeps it. That orders every store first.

mod card;
mod cond_card;

use std::ops::Range;

pub use card::CardMark;
pub use cond_card::CondCardMark;

use crate::Result;
use crate::heap::{CardState, Heap, RegionKind, Slot};
use crate::protocol::{CardTable, Reader, Refinement, Schedule, Unit};

/// Marked cards stay in the table until a pause sweeps it.
pub struct SweptAtDrain(CardTable);

impl Refinement for SweptAtDrain {
    const SCHEDULE: Schedule = Schedule::AtDrain;
    const CARDS: Option<fn(&Self, usize) -> &CardTable> = Some(|this, _| &this.0);
    type Local = ();

    fn new(heap: &Heap) -> Result<Self> {
        CardTable::new(heap).map(Self)
    }

    fn reset(&self, kind: RegionKind, words: Range<usize>, in_use: Range<usize>) {
        self.0.reset(kind, words, in_use);
    }

    fn sweep(&self, _: usize, words: Range<usize>, cards: &mut Vec<Unit>) {
        self.0.sweep(words, cards);
    }

    fn remember(&self, _: &mut Reader<'_>, slots: &[Slot]) {
        slots.iter().for_each(|&slot| self.0.set(self.0.card_of(slot), CardState::DIRTY));
    }

    fn state(&self, words: Range<usize>) -> CardState {
        self.0.state(words)
    }
}
