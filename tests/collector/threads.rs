//! Mutators that run while other threads collect and look.

use std::thread;

use cardmark::collect::Collection;
use cardmark::heap::RegionKind::{Continuation, Humongous};
use rayon::prelude::*;

use super::*;

/// Runs `mutate` on five threads, and `meanwhile` over and over until they have ended.
fn with_five_mutators(
    collector: &Collector,
    mutate: impl Fn(&mut Scope<'_>, usize) -> Result<()> + Sync,
    mut meanwhile: impl FnMut(),
) {
    thread::scope(|threads| {
        let mutate = &mutate;
        let spawn = |index| threads.spawn(move || run(collector, |scope| mutate(scope, index)));
        let mutators: Vec<_> = (0..5).map(spawn).collect();
        loop {
            meanwhile();
            if mutators.iter().all(|mutator| mutator.is_finished()) {
                break;
            }
        }
    });
}

#[test]
fn five_threads_allocate_nothing_in_a_tail() {
    let collector = collector(96, 8);
    let whitebox = collector.whitebox();
    let arrays =
        [REGION / 2 + 8, REGION + 8, 3 * REGION - 64].map(|size| allocate(&collector, sized(size)));
    let mutate = |scope: &mut Scope<'_>, thread: usize| {
        let own = collector.root();
        for round in 0..20_000 {
            let is_large = round % 500 == 0;
            let shape = if is_large {
                sized(REGION + 8)
            } else {
                Shape::new(1, 4 + (round + thread) % 300)
            };
            let (object, scope) = scope.allocate(shape)?;
            scope.write(object, 0, u32::MAX);
            let kind = whitebox.region_of(object).kind;
            assert_eq!(matches!(kind, Humongous | Continuation), is_large);
            if is_large {
                own.set(scope, Some(object));
            }
        }
        Ok(())
    };
    with_five_mutators(&collector, mutate, || collector.verify().unwrap());
    assert!(collector.totals().young > 10);
    assert!(arrays.iter().all(|array| region(&collector, array).kind == Humongous));
}

#[test]
fn shared_lists_survive_every_collection() {
    const LISTS: usize = 512;
    let collector = collector(64, 8);
    let (whitebox, table) =
        (collector.whitebox(), allocate(&collector, Shape::reference_array(LISTS)));
    // A node's number is its list's length. Each step copies a list's head to lengthen another.
    let mutate = |scope: &mut Scope<'_>, thread: usize| {
        for step in 0..200_000usize {
            let (node, scope) = scope.allocate(NODE)?;
            let table = table.get(scope).unwrap();
            let next = scope.load(table, (step * 7 + thread) % LISTS);
            let next = next.filter(|&next| scope.read(next, 0) < 20);
            if let Some(next) = next {
                let after = scope.load(next, 0).map_or(0, |after| scope.read(after, 0));
                assert_eq!(scope.read(next, 0), after + 1);
            }
            scope.write(node, 0, next.map_or(1, |next| scope.read(next, 0) + 1));
            scope.store(node, 0, next);
            scope.store(table, (step * 13 + thread * 101) % LISTS, Some(node));
        }
        Ok(())
    };
    with_five_mutators(&collector, mutate, || {
        for kind in [Collection::Marking, Collection::Mixed, Collection::Young, Collection::Full] {
            collector.collect(kind).unwrap();
            collector.verify().unwrap();
            assert!(whitebox.free_memory() >= whitebox.region_size());
            assert!(!whitebox.walk().unwrap().is_empty());
        }
    });
}

#[test]
fn mutators_may_be_tasks_of_another_pool() {
    let collector = collector(128, 8);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let task = |_| {
        let head = list(&collector, 20_000);
        collector.collect(Collection::Full).unwrap();
        assert!(numbers(&collector, &head).into_iter().eq((0..20_000).rev()));
    };
    pool.install(|| (0..16).into_par_iter().with_max_len(1).for_each(task));
    collector.verify().unwrap();
}
