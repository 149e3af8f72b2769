//! However mutators come and go, what waits for refinement stays bounded.

use cardmark::barrier::{
    Barrier, DualTable, Fenceless, FieldLog, G1, ObjectLog, SlotBitmap, StoreBuffer,
};
use cardmark::heap::{Heap, Ref, Slot};
use cardmark::{Options, Pipeline};

use crate::{CARD, REGION, heap_for, heap_with, heap_with_humongous};

const OLD: u64 = 64;
const CARDS: u64 = OLD * REGION / CARD;
const BACKLOG: usize = 64;

/// A pipeline, a slot in each of its old cards, and a young object.
fn start<B: Barrier>(change: impl FnOnce(&mut Options)) -> (Pipeline<B>, Vec<Slot>, Ref) {
    start_on(heap_for::<B>(OLD as usize), change)
}

fn start_on<B: Barrier>(
    heap: Heap,
    change: impl FnOnce(&mut Options),
) -> (Pipeline<B>, Vec<Slot>, Ref) {
    let slots = (0..CARDS).map(|card| heap.slot(card * CARD).unwrap()).collect();
    let young = heap.reference(OLD * REGION).unwrap();
    let mut options = Options::default();
    (options.refiners, options.backlog, options.buffer) = (0, Some(BACKLOG), 16);
    change(&mut options);
    (Pipeline::new(heap, &options).unwrap(), slots, young)
}

fn drained<B: Barrier>(pipeline: &Pipeline<B>) -> u64 {
    assert!(pipeline.drain().unwrap().verify().is_clean());
    pipeline.statistics().cards_drained
}

fn never_polling<B: Barrier>() {
    for way in ["handles", "scopes", "turns of many handles", "blocking calls"] {
        let (pipeline, slots, young) =
            start_on::<B>(heap_with_humongous::<B>(OLD as usize), |_| ());
        let (mut mutator, mut parked) = (pipeline.mutator(), Vec::new());
        match way {
            "handles" => slots.iter().for_each(|&slot| {
                pipeline.mutator().enter(|m| m.store(slot, young)).unwrap();
            }),
            "scopes" => {
                slots.iter().for_each(|&slot| mutator.enter(|m| m.store(slot, young)).unwrap());
            }
            "turns of many handles" => {
                // None of them ever fills its buffer.
                let mut many: Vec<_> = (0..CARDS / 8).map(|_| pipeline.mutator()).collect();
                for (&slot, turn) in slots.iter().zip((0..many.len()).cycle()) {
                    many[turn].enter(|m| m.store(slot, young)).unwrap();
                }
                parked = many;
            }
            _ => mutator
                .enter(|m| {
                    slots.iter().for_each(|&slot| {
                        m.store(slot, young);
                        m.blocking(|| ());
                    })
                })
                .unwrap(),
        }
        let left = drained(&pipeline);
        assert!(left <= 8 * BACKLOG as u64, "{} left {left} cards with short {way}", B::NAME);
        drop(parked);
    }
}

#[test]
fn mutators_that_never_poll_leave_a_bounded_drain() {
    never_polling::<G1>();
    never_polling::<Fenceless>();
    never_polling::<FieldLog>();
    never_polling::<DualTable>();
    never_polling::<ObjectLog>();
    never_polling::<SlotBitmap>();
    never_polling::<StoreBuffer>();
}

#[test]
fn a_mutator_that_parks_often_keeps_its_buffer_beside_any_number_of_sleepers() {
    let (pipeline, slots, young) = start::<G1>(|options| options.backlog = None);
    let mut slots = slots.into_iter();
    let mut store = |mutator: &mut cardmark::Mutator<G1>| {
        mutator.enter(|m| m.store(slots.next().unwrap(), young)).unwrap();
        pipeline.statistics().cards_enqueued
    };
    let mut sleepers: Vec<_> = (0..1000).map(|_| pipeline.mutator()).collect();
    let before = sleepers.iter_mut().map(&mut store).last().unwrap();
    assert_eq!(before, 992);
    let mut busy = pipeline.mutator();
    for stores in 1..100 {
        assert_eq!(store(&mut busy) - before, stores / 16 * 16);
    }
}

fn deferring<B: Barrier>() {
    let (pipeline, slots, young) = start::<B>(|options| options.defer_young = true);
    let scope = pipeline.mutator().enter(|m| {
        for &slot in slots.iter().cycle().take(8 * slots.len()) {
            m.store_in(slot.into(), slot, young);
            m.poll();
        }
    });
    scope.unwrap();
    assert!(drained(&pipeline) <= CARDS + 8 * BACKLOG as u64, "{}", B::NAME);
}

#[test]
fn a_card_is_deferred_once() {
    deferring::<Fenceless>();
    deferring::<FieldLog>();
    deferring::<DualTable>();
    deferring::<ObjectLog>();
    deferring::<SlotBitmap>();
}

#[test]
fn cards_are_not_cleaned_without_end_for_a_mutator_that_does_not_answer() {
    let (pipeline, slots, young) =
        start::<FieldLog>(|options| (options.refiners, options.backlog) = (1, Some(0)));
    let scope = pipeline.mutator().enter(|m| {
        for _ in 0..4000 {
            slots[..16].iter().for_each(|&slot| m.store(slot, young));
            std::thread::sleep(std::time::Duration::from_micros(20));
        }
        pipeline.statistics().handshakes
    });
    assert!(scope.unwrap() <= 1025);
    assert!(pipeline.drain().unwrap().verify().is_clean());
}

#[test]
fn a_pause_needs_a_thread() {
    let mut options = Options::default();
    options.pause_threads = Some(0);
    let error = Pipeline::<Fenceless>::new(heap_with(1), &options).err().unwrap();
    assert_eq!(error.to_string(), "a pause has 1 to 1,024 threads, not 0");
}

#[test]
fn parked_buffers_do_not_escape_a_pause_goal() {
    let goal = Some(std::time::Duration::from_micros(10));
    let (pipeline, slots, young) =
        start::<G1>(|options| (options.pause_goal, options.buffer) = (goal, 256));
    let mut handles: Vec<_> = (0..CARDS / 50).map(|_| pipeline.mutator()).collect();
    for (slots, handle) in slots.chunks(50).zip(&mut handles) {
        handle.enter(|m| slots.iter().for_each(|&slot| m.store(slot, young))).unwrap();
    }
    let left = drained(&pipeline);
    assert!(left <= 1024 && CARDS > 2048, "{left} of {CARDS} cards were left");
}
