//! What a barrier is told of a store: the slot's holder, and the value that it overwrites.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cardmark::barrier::{Barrier, ExactSlots, Exit, Fenceless, Marker};
use cardmark::heap::{Ref, Slot, Slots};
use cardmark::{Options, Pipeline, Running};

use crate::{REGION, heap_with};

thread_local!(static OLD_VALUES: RefCell<Vec<Ref>> = RefCell::default());

/// `fenceless`, which also lists the old values that it is shown.
struct Listing;

impl Barrier for Listing {
    type Protocol = ExactSlots;

    const NAME: &'static str = "listing";
    const DESCRIPTION: &'static str = "";
    const READS_OLD_VALUE: bool = true;

    fn before_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, _: Ref) -> Option<Exit> {
        OLD_VALUES.with_borrow_mut(|values| values.push(marker.load(slot)));
        None
    }

    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        Fenceless::after_store(marker, slot, value)
    }

    fn after_copy(_: &mut Marker<'_, Self::Protocol>, _: Slots) {}
}

#[test]
fn a_swap_and_an_exchange_that_succeeds_show_the_old_value() {
    let heap = heap_with(1);
    let (slot, values) =
        (heap.slot(0).unwrap(), [0, 8, 16, 24].map(|it| heap.reference(REGION + it).unwrap()));
    let pipeline = Pipeline::<Listing>::new(heap, &Options::default()).unwrap();
    let scope = pipeline.mutator().enter(|m| {
        assert_eq!(m.swap(slot, values[0]), Ref::NULL);
        assert_eq!(m.swap_in(slot.into(), slot, values[1]), values[0]);
        assert_eq!(m.compare_exchange(slot, values[0], values[2]), Err(values[1]));
        assert_eq!(m.compare_exchange(slot, values[1], values[2]), Ok(values[1]));
        assert_eq!(m.compare_exchange_in(slot.into(), slot, values[2], values[3]), Ok(values[2]));
    });
    scope.unwrap();
    assert_eq!(OLD_VALUES.take(), [Ref::NULL, values[0], values[1], values[2]]);
    assert!(pipeline.drain().unwrap().verify().is_clean());
}

#[test]
fn an_exchange_in_a_collected_heap_shows_the_old_value() {
    use cardmark::collect::{Collector, Config, Shape};

    let collector = Collector::<Listing>::new(&Config::default()).unwrap();
    let scope = collector.mutator().enter(|scope| {
        let (object, scope) = scope.allocate(Shape::new(1, 0))?;
        let exchanges = [(None, Some(object)), (None, None), (Some(object), None)];
        Ok(exchanges.map(|(current, new)| scope.compare_exchange(object, 0, current, new).is_ok()))
    });
    assert_eq!(scope.unwrap(), [true, false, true]);
    assert!(OLD_VALUES.take().into_iter().map(Ref::is_null).eq([true, false]));
}

#[test]
#[cfg(debug_assertions)]
fn a_write_outside_its_holder_panics_before_it_is_made() {
    type Write = fn(&mut Running<'_>, Slots, Slots, Slots);
    let writes: [Write; 5] = [
        |m, holder, from, to| m.store_in(holder, to.at(0), m.load(from.at(0))),
        |m, holder, from, to| _ = m.swap_in(holder, to.at(0), m.load(from.at(0))),
        |m, holder, from, to| {
            _ = m.compare_exchange_in(holder, to.at(0), Ref::NULL, m.load(from.at(0)));
        },
        |m, holder, from, to| m.copy_in(holder, from, to),
        |m, holder, from, to| m.copy_polling(Some(holder), from, to),
    ];
    for (write, index) in writes.into_iter().flat_map(|it| (1..5).map(move |index| (it, index))) {
        let heap = heap_with(1);
        let (slots, young) = (heap.slots(0, 5).unwrap(), heap.reference(REGION).unwrap());
        let pipeline = Pipeline::new(heap, &Options::default()).unwrap();
        let [holder, from, to] = [2..4, 0..1, index..index + 1].map(|part| slots.slice(part));
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            pipeline.mutator().enter(|m| {
                m.store(from.at(0), young);
                write(m, holder, from, to);
            })
        }));
        let is_made = pipeline.heap().load(to.at(0)) == young;
        assert_eq!([outcome.is_ok(), is_made], [(2..4).contains(&index); 2], "slot {index}");
    }
}
