//! What each pause does, and what becomes of it when the sets are wrong.

use std::cell::Cell;

use cardmark::collect::{Collection, Track};
use cardmark::heap::Region;
use cardmark::heap::RegionKind::{Free, Old, Young};
use cardmark::remset::{self, Entry, RegionSet, RemSet, Strategy, Tally};

use super::*;

#[test]
fn an_object_survives_once_and_is_then_promoted() {
    let collector = collector(16, 8);
    let node = allocate(&collector, NODE);
    for expected in [(Young, false), (Young, true), (Old, false), (Old, false)] {
        let info = region(&collector, &node);
        assert_eq!((info.kind, info.is_survivor), expected);
        collector.collect(Collection::Young).unwrap();
    }
}

thread_local!(static ENTRIES_READ: Cell<usize> = const { Cell::new(0) });

/// Sets that ignore the young regions of a heap of 16 regions, which are its last. They count the
/// entries that each thread reads.
struct WithoutYoungTargets(Box<dyn RemSet>);

impl RemSet for WithoutYoungTargets {
    fn insert(&self, entries: &[Entry]) -> Tally {
        let is_kept = |entry: &Entry| entry.target < Region(8);
        self.0.insert(&entries.iter().copied().filter(is_kept).collect::<Vec<_>>())
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        self.0.read(targets, &mut |entry| {
            ENTRIES_READ.set(ENTRIES_READ.get() + 1);
            visit(entry);
        });
    }

    fn clear(&mut self, targets: &RegionSet) {
        self.0.clear(targets);
    }

    fn bytes(&self) -> usize {
        self.0.bytes()
    }
}

const FILTERING: Strategy = Strategy::new("filtering", "Drops young targets", |config| {
    Ok(Box::new(WithoutYoungTargets(cardmark::Options::default().build_sets(config.geometry)?)))
});

#[test]
fn a_humongous_set_is_read_again_only_once_its_witness_is_gone() {
    let mut config = config(16, 4);
    config.pipeline.remset = FILTERING;
    let collector = Collector::new(&config).unwrap();
    let table = allocate(&collector, Shape::reference_array(10_000));
    let (array, indices) = (allocate(&collector, sized(REGION)), (0..10_000).step_by(1000));
    indices.clone().for_each(|index| link(&collector, &table, index, Some(&array)));
    drop(array);
    let collect = || {
        collector.collect(Collection::Young).unwrap();
        (ENTRIES_READ.take(), collector.totals().eagerly_reclaimed)
    };
    assert_eq!([collect(), collect()], [(10, 0), (0, 0)]);
    for index in indices {
        link(&collector, &table, index, None);
        assert_eq!(collect().1, u64::from(index == 9000));
    }
}

#[test]
fn with_young_targets_filtered_a_young_collection_loses_a_live_object() {
    for (strategy, is_lost) in [(remset::ADAPTIVE, false), (FILTERING, true)] {
        let mut config = config(16, 4);
        config.pipeline.remset = strategy;
        let collector = Collector::new(&config).unwrap();
        let old = allocate(&collector, NODE);
        collector.collect(Collection::Full).unwrap();
        link(&collector, &old, 0, Some(&allocate(&collector, NODE)));
        assert_eq!(collector.whitebox().drain().unwrap().verify().lost, usize::from(is_lost));

        collector.collect(Collection::Young).unwrap();
        let whitebox = collector.whitebox();
        let target = run(&collector, |scope| {
            Ok(whitebox.region_of(scope.load(old.get(scope).unwrap(), 0).unwrap()))
        });
        assert_eq!(target.kind, if is_lost { Free } else { Young });
        assert_eq!(whitebox.walk().unwrap().len(), if is_lost { 1 } else { 2 });
        if is_lost {
            assert_corrupt(collector.verify(), "in free region");
        }
    }
}

#[test]
fn marking_frees_empty_regions_and_a_mixed_collection_the_sparse_ones() {
    for track in [Track::All, Track::Young, Track::Candidates] {
        let mut config = config(64, 16);
        // A second thread would copy into a region of its own.
        (config.track, config.pipeline.pause_threads) = (track, Some(1));
        let collector = Collector::new(&config).unwrap();
        let mut blocks: Vec<_> =
            (0..8 * 16).map(|_| Some(allocate(&collector, sized(REGION / 16)))).collect();
        let table = allocate(&collector, Shape::reference_array(20_000));
        collector.collect(Collection::Full).unwrap();
        assert_eq!(regions_of_kind(&collector, Old).len(), 8);

        // One block stays in each of six regions, and only the table refers to it.
        for index in (0..6 * 16).step_by(16) {
            link(&collector, &table, index * 200, blocks[index].take().as_ref());
        }
        drop(blocks);
        collector.collect(Collection::Marking).unwrap();
        assert_eq!(regions_of_kind(&collector, Old).len(), 6);
        collector.collect(Collection::Mixed).unwrap();
        let old = regions_of_kind(&collector, Old);
        assert_eq!((old.len(), old[0].used), (1, 6 * REGION / 16));
        assert_eq!(collector.totals().mixed, 1);
        collector.verify().unwrap();

        let has_entries = !collector.whitebox().drain().unwrap().cards(old[0].region).is_empty();
        assert_eq!([has_entries, old[0].is_tracked], [track == Track::All; 2]);
    }
}

#[test]
fn only_old_regions_can_be_chosen() {
    let collector = collector(8, 2);
    let young = region(&collector, &allocate(&collector, NODE)).region;
    for region in [young, Region(0), Region(8)] {
        let error = collector.whitebox().collect_regions(&[region]).unwrap_err();
        assert_eq!(error.to_string(), format!("region {region} is not old"));
    }
}

#[test]
fn a_full_collection_rescues_an_evacuation() {
    // The lists take three regions in five, and allocation alone would never evacuate them at once.
    for (lists, is_parallel) in [(12, false), (120, true)] {
        let collector = collector(lists * 5 / 12, 1);
        let heads: Vec<_> = (0..lists).map(|_| list(&collector, 1024)).collect();
        collector.collect(Collection::Full).unwrap();
        let before = collector.totals();
        let old: Vec<_> = regions_of_kind(&collector, Old).iter().map(|it| it.region).collect();
        collector.whitebox().collect_regions(&old).unwrap();
        let totals = collector.totals();
        assert_eq!((totals.rescues - before.rescues, totals.full - before.full), (1, 1));
        assert_eq!(totals.parallel > before.parallel, is_parallel);
        let is_whole = |head| numbers(&collector, head).into_iter().eq((0..1024).rev());
        assert!(heads.iter().all(is_whole));
        assert_eq!(collector.whitebox().walk().unwrap().len() as u64, lists * 1024);
        collector.verify().unwrap();
    }
}

#[test]
fn a_stale_entry_over_a_reused_region_is_harmless() {
    let mut config = config(16, 8);
    config.track = Track::All;
    let collector = Collector::new(&config).unwrap();
    let target = allocate(&collector, NODE);
    collector.collect(Collection::Full).unwrap();
    let source = allocate(&collector, Shape::reference_array(10_000));
    let source_at = address(&collector, &source);
    link(&collector, &source, 500, Some(&target));
    drop(source);
    collector.collect(Collection::Young).unwrap();

    // Data that looks like a reference to the target now lies under the remembered card.
    let array = allocate(&collector, Shape::byte_array(40_000));
    assert_eq!(address(&collector, &array), source_at);
    let lookalike = ((address(&collector, &target) + REGION) / 4) as u32;
    collector.whitebox().overwrite(source_at + HEADER + 500 * 4, lookalike).unwrap();
    let target_region = region(&collector, &target).region;
    assert_eq!(collector.whitebox().drain().unwrap().cards(target_region).len(), 1);
    collector.whitebox().collect_regions(&[target_region]).unwrap();
    let data = run(&collector, |scope| Ok(scope.read(array.get(scope).unwrap(), 500)));
    assert_eq!(data, lookalike);
    collector.verify().unwrap();
}

#[test]
fn a_failed_check_is_an_error_and_the_process_goes_on() {
    let collector = collector(8, 2);
    let head = list(&collector, 2);
    let (whitebox, at) = (collector.whitebox(), address(&collector, &head));
    whitebox.overwrite(at + HEADER, u32::MAX).unwrap();
    assert_corrupt(collector.verify(), "outside the heap");
    whitebox.overwrite(at + HEADER, 0).unwrap();
    assert_eq!(numbers(&collector, &head), [1]);
    collector.verify().unwrap();
    whitebox.overwrite(at + 4, u32::MAX).unwrap();
    assert_corrupt(whitebox.walk(), "broken header");
}

/// Sets that cannot be read.
struct Unreadable;

impl RemSet for Unreadable {
    fn insert(&self, _: &[Entry]) -> Tally {
        Tally::default()
    }

    fn read(&self, _: &RegionSet, _: &mut dyn FnMut(Entry)) {
        panic!("these sets cannot be read");
    }

    fn clear(&mut self, _: &RegionSet) {}

    fn bytes(&self) -> usize {
        0
    }
}

#[test]
fn a_scope_that_catches_a_collections_panic_has_lost_its_tlab() {
    let mut config = config(16, 1);
    config.pipeline.remset = Strategy::new("unreadable", "", |_| Ok(Box::new(Unreadable)));
    run(&Collector::<cardmark::barrier::Fenceless>::new(&config).unwrap(), |scope| {
        scope.allocate(sized(REGION))?;
        scope.reserve(1024)?;
        let collects = std::panic::AssertUnwindSafe(|| scope.allocate(sized(REGION)).map(drop));
        assert!(std::panic::catch_unwind(collects).is_err());
        assert_eq!(scope.try_allocate(NODE, &[], &[]), None);
        Ok(())
    });
}
