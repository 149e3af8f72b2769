//! When collections start, and what a pause's cost does not depend on.

use cardmark::collect::Collection;
use cardmark::heap::RegionKind::{Humongous, Young};
use cardmark::whitebox::Phase;

use super::counting::bytes_allocated;
use super::*;

#[test]
fn eden_fills_with_objects_however_many_mutators_there_are() {
    const TURNS: usize = 5000;
    for (mutators, are_short_lived) in [(1, false), (100, false), (2100, false), (1, true)] {
        let collector: Collector = Collector::new(&Config::default()).unwrap();
        let mut handles: Vec<_> = (0..mutators).map(|_| collector.mutator()).collect();
        for turn in 0..TURNS {
            let handle = &mut handles[turn % mutators];
            if are_short_lived {
                *handle = collector.mutator();
            }
            handle.enter(|scope| (0..10).try_for_each(|_| scope.allocate(NODE).map(drop))).unwrap();
        }
        let taken: u64 = regions_of_kind(&collector, Young).iter().map(|info| info.used).sum();
        let objects = 10 * TURNS as u64 * NODE.size();
        assert_eq!(collector.totals().young, 0);
        assert!(taken <= objects + objects / 4, "{mutators} mutators take {taken} for {objects}");
    }
}

#[test]
fn a_busy_mutator_soon_has_the_largest_tlab() {
    let collector: Collector = Collector::new(&Config::default()).unwrap();
    let room = run(&collector, |scope| {
        (0..=(256 << 10) / NODE.size()).try_for_each(|_| scope.allocate(NODE).map(drop))?;
        Ok(std::iter::from_fn(|| scope.try_allocate(NODE, &[], &[])).count() as u64)
    });
    assert_eq!((room + 1) * NODE.size(), 32 << 10);
}

#[test]
fn a_parked_mutators_tlab_is_halved_for_each_pause_that_it_sleeps_through() {
    let next_tlab = |pauses, is_tracing| {
        let collector: Collector = Collector::new(&Config::default()).unwrap();
        let whitebox = collector.whitebox();
        whitebox.run_marking_to(if is_tracing { Phase::Started } else { Phase::Idle }).unwrap();
        let mut mutator = collector.mutator();
        let allocate = |scope: &mut Scope<'_>| scope.allocate(NODE).map(drop);
        mutator
            .enter(|scope| (0..(256 << 10) / NODE.size()).try_for_each(|_| allocate(scope)))
            .unwrap();
        (0..pauses).for_each(|_| collector.collect(Collection::Young).unwrap());
        let room = mutator.enter(|scope| {
            allocate(scope)?;
            Ok(std::iter::from_fn(|| scope.try_allocate(NODE, &[], &[])).count() as u64)
        });
        (room.unwrap() + 1) * NODE.size()
    };
    for is_tracing in [false, true] {
        let sizes = [1, 2, 5, 70].map(|pauses| next_tlab(pauses, is_tracing));
        assert_eq!(sizes, [16 << 10, 8 << 10, 1 << 10, 64]);
    }
}

/// Allocates garbage until that has started one pause.
fn fill_eden(collector: &Collector) {
    let pauses = collector.totals().pauses;
    while collector.totals().pauses == pauses {
        allocate(collector, sized(collector.whitebox().region_size() / 4));
    }
}

#[test]
fn marking_starts_by_what_outlives_a_pause() {
    for (regions, is_live) in [(44, true), (45, true), (45, false), (90, false)] {
        let collector = collector(100, 8);
        let whitebox = collector.whitebox();
        // The hold keeps the next marking at its start, where it can be seen.
        whitebox.run_marking_to(Phase::Started).unwrap();
        collector.collect(Collection::Full).unwrap();
        let node = list(&collector, 1);
        let _array = Some(allocate(&collector, sized(regions * REGION))).filter(|_| is_live);
        fill_eden(&collector);

        let is_due = is_live && regions >= 45;
        assert_eq!(whitebox.marking_phase() == Phase::Started, is_due, "{regions} {is_live}");
        assert_eq!(region(&collector, &node).kind == Young, !is_due);
        assert_eq!(collector.totals().young, 2);
        whitebox.run_marking_to(Phase::Idle).unwrap();
        collector.verify().unwrap();
    }
}

#[test]
fn a_young_pause_builds_no_large_table_over_the_regions() {
    const REGIONS: usize = 1 << 16;
    let mut config = Config::default();
    (config.region_size, config.heap_size, config.young_size) = (1024, 1024 * REGIONS as u64, 4096);
    let collector = Collector::new(&config).unwrap();
    let table = allocate(&collector, Shape::reference_array(200));
    let pause = || {
        link(&collector, &table, 0, Some(&allocate(&collector, NODE)));
        allocate(&collector, sized(1000));
        bytes_allocated(|| collector.collect(Collection::Young).unwrap())
    };
    // The first sets up a scanner, which is kept.
    let bytes = [pause(), pause()][1];
    assert!(bytes < 4 * REGIONS, "{bytes} bytes");
}

#[test]
fn older_humongous_objects_are_looked_at_in_turn_unless_a_collection_is_asked_for() {
    let mut config = Config::default();
    (config.region_size, config.heap_size, config.young_size) = (1024, 2048 << 10, 4096);
    let collector = Collector::new(&config).unwrap();
    let mut arrays: Vec<_> = (0..800).map(|_| allocate(&collector, sized(1000))).collect();
    let left = || regions_of_kind(&collector, Humongous).len();
    arrays.truncate(400);
    fill_eden(&collector);
    assert!((800 - 260..800).contains(&left()), "{}", left());
    (0..3).for_each(|_| fill_eden(&collector));
    assert_eq!(left(), 400);
    collector.verify().unwrap();

    drop(arrays);
    collector.collect(Collection::Young).unwrap();
    assert_eq!(left(), 0);
}

#[test]
fn an_evacuation_has_the_pause_threads_that_were_asked_for() {
    for threads in [1, 3] {
        let mut config = config(64, 16);
        config.pipeline.pause_threads = Some(threads);
        let collector = Collector::new(&config).unwrap();
        let _table = table_of_nodes(&collector, 10_000);
        collector.collect(Collection::Young).unwrap();
        assert_eq!(collector.totals().parallel, u64::from(threads > 1));
        collector.verify().unwrap();
    }
}
