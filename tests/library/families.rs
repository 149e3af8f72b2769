//! What sets the barriers of the other families apart, by counts.

use cardmark::barrier::{Barrier, ObjectLog, RegionCard, SlotBitmap, StoreBuffer};
use cardmark::collect::{Collector, Config, Track};
use cardmark::heap::{Card, Ref, Region, Slots};
use cardmark::{Options, Pipeline, Running, Statistics};

use crate::{REGION, heap_for, heap_with};

/// The slots of old region 0, and an object in each of old region 1 and young regions 2 and 3.
struct Scene {
    slots: Slots,
    old: Ref,
    young: [Ref; 2],
}

/// Leaves all that `work` does to one drain. Returns the counts, and the set of region 2.
fn run<B: Barrier>(work: impl FnOnce(&mut Running<'_, B>, Scene)) -> (Statistics, Vec<u32>) {
    let heap = heap_for::<B>(2);
    let [old, young @ ..] = [1, 2, 3].map(|region| heap.reference(region * REGION).unwrap());
    let scene = Scene { slots: heap.slots(0, REGION as usize / 4).unwrap(), old, young };
    let mut options = Options::default();
    options.backlog = None;
    let pipeline = Pipeline::<B>::new(heap, &options).unwrap();
    pipeline.mutator().enter(|m| work(m, scene)).unwrap();
    let pause = pipeline.drain().unwrap();
    assert!(pause.verify().is_clean(), "{}", pause.verify());
    (pipeline.statistics(), pause.cards(Region(2)).iter().map(|&Card(card)| card).collect())
}

#[test]
fn object_log_logs_an_object_once_and_reads_a_large_one_in_runs() {
    // Each begins two slots before a card's end. A run has at most 128 slots.
    for (len, pieces, cards) in [(2, 1, 1), (32, 1, 2), (128, 1, 2), (130, 2, 2), (257, 3, 3)] {
        let (counts, set) = run::<ObjectLog>(|m, Scene { slots, young, .. }| {
            let object = slots.slice(126..126 + len);
            object.iter().for_each(|slot| m.store_in(object, slot, young[0]));
        });
        assert_eq!((counts.cards_enqueued, counts.cards_refined), (1, pieces), "{len} slots");
        assert_eq!(set, Vec::from_iter(0..cards), "{len} slots");
    }
}

#[test]
fn object_log_with_deferral_scans_a_large_array_once() {
    let heap = heap_with(1);
    let (array, young) = (heap.slots(0, 1280).unwrap(), heap.reference(REGION).unwrap());
    let mut options = Options::default();
    (options.refiners, options.backlog, options.buffer) = (0, Some(0), 1);
    options.defer_young = ObjectLog::DEFERS_YOUNG;
    let pipeline = Pipeline::<ObjectLog>::new(heap, &options).unwrap();
    let scope = pipeline.mutator().enter(|m| {
        for slot in array.iter() {
            m.store_in(array, slot, young);
            m.poll();
        }
    });
    scope.unwrap();
    assert!(pipeline.drain().unwrap().verify().is_clean());
    let counts = pipeline.statistics();
    assert_eq!((counts.cards_enqueued, counts.cards_refined), (1, 10));
}

#[test]
fn object_log_mixes_stores_with_and_without_a_holder() {
    let (_, set) = run::<ObjectLog>(|m, Scene { slots, young, .. }| {
        let object = slots.slice(127..130);
        m.store(object.at(0), young[0]);
        m.store_in(object, object.at(2), young[0]);
        m.store(slots.at(300), young[0]);
    });
    assert_eq!(set, [0, 1, 2]);
}

#[test]
fn object_log_reads_only_the_part_of_an_array_that_a_copy_wrote() {
    let (counts, set) = run::<ObjectLog>(|m, Scene { slots, young, .. }| {
        m.store(slots.at(0), young[0]);
        m.copy_in(slots, slots.slice(0..2), slots.slice(1279..1281));
    });
    assert_eq!((counts.cards_refined, set), (3, vec![0, 9]));
}

#[test]
fn store_buffer_appends_only_a_store_that_points_into_another_young_region() {
    let (counts, set) = run::<StoreBuffer>(|m, Scene { slots, old, young: [first, second] }| {
        for value in [first, first, second, second, old, Ref::NULL, first] {
            m.store(slots.at(0), value);
        }
    });
    assert_eq!((counts.cards_enqueued, counts.handshakes, set), (3, 0, vec![0]));
}

#[test]
fn slot_bitmap_acts_once_for_each_slot_on_both_sides_of_a_full_buffer() {
    for len in [1, 31, 32, 33, 1025] {
        let (counts, _) = run::<SlotBitmap>(|m, Scene { slots, young, .. }| {
            for value in young {
                slots.slice(0..len).iter().for_each(|slot| m.store(slot, value));
            }
        });
        assert_eq!((counts.cards_enqueued, counts.cards_refined), (len as u64, len as u64));
    }
}

#[test]
fn region_card_marks_only_for_a_young_value() {
    let (counts, set) = run::<RegionCard>(|m, Scene { slots, old, young }| {
        m.store(slots.at(0), old);
        m.store(slots.at(128), Ref::NULL);
        m.store(slots.at(slots.len() - 1), young[0]);
    });
    assert_eq!((counts.cards_refined, set), (1, vec![127]));
}

fn needs_young_tracking<B: Barrier>() {
    let error = Pipeline::<B>::new(heap_with(1), &Options::default()).err().unwrap();
    assert!(error.to_string().contains("tracks young regions alone"), "{error}");
    for track in [Track::All, Track::Candidates] {
        let mut config = Config::default();
        config.track = track;
        let error = Collector::<B>::new(&config).err().unwrap();
        assert!(error.to_string().contains("needs track young"), "{error}");
    }
}

#[test]
fn a_young_only_barrier_refuses_to_track_old_regions() {
    needs_young_tracking::<StoreBuffer>();
    needs_young_tracking::<RegionCard>();
}
