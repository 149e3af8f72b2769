//! Garbage of any shape is freed without a full collection, and at a price that it repays.

use cardmark::collect::{Collection, Totals, Track};
use cardmark::whitebox::Phase;

use super::*;

/// Sixteen fill a region.
const BLOCK: Shape = Shape::new(2, (REGION / 16 - HEADER) as usize - 8);

/// Puts `count` objects of `shape` at the head of a list.
fn prepend(collector: &Collector, head: &Root, shape: Shape, count: u64) {
    run(collector, |scope| {
        (0..count).try_for_each(|_| {
            let (node, scope) = scope.allocate(shape)?;
            scope.store(node, 0, head.get(scope));
            head.set(scope, Some(node));
            Ok(())
        })
    });
}

fn blocks(collector: &Collector, regions: u64) -> Root {
    let head = collector.root();
    prepend(collector, &head, BLOCK, 16 * regions);
    head
}

/// Keeps one node in `stride`.
fn thin_out(collector: &Collector, head: &Root, stride: usize) {
    run(collector, |scope| {
        let nodes = std::iter::successors(head.get(scope), |&node| scope.load(node, 0));
        let kept: Vec<_> = nodes.step_by(stride).collect();
        for (index, &node) in kept.iter().enumerate() {
            scope.store(node, 0, kept.get(index + 1).copied());
        }
        Ok(())
    });
}

fn finish_marking(collector: &Collector) {
    collector.whitebox().run_marking_to(Phase::Idle).unwrap();
}

/// What 256 regions, 64 of them young, do for `work` beside `live` regions of old data.
fn beside(live: u64, work: impl FnOnce(&Collector)) -> Totals {
    let collector = collector(256, 64);
    let _live = blocks(&collector, live);
    collector.collect(Collection::Full).unwrap();
    let before = collector.totals();
    work(&collector);
    collector.verify().unwrap();
    let mut totals = collector.totals();
    totals.young -= before.young;
    totals.markings -= before.markings;
    totals.full -= before.full;
    totals
}

#[test]
fn dead_arrays_leave_room_to_evacuate_into() {
    for (live, array) in [(100, 1), (168, 1), (168, 7), (168, 80), (240, 1), (240, 14)] {
        let totals = beside(live, |collector| {
            for _ in 0..200 {
                let _survivors = blocks(collector, 1);
                allocate(collector, sized(array * REGION));
            }
        });
        assert!(totals.young > 3 && totals.full == 0, "{live} and {array}: {totals:?}");
    }
}

#[test]
fn garbage_that_only_marking_finds_causes_no_full_collection() {
    let array = Shape::new(1, REGION as usize - 16);
    type Litter<'a> = &'a dyn Fn(&Collector);
    let shapes: [(&str, Litter<'_>); 4] = [
        ("promoted lists", &|collector| drop(blocks(collector, 70))),
        ("chains of arrays", &|collector| prepend(collector, &collector.root(), array, 60)),
        ("cycles of arrays", &|collector| {
            let pair = [(); 2].map(|()| allocate(collector, Shape::new(1, 9 * REGION as usize)));
            (0..2).for_each(|it| link(collector, &pair[it], 0, Some(&pair[1 - it])));
        }),
        ("arrays that old objects held", &|collector| {
            let holder = blocks(collector, 1);
            link(collector, &holder, 1, Some(&allocate(collector, sized(50 * REGION))));
            (0..2).for_each(|_| collector.collect(Collection::Young).unwrap());
        }),
    ];
    for ((name, make), live) in shapes.into_iter().flat_map(|it| [20, 180].map(|live| (it, live))) {
        let totals = beside(live, |collector| (0..20).for_each(|_| make(collector)));
        assert!(totals.markings > 0 && totals.full == 0, "{name} beside {live}: {totals:?}");
    }
}

#[test]
fn garbage_between_live_objects_causes_no_full_collection() {
    let totals = beside(100, |collector| {
        let sparse = |_| {
            let head = blocks(collector, 50);
            thin_out(collector, &head, 16);
            head
        };
        let _kept: Vec<_> = (0..20).map(sparse).collect();
    });
    assert!(totals.mixed > 0 && totals.full == 0, "{totals:?}");
}

#[test]
fn a_large_array_waits_for_a_marking_though_none_was_due() {
    let totals = beside(0, |collector| {
        let dying = blocks(collector, 100);
        collector.collect(Collection::Marking).unwrap();
        drop(dying);
        allocate(collector, sized(200 * REGION));
    });
    assert_eq!((totals.markings, totals.full), (2, 0));
}

#[test]
fn every_humongous_object_is_looked_at_before_a_full_collection() {
    let mut config = Config::default();
    (config.region_size, config.heap_size, config.young_size) = (1024, 1 << 20, 4096);
    let collector: Collector = Collector::new(&config).unwrap();
    collector.whitebox().block(Path::Marking);
    drop(Vec::from_iter((0..1000).map(|_| allocate(&collector, sized(1000)))));
    allocate(&collector, sized(1000 << 10));
    assert_eq!(collector.totals().full, 0);
}

#[test]
fn marking_that_frees_little_is_seldom_repeated() {
    for lasting in [0, 1] {
        let totals = beside(120, |collector| {
            // Each marking promotes these, and the next finds them dead.
            let mut _lasting = collector.root();
            for _ in 0..400 {
                _lasting = blocks(collector, lasting);
                (0..16).for_each(|_| drop(allocate(collector, sized(REGION / 2))));
                finish_marking(collector);
            }
        });
        let Totals { young, markings, .. } = totals;
        assert!(young > 50 && (2..=young / 8).contains(&markings), "{totals:?}");
    }
}

/// Fills eden with objects that stay alive, until `is_done`. Returns the free regions by then.
fn promote_until(collector: &Collector, is_done: impl Fn() -> bool) -> usize {
    let head = collector.root();
    while !is_done() {
        prepend(collector, &head, BLOCK, 16);
        finish_marking(collector);
    }
    collector.whitebox().free_regions()
}

#[test]
fn neither_a_wait_nor_candidates_hold_off_the_marking_of_a_heap_that_fills() {
    for has_candidates in [false, true] {
        let collector = collector(512, 2);
        let head = blocks(&collector, 240);
        collector.collect(Collection::Full).unwrap();
        if has_candidates {
            // A mixed collection takes two of these, and frees less than is promoted meanwhile.
            thin_out(&collector, &head, 2);
        }
        (0..4).for_each(|_| collector.collect(Collection::Marking).unwrap());
        let before = collector.totals();
        let arrays = collector.root();
        let free = promote_until(&collector, || {
            prepend(&collector, &arrays, Shape::new(1, 4 * REGION as usize - 16), 1);
            collector.totals().markings > before.markings
        });
        let totals = collector.totals();
        assert_eq!(totals.mixed > before.mixed, has_candidates);
        assert!(free > 128 && totals.full == before.full, "{free} regions are free: {totals:?}");
    }
}

/// Two sparse old regions, and a table whose every card can refer to the object in the first.
struct Popular {
    collector: Collector,
    objects: [Root; 2],
    table: Root,
}

impl Popular {
    const CARDS: usize = 4000;

    fn new(track: Track) -> Self {
        let mut config = config(16, 4);
        (config.track, config.card_size) = (track, 16);
        let collector = Collector::new(&config).unwrap();
        let table = allocate(&collector, Shape::reference_array(4 * Self::CARDS));
        let sizes = [16, REGION / 2, REGION / 2 - 16];
        let all = [(); 2].map(|()| {
            let objects = sizes.map(|size| allocate(&collector, sized(size)));
            collector.collect(Collection::Full).unwrap();
            objects
        });
        Self { objects: all.map(|[small, ..]| small), collector, table }
    }

    fn refer(&self) {
        let (table, object) = (&self.table, Some(&self.objects[0]));
        (0..Self::CARDS).for_each(|card| link(&self.collector, table, 4 * card, object));
        self.collector.verify().unwrap();
    }

    /// Which of the objects `work` moves.
    fn moved_by(&self, work: impl FnOnce()) -> [bool; 2] {
        let addresses = || self.objects.each_ref().map(|it| address(&self.collector, it));
        let before = addresses();
        work();
        self.collector.verify().unwrap();
        [0, 1].map(|it| addresses()[it] != before[it])
    }

    fn moved_by_mixed_collections(&self) -> [bool; 2] {
        self.moved_by(|| (0..3).for_each(|_| self.collector.collect(Collection::Mixed).unwrap()))
    }
}

#[test]
fn a_mixed_collection_leaves_a_region_that_much_refers_to() {
    for track in [Track::All, Track::Young, Track::Candidates] {
        for is_popular in [false, true] {
            let heap = Popular::new(track);
            is_popular.then(|| heap.refer());
            heap.collector.collect(Collection::Marking).unwrap();
            assert_eq!(heap.moved_by_mixed_collections(), [!is_popular, true], "{track}");
        }
    }
}

#[test]
fn a_region_may_become_popular_after_marking() {
    for track in [Track::All, Track::Candidates] {
        let heap = Popular::new(track);
        heap.collector.collect(Collection::Marking).unwrap();
        heap.refer();
        assert_eq!(heap.moved_by_mixed_collections(), [false, true], "{track}");
        assert_eq!(region(&heap.collector, &heap.objects[0]).is_tracked, track == Track::All);
    }
}

#[test]
fn a_popular_region_is_evacuated_before_memory_runs_out() {
    let heap = Popular::new(Track::Candidates);
    heap.refer();
    heap.collector.collect(Collection::Marking).unwrap();
    let (full, mut arrays) = (heap.collector.totals().full, Vec::new());
    let moved = heap.moved_by(|| {
        arrays.push(allocate(&heap.collector, sized(11 * REGION)));
        arrays.push(allocate(&heap.collector, sized(REGION / 2)));
        arrays.push(allocate(&heap.collector, sized(REGION)));
    });
    assert_eq!((moved, heap.collector.totals().full), ([true; 2], full));
}
