//! The classic card mark.

use super::SweptAtDrain;
use crate::barrier::{Barrier, Exit, Marker};
use crate::heap::{Ref, Slot, Slots};

/// `card`: marks on every store, as HotSpot's Parallel collector does. The pause does the rest.
pub struct CardMark;

impl Barrier for CardMark {
    const NAME: &'static str = "card";
    const DESCRIPTION: &'static str = "Always marks the card, as Parallel does; the pause sweeps";
    type Protocol = SweptAtDrain;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, _: Ref) -> Exit {
        marker.mark(slot);
        Exit::Marked
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        marker.cards_of(slots).for_each(|slot| marker.mark(slot));
    }
}
