//! When `fenceless` queues a note of a store, and when it marks the card.

use cardmark::barrier::Fenceless;
use cardmark::heap::{Card, Region};
use cardmark::{Options, Pipeline, Statistics};

use crate::{CARD, REGION, heap_with};

const OLD: usize = 64;
const CARDS: u64 = OLD as u64 * REGION / CARD;
const BACKLOG: u64 = 256;

/// Without workers, the mutator does all the refinement, and so every count is repeatable.
fn pipeline(backlog: Option<u64>) -> Pipeline<Fenceless> {
    let mut options = Options::default();
    (options.refiners, options.backlog) = (0, backlog.map(|cards| cards as usize));
    Pipeline::new(heap_with(OLD), &options).unwrap()
}

/// Stores a young reference into each of `cards`, drains, and checks that the set holds just those.
fn store(pipeline: &Pipeline<Fenceless>, cards: impl Iterator<Item = u64>) -> Statistics {
    let (heap, target) = (pipeline.heap(), Region(OLD as u32));
    let young = heap.reference(OLD as u64 * REGION).unwrap();
    let mut expected = std::collections::BTreeSet::new();
    let mut mutator = pipeline.mutator();
    let store_all = |m: &mut cardmark::Running<'_>| {
        for card in cards {
            m.store(heap.slot(card * CARD).unwrap(), young);
            m.poll();
            expected.insert(Card(card as u32));
        }
    };
    mutator.enter(store_all).unwrap();
    let mut pause = pipeline.drain().unwrap();
    assert_eq!(pause.cards(target), Vec::from_iter(expected));
    pause.clear([target]);
    pipeline.statistics()
}

fn scans(statistics: Statistics) -> u64 {
    statistics.cards_refined - statistics.cards_noted
}

#[test]
fn cold_cards_are_seldom_scanned() {
    let statistics = store(&pipeline(Some(BACKLOG)), 0..CARDS);
    assert_eq!((statistics.cards_enqueued, statistics.cards_refined), (CARDS, CARDS));
    // The fifth full buffer overflows. From the next mark on, only the store that finds its buffer
    // of notes full marks.
    assert_eq!(scans(statistics), 5 * BACKLOG + (CARDS - 5 * BACKLOG).div_ceil(257));
    assert!(statistics.cards_drained <= 4 * BACKLOG + 2 * 256, "{statistics:?}");
}

#[test]
fn nothing_is_noted_while_nothing_is_refined() {
    for (backlog, cards) in [(Some(BACKLOG), 4 * BACKLOG), (None, CARDS)] {
        let statistics = store(&pipeline(backlog), (0..cards).cycle().take(50_000));
        assert_eq!((statistics.cards_noted, statistics.cards_refined), (0, cards));
    }
}

#[test]
fn a_drain_ends_the_taking_of_notes() {
    let pipeline = pipeline(Some(BACKLOG));
    let before = store(&pipeline, 0..CARDS).cards_noted;
    assert_eq!(store(&pipeline, 0..BACKLOG).cards_noted, before);
}

#[test]
fn hot_cards_are_marked_after_a_bounded_number_of_notes() {
    let cold = store(&pipeline(Some(BACKLOG)), 0..CARDS).cards_noted;
    let hot_after_cold = (0..CARDS).chain((7000..7032).cycle().take(100_000));
    let statistics = store(&pipeline(Some(BACKLOG)), hot_after_cold);
    assert!(statistics.cards_noted - cold <= 33 * 256, "{statistics:?}");
}

#[test]
fn filling_an_array_costs_four_notes_a_card_at_most() {
    let fill = (0..CARDS).flat_map(|card| [card; 16]);
    let statistics = store(&pipeline(Some(BACKLOG)), fill);
    assert!((1..=4 * CARDS).contains(&statistics.cards_noted), "{statistics:?}");
}

#[test]
fn a_value_in_a_region_with_no_set_queues_nothing_until_its_card_is_hot() {
    let heap = heap_with(OLD).tracking_young_only();
    let pipeline = Pipeline::<Fenceless>::new(heap, &Options::default()).unwrap();
    let heap = pipeline.heap();
    let old = heap.reference((OLD as u64 - 1) * REGION).unwrap();
    let enqueued = |cards: &mut dyn Iterator<Item = u64>| {
        let store_all = |m: &mut cardmark::Running<'_>| {
            cards.for_each(|card| m.store(heap.slot(card * CARD).unwrap(), old));
        };
        pipeline.mutator().enter(store_all).unwrap();
        assert!(pipeline.drain().unwrap().verify().is_clean());
        pipeline.statistics().cards_enqueued
    };
    assert_eq!(enqueued(&mut (0..CARDS)), 0);
    assert_eq!(enqueued(&mut (0..4).cycle().take(100_000)), 4);
}
