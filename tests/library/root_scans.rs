//! Each design's root scan, against a walk of the heap and by its counts.

use std::sync::Mutex;

use cardmark::barrier::{self, Barrier, Visitor};
use cardmark::heap::RegionKind::*;
use cardmark::heap::{Geometry, Heap, Ref, Region, Slot};
use cardmark::{Error, Options, Pause, Pipeline, Scanned};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

use crate::{REGION, heap_for, heap_with};

/// Scans, checks the roots against the walk, and remembers them as survivors'.
#[track_caller]
fn scan(pause: &mut Pause<'_>, collection_set: &[Region], name: &str) -> Scanned {
    let (found, threads) = (Mutex::new(Vec::new()), pause.threads());
    let scanned = pause.scan_roots(collection_set, |thread, roots| {
        assert!(thread < threads);
        found.lock().unwrap().extend_from_slice(roots);
    });
    let (scanned, mut found) = (scanned.unwrap(), found.into_inner().unwrap());
    assert_eq!(scanned.roots, found.len() as u64);
    found.sort();
    found.dedup();
    assert!(found == pause.roots(collection_set), "{name}: {} roots were found", found.len());
    pause.remember(&found);
    scanned
}

macro_rules! for_each_barrier {
    ($test:ident) => {{
        struct Each;
        impl Visitor for Each {
            fn visit<B: Barrier>(&mut self) {
                if barrier::remembers::<B>() {
                    $test::<B>();
                }
            }
        }
        barrier::visit_all(&mut Each);
    }};
}

/// The heaps have from a few regions to more than a sieve has granules, and cards from one word to
/// a whole region. Objects of 300 slots lie across cards, groups and the regions of a humongous one.
fn finds_the_roots_of_random_heaps<B: Barrier>() {
    for (seed, (card, regions)) in
        (0..).zip([(4, 9), (32, 700), (64, 9), (128, 40), (512, 700), (4096, 40)])
    {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut below = |limit: u64| random.next_u64() % limit;
        let mut kinds = vec![Humongous, Continuation, Young, Old];
        kinds.extend((4..regions).map(|_| [Old, Old, Young][below(3) as usize]));
        let heap = Heap::new(Geometry::new(4096, card, regions).unwrap(), &kinds).unwrap();
        let heap = if B::YOUNG_ONLY || seed % 2 == 1 { heap.tracking_young_only() } else { heap };
        let bytes = 4096 * regions as u64;
        let starts = (0..regions as u64).map(|it| 4096 * it + if it == 0 { 3500 } else { 1204 });
        let objects = Vec::from_iter(starts.map(|start| heap.slots(start, 300).unwrap()));
        let mut options = Options::default();
        (options.backlog, options.buffer, options.pause_threads) = (Some(64), 16, Some(2));
        options.defer_young = seed % 3 == 0;
        let pipeline = Pipeline::<B>::new(heap, &options).unwrap();
        for round in 0..3 {
            let stores = pipeline.mutator().enter(|m| {
                for _ in 0..6000 {
                    let object = objects[below(regions as u64) as usize];
                    let value = pipeline.heap().reference(below(bytes / 4) * 4).unwrap();
                    let value = if below(8) == 0 { Ref::NULL } else { value };
                    m.store_in(object, object.at(below(300) as usize), value);
                    m.poll();
                }
            });
            stores.unwrap();
            // The young regions, then any regions at all, then the young ones again.
            let mut collection_set = Vec::from_iter((0..regions as u32).map(Region));
            collection_set.retain(|&region| match round {
                1 => region.0 > 1 && below(4) == 0,
                _ => pipeline.heap().kind(region) == Young,
            });
            let mut pause = pipeline.pause().unwrap();
            let inside = pause.roots(&collection_set).len();
            assert!(round == 1 || inside > 100, "{inside}");
            scan(&mut pause, &collection_set, &format!("{}, seed {seed}, round {round}", B::NAME));
        }
        let report = pipeline.drain().unwrap().verify();
        assert!(report.is_clean(), "{}, seed {seed}: {report}", B::NAME);
    }
}

#[test]
fn every_barrier_finds_the_roots_of_random_heaps() {
    for_each_barrier!(finds_the_roots_of_random_heaps);
}

/// Ten cards get three roots each. The first five are refined, if anything is, and stored to again.
fn scans_as_it_ships<B: Barrier>() {
    let heap = heap_for::<B>(1);
    let objects = Vec::from_iter((0..10).map(|card| heap.slots(512 * card, 3).unwrap()));
    let young = heap.reference(REGION).unwrap();
    let mut options = Options::default();
    (options.refiners, options.backlog, options.buffer) = (0, Some(0), 1);
    options.defer_young = B::DEFERS_YOUNG;
    let pipeline = Pipeline::<B>::new(heap, &options).unwrap();
    let stores = pipeline.mutator().enter(|m| {
        for (index, &object) in objects.iter().chain(&objects[..5]).enumerate() {
            object.iter().for_each(|slot| m.store_in(object, slot, young));
            if index < 5 {
                m.poll();
            }
        }
    });
    stores.unwrap();
    let has_cards = !["field-log", "object-log", "slot-bitmap", "store-buffer"].contains(&B::NAME);
    // The second scan has only what the first remembered to go by.
    for _ in 0..2 {
        let inserts = pipeline.statistics().inserts;
        let scanned = scan(&mut pipeline.pause().unwrap(), &[Region(1), Region(2)], B::NAME);
        assert_eq!(scanned.cards, if has_cards { 10 } else { 0 }, "{}", B::NAME);
        assert_eq!(scanned.roots, 30, "{}", B::NAME);
        assert_eq!(pipeline.statistics().inserts, inserts, "{} builds a set", B::NAME);
    }
}

#[test]
fn cards_are_scanned_once_slots_need_none_and_no_set_is_built() {
    for_each_barrier!(scans_as_it_ships);
}

#[test]
fn a_reference_into_another_tracked_region_is_entered_after_the_scan() {
    let heap = heap_with(2);
    let (slots, [old, young]) =
        (heap.slots(0, 2).unwrap(), [1, 2].map(|it| heap.reference(it * REGION).unwrap()));
    let pipeline = Pipeline::<barrier::CondCardMark>::new(heap, &Options::default()).unwrap();
    pipeline.mutator().enter(|m| (m.store(slots.at(0), old), m.store(slots.at(1), young))).unwrap();
    let mut pause = pipeline.pause().unwrap();
    assert_eq!(pause.scan_roots(&[Region(2)], |_, _| {}).unwrap().roots, 1);
    assert_eq!(pause.cards(Region(1)), []);
    drop(pause);
    assert_eq!(pipeline.pause().unwrap().cards(Region(1)).len(), 1);
}

#[test]
fn the_floor_visits_only_listed_roots_and_takes_no_mark() {
    let heap = heap_with(1);
    let (slots, young) = (heap.slots(0, 5000).unwrap(), heap.reference(REGION).unwrap());
    let pipeline = Pipeline::<barrier::G1>::new(heap, &Options::default()).unwrap();
    pipeline
        .mutator()
        .enter(|m| slots.iter().step_by(2).for_each(|it| m.store(it, young)))
        .unwrap();
    let mut pause = pipeline.pause().unwrap();
    let listed: Vec<Slot> = slots.slice(0..4100).iter().collect();
    let scanned = pause.scan_listed(&[Region(1)], listed, |_, _| {}).unwrap();
    assert_eq!((scanned.roots, scanned.cards), (2050, 0));
    assert_eq!(scan(&mut pause, &[Region(1)], "g1").roots, 2500);
}

#[test]
fn a_visitor_that_panics_fails_every_later_pause() {
    let heap = heap_with(1);
    let (slot, young) = (heap.slot(0).unwrap(), heap.reference(REGION).unwrap());
    let pipeline = Pipeline::<barrier::Fenceless>::new(heap, &Options::default()).unwrap();
    pipeline.mutator().enter(|m| m.store(slot, young)).unwrap();
    let scanned = pipeline.pause().unwrap().scan_roots(&[Region(1)], |_, _| panic!("planted"));
    assert!(matches!(scanned, Err(Error::RefinementPanicked)));
    assert!(matches!(pipeline.drain().err(), Some(Error::RefinementPanicked)));
}

fn remembers_a_store_after_a_clear<B: Barrier>() {
    let heap = heap_for::<B>(1);
    let (slot, [first, second]) =
        (heap.slot(0).unwrap(), [0, 8].map(|it| heap.reference(REGION + it).unwrap()));
    let pipeline = Pipeline::<B>::new(heap, &Options::default()).unwrap();
    let mut mutator = pipeline.mutator();
    mutator.enter(|m| m.store(slot, first)).unwrap();
    pipeline.drain().unwrap().clear([Region(1)]);
    mutator.enter(|m| m.store(slot, second)).unwrap();
    assert!(pipeline.drain().unwrap().verify().is_clean(), "{}", B::NAME);
}

#[test]
fn a_store_is_remembered_after_a_clear_of_a_region_that_its_slot_pointed_into() {
    for_each_barrier!(remembers_a_store_after_a_clear);
}

/// A pipeline with a root on each card of one old region, and the young region that they point to.
fn with_roots<B: Barrier>(options: &Options) -> (Pipeline<B>, Vec<Slot>, Region) {
    let heap = Heap::new(Geometry::new(1 << 20, 64, 2).unwrap(), &[Old, Young]).unwrap();
    let slots = Vec::from_iter((0..1 << 14).map(|card| heap.slot(64 * card).unwrap()));
    let value = heap.reference(1 << 20).unwrap();
    let pipeline = Pipeline::<B>::new(heap.tracking_young_only(), options).unwrap();
    let store = |m: &mut cardmark::Running<'_, B>| slots.iter().for_each(|&it| m.store(it, value));
    pipeline.mutator().enter(store).unwrap();
    (pipeline, slots, Region(1))
}

fn finds_a_new_store_to_a_root_that_was_given_up<B: Barrier>() {
    let (pipeline, slots, young) = with_roots::<B>(&Options::default());
    let mut pause = pipeline.pause().unwrap();
    pause.scan_roots(&[young], |_, _| {}).unwrap();
    pause.remember(&slots[1..]);
    drop(pause);
    let other = pipeline.heap().reference((1 << 20) + 8).unwrap();
    pipeline.mutator().enter(|m| m.store(slots[0], other)).unwrap();
    let scanned = scan(&mut pipeline.pause().unwrap(), &[young], B::NAME);
    // What was remembered is not listed again for the barrier's sake.
    assert!(!B::READS_OLD_VALUE || scanned.roots == slots.len() as u64, "{}: {scanned:?}", B::NAME);
}

#[test]
fn a_root_that_was_given_up_hides_no_later_store() {
    for_each_barrier!(finds_a_new_store_to_a_root_that_was_given_up);
}

#[test]
fn a_visitor_is_refused_a_scope_on_every_thread() {
    let mut options = Options::default();
    options.pause_threads = Some(4);
    let (pipeline, _, young) = with_roots::<barrier::CardMark>(&options);
    let scanned = pipeline.pause().unwrap().scan_roots(&[young], |_, _| {
        assert!(matches!(pipeline.mutator().enter(|_| ()), Err(Error::Reentered)));
        std::thread::yield_now();
    });
    assert_eq!(scanned.unwrap().roots, 1 << 14);
}

#[test]
fn a_panic_while_remembering_fails_every_later_pause() {
    let (pipeline, _, young) = with_roots::<barrier::CardMark>(&Options::default());
    let foreign = Heap::new(Geometry::new(1 << 20, 64, 9).unwrap(), &[Old; 9])
        .unwrap()
        .slot(8 << 20)
        .unwrap();
    let mut pause = pipeline.pause().unwrap();
    pause.scan_roots(&[young], |_, _| {}).unwrap();
    let remember = std::panic::AssertUnwindSafe(|| pause.remember(&[foreign]));
    assert!(std::panic::catch_unwind(remember).is_err());
    drop(pause);
    assert!(matches!(pipeline.pause(), Err(Error::RefinementPanicked)));
}
