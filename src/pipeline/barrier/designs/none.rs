//! No barrier at all, and the protocol that remembers nothing.

use std::ops::Range;

use crate::Result;
use crate::barrier::{Barrier, Exit, Marker};
use crate::heap::{CardState, Heap, Ref, RegionKind, Slot, Slots};
use crate::protocol::{CardTable, Reader, Refinement, Schedule};

/// `none`: the cost of the stores and polls alone. It remembers nothing.
pub struct NoBarrier;

impl Barrier for NoBarrier {
    const NAME: &'static str = "none";
    const DESCRIPTION: &'static str = "No barrier and no sets: the floor";
    type Protocol = Off;

    #[inline(always)]
    fn after_store(_: &mut Marker<'_, Self::Protocol>, _: Slot, _: Ref) -> Exit {
        Exit::Null
    }

    #[inline(always)]
    fn after_copy(_: &mut Marker<'_, Self::Protocol>, _: Slots) {}
}

/// Remembers nothing. It has a table that nobody reads, so that the cost of a mark alone can be measured.
pub struct Off(CardTable);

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
