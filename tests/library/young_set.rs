//! What `fenceless` keeps for the root scan: exact slots, or cards where those are cheaper.

use std::collections::BTreeSet;
use std::sync::Mutex;

use cardmark::barrier::Fenceless;
use cardmark::heap::RegionKind::{Humongous, Old, Young};
use cardmark::heap::{Card, Geometry, Heap, Ref, Region, Slot, Slots};
use cardmark::{Options, Pipeline, Scanned};

/// A region is as large as a shard of the set.
const REGION: u64 = 1 << 20;
const CARD: u64 = 512;
const CARDS: u64 = REGION / CARD;
const OLD: u64 = 3;
const YOUNG: [Region; 2] = [Region(OLD as u32), Region(OLD as u32 + 1)];
const HUMONGOUS: Region = Region(OLD as u32 + 2);

/// The most slots that a shard lists: among objects, and in an array.
const MOST: u64 = 8 * CARDS;
const MOST_IN_AN_ARRAY: u64 = 2 * CARDS;

/// With no workers and no backlog, the mutator refines all that it queues, so counts repeat.
fn pipeline() -> Pipeline<Fenceless> {
    let geometry = Geometry::new(REGION, CARD, OLD as usize + 3).unwrap();
    let heap = Heap::new(geometry, &[Old, Old, Old, Young, Young, Humongous]).unwrap();
    let mut options = Options::default();
    (options.refiners, options.backlog, options.buffer) = (0, Some(0), 32);
    Pipeline::new(heap.tracking_young_only(), &options).unwrap()
}

fn value(pipeline: &Pipeline<Fenceless>, region: Region) -> Ref {
    pipeline.heap().reference(u64::from(region.0) * REGION).unwrap()
}

/// `count` slots of `region`, lap after lap over its cards.
fn spread(pipeline: &Pipeline<Fenceless>, region: u64, count: u64) -> Vec<Slot> {
    let address = |index| region * REGION + index % CARDS * CARD + index / CARDS * 16;
    (0..count).map(|index| pipeline.heap().slot(address(index)).unwrap()).collect()
}

fn store(pipeline: &Pipeline<Fenceless>, slots: &[Slot], region: Region) {
    let value = value(pipeline, region);
    let stores = pipeline.mutator().enter(|m| {
        for &slot in slots {
            m.store(slot, value);
            m.poll();
        }
    });
    stores.unwrap();
}

/// Scans, and holds the roots to a walk of the heap. `survive` has them remembered.
#[track_caller]
fn scan(pipeline: &Pipeline<Fenceless>, regions: &[Region], survive: bool) -> Scanned {
    let (mut pause, found) = (pipeline.pause().unwrap(), Mutex::new(BTreeSet::new()));
    let scanned = pause.scan_roots(regions, |_, roots| found.lock().unwrap().extend(roots));
    let found = Vec::<Slot>::from_iter(found.into_inner().unwrap());
    assert!(found == pause.roots(regions), "{} roots were found", found.len());
    if survive {
        pause.remember(&found);
    }
    scanned.unwrap()
}

#[test]
fn scattered_stores_and_their_survivors_cost_the_pause_no_card() {
    let pipeline = pipeline();
    let slots = (0..OLD).flat_map(|region| spread(&pipeline, region, CARDS)).collect::<Vec<_>>();
    store(&pipeline, &slots, YOUNG[0]);
    assert_eq!(pipeline.statistics().inserts, 0);
    for _ in 0..2 {
        let scanned = scan(&pipeline, &YOUNG, true);
        assert_eq!((scanned.roots, scanned.cards), (OLD * CARDS, 0));
    }
}

#[test]
fn a_slot_that_has_since_been_overwritten_is_no_root() {
    let pipeline = pipeline();
    let slots = spread(&pipeline, 0, 1000);
    store(&pipeline, &slots, YOUNG[0]);
    store(&pipeline, &slots[..400], Region(1));
    assert_eq!(scan(&pipeline, &YOUNG, false).roots, 600);
}

#[test]
fn only_a_shard_with_too_many_slots_falls_back_on_cards() {
    for (count, cards) in [(MOST, 0), (MOST + 64, CARDS)] {
        let pipeline = pipeline();
        store(&pipeline, &spread(&pipeline, 0, 100), YOUNG[0]);
        store(&pipeline, &spread(&pipeline, 1, count), YOUNG[0]);
        store(&pipeline, &spread(&pipeline, 2, 100), YOUNG[0]);
        assert_eq!(scan(&pipeline, &YOUNG, false).cards, cards, "{count} slots");
    }
}

#[test]
fn an_array_falls_back_sooner() {
    for (count, cards) in [(MOST_IN_AN_ARRAY, 0), (MOST_IN_AN_ARRAY + 64, CARDS)] {
        let pipeline = pipeline();
        pipeline.heap().slots(REGION, REGION as usize / 4).unwrap();
        store(&pipeline, &spread(&pipeline, 1, count), YOUNG[0]);
        assert_eq!(scan(&pipeline, &YOUNG, false).cards, cards, "{count} slots");
    }
}

#[test]
fn a_shard_lists_slots_again_after_the_scan_that_took_its_cards() {
    let pipeline = pipeline();
    let slots = spread(&pipeline, 0, 2 * MOST);
    store(&pipeline, &slots, YOUNG[0]);
    scan(&pipeline, &YOUNG, false);
    store(&pipeline, &slots, Region(1));
    scan(&pipeline, &YOUNG, false);
    store(&pipeline, &slots[..100], YOUNG[1]);
    let scanned = scan(&pipeline, &YOUNG, false);
    assert_eq!((scanned.roots, scanned.cards), (100, 0));
}

#[test]
fn memory_is_reported_and_repeats_cannot_grow_it_past_an_eighth() {
    let bytes = |laps| {
        let pipeline = pipeline();
        let slots = spread(&pipeline, 0, CARDS);
        (0..laps).for_each(|_| store(&pipeline, &slots, YOUNG[0]));
        scan(&pipeline, &YOUNG, false);
        pipeline.pause().unwrap().barrier_bytes() as u64
    };
    let (empty, full, overflowed) = (bytes(0), bytes(MOST / CARDS), bytes(100));
    assert!((4 * MOST..=REGION / 8).contains(&(full - empty)), "{full} against {empty}");
    assert!((4 * CARDS..4 * MOST).contains(&(overflowed - empty)), "{overflowed} against {empty}");
}

/// Copies `len` young references into the start of each of 64 cards, which marks them.
fn copy_into_cards(pipeline: &Pipeline<Fenceless>, region: u64, len: usize) {
    let heap = pipeline.heap();
    let source = heap.slots(OLD * REGION, len).unwrap();
    store(pipeline, &Vec::from_iter(source.iter()), YOUNG[1]);
    let targets: Vec<Slots> =
        (0..64).map(|card| heap.slots(region * REGION + card * CARD, len).unwrap()).collect();
    let copies = pipeline.mutator().enter(|m| {
        targets.iter().for_each(|&target| m.copy_polling(None, source, target));
        (0..100).for_each(|_| m.poll());
    });
    copies.unwrap();
}

#[test]
fn a_refined_card_becomes_its_slots_unless_it_is_full_of_them() {
    let pipeline = pipeline();
    copy_into_cards(&pipeline, 0, 16);
    let pending = scan(&pipeline, &YOUNG, true).cards;
    assert!(pending <= 32, "{pending} cards");
    copy_into_cards(&pipeline, 1, 17);
    assert_eq!(scan(&pipeline, &YOUNG, false).cards, 64);
}

#[test]
fn a_refiner_scans_no_card_of_a_shard_that_keeps_cards() {
    let pipeline = pipeline();
    let others = spread(&pipeline, 1, CARDS).split_off(100);
    (0..10).for_each(|_| store(&pipeline, &others, YOUNG[0]));
    let scans = || pipeline.statistics().cards_refined - pipeline.statistics().cards_noted;
    let before = scans();
    copy_into_cards(&pipeline, 1, 1);
    assert_eq!(scans(), before);
    assert_eq!(scan(&pipeline, &YOUNG, false).cards, CARDS - 100 + 64);
}

/// Slots, a shard of cards and a full card, with references into both young regions and another.
fn store_every_kind(pipeline: &Pipeline<Fenceless>) {
    let (few, many) = (spread(pipeline, 0, 3000), spread(pipeline, 1, 2 * MOST));
    for slots in [few, many] {
        store(pipeline, &slots, YOUNG[0]);
        store(pipeline, &slots[..500], YOUNG[1]);
        store(pipeline, &slots[400..600], HUMONGOUS);
    }
    copy_into_cards(pipeline, 2, 100);
}

#[test]
fn a_drain_turns_it_into_the_contracts_sets() {
    let pipeline = pipeline();
    store_every_kind(&pipeline);
    let pause = pipeline.drain().unwrap();
    assert!(pause.verify().is_clean());
    let cards = |ranges: &[(u64, u64)]| {
        Vec::from_iter(ranges.iter().flat_map(|&(from, to)| from..to).map(|it| Card(it as u32)))
    };
    assert_eq!(pause.cards(HUMONGOUS), cards(&[(400, 600), (CARDS + 400, CARDS + 600)]));
    let expected = cards(&[(0, 400), (CARDS, CARDS + 400), (2 * CARDS, 2 * CARDS + 64)]);
    assert_eq!(pause.cards(YOUNG[1]), expected);
}

#[test]
fn a_scan_for_some_regions_keeps_the_roots_of_the_others() {
    let pipeline = pipeline();
    store_every_kind(&pipeline);
    for region in [YOUNG[1], HUMONGOUS, YOUNG[0], YOUNG[1]] {
        assert!(scan(&pipeline, &[region], true).roots >= 400);
    }
}
