//! G1's barrier with the notes, the young set and the region lookup of `fenceless`, to show what
//! those alone are worth.

use super::{CardQueue, g1};
use crate::barrier::{Barrier, Exit, Marker};
use crate::heap::{Ref, Slot, Slots};

/// `g1-notes`: [`G1`](super::G1), but a store to a clean card may be queued as a note, which needs no fence, or
/// passed over if its value's region has no set.
pub struct G1Notes;

impl Barrier for G1Notes {
    const NAME: &'static str = "g1-notes";
    const DESCRIPTION: &'static str = "g1 with fenceless's notes and young set of exact slots";
    type Protocol = CardQueue<true, true>;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        g1::after_store(marker, slot, value, g1::store_load_fence)
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        g1::after_copy(marker, slots);
    }
}
