//! Shapes, roots, counters, and the ways that allocation can fail.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cardmark::barrier::{Fenceless, NoBarrier};
use cardmark::collect::Collection;

use super::*;

#[test]
fn sizes_near_the_largest_are_errors() {
    let collector = collector(8, 2);
    for huge in (0..20).map(|less| usize::MAX - less).chain([usize::MAX / 4, 1 << 32, 1 << 34]) {
        for shape in [Shape::new(huge, 0), Shape::new(0, huge), Shape::new(huge, huge)] {
            assert!(shape.size() >= huge as u64, "{shape:?} wraps");
            assert!(matches!(try_allocate(&collector, shape), Err(Error::OutOfMemory { .. })));
        }
    }
    assert_eq!(collector.totals().pauses, 0);
    allocate(&collector, NODE);
    collector.verify().unwrap();
}

#[test]
fn objects_are_aligned_and_apart_before_and_after_they_move() {
    let collector = collector(16, 4);
    let shapes: Vec<_> =
        (0..4).flat_map(|refs| (0..18).map(move |bytes| Shape::new(refs, bytes))).collect();
    let roots: Vec<Root> = run(&collector, |scope| {
        let mut keep =
            |shape| scope.allocate(shape).map(|(object, scope)| scope.root(Some(object)));
        shapes.iter().map(|&shape| keep(shape)).collect()
    });
    for kind in [Collection::Young, Collection::Young, Collection::Full, Collection::Marking] {
        let mut extents: Vec<_> = roots
            .iter()
            .zip(&shapes)
            .map(|(root, shape)| (address(&collector, root), shape.size()))
            .collect();
        extents.sort_unstable();
        assert!(extents.iter().all(|(address, _)| address % 8 == 0));
        assert!(extents.windows(2).all(|pair| pair[0].0 + pair[0].1 <= pair[1].0));
        collector.collect(kind).unwrap();
    }
}

#[test]
fn empty_objects_are_distinct() {
    let collector = collector(8, 2);
    let [first, second] = [(); 2].map(|()| allocate(&collector, Shape::new(0, 0)));
    for kind in [Collection::Young, Collection::Full, Collection::Young] {
        assert!(run(&collector, |scope| Ok(first.get(scope) != second.get(scope))));
        assert_eq!(collector.whitebox().walk().unwrap().len(), 2);
        collector.collect(kind).unwrap();
    }
}

#[test]
fn reused_memory_starts_null_and_zero() {
    let collector = collector(8, 2);
    run(&collector, |scope| {
        for len in (0..3000).map(|round| [3, 40, 700, 9000][round % 4]) {
            let (object, scope) = scope.allocate(Shape::new(len, 4 * len))?;
            for index in 0..len {
                assert_eq!((scope.load(object, index), scope.read(object, index)), (None, 0));
                scope.store(object, index, Some(object));
                scope.write(object, index, u32::MAX);
            }
        }
        Ok(())
    });
    assert!(collector.totals().young > 100);
}

#[test]
fn garbage_in_a_buffer_reaches_no_object_and_no_walk() {
    let collector = collector(8, 2);
    let (shape, whitebox) = (Shape::new(3, 16), collector.whitebox());
    let start = address(&collector, &allocate(&collector, NODE));
    (start..start + REGION).step_by(4).for_each(|at| whitebox.overwrite(at, u32::MAX).unwrap());
    collector.collect(Collection::Young).unwrap();
    let enter = || {
        run(&collector, |scope| -> Result<()> {
            scope.reserve(2 * shape.size())?;
            let object = scope.try_allocate(shape, &[None], &[7]).unwrap();
            assert_eq!(whitebox.address_of(object), start);
            assert_eq!([1, 2].map(|index| scope.load(object, index)), [None; 2]);
            assert_eq!([0, 1, 2, 3].map(|index| scope.read(object, index)), [7, 0, 0, 0]);
            assert_eq!(scope.blocking(|| whitebox.walk())?.len(), 1);
            scope.try_allocate(shape, &[], &[]).unwrap();
            panic!("the scope ends abruptly");
        });
    };
    assert!(catch_unwind(AssertUnwindSafe(enter)).is_err());
    assert_eq!(whitebox.walk().unwrap().len(), 2);
}

#[test]
fn reserved_room_holds_objects_that_refer_to_each_other() {
    let collector = collector(8, 2);
    let head = collector.root();
    run(&collector, |scope| {
        assert!(matches!(scope.reserve(REGION / 4 + 1), Err(Error::Invalid(_))));
        assert!(matches!(scope.reserve(u64::MAX), Err(Error::Invalid(_))));
        assert_eq!(scope.try_allocate(NODE, &[], &[]), None);
        for _ in 0..500 {
            scope.reserve(100 * NODE.size())?;
            let prepend = |next, number| scope.try_allocate(NODE, &[next], &[number]);
            head.set(scope, (0..100).fold(None, prepend));
        }
        Ok(())
    });
    assert!(collector.totals().young > 3);
    assert!(numbers(&collector, &head).into_iter().eq((0..100).rev()));
    collector.verify().unwrap();
}

#[test]
fn running_out_of_memory_leaves_the_heap_usable() {
    for size in [1000, REGION / 2, REGION + 8] {
        let collector = collector(16, 4);
        let kept = list(&collector, 100);
        let mut ballast = Vec::new();
        let error = loop {
            match try_allocate(&collector, sized(size)) {
                Ok(root) => ballast.push(root),
                Err(error) => break error,
            }
        };
        assert!(matches!(error, Error::OutOfMemory { bytes } if bytes == size), "{error}");
        let taken = if size > REGION { 2 * REGION } else { size };
        assert!(ballast.len() as u64 * taken >= 12 * REGION, "only {} fitted", ballast.len());
        collector.verify().unwrap();

        drop(ballast);
        allocate(&collector, sized(4 * REGION));
        assert!(numbers(&collector, &kept).into_iter().eq((0..100).rev()));
        collector.verify().unwrap();
    }
}

#[test]
fn counters_follow_allocation_and_collection() {
    let collector = collector(16, 8);
    let whitebox = collector.whitebox();
    let counters = || (whitebox.free_regions(), whitebox.free_memory());
    assert_eq!(whitebox.region_size(), REGION);
    assert_eq!(counters(), (16, 16 * REGION));

    let humongous = allocate(&collector, sized(2 * REGION + 8));
    assert_eq!(counters(), (13, 13 * REGION));
    let small = allocate(&collector, sized(REGION / 4));
    assert_eq!(counters(), (12, 13 * REGION - REGION / 4));

    drop(humongous);
    collector.collect(Collection::Full).unwrap();
    assert_eq!(counters(), (15, 16 * REGION - REGION / 4));
    drop(small);
    collector.collect(Collection::Marking).unwrap();
    assert_eq!(counters(), (16, 16 * REGION));
    let totals = collector.totals();
    assert_eq!((totals.young, totals.markings, totals.full, totals.pauses), (1, 1, 1, 3));
}

#[test]
fn a_walk_lists_each_object_where_it_is() {
    let collector = collector(16, 8);
    let shapes = [NODE, Shape::reference_array(20_000), Shape::new(0, 0), sized(5000)];
    let roots = shapes.map(|shape| allocate(&collector, shape));
    let mut expected: Vec<_> =
        roots.iter().map(|root| address(&collector, root)).zip(shapes).collect();
    expected.sort_by_key(|&(address, _)| address);
    let walked = collector.whitebox().walk().unwrap();
    assert!(walked.iter().map(|object| (object.address, object.shape)).eq(expected));
    assert!(matches!(collector.whitebox().region_at(16 * REGION), Err(Error::Address { .. })));
}

#[test]
fn bad_settings_are_refused() {
    let refusal = |config: Config| Collector::<Fenceless>::new(&config).err().unwrap().to_string();
    assert!(refusal(config(4, 4)).contains("no region to spare"));
    assert!(refusal(config(4, 0)).contains("less than one region"));
    assert!(refusal(config(1 << 20, 4)).contains("past the limit"));
    let error = Collector::<NoBarrier>::new(&config(4, 1)).err().unwrap();
    assert!(error.to_string().contains("remembers nothing"));
}

#[test]
fn misuse_panics_and_harms_nothing() {
    let (collector, other) = (collector(8, 2), collector(8, 2));
    let (node, foreign) = (allocate(&collector, NODE), allocate(&other, NODE));
    let mut mutator = collector.mutator();
    let misuses: [&dyn Fn(&Scope<'_>); 3] = [
        &|scope| scope.store(node.get(scope).unwrap(), 1, None),
        &|scope| scope.write(node.get(scope).unwrap(), 1, 7),
        &|scope| foreign.set(scope, node.get(scope)),
    ];
    for misuse in misuses {
        let enter = || mutator.enter(|scope| scope.allocate(NODE).map(|(_, scope)| misuse(scope)));
        assert!(catch_unwind(AssertUnwindSafe(enter)).is_err());
    }
    assert_eq!(collector.whitebox().walk().unwrap().len(), 4);
    collector.collect(Collection::Young).unwrap();
    collector.verify().unwrap();
}

#[test]
fn collecting_inside_a_scope_needs_blocking() {
    let collector = collector(8, 2);
    run(&collector, |scope| {
        for kind in [Collection::Young, Collection::Mixed, Collection::Marking, Collection::Full] {
            assert!(matches!(collector.collect(kind), Err(Error::Reentered)));
            scope.allocate(NODE)?;
            scope.blocking(|| collector.collect(kind))?;
        }
        Ok(())
    });
    assert_eq!(collector.whitebox().free_regions(), 8);
}

#[test]
fn another_collectors_scope_needs_blocking() {
    let (collector, other) = (collector(8, 2), collector(8, 2));
    run(&collector, |scope| {
        assert!(matches!(try_allocate(&collector, NODE), Err(Error::Reentered)));
        for _ in 0..2 {
            assert!(matches!(try_allocate(&other, NODE), Err(Error::Invalid(_))));
            scope.blocking(|| try_allocate(&other, NODE))?;
        }
        Ok(())
    });
    allocate(&other, NODE);
}

#[test]
fn a_mutator_outlives_its_collector() {
    let mut mutator = collector(8, 2).mutator();
    mutator.enter(|scope| (0..100_000).try_for_each(|_| scope.allocate(NODE).map(drop))).unwrap();
}

#[test]
fn a_new_object_holds_what_it_was_given_and_is_otherwise_empty() {
    // Eden is two regions, so these objects soon lie over the remains of earlier ones.
    let collector = collector(8, 2);
    let target = allocate(&collector, NODE);
    let counts = [0, 1, 2, 5, 30, 61, 62, 63, 100];
    let shapes = counts.into_iter().flat_map(|references| counts.map(|words| (references, words)));
    run(&collector, |scope| {
        for ((references, words), thirds) in shapes.flat_map(|it| (0..16).map(move |n| (it, n))) {
            let shape = Shape::new(references, 4 * words);
            scope.reserve(shape.size())?;
            let given = vec![target.get(scope); references * (thirds / 4) / 3];
            let data = Vec::from_iter(1..=(words * (thirds % 4) / 3) as u32);
            let object = scope.try_allocate(shape, &given, &data).unwrap();
            assert_eq!(scope.shape(object), shape);
            for index in 0..references {
                assert_eq!(scope.load(object, index), given.get(index).copied().flatten());
            }
            for index in 0..words {
                assert_eq!(scope.read(object, index), data.get(index).copied().unwrap_or(0));
            }
        }
        Ok(())
    });
    assert!(collector.totals().young > 1);
    collector.verify().unwrap();
}
