//! A recording plays what it holds.

use super::*;
use crate::barrier::{CardMark, G1};
use crate::collect::Track;
use crate::heap::RegionKind::{Continuation, Free, Humongous, Old, Young};
use crate::instrument::measure::plan::{Load, Trial};
use crate::instrument::measure::round::{Pass, Round};
use crate::instrument::registry::Registry;
use crate::programs::recording::tests::{
    self, REGION, Record, ending, object, objects_interval, origin, random_interval, store,
};
use crate::programs::recording::{Ending, Origin};
use crate::{Options, remset};

/// Each barrier here compiles the store loops again. The command's tests take them all.
fn registry() -> Registry {
    Registry::empty().with_barrier::<G1>().with_barrier::<CardMark>()
}

fn workload(intervals: &tests::Intervals, shape: &Shape) -> Arc<Workload> {
    let recording = Recording::read(&tests::write(intervals).unwrap().0[..]).unwrap();
    Arc::new(build(&Source::new(recording), shape).unwrap())
}

fn play(workload: &Arc<Workload>, barrier: &str, stores: Option<u64>, options: Options) -> Round {
    let barrier = registry().barrier(barrier).unwrap();
    let load = Arc::new(Load::new("test", Arc::clone(workload), stores, 0));
    Trial::new(barrier, options, load).round(Pass::Timed).unwrap()
}

fn entries(intervals: &tests::Intervals, shape: &Shape) -> u64 {
    let round = play(&workload(intervals, shape), "g1", None, Options::default());
    assert_eq!(round.check.failure, None);
    round.counts.remset_entries
}

#[test]
fn both_bounds_hold_while_regions_change_their_kinds() {
    let mut swapped = random_interval(2, 3000);
    swapped.0.retain(|it| !matches!(it, Record::Store(by, ..) | Record::Copy(by, ..) if by.elided));
    swapped.1 = ending(&[Young, Old, Humongous, Continuation], &[0]);
    let intervals = vec![random_interval(1, 3000), swapped, random_interval(3, 3000)];
    let options = Options { backlog: Some(16), buffer: 4, ..Options::default() };
    for (mutators, track) in [(1, Track::All), (2, Track::Young), (7, Track::All)] {
        let workload = workload(&intervals, &Shape { mutators, track, ..Shape::DEFAULT });
        for barrier in registry().barriers {
            let round = play(&workload, barrier.name, None, options.clone());
            assert_eq!(round.check.failure, None, "{} under {track}", barrier.name);
        }
    }
}

#[test]
fn a_collection_clears_the_sets_of_its_regions_and_no_others() {
    let kinds = [Old, Old, Young];
    let first = vec![store(0, REGION), store(512, 2 * REGION), Record::Held(4, REGION + 8)];
    let second = vec![store(1024, 2 * REGION), Record::Held(1536, REGION)];
    let intervals = vec![(first, ending(&kinds, &[2])), (second, ending(&kinds, &[2]))];
    assert_eq!(entries(&intervals, &Shape::DEFAULT), 3);
    assert_eq!(entries(&intervals, &Shape { track: Track::Young, ..Shape::DEFAULT }), 1);
    assert_eq!(entries(&intervals, &Shape { card: 2048, ..Shape::DEFAULT }), 2);
}

#[test]
fn the_sets_figures_are_those_of_the_last_whole_interval() {
    let whole = (vec![store(0, REGION), store(512, REGION)], ending(&[Old, Young], &[1]));
    let cut = (vec![store(0, REGION)], Ending { is_whole: false, ..whole.1.clone() });
    assert_eq!(entries(&vec![whole, cut.clone()], &Shape::DEFAULT), 2);
    assert_eq!(entries(&vec![cut], &Shape::DEFAULT), 1);
}

#[test]
fn a_scan_meets_the_held_references() {
    let records = vec![Record::Held(4, REGION), store(0, 2 * REGION)];
    let workload = workload(&vec![(records, ending(&[Old, Old, Young], &[]))], &Shape::DEFAULT);
    let counts = play(&workload, "g1", None, Options::default()).counts;
    assert_eq!((counts.roots, counts.inserts, counts.duplicate_inserts), (1, 1, 1));
}

#[test]
fn a_held_reference_into_a_young_region_is_a_root_of_every_design() {
    let records = vec![Record::Held(512, REGION), store(0, REGION)];
    let interval = (records, ending(&[Old, Young], &[1]));
    let workload = workload(&vec![interval; 3], &Shape::DEFAULT);
    for barrier in ["g1", "card"] {
        let Round { counts, check, .. } = play(&workload, barrier, None, Options::default());
        assert_eq!(check.failure, None);
        assert_eq!((counts.root_scans, counts.roots, counts.root_scan_cards), (3, 6, 6));
        // A card mark finds both cards dirty, and builds no set.
        assert!(barrier == "g1" || (counts.cards_pending, counts.inserts) == (6, 0));
    }
}

#[test]
fn a_dropped_barrier_is_dropped_even_for_an_unconditional_mark() {
    let null = |slot, elided| Record::Store(Origin { elided, ..origin(slot) }, slot, None);
    let intervals = vec![(vec![null(0, true), null(512, false)], ending(&[Old], &[]))];
    let round = play(&workload(&intervals, &Shape::DEFAULT), "card", None, Options::default());
    assert_eq!(round.counts.cards_refined, 1);
}

#[test]
fn a_lost_entry_is_reported_with_its_interval() {
    struct Forgetful(Box<dyn remset::RemSet>);
    impl remset::RemSet for Forgetful {
        fn insert(&self, entries: &[remset::Entry]) -> remset::Tally {
            self.0.insert(&entries.iter().copied().filter(|it| it.card.0 != 1).collect_vec())
        }
        fn read(&self, targets: &remset::RegionSet, visit: &mut dyn FnMut(remset::Entry)) {
            self.0.read(targets, visit);
        }
        fn clear(&mut self, _: &remset::RegionSet) {}
        fn bytes(&self) -> usize {
            0
        }
    }
    let remset = remset::Strategy::new("forgetful", "", |config| {
        Ok(Box::new(Forgetful(remset::GLOBAL.build(config)?)))
    });
    let interval = |slot| (vec![store(slot, REGION)], ending(&[Old, Young], &[1]));
    let workload = workload(&vec![interval(0), interval(512), interval(0)], &Shape::DEFAULT);
    let check = play(&workload, "g1", None, Options { remset, ..Options::default() }).check;
    assert_eq!((check.lost, check.spurious), (1, 1));
    assert!(check.failure.unwrap().starts_with("in interval 2: "));
}

#[test]
fn a_round_makes_the_stores_asked_for_on_every_mutator() {
    let intervals = vec![random_interval(1, 9000), random_interval(2, 100)];
    let workload = workload(&intervals, &Shape { mutators: 5, ..Shape::DEFAULT });
    for stores in [1, 777, workload.default_stores, 2 * workload.default_stores + 5] {
        let mut made = [0; 5];
        let mut count = |interval: &Interval| {
            made.iter_mut().zip(&interval.parts).for_each(|(sum, part)| *sum += part.stores);
            Ok(())
        };
        workload.recorded().unwrap().for_each_interval(stores, &mut count).unwrap();
        assert_eq!(made.iter().sum::<u64>(), stores);
        assert!(stores < workload.default_stores || !made.contains(&0), "{made:?}");
        assert_eq!(play(&workload, "g1", Some(stores), Options::default()).check.failure, None);
    }
}

#[test]
fn the_busiest_sites_have_code_of_their_own() {
    let at = |site| Record::Store(Origin { site, ..origin(0) }, 0, None);
    let intervals = vec![([7, 3, 7, 5, 3, 7, 9].map(at).to_vec(), ending(&[Old], &[]))];
    let workload = workload(&intervals, &Shape { site_copies: Some(2), ..Shape::DEFAULT });
    let samples = workload.recorded().unwrap().samples().unwrap();
    assert_eq!(samples[0].parts[0].copies, [2, 3, 2, 1, 3, 2, 1]);
}

#[test]
fn a_heap_past_our_limit_keeps_the_objects_that_it_touches() {
    let mut kinds = vec![Free; 40_000];
    kinds[30_000..30_003].copy_from_slice(&[Humongous, Continuation, Continuation]);
    (kinds[5], kinds[39_999]) = (Old, Young);
    let intervals = vec![(vec![store(30_002 * REGION, 39_999 * REGION)], ending(&kinds, &[]))];
    assert_eq!(workload(&intervals, &Shape::DEFAULT).geometry.regions(), 4);
    assert_eq!(entries(&intervals, &Shape::DEFAULT), 1);
}

#[test]
fn objects_are_walked_to_the_roots_that_the_bitmap_has() {
    // The second interval has other objects where the first had its nodes.
    let intervals = vec![objects_interval(2048), objects_interval(300)];
    let options = Options { backlog: Some(4), buffer: 4, ..Options::default() };
    for (card, barrier) in [(4, "g1"), (128, "card"), (512, "g1"), (4096, "card")] {
        let [bitmap, objects] = [false, true].map(|walks| {
            let shape = Shape { card, walks_objects: Some(walks), ..Shape::DEFAULT };
            play(&workload(&intervals, &shape), barrier, None, options.clone())
        });
        assert_eq!(objects.check.failure, None, "cards of {card}");
        assert_eq!([bitmap.counts.roots, objects.counts.roots], [344; 2]);
        assert_eq!([bitmap.counts.unwalked_cards, objects.counts.unwalked_cards], [None, Some(0)]);
    }
}

#[test]
fn a_slot_that_the_objects_do_not_explain_is_found_by_the_bitmap() {
    let mut records = Vec::from_iter([0, 512, 1024, 1088, 2048].map(|at| object(at, 32, 0, 0)));
    // In no field, in a header, after a gap, in no object; and one that is in order.
    records.extend([16, 512, 1100, 1536, 2060].map(|slot| store(slot, REGION)));
    let workload = workload(&vec![(records, ending(&[Old, Young], &[1]))], &Shape::DEFAULT);
    let Round { check, counts, .. } = play(&workload, "card", None, Options::default());
    assert_eq!((check.failure, counts.roots, counts.unwalked_cards), (None, 5, Some(4)));
}

#[test]
fn a_walk_that_misses_slots_fails_the_round() {
    let mut workload = workload(&vec![objects_interval(64)], &Shape::DEFAULT);
    // The intervals are decoded with the true classes, and kept.
    assert_eq!(play(&workload, "card", None, Options::default()).check.failure, None);
    let Plan::Recorded(playback) = &mut Arc::get_mut(&mut workload).unwrap().plan else { panic!() };
    let (bytes, _) = tests::write(&vec![objects_interval(64)]).unwrap();
    let mut wrong = Survey::of(&bytes[..], None).unwrap();
    wrong.layouts[0].fields.remove(0);
    playback.classes = Some(Arc::new(Classes::of(&wrong)));
    let failure = play(&workload, "card", None, Options::default()).check.failure.unwrap();
    assert!(failure.contains("missed 10 roots"), "{failure}");
}

#[test]
fn a_holder_has_its_recorded_size() {
    let workload = workload(&vec![objects_interval(1)], &Shape::DEFAULT);
    let check = &mut |interval: &Interval| {
        let sizes =
            interval.holders()[0].iter().map(|holder| 4 * holder.len() as u64).collect_vec();
        assert_eq!(sizes, [32, 4016, REGION + 4096, 16]);
        Ok(())
    };
    workload.recorded().unwrap().for_each_interval(4, check).unwrap();
}
