//! The protocol that remembers nothing.

use std::ops::Range;

use crate::Result;
use crate::heap::{CardState, Heap, RegionKind, Slot};
use crate::protocol::{CardTable, Reader, Refinement, Schedule};

/// It has a table that nobody reads, so that the cost of a mark alone can be measured.
pub(super) struct Off(CardTable);

impl Refinement for Off {
    const SCHEDULE: Schedule = Schedule::Never;
    const CARDS: Option<fn(&Self, usize) -> &CardTable> = Some(|this, _| &this.0);
    type Local = ();

    fn new(heap: &Heap) -> Result<Self> {
        CardTable::new(heap).map(Self)
    }

    fn reset(&self, _: RegionKind, _: Range<usize>, _: Range<usize>) {}

    fn remember(&self, _: &mut Reader<'_>, _: &[Slot]) {}

    fn bytes(&self) -> usize {
        0
    }

    fn state(&self, _: Range<usize>) -> CardState {
        CardState::CLEAN
    }
}
