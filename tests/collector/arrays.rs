//! Long work on arrays, with polls in it: zeroing and copying.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use cardmark::collect::{Collection, Object};
use cardmark::whitebox::Phase;

use super::*;

/// The references that are copied between polls, and the words that are zeroed.
const COPIED: usize = 1024;
const ZEROED: usize = 16 * 1024;

/// Runs `work` as a mutator, and says whether a pause found it unfinished and `has_begun`.
/// `then` follows that pause.
fn is_paused_midway(
    collector: &Collector,
    work: impl FnOnce(&mut Scope<'_>) + Send,
    has_begun: impl Fn(&cardmark::Pause<'_>) -> bool,
    then: impl FnOnce(),
) -> bool {
    let is_done = AtomicBool::new(false);
    thread::scope(|threads| {
        let mutator = threads.spawn(|| {
            run(collector, |scope| {
                work(scope);
                is_done.store(true, Relaxed);
                Ok(())
            });
        });
        let is_midway = |pause: cardmark::Pause<'_>| has_begun(&pause) && !is_done.load(Relaxed);
        while !mutator.is_finished() {
            if is_midway(collector.whitebox().drain().unwrap()) {
                then();
                return true;
            }
        }
        false
    })
}

#[test]
fn a_pause_does_not_wait_for_an_array_to_be_zeroed() {
    // The array is humongous in the first heap, and young in the second.
    for region_size in [1 << 20, 64 << 20] {
        let attempt = |_| {
            let mut config = Config::default();
            config.region_size = region_size;
            let collector = Collector::new(&config).unwrap();
            let (whitebox, array) = (collector.whitebox(), collector.root());
            let (free, shape) = (whitebox.free_regions(), Shape::new(1000, 30 << 20));
            let is_paused = is_paused_midway(
                &collector,
                |scope| {
                    scope.allocate(shape).map(|(it, scope)| array.set(scope, Some(it))).unwrap()
                },
                |_| whitebox.free_regions() < free,
                || collector.collect(Collection::Full).and_then(|()| collector.verify()).unwrap(),
            );
            link(&collector, &array, 999, Some(&list(&collector, 1)));
            collector.collect(Collection::Young).and_then(|()| collector.verify()).unwrap();
            assert_eq!(whitebox.walk().unwrap().len(), 2);
            is_paused
        };
        assert!((0..100).any(attempt), "in regions of {region_size}");
    }
}

#[test]
fn new_arrays_are_empty_and_their_first_stores_remembered_though_collections_come_between() {
    let mut config = Config::default();
    (config.region_size, config.heap_size, config.young_size) = (512 << 10, 8 << 20, 1 << 20);
    let collector = Collector::new(&config).unwrap();
    let target = allocate(&collector, sized(512 << 10));
    let mutate = |scope: &mut Scope<'_>| {
        for words in [ZEROED - 2, ZEROED, ZEROED + 2, 3 * ZEROED, 9 * ZEROED].repeat(30) {
            let (references, data) = (words / 2, words / 2 - 2);
            let (array, scope) = scope.allocate(Shape::new(references, 4 * data))?;
            scope.store(array, 0, target.get(scope));
            for index in (1..data).rev().step_by(509) {
                assert_eq!((scope.load(array, index), scope.read(array, index)), (None, 0));
                scope.store(array, index, Some(array));
                scope.write(array, index, u32::MAX);
            }
        }
        Ok(())
    };
    thread::scope(|threads| {
        let mutator = threads.spawn(|| run(&collector, mutate));
        let kinds = [Collection::Full, Collection::Young, Collection::Marking].into_iter().cycle();
        for kind in kinds.take_while(|_| !mutator.is_finished()) {
            collector.collect(kind).and_then(|()| collector.verify()).unwrap();
        }
    });
}

/// The numbers of the nodes in `table`.
fn contents(collector: &Collector, table: &Root) -> Vec<Option<u32>> {
    run(collector, |scope| {
        let table = table.get(scope).unwrap();
        let number = |node: Object<'_>| scope.read(node, 0);
        let fields = 0..scope.shape(table).references();
        Ok(fields.map(|field| scope.load(table, field).map(number)).collect())
    })
}

#[test]
fn a_copy_agrees_with_memmove_and_is_remembered() {
    let lengths = [0, 1, COPIED - 1, COPIED, COPIED + 1, 2 * COPIED + 3];
    for (len, at) in lengths.into_iter().flat_map(|len| [0, 199, 200, 201, 900].map(|at| (len, at)))
    {
        let collector = collector(16, 4);
        let old = allocate(&collector, Shape::reference_array(3 * COPIED));
        collector.collect(Collection::Full).unwrap();
        let young = table_of_nodes(&collector, 3 * COPIED);
        let (mut shifted, mut copied) = (contents(&collector, &young), contents(&collector, &old));
        shifted.copy_within(200..200 + len, at);
        copied[at..at + len].copy_from_slice(&shifted[at..at + len]);
        copy(&collector, &young, 200..200 + len, &young, at);
        copy(&collector, &young, at..at + len, &old, at);
        collector.verify().and_then(|()| collector.collect(Collection::Young)).unwrap();
        assert_eq!(
            [&young, &old].map(|it| contents(&collector, it)),
            [shifted, copied],
            "{len} {at}"
        );
    }
}

#[test]
fn what_a_copy_overwrites_is_kept_for_marking() {
    const LEN: usize = 2 * COPIED + 1;
    let collector = collector(16, 4);
    let table = table_of_nodes(&collector, LEN);
    collector.whitebox().run_marking_to(Phase::Started).unwrap();
    let [moved, blank] = [(); 2].map(|()| allocate(&collector, Shape::reference_array(LEN)));
    copy(&collector, &table, 0..LEN, &moved, 0);
    copy(&collector, &blank, 0..LEN, &table, 0);
    collector.whitebox().run_marking_to(Phase::Idle).unwrap();
    collector.verify().unwrap();
}

#[test]
fn a_long_copy_lets_a_collection_move_both_its_arrays() {
    const LEN: usize = 200_000;
    let attempt = |_| {
        let mut config = Config::default();
        config.region_size = 4 << 20;
        let collector = Collector::new(&config).unwrap();
        let [from, to] = [(); 2].map(|()| allocate(&collector, Shape::reference_array(LEN)));
        let node = list(&collector, 1);
        let fields = || (0..LEN).step_by(999);
        fields().for_each(|field| link(&collector, &from, field, Some(&node)));
        let (expected, given, has_begun) =
            (contents(&collector, &from), to.clone(), AtomicBool::new(false));
        let to = run(&collector, |scope| Ok(scope.root(given.get(scope))));
        let is_paused = is_paused_midway(
            &collector,
            |scope| {
                has_begun.store(true, Relaxed);
                scope.copy(&from, 0..LEN, &given, 0);
            },
            |_| has_begun.load(Relaxed),
            || {
                collector.collect(Collection::Marking).unwrap();
                run(&collector, |scope| {
                    given.set(scope, None);
                    Ok(())
                });
            },
        );
        collector.verify().unwrap();
        assert!(contents(&collector, &to) == expected);
        is_paused
    };
    assert!((0..100).any(attempt));
}

#[test]
fn a_copy_out_of_bounds_panics_and_copies_nothing() {
    const LEN: usize = 2 * COPIED;
    let collector = collector(16, 4);
    let (from, null) = (table_of_nodes(&collector, LEN), collector.root());
    let to = allocate(&collector, Shape::reference_array(LEN));
    let backwards = std::ops::Range { start: 2, end: 1 };
    for (from, fields, at) in [
        (&from, 0..LEN + 1, 0),
        (&from, 0..LEN, 1),
        (&from, 0..2, usize::MAX),
        (&from, backwards, 0),
        (&null, 0..0, 0),
    ] {
        assert!(
            catch_unwind(AssertUnwindSafe(|| copy(&collector, from, fields, &to, at))).is_err()
        );
    }
    assert_eq!(contents(&collector, &to), [None; LEN]);
}
