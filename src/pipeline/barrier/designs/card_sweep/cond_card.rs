//! The card mark that looks first.

use super::SweptAtDrain;
use crate::barrier::{Barrier, Exit, Marker, rarely};
use crate::heap::{CardState, Ref, Slot, Slots};

/// `cond-card`: marks only a clean card, so that mutators can share the table's cache lines.
pub struct CondCardMark;

impl Barrier for CondCardMark {
    const NAME: &'static str = "cond-card";
    const DESCRIPTION: &'static str = "Marks the card if it is clean; the pause sweeps";
    type Protocol = SweptAtDrain;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, _: Ref) -> Exit {
        let card = marker.card(slot);
        if card != CardState::CLEAN {
            return Exit::at(card);
        }
        rarely();
        marker.mark(slot);
        Exit::Marked
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        for slot in marker.cards_of(slots) {
            Self::after_store(marker, slot, Ref::NULL);
        }
    }
}
