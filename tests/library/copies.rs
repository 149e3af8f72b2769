//! The copy that polls.

use std::thread;

use cardmark::barrier::{Barrier, ExactSlots, Exit, Fenceless, Marker};
use cardmark::heap::{Ref, Slot, Slots};
use cardmark::{Options, Pipeline};

use crate::{REGION, heap_with};

/// The slots between two polls.
const PIECE: usize = 1 << 14;
const OLD: usize = 8;

#[test]
fn a_polling_copy_agrees_with_memmove_on_both_sides_of_a_piece() {
    let heap = heap_with(OLD);
    let slots = heap.slots(0, 4 * PIECE).unwrap();
    let value = |index| heap.reference(OLD as u64 * REGION + index % 30_011 * 4).unwrap();
    let values: Vec<Ref> = (0..slots.len() as u64).map(value).collect();
    let pipeline = Pipeline::<Fenceless>::new(heap, &Options::default()).unwrap();
    for len in [0, PIECE - 1, PIECE, 2 * PIECE + 1] {
        for (from, to) in [(0, 1), (1, 0), (7, 7), (0, PIECE + 1), (PIECE + 1, 0)] {
            let mut expected = values.clone();
            expected.copy_within(from..from + len, to);
            let copied = pipeline.mutator().enter(|m| {
                slots.iter().zip(&values).for_each(|(slot, &value)| m.store(slot, value));
                m.copy_polling(None, slots.slice(from..from + len), slots.slice(to..to + len));
                slots.iter().map(|slot| m.load(slot)).eq(expected)
            });
            assert!(copied.unwrap(), "{len} slots from {from} to {to}");
        }
    }
}

/// `fenceless`, but so slow to copy that a pause comes in the middle.
struct Dawdling;

impl Barrier for Dawdling {
    const NAME: &'static str = "dawdling";
    const DESCRIPTION: &'static str = "";
    type Protocol = ExactSlots;

    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        Fenceless::after_store(marker, slot, value)
    }

    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        thread::sleep(std::time::Duration::from_millis(5));
        Fenceless::after_copy(marker, slots);
    }
}

#[test]
fn a_pause_comes_in_the_middle_of_a_polling_copy_and_loses_nothing() {
    let heap = heap_with(OLD);
    let to = heap.slots(0, 2 * PIECE).unwrap();
    let from = heap.slots(OLD as u64 * REGION, 2 * PIECE).unwrap();
    let child = heap.reference(OLD as u64 * REGION).unwrap();
    let pipeline = Pipeline::<Dawdling>::new(heap, &Options::default()).unwrap();
    let is_caught_halfway = || {
        let mut mutator = pipeline.mutator();
        let prepare = mutator.enter(|m| {
            from.iter().for_each(|slot| m.store(slot, child));
            to.iter().for_each(|slot| m.store(slot, Ref::NULL));
        });
        prepare.unwrap();
        thread::scope(|threads| {
            threads.spawn(|| mutator.enter(|m| m.copy_polling(Some(to), from, to)));
            while pipeline.heap().load(to.at(0)).is_null() {
                thread::yield_now();
            }
            let pause = pipeline.drain().unwrap();
            assert!(pause.verify().is_clean());
            pipeline.heap().load(to.at(PIECE)).is_null()
        })
    };
    assert!((0..100).any(|_| is_caught_halfway()));
    assert!(pipeline.drain().unwrap().verify().is_clean());
}
