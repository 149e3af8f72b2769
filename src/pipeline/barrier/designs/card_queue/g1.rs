//! G1's barrier up to JDK 25.

use super::{CardQueue, Fenced, Notes};
use crate::barrier::{Barrier, Exit, Marker, rarely};
use crate::heap::{CardState, Ref, Slot, Slots};
use crate::protocol::Refinement;
use crate::sync::{Ordering, fence};

/// `g1`: filters, a StoreLoad fence, a dirty check, a mark and an enqueue.
pub struct G1;

impl Barrier for G1 {
    const NAME: &'static str = "g1";
    const DESCRIPTION: &'static str = "G1 up to JDK 25: filters, fence, dirty check, mark, enqueue";
    type Protocol = Fenced;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        after_store(marker, slot, value, store_load_fence)
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        after_copy(marker, slots);
    }
}

/// One fence serves the whole range, and a young array needs none.
#[inline(always)]
pub(super) fn after_copy<P: Refinement>(marker: &mut Marker<'_, P>, slots: Slots) {
    if marker.cards_of(slots).any(|slot| !marker.card(slot).is_settled()) {
        store_load_fence();
        marker.enqueue_clean_cards(slots);
    }
}

/// G1's barrier, with or without notes, around whatever stands for its fence.
#[inline(always)]
pub(super) fn after_store<const FENCED: bool, const NOTES: bool>(
    marker: &mut Marker<'_, CardQueue<FENCED, NOTES>>,
    slot: Slot,
    value: Ref,
    fence: impl Fn(),
) -> Exit {
    if let Some(exit) = marker.filter(slot, value) {
        return exit;
    }
    let card = marker.card(slot);
    if card.is_settled() {
        return Exit::at(card);
    }
    if NOTES && card == CardState::CLEAN {
        rarely();
        if marker.is_untracked(value) {
            return Exit::Null;
        }
        if let Some(exit) = marker.try_note(slot, value) {
            return exit;
        }
    }
    fence();
    if marker.card(slot) != CardState::CLEAN {
        return Exit::Dirty;
    }
    rarely();
    if NOTES {
        marker.mark_in_place_of_note(slot, value);
    } else {
        marker.mark_and_enqueue(slot);
    }
    Exit::Marked
}

#[inline(always)]
pub(super) fn store_load_fence() {
    fault!(NoBarrierFence => return);
    // Pairs with the fence in `Refiner::begin`. If this one is first, the scan sees the store. If
    // that one is, the load that follows sees the card clean, and it is queued again.
    fence(Ordering::SeqCst);
}
