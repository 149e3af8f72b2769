//! G1's barrier with the notes of `fenceless`, to show what those alone are worth.

use super::{Barrier, Exit, G1, Marker, Protocol, g1};
use crate::heap::{CardState, Ref, Slot, Slots};

/// `g1-notes`: [`G1`], but a store to a clean card may be queued as a note, which needs no fence.
pub struct G1Notes;

impl Barrier for G1Notes {
    const NAME: &'static str = "g1-notes";
    const DESCRIPTION: &'static str = "g1 with fenceless's notes of stores to cold cards";
    const PROTOCOL: Protocol = Protocol::Fenced;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_>, slot: Slot, value: Ref) -> Exit {
        if let Some(exit) = marker.filter(slot, value) {
            return exit;
        }
        let card = marker.card(slot);
        if card.is_settled() {
            return Exit::at(card);
        }
        if card == CardState::CLEAN {
            super::rarely();
            if marker.try_note(slot, value) {
                return Exit::Marked;
            }
        }
        g1::store_load_fence();
        if marker.card(slot) != CardState::CLEAN {
            return Exit::Dirty;
        }
        super::rarely();
        marker.mark_in_place_of_note(slot);
        Exit::Marked
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_>, slots: Slots) {
        G1::after_copy(marker, slots);
    }
}
