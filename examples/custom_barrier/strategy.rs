//! A barrier with no filters: it queues any clean card, and leaves the filtering to the scan.

use cardmark::barrier::{Barrier, Exit, Handshaken, Marker};
use cardmark::heap::{CardState, Ref, Slot, Slots};

/// Has one branch on every path, and pays with cards that hold nothing worth remembering.
pub struct Unfiltered;

impl Barrier for Unfiltered {
    const NAME: &'static str = "unfiltered";
    const DESCRIPTION: &'static str = "fenceless without its filters";
    type Protocol = Handshaken;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, _: Ref) -> Exit {
        let card = marker.card(slot);
        if card != CardState::CLEAN {
            return Exit::at(card);
        }
        marker.mark_and_enqueue(slot);
        Exit::Marked
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        marker.enqueue_clean_cards(slots);
    }
}
