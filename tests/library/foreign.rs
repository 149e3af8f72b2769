//! Slots and references of another heap. They are a caller's mistake, but safe code can make it, so
//! it may cost a panic or an error and never a stray access. `scripts/memcheck` looks for those.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cardmark::heap::RegionKind::Old;
use cardmark::heap::{Card, Geometry, Heap};
use cardmark::{Error, Options, ScanPath, Scanner};

use crate::any_pipeline::{Step, barriers};
use crate::{REGION, heap_with};

/// A heap whose last word has the highest index that there is.
fn largest_heap() -> Heap {
    Heap::new(Geometry::new(1 << 30, 1 << 16, 15).unwrap(), &[Old; 15]).unwrap()
}

#[test]
fn no_barrier_strays_or_silently_loses_its_own_heaps_entries() {
    let other = largest_heap();
    let far_slots = other.slots((15 << 30) - 4 * 70, 70).unwrap();
    let (far_slot, far) = (far_slots.at(69), other.reference((15 << 30) - 4).unwrap());
    // With smaller regions, a heap's first word is where a larger heap has null's region.
    let tiny = Heap::new(Geometry::new(4, 4, 1).unwrap(), &[Old]).unwrap();
    let (near_slot, near) = (tiny.slot(0).unwrap(), tiny.reference(0).unwrap());
    let mut options = Options::default();
    (options.refiners, options.backlog, options.buffer) = (0, Some(0), 1);
    for (name, open) in barriers() {
        for mistake in 0..6 {
            let pipeline = open(heap_with(1), &options);
            let heap = pipeline.heap();
            let (own, young) = (heap.slots(0, 70).unwrap(), heap.reference(REGION).unwrap());
            let step = match mistake {
                0 => Step::Store(far_slot, young),
                1 => Step::Store(near_slot, young),
                2 => Step::Store(own.at(0), far),
                3 => Step::Store(own.at(0), near),
                4 => Step::Copy(own, far_slots),
                _ => Step::PollingCopy(far_slots, own),
            };
            pipeline.run(&[Step::Store(heap.slot(4096).unwrap(), young)]);
            _ = catch_unwind(AssertUnwindSafe(|| pipeline.run(&[step, Step::Poll])));
            match pipeline.try_drain() {
                Ok(pause) => {
                    let cards = pause.cards(cardmark::heap::Region(1));
                    assert!(cards.contains(&Card(8)), "{name}, mistake {mistake}");
                }
                Err(Error::MutatorPanicked | Error::RefinementPanicked) => {}
                Err(error) => panic!("{name}, mistake {mistake}: {error}"),
            }
        }
    }
}

#[test]
fn a_scanner_refuses_a_card_that_its_heap_lacks() {
    let heap = heap_with(1);
    for path in ScanPath::available() {
        // The first word of the second is 2^32 past that of a card in the heap.
        for card in [heap.geometry().cards() as u32, 1 << 25, u32::MAX] {
            let scan = || Scanner::new(path).scan(&heap, &[Card(card)]).len();
            assert!(catch_unwind(AssertUnwindSafe(scan)).is_err(), "card {card}");
        }
    }
}
