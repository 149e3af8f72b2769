//! The default barrier: a queueing barrier with no fence, and one branch for most stores.
//!
//! G1 fences on every old-to-young store so that a refiner's clean cannot pass it. Here the refiner
//! pays instead: it cleans a batch of cards, handshakes with every mutator once, and only then
//! scans. A mutator that saw a stale dirty byte had not yet answered, and it stored before it
//! answered, so the scan sees that store. The poll is the only ordering that this needs: the store
//! and the load of the card may happen in either order.
//!
//! The handshake was proposed for HotSpot in JDK-8226731 and JDK-8236485.

use super::{Barrier, Exit, Marker, Protocol};
use crate::heap::{CardState, Ref, Slot, Slots};

/// `fenceless`: checks the card first, and leaves the ordering to the refiner's handshake.
pub struct Fenceless;

impl Barrier for Fenceless {
    const NAME: &'static str = "fenceless";
    const DESCRIPTION: &'static str = "The default: card check first, no fence; refiners handshake";
    const PROTOCOL: Protocol = Protocol::Handshaken;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_>, slot: Slot, value: Ref) -> Exit {
        // Young and dirty cards both read as not clean.
        let card = marker.card(slot);
        if card != CardState::CLEAN {
            return Exit::at(card);
        }
        super::rarely();
        if let Some(exit) = marker.filter(slot, value) {
            return exit;
        }
        marker.mark_and_enqueue(slot);
        Exit::Marked
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_>, slots: Slots) {
        marker.enqueue_clean_cards(slots);
    }
}
