//! Marked cards stay in the table until a pause sweeps it. That orders every store first.

use std::ops::Range;

use crate::Result;
use crate::heap::{CardState, Heap, RegionKind, Slot};
use crate::protocol::{CardTable, Reader, Refinement, Schedule, Unit};

pub(super) struct CardSweep(CardTable);

impl Refinement for CardSweep {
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
