//! The rules of JEP 278.

use cardmark::collect::Collection;
use cardmark::heap::RegionKind::{Continuation, Free, Humongous, Young};

use super::*;

const KINDS: [Collection; 4] =
    [Collection::Young, Collection::Mixed, Collection::Marking, Collection::Full];

/// Data alone, references alone, and both, each of `size` bytes.
fn shapes_of(size: u64) -> [Shape; 3] {
    let contents = (size - HEADER) as usize;
    [sized(size), Shape::reference_array(contents / 4), Shape::new(3, contents - 12)]
}

#[test]
fn the_threshold_and_the_regions_taken_match_the_table() {
    for line in include_str!("data/humongous-sizes.csv").lines().skip(1) {
        let cells: Vec<_> = line.split(',').collect();
        let [region_size, size, regions] =
            [0, 1, 3].map(|cell| cells[cell].parse::<u64>().unwrap());
        let mut config = Config::default();
        (config.region_size, config.heap_size, config.young_size) =
            (region_size, 12 * region_size, region_size);
        let collector: Collector = Collector::new(&config).unwrap();
        for shape in shapes_of(size) {
            assert_eq!(shape.size(), size);
            let object = allocate(&collector, shape);
            let expected = if cells[2] == "true" { Humongous } else { Young };
            assert_eq!(region(&collector, &object).kind, expected, "{line}");
            let taken =
                [Humongous, Continuation].map(|kind| regions_of_kind(&collector, kind).len());
            assert_eq!(taken.iter().sum::<usize>() as u64, regions, "{line}");
            collector.verify().unwrap();
            drop(object);
            collector.collect(Collection::Young).unwrap();
        }
    }
}

#[test]
fn no_collection_moves_one() {
    let collector = collector(32, 16);
    let hole = allocate(&collector, sized(3 * REGION));
    let arrays = shapes_of(REGION + 800).map(|shape| allocate(&collector, shape));
    let addresses = arrays.each_ref().map(|array| address(&collector, array));
    drop(hole);
    for kind in KINDS {
        let (small, last) = (list(&collector, 3), (REGION as usize + 792) / 4 - 1);
        link(&collector, &arrays[1], last, Some(&small));
        let before = address(&collector, &small);
        collector.collect(kind).unwrap();
        assert_eq!(arrays.each_ref().map(|array| address(&collector, array)), addresses);
        assert_ne!(address(&collector, &small), before);
        assert!(run(&collector, |scope| {
            Ok(scope.load(arrays[1].get(scope).unwrap(), last) == small.get(scope))
        }));
        collector.verify().unwrap();
    }
}

#[test]
fn each_path_reclaims_with_the_others_blocked() {
    let paths = [
        (Path::Marking, Collection::Marking),
        (Path::Full, Collection::Full),
        (Path::EagerReclaim, Collection::Young),
    ];
    for ((path, kind), shape) in
        paths.into_iter().flat_map(|path| shapes_of(2 * REGION).map(|shape| (path, shape)))
    {
        let collector = collector(16, 8);
        PATHS
            .into_iter()
            .filter(|&other| other != path)
            .for_each(|other| collector.whitebox().block(other));
        let (live, dead) = (allocate(&collector, shape), allocate(&collector, shape));
        let [live_at, dead_at] = [&live, &dead].map(|root| address(&collector, root));
        if shape.references() > 0 {
            link(&collector, &dead, shape.references() - 1, Some(&dead));
        }
        drop(dead);
        for (_, other) in paths.into_iter().filter(|&(other, _)| other != path) {
            assert_eq!(collector.collect(other).is_ok(), other == Collection::Young);
            assert_eq!(kind_at(&collector, dead_at), Humongous, "{other:?} with {path:?} open");
        }
        collector.collect(kind).unwrap();
        let kinds = [dead_at, dead_at + REGION, live_at].map(|at| kind_at(&collector, at));
        assert_eq!(kinds, [Free, Free, Humongous], "{path:?}");
        collector.verify().unwrap();
    }
}

#[test]
fn nothing_is_reclaimed_with_every_path_blocked() {
    let collector = collector(8, 2);
    PATHS.into_iter().for_each(|path| collector.whitebox().block(path));
    for _ in 0..3 {
        allocate(&collector, sized(2 * REGION));
    }
    for kind in KINDS {
        let is_refused = matches!(collector.collect(kind), Err(Error::Blocked(_)));
        assert_eq!(is_refused, matches!(kind, Collection::Marking | Collection::Full));
    }
    assert!(matches!(try_allocate(&collector, sized(3 * REGION)), Err(Error::OutOfMemory { .. })));
    let kept = list(&collector, REGION as u32 / 10);
    collector.collect(Collection::Young).unwrap();
    assert!(collector.totals().rescues > 0);
    assert_eq!(regions_of_kind(&collector, Humongous).len(), 3);

    drop(kept);
    collector.whitebox().unblock(Path::Full);
    allocate(&collector, sized(8 * REGION));
}

#[test]
fn eager_reclaim_spares_what_any_object_refers_to() {
    for (holder, promotions) in [(NODE, 0), (NODE, 2), (Shape::reference_array(20_000), 0)] {
        let collector = collector(16, 8);
        let holder = allocate(&collector, holder);
        (0..promotions).for_each(|_| collector.collect(Collection::Young).unwrap());
        link(&collector, &holder, 0, Some(&allocate(&collector, sized(REGION))));
        for _ in 0..3 {
            collector.collect(Collection::Young).unwrap();
            assert_eq!(collector.totals().eagerly_reclaimed, 0);
        }
        // The holder's card stays in the set.
        link(&collector, &holder, 0, None);
        collector.collect(Collection::Young).unwrap();
        assert_eq!(collector.totals().eagerly_reclaimed, 1);
        collector.verify().unwrap();
    }
}

#[test]
fn freed_neighbours_serve_one_larger_object_in_either_order() {
    for order in [[1, 2], [2, 1]] {
        let collector = collector(8, 7);
        let mut pairs = [(); 4].map(|()| Some(allocate(&collector, sized(2 * REGION))));
        let first = address(&collector, pairs[1].as_ref().unwrap());
        for index in order {
            assert!(try_allocate(&collector, sized(4 * REGION)).is_err());
            pairs[index] = None;
            collector.collect(Collection::Young).unwrap();
        }
        assert_eq!(address(&collector, &allocate(&collector, sized(4 * REGION))), first);
    }
}

#[test]
fn the_verifier_reports_a_write_into_a_tail() {
    let collector = collector(8, 4);
    let whitebox = collector.whitebox();
    // What an earlier object left in these regions must not be taken for a wild write.
    run(&collector, |scope| {
        let (earlier, scope) = scope.allocate(sized(2 * REGION))?;
        (0..scope.shape(earlier).data_words()).for_each(|index| scope.write(earlier, index, 7));
        Ok(())
    });
    collector.collect(Collection::Young).unwrap();
    let array = allocate(&collector, sized(REGION + 64));
    let end = address(&collector, &array) + REGION + 64;
    whitebox.overwrite(end - 4, 1).unwrap();
    collector.verify().unwrap();

    for wild in [end, end - 64 + REGION - 4] {
        whitebox.overwrite(wild, 1).unwrap();
        assert_corrupt(collector.verify(), &format!("address {wild} was written to, in the tail"));
        whitebox.overwrite(wild, 0).unwrap();
        collector.verify().unwrap();
    }
}
