//! G1's barrier from JDK 26, after JEP 522.

use super::{Barrier, Exit, Marker, Protocol};
use crate::heap::{CardState, Ref, Slot, Slots};

/// `dual-table`: filters and a conditional mark. Mutators mark one table while refiners sweep the
/// other, so neither needs a fence or a queue.
pub struct DualTable;

impl Barrier for DualTable {
    const NAME: &'static str = "dual-table";
    const DESCRIPTION: &'static str =
        "G1 from JDK 26: filters, conditional mark; two tables swapped";
    const PROTOCOL: Protocol = Protocol::SwappedTables;
    const DEFERS_YOUNG: bool = true;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_>, slot: Slot, value: Ref) -> Exit {
        match marker.filter(slot, value) {
            Some(exit) => exit,
            None => mark_if_clean(marker, slot),
        }
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_>, slots: Slots) {
        for slot in marker.cards_of(slots) {
            mark_if_clean(marker, slot);
        }
    }
}

#[inline(always)]
fn mark_if_clean(marker: &mut Marker<'_>, slot: Slot) -> Exit {
    let card = marker.card(slot);
    if card != CardState::CLEAN {
        return Exit::at(card);
    }
    super::rarely();
    marker.mark_and_count(slot);
    Exit::Marked
}
