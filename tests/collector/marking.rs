//! Mutators that act while marking is held at a phase.

use cardmark::collect::Collection;
use cardmark::heap::RegionKind::{Free, Humongous};
use cardmark::whitebox::Phase;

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
