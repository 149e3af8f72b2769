//! Handles, pauses and workers.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use cardmark::barrier::{self, Barrier, Fenceless, NoBarrier, Visitor};
use cardmark::heap::{Card, Ref, Region, Slot};
use cardmark::{Error, Options, Pipeline};

use crate::{CARD, REGION, heap_for, heap_with};

/// A pipeline on one old region, with a slot in card 2 and a reference into region 1.
fn one_slot<B: Barrier>() -> (Pipeline<B>, Slot, Ref) {
    let heap = heap_with(1);
    let (slot, young) = (heap.slot(2 * CARD).unwrap(), heap.reference(REGION).unwrap());
    (Pipeline::new(heap, &Options::default()).unwrap(), slot, young)
}

#[test]
fn a_drain_finds_the_buffer_of_a_parked_or_dropped_handle() {
    for is_dropped in [false, true] {
        let (pipeline, slot, young) = one_slot::<Fenceless>();
        let mut mutator = pipeline.mutator();
        mutator.enter(|m| m.store(slot, young)).unwrap();
        let _kept = (!is_dropped).then_some(mutator);
        assert_eq!(pipeline.drain().unwrap().cards(Region(1)), [Card(2)]);
    }
}

#[test]
fn a_panicking_mutator_is_reported_and_hands_its_buffer_on() {
    let (pipeline, slot, young) = one_slot::<Fenceless>();
    let mut mutator = pipeline.mutator();
    let thread = thread::spawn(move || {
        mutator.enter(|m| {
            m.store(slot, young);
            std::panic::resume_unwind(Box::new(()))
        })
    });
    assert!(thread.join().is_err());
    assert!(matches!(pipeline.drain(), Err(Error::MutatorPanicked)));
    assert_eq!(pipeline.drain().unwrap().cards(Region(1)), [Card(2)]);
}

#[test]
fn waiting_for_oneself_is_an_error() {
    let (pipeline, slot, young) = one_slot::<Fenceless>();
    let (mut outer, mut inner) = (pipeline.mutator(), pipeline.mutator());
    let scope = outer.enter(|m| {
        m.store(slot, young);
        assert!(matches!(pipeline.drain(), Err(Error::Reentered)));
        assert!(matches!(inner.enter(|_| ()), Err(Error::Reentered)));
        m.blocking(|| pipeline.drain().unwrap().cards(Region(1)))
    });
    assert_eq!(scope.unwrap(), [Card(2)]);
    let _pause = pipeline.drain().unwrap();
    assert!(matches!(pipeline.drain(), Err(Error::Reentered)));
    assert!(matches!(outer.enter(|_| ()), Err(Error::Reentered)));
}

#[test]
fn the_verifier_names_the_slot_card_and_target_of_a_loss() {
    let (pipeline, slot, young) = one_slot::<NoBarrier>();
    pipeline.mutator().enter(|m| m.store(slot, young)).unwrap();
    let report = pipeline.drain().unwrap().verify();
    assert!(!report.is_clean());
    assert_eq!(
        report.to_string(),
        "0 entries held, 1 lost, 0 cards stranded\n  slot 1024 points to 65536, but card 2 (clean) \
         is not in the set of target region 1"
    );
}

#[test]
fn another_heaps_slot_is_an_error_and_no_crash() {
    let (pipeline, _, young) = one_slot::<Fenceless>();
    let foreign = heap_with(60_000).slot(59_999 * REGION).unwrap();
    pipeline.mutator().enter(|m| m.store(foreign, young)).unwrap();
    assert!(matches!(pipeline.drain(), Err(Error::RefinementPanicked)));
}

#[test]
fn copies_may_overlap() {
    let heap = heap_with(1);
    let slots = heap.slots(0, 4).unwrap();
    let values = [4, 8, 12].map(|address| heap.reference(address).unwrap());
    let pipeline = Pipeline::<Fenceless>::new(heap, &Options::default()).unwrap();
    let scope = pipeline.mutator().enter(|m| {
        slots.iter().zip(values).for_each(|(slot, value)| m.store(slot, value));
        m.copy(slots.slice(0..3), slots.slice(1..4));
        let shifted_up: Vec<_> = slots.iter().map(|slot| m.load(slot)).collect();
        m.copy(slots.slice(1..4), slots.slice(0..3));
        (shifted_up, slots.iter().map(|slot| m.load(slot)).collect::<Vec<_>>())
    });
    let [a, b, c] = values;
    assert_eq!(scope.unwrap(), (vec![a, a, b, c], vec![a, b, c, c]));
}

/// Drains again and again while mutators write each card once, so that no store repairs a loss.
struct DrainsWhileRunning {
    mutators: u64,
    refiners: usize,
}

impl Visitor for DrainsWhileRunning {
    fn visit<B: Barrier>(&mut self) {
        if !barrier::remembers::<B>() {
            return;
        }
        const OLD: u64 = 64;
        let cards = OLD * REGION / CARD;
        let heap = heap_for::<B>(OLD as usize);
        let slots: Vec<Slot> = (0..cards).map(|card| heap.slot(card * CARD).unwrap()).collect();
        let young = heap.reference(OLD * REGION).unwrap();
        let mut options = Options::default();
        (options.refiners, options.backlog, options.buffer) = (self.refiners, Some(8), 4);
        let pipeline = Pipeline::<B>::new(heap, &options).unwrap();
        let is_done = AtomicBool::new(false);
        thread::scope(|scope| {
            let drainer = scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    let report = pipeline.drain().unwrap().verify();
                    assert!(report.is_clean(), "{}: {report}", B::NAME);
                    thread::yield_now();
                }
            });
            thread::scope(|scope| {
                for share in slots.chunks((cards / self.mutators) as usize) {
                    let mut mutator = pipeline.mutator();
                    let work = move || {
                        mutator.enter(|m| {
                            for &slot in share {
                                m.store(slot, young);
                                m.poll();
                            }
                        })
                    };
                    scope.spawn(work);
                }
            });
            is_done.store(true, Relaxed);
            drainer.join().unwrap();
        });
        let remembered = pipeline.drain().unwrap().cards(Region(OLD as u32));
        assert_eq!(remembered.len() as u64, cards, "{}", B::NAME);
    }
}

#[test]
fn any_mix_of_threads_finishes_and_loses_nothing() {
    for (mutators, refiners) in [(1, 0), (1, 64), (4, 2), (256, 0), (256, 64)] {
        barrier::visit_all(&mut DrainsWhileRunning { mutators, refiners });
    }
}
