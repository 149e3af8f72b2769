//! A barrier that remembers slots instead of cards.

use super::{Barrier, Exit, Marker, Protocol};
use crate::bits;
use crate::heap::{Ref, Slot, Slots};
use crate::sync::Ordering::Relaxed;

/// `field-log`: logs each slot once, by a side bit. It follows the protocol of
/// [`Fenceless`](super::Fenceless), and refinement reads one word instead of scanning a card.
pub struct FieldLog;

impl Barrier for FieldLog {
    const NAME: &'static str = "field-log";
    const DESCRIPTION: &'static str = "Logs each slot once, by a side bit; no card is scanned";
    const PROTOCOL: Protocol = Protocol::SlotLog;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_>, slot: Slot, value: Ref) -> Exit {
        // A young slot's bit is always set.
        if marker.context.log.is_logged(slot) {
            return Exit::Dirty;
        }
        super::rarely();
        if let Some(exit) = marker.filter(slot, value) {
            return exit;
        }
        if !marker.context.log.log(slot) {
            return Exit::Dirty;
        }
        marker.push(slot.0);
        Exit::Marked
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_>, slots: Slots) {
        for (index, mask) in bits::words(slots.words()) {
            let first = (index * 64) as u32;
            let word = marker.context.log.word(Slot(first));
            if mask & !word.load(Relaxed) != 0 {
                for bit in bits::ones(mask & !word.fetch_or(mask, Relaxed)) {
                    marker.push(first + bit as u32);
                }
            }
        }
    }
}
