//! G1's barrier with one change, to show what that change is worth.

use super::{Handshaken, g1};
use crate::barrier::{Barrier, Exit, Marker};
use crate::heap::{Ref, Slot, Slots};

/// `g1-handshake`: [`G1`](super::G1) with the refiner's handshake in place of its fence.
pub struct G1Handshake;

impl Barrier for G1Handshake {
    const NAME: &'static str = "g1-handshake";
    const DESCRIPTION: &'static str = "g1 with a handshake for its fence, and nothing else changed";
    type Protocol = Handshaken;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        g1::after_store(marker, slot, value, || ())
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        marker.enqueue_clean_cards(slots);
    }
}
