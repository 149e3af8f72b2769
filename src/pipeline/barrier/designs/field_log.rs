//! A barrier that remembers slots instead of cards.

use std::ops::Range;

use crate::Result;
use crate::barrier::{Barrier, Exit, Marker, rarely};
use crate::heap::{CardState, Heap, Ref, RegionKind, Slot, Slots};
use crate::protocol::{BitTable, Order, Pending, Reader, Refinement, Schedule, Unit, Work};

/// `field-log`: logs each slot once, by a side bit. It follows the protocol of
/// [`Fenceless`](crate::barrier::Fenceless), and refinement reads one word instead of a card.
pub struct FieldLog;

impl Barrier for FieldLog {
    const NAME: &'static str = "field-log";
    const DESCRIPTION: &'static str = "Logs each slot once, by a side bit; no card is scanned";
    type Protocol = SlotLog;
    const DEFERS_YOUNG: bool = true;
    const SHIPS_UNREFINED: bool = true;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        if marker.bits().get(slot.index()) {
            return Exit::Dirty;
        }
        rarely();
        if let Some(exit) = marker.filter_untracked(slot, value) {
            return exit;
        }
        if !marker.bits().set(slot.index()) {
            return Exit::Dirty;
        }
        marker.enqueue(slot.index());
        Exit::Marked
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        marker.bits().set_all(slots.words(), |slot| marker.enqueue(slot));
    }
}

/// A bit for each slot, set while it needs no logging: it is queued, deferred or young.
pub struct SlotLog(BitTable);

impl Refinement for SlotLog {
    const SCHEDULE: Schedule = Schedule::Queued;
    const BITS: Option<fn(&Self, usize) -> &BitTable> = Some(|this, _| &this.0);
    type Local = ();

    fn new(heap: &Heap) -> Result<Self> {
        BitTable::per_slot(heap).map(Self)
    }

    fn reset(&self, kind: RegionKind, _: Range<usize>, in_use: Range<usize>) {
        self.0.fill(in_use, kind == RegionKind::Young);
    }

    fn clean(&self, _: &Reader<'_>, (): &mut (), batch: &mut Work) -> Order {
        batch.units.iter().for_each(|&slot| self.0.view().clear(slot));
        Order::Handshake
    }

    fn refine(&self, reader: &mut Reader<'_>, slots: &[Unit]) {
        // A slot that a barrier has logged again is in the queue, and needs no deferring.
        reader.read_slots(slots, Some(&|slot| self.0.view().set(slot)));
    }

    fn drain(&self, pending: Pending) -> Work {
        self.0.clear_each(&pending.queued.units, |slot| slot);
        self.0.clear_each(&pending.deferred.units, |slot| slot);
        pending.into_work()
    }

    fn remember(&self, reader: &mut Reader<'_>, slots: &[Slot]) {
        let slots = slots.iter().map(|slot| slot.index());
        reader.defer(slots.filter(|&slot| self.0.view().set(slot)), []);
    }

    fn state(&self, words: Range<usize>) -> CardState {
        if self.0.any(words) { CardState::DIRTY } else { CardState::CLEAN }
    }
}
