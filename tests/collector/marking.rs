//! Mutators that act while marking is held at a phase.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use cardmark::collect::Collection;
use cardmark::heap::RegionKind::{Free, Humongous};
use cardmark::whitebox::Phase;

use super::counting::bytes_kept;
use super::*;

const HELD: [Phase; 3] = [Phase::Started, Phase::Tracing, Phase::Traced];

#[test]
fn marking_stays_where_it_is_held() {
    let collector = collector(128, 8);
    let (whitebox, _live) = (collector.whitebox(), list(&collector, 20_000));
    for phase in HELD {
        whitebox.run_marking_to(phase).unwrap();
        list(&collector, 50_000);
        assert_eq!((whitebox.marking_phase(), collector.totals().markings), (phase, 0));
        assert!(matches!(collector.collect(Collection::Marking), Err(Error::Blocked(_))));
    }
    whitebox.run_marking_to(Phase::Idle).unwrap();
    assert_eq!((whitebox.marking_phase(), collector.totals().markings), (Phase::Idle, 1));
    collector.verify().unwrap();
}

#[test]
fn an_object_that_moves_behind_the_marker_is_kept() {
    for (phase, by_exchange) in HELD.into_iter().flat_map(|phase| [(phase, false), (phase, true)]) {
        let collector = collector(32, 8);
        let whitebox = collector.whitebox();
        whitebox.block(Path::EagerReclaim);
        let head = list(&collector, 20_000);
        let (array, rescuer) = (allocate(&collector, sized(REGION)), collector.root());
        let at = address(&collector, &array);
        let at_tail = |work: &dyn Fn(&Scope<'_>, cardmark::collect::Object<'_>)| {
            run(&collector, |scope| {
                let nodes = std::iter::successors(head.get(scope), |&node| scope.load(node, 0));
                work(scope, nodes.take(20_000).last().unwrap());
                Ok(())
            });
        };
        at_tail(&|scope, tail| scope.store(tail, 0, array.get(scope)));
        drop(array);

        whitebox.run_marking_to(phase).unwrap();
        at_tail(&|scope, tail| {
            rescuer.set(scope, scope.load(tail, 0));
            if by_exchange {
                scope.compare_exchange(tail, 0, rescuer.get(scope), None).unwrap();
            } else {
                scope.store(tail, 0, None);
            }
        });
        whitebox.run_marking_to(Phase::Idle).unwrap();
        assert_eq!(kind_at(&collector, at), Humongous, "{phase:?}");
        collector.verify().unwrap();
    }
}

#[test]
fn what_dies_or_is_born_during_marking_waits_for_the_next() {
    for phase in HELD {
        let collector = collector(16, 8);
        let whitebox = collector.whitebox();
        whitebox.block(Path::EagerReclaim);
        let dying = allocate(&collector, sized(REGION));
        whitebox.run_marking_to(phase).unwrap();
        drop((dying, allocate(&collector, sized(REGION))));
        whitebox.run_marking_to(Phase::Idle).unwrap();
        assert_eq!(regions_of_kind(&collector, Humongous).len(), 2);
        collector.collect(Collection::Marking).unwrap();
        assert_eq!(whitebox.free_regions(), 16);
    }
}

#[test]
fn eager_reclaim_leaves_marking_the_references_that_it_needs() {
    let collector = collector(16, 8);
    let whitebox = collector.whitebox();
    let (data, inner) = (allocate(&collector, sized(REGION)), list(&collector, 3));
    let table = allocate(&collector, Shape::reference_array(10_000));
    let [data_at, table_at] = [&data, &table].map(|root| address(&collector, root));
    link(&collector, &table, 0, Some(&inner));
    drop(inner);

    whitebox.run_marking_to(Phase::Started).unwrap();
    let inner = run(&collector, |scope| Ok(scope.root(scope.load(table.get(scope).unwrap(), 0))));
    drop((data, table));
    collector.collect(Collection::Young).unwrap();
    assert_eq!([data_at, table_at].map(|at| kind_at(&collector, at)), [Free, Humongous]);
    whitebox.run_marking_to(Phase::Idle).unwrap();
    assert_eq!(numbers(&collector, &inner), [2, 1, 0]);
    collector.verify().unwrap();
}

#[test]
fn marking_that_is_blocked_or_overtaken_frees_nothing_live() {
    let collector = collector(32, 8);
    let (whitebox, live) = (collector.whitebox(), list(&collector, 20_000));
    whitebox.block(Path::EagerReclaim);
    let dead_at = address(&collector, &allocate(&collector, sized(REGION)));
    whitebox.run_marking_to(Phase::Traced).unwrap();
    whitebox.block(Path::Marking);
    whitebox.run_marking_to(Phase::Idle).unwrap();
    assert_eq!(kind_at(&collector, dead_at), Humongous);

    whitebox.unblock(Path::Marking);
    whitebox.run_marking_to(Phase::Tracing).unwrap();
    collector.collect(Collection::Full).unwrap();
    assert_eq!((whitebox.marking_phase(), collector.totals().markings), (Phase::Idle, 0));
    assert_eq!(numbers(&collector, &live).len(), 20_000);
    collector.verify().unwrap();
}

#[test]
fn a_refused_hold_is_not_kept() {
    let collector = collector(8, 2);
    let whitebox = collector.whitebox();
    whitebox.block(Path::Marking);
    assert!(matches!(whitebox.run_marking_to(Phase::Started), Err(Error::Blocked(_))));
    whitebox.unblock(Path::Marking);
    collector.collect(Collection::Marking).unwrap();
}

#[test]
fn a_panic_in_tracing_is_an_error_from_then_on() {
    let collector = collector(8, 2);
    let (whitebox, head) = (collector.whitebox(), list(&collector, 2));
    whitebox.run_marking_to(Phase::Started).unwrap();
    whitebox.overwrite(address(&collector, &head) + HEADER, u32::MAX).unwrap();
    assert_corrupt(whitebox.run_marking_to(Phase::Idle), "panicked");
    assert_corrupt(collector.collect(Collection::Young), "panicked");
}

/// Swaps `count` pairs of neighbours in `table`, each of which logs two references.
fn swap_neighbours(scope: &mut Scope<'_>, table: &Root, count: usize) -> Result<()> {
    let table = table.get(scope).unwrap();
    for index in (0..scope.shape(table).references() - 1).cycle().take(count) {
        let [left, right] = [index, index + 1].map(|index| scope.load(table, index));
        scope.store(table, index, right);
        scope.store(table, index + 1, left);
    }
    scope.poll();
    Ok(())
}

#[test]
fn what_is_logged_takes_bounded_memory_though_the_marker_never_runs() {
    for (mutators, swaps) in [(1, 200_000), (2000, 100)] {
        let collector = collector(16, 4);
        let table = table_of_nodes(&collector, 1000);
        collector.whitebox().run_marking_to(Phase::Started).unwrap();
        let bytes = bytes_kept(|| {
            (0..mutators).for_each(|_| run(&collector, |it| swap_neighbours(it, &table, swaps)));
        });
        assert!(bytes < 128 << 10, "{mutators} mutators' 400,000 stores keep {bytes} bytes");
        collector.whitebox().run_marking_to(Phase::Idle).unwrap();
        collector.verify().unwrap();
    }
}

#[test]
fn marking_ends_while_mutators_do_nothing_but_overwrite() {
    let collector = collector(16, 4);
    let tables = [(); 4].map(|()| table_of_nodes(&collector, 1000));
    let has_ended = AtomicBool::new(false);
    collector.whitebox().run_marking_to(Phase::Started).unwrap();
    thread::scope(|threads| {
        for table in &tables {
            threads.spawn(|| {
                run(&collector, |scope| {
                    while !has_ended.load(Relaxed) {
                        swap_neighbours(scope, table, 999)?;
                    }
                    Ok(())
                });
            });
        }
        let ended = collector.whitebox().run_marking_to(Phase::Idle);
        let again = (0..3).try_for_each(|_| collector.collect(Collection::Marking));
        has_ended.store(true, Relaxed);
        ended.and(again).unwrap();
    });
    assert_eq!(collector.totals().markings, 4);
    collector.verify().unwrap();
}

#[test]
fn no_logged_object_is_lost_as_a_buffer_or_the_queue_fills() {
    for len in [1024, 8 * 1024].into_iter().flat_map(|full| [full - 1, full, full + 1]) {
        let collector = collector(16, 4);
        let (table, child) = (table_of_nodes(&collector, len), list(&collector, 1));
        run(&collector, |scope| {
            let parent = scope.load(table.get(scope).unwrap(), len / 2).unwrap();
            scope.store(parent, 0, child.get(scope));
            Ok(())
        });
        drop(child);
        collector.whitebox().run_marking_to(Phase::Started).unwrap();
        let moved = allocate(&collector, Shape::reference_array(len));
        run(&collector, |scope| {
            let [table, moved] = [&table, &moved].map(|root| root.get(scope).unwrap());
            for index in 0..len {
                scope.store(moved, index, scope.load(table, index));
                scope.store(table, index, None);
            }
            Ok(())
        });
        collector.whitebox().run_marking_to(Phase::Idle).unwrap();
        collector.verify().unwrap_or_else(|error| panic!("{len} objects: {error}"));
    }
}

#[test]
fn an_array_is_traced_whole_across_parts_and_steps() {
    for len in [512, 4096].into_iter().flat_map(|part| [part - 1, part, part + 1]) {
        let collector = collector(16, 4);
        let _table = table_of_nodes(&collector, len);
        collector.collect(Collection::Marking).and_then(|()| collector.verify()).unwrap();
    }
}

#[test]
fn what_is_promoted_beside_dead_objects_during_marking_keeps_its_region_and_its_slots() {
    for dead in [1, 2, 16, 17] {
        let collector = collector(16, 4);
        let whitebox = collector.whitebox();
        let dying = list(&collector, dead);
        collector.collect(Collection::Full).unwrap();
        let shared = region(&collector, &dying).region;
        drop(dying);
        whitebox.run_marking_to(Phase::Started).unwrap();
        let promoted = list(&collector, 2);
        (0..2).for_each(|_| collector.collect(Collection::Young).unwrap());
        assert_eq!(region(&collector, &promoted).region, shared);
        whitebox.run_marking_to(Phase::Idle).unwrap();
        collector.verify().unwrap();
    }
}

#[test]
fn a_dead_objects_reference_into_a_freed_region_is_hidden_from_scans() {
    let collector = collector(16, 4);
    let (_live, dying) = (list(&collector, 100), list(&collector, 1));
    link(&collector, &dying, 0, Some(&allocate(&collector, sized(REGION))));
    collector.collect(Collection::Full).unwrap();
    drop(dying);
    collector.collect(Collection::Marking).unwrap();
    assert!(regions_of_kind(&collector, Humongous).is_empty());
    collector.verify().unwrap();
}

#[test]
fn no_mark_outlasts_its_marking() {
    for phase in HELD {
        let collector = collector(16, 4);
        let table = table_of_nodes(&collector, 5000);
        collector.whitebox().run_marking_to(phase).unwrap();
        let old = region(&collector, &table).region;
        collector.whitebox().collect_regions(&[old]).unwrap();
        collector.whitebox().run_marking_to(Phase::Idle).unwrap();
        for field in 0..2 {
            link(&collector, &table, field, Some(&list(&collector, 2)));
            collector.collect(Collection::Marking).and_then(|()| collector.verify()).unwrap();
        }
    }
}

#[test]
fn a_region_is_a_candidate_only_while_under_65_hundredths_of_it_live() {
    let limit = REGION * 65 / 100 / 8 * 8;
    for (live, is_candidate) in [(limit, true), (limit + 8, false)] {
        let collector = collector(16, 4);
        let sizes = [REGION / 2, live - REGION / 2, 16];
        let [_large, _rest, dying] = sizes.map(|size| allocate(&collector, sized(size)));
        collector.collect(Collection::Full).unwrap();
        drop(dying);
        collector.collect(Collection::Marking).unwrap();
        collector.collect(Collection::Mixed).unwrap();
        assert_eq!(collector.totals().mixed, u64::from(is_candidate), "{live} bytes");
    }
}

#[test]
fn a_marking_that_allocation_starts_ends_by_itself() {
    let collector = collector(16, 2);
    let _ballast = allocate(&collector, sized(8 * REGION));
    let has_ended = |_| {
        list(&collector, 1000);
        thread::yield_now();
        collector.totals().markings > 0
    };
    assert!((0..5000).any(has_ended));
}
