//! The default barrier: a queueing barrier with no fence, and one branch for most stores.
//!
//! G1 fences on every old-to-young store so that a refiner's clean cannot pass it. Here the refiner
//! pays instead: it cleans a batch of cards, handshakes with every mutator once, and only then
//! scans. A mutator that saw a stale dirty byte had not yet answered, and it stored before it
//! answered, so the scan sees that store. The poll is the only ordering that this needs: the store
//! and the load of the card may happen in either order.
//!
//! A mark loses the slot, and costs a scan to find it again. So most stores to a clean card queue
//! their slot and value instead, and a refiner keeps the slots of young values for the root scan.
//! A card that comes up twice in one buffer may be marked after all, which finds the hot ones.
//! A store whose value is in a region with no set queues nothing, unless its card is hot.
//!
//! The handshake was proposed for HotSpot in JDK-8226731 and JDK-8236485.

use super::{ExactSlots, Notes};
use crate::barrier::{Barrier, Exit, Marker, rarely};
use crate::heap::{CardState, Ref, Slot, Slots};

/// `fenceless`: checks the card first, and leaves the ordering to the refiner's handshake.
pub struct Fenceless;

impl Barrier for Fenceless {
    const NAME: &'static str = "fenceless";
    const DESCRIPTION: &'static str =
        "The default: card check first, no fence; refiners keep exact slots";
    type Protocol = ExactSlots;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        // Young and dirty cards both read as not clean.
        let card = marker.card(slot);
        if card != CardState::CLEAN {
            return Exit::at(card);
        }
        rarely();
        let filtered = marker.filter_untracked(slot, value);
        let exit = match filtered {
            // For a hot card, one scan costs less than taking this branch for ever.
            Some(exit) => (!marker.is_hot(slot)).then_some(exit),
            None => marker.try_note(slot, value),
        };
        if exit.is_none() {
            marker.mark_in_place_of_note(slot, if filtered.is_some() { Ref::NULL } else { value });
        }
        exit.or(filtered).unwrap_or(Exit::Marked)
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        marker.enqueue_clean_cards(slots);
    }
}
