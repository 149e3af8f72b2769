//! A barrier that uses another protocol's step fails at once, and says so.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cardmark::barrier::{
    Barrier, CardMark, DualTable, Exit, Fenceless, FieldLog, G1, Marker, NoBarrier, Protocol,
};
use cardmark::heap::{Ref, Slot, Slots};
use cardmark::{Options, Pipeline};

use crate::{CARD, REGION, heap_with};

/// The steps of `S` under the protocol of `P`.
struct Mixed<S, P>(S, P);

impl<S: Barrier, P: Barrier> Barrier for Mixed<S, P> {
    const NAME: &'static str = "mixed";
    const DESCRIPTION: &'static str = "";
    const PROTOCOL: Protocol = P::PROTOCOL;

    fn after_store(marker: &mut Marker<'_>, slot: Slot, value: Ref) -> Exit {
        S::after_store(marker, slot, value)
    }

    fn after_copy(marker: &mut Marker<'_>, slots: Slots) {
        S::after_copy(marker, slots);
    }
}

/// What the first store that marks panics with.
fn complaint<B: Barrier>() -> Option<String> {
    let heap = heap_with(1);
    let (slot, young) = (heap.slot(CARD).unwrap(), heap.reference(REGION).unwrap());
    let pipeline = Pipeline::<B>::new(heap, &Options::default()).unwrap();
    let store = || pipeline.mutator().enter(|m| m.store(slot, young));
    catch_unwind(AssertUnwindSafe(store)).err().map(|panic| *panic.downcast().unwrap())
}

#[test]
fn another_protocols_step_panics_with_its_name() {
    let complaints = [
        (complaint::<Mixed<DualTable, Fenceless>>(), "mark_and_count"),
        (complaint::<Mixed<G1, DualTable>>(), "mark_and_enqueue"),
        (complaint::<Mixed<Fenceless, CardMark>>(), "note_or_mark"),
        (complaint::<Mixed<CardMark, FieldLog>>(), "a card table"),
        (complaint::<Mixed<FieldLog, Fenceless>>(), "SlotLog"),
    ];
    for (complaint, step) in complaints {
        let complaint = complaint.unwrap();
        assert!(
            complaint.starts_with("barrier mixed uses") && complaint.contains(step),
            "{complaint}"
        );
    }
}

#[test]
fn a_barrier_may_borrow_the_steps_of_its_own_protocol() {
    assert_eq!(complaint::<Mixed<FieldLog, FieldLog>>(), None);
    assert_eq!(complaint::<Mixed<G1, Fenceless>>(), None);
    assert_eq!(complaint::<Mixed<CardMark, NoBarrier>>(), None);
}
