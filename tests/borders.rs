//! Each border at which work is divided has an object and its references across it.
//!
//! The borders are at powers of two. In a build with faults, which `.ci/faults` makes, each test
//! also shows that it fails with a fault at its border.

#[allow(dead_code)]
#[path = "library/any_pipeline.rs"]
mod any_pipeline;

use std::ops::Range;
use std::sync::Mutex;

use any_pipeline::{AnyPipeline, Open, Step, barriers};
use cardmark::Options;
use cardmark::collect::{Collection, Collector, Config, Root, Scope, Shape};
use cardmark::heap::RegionKind::{Continuation, Humongous, Young};
use cardmark::heap::{Geometry, Heap, Region, Slots};

/// Runs `check`. Where faults exist, it must then fail with `fault`.
fn catches(fault: &str, check: impl Fn()) {
    // A fault applies to the whole process.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = cfg!(cardmark_faults).then(|| TURN.lock());
    println!("at the border of {fault}");
    check();
    #[cfg(cardmark_faults)]
    {
        let _fault = fault.parse::<cardmark::faults::Fault>().unwrap().plant();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(check));
        assert!(outcome.is_err(), "{fault} goes unnoticed");
    }
}

/// Cards of four slots, in regions of 4,096.
const CARD: usize = 16;
const REGION: usize = 4096 * CARD;

/// Who is left to find the references.
#[derive(Clone, Copy, PartialEq, Debug)]
enum Finder {
    Drain,
    Mutator,
    RootScan,
}

/// A heap that is one humongous object up to card `end`, and then two young regions.
fn open_heap(open: Open, end: usize, finder: Finder) -> (Box<dyn AnyPipeline>, [Region; 2]) {
    let mut kinds = vec![Continuation; (end * CARD).div_ceil(REGION)];
    kinds[0] = Humongous;
    let young = [0, 1].map(|index| Region(kinds.len() as u32 + index));
    kinds.extend([Young; 2]);
    let geometry = Geometry::new(REGION as u64, CARD as u64, kinds.len()).unwrap();
    let mut options = Options::default();
    (options.refiners, options.buffer, options.pause_threads) = (0, 1, Some(2));
    options.backlog = (finder == Finder::Mutator).then_some(0);
    (open(Heap::new(geometry, &kinds).unwrap(), &options), young)
}

/// Stores into the first and the last slot of each of `cards`, as fields of objects of `fields`.
/// Those begin in the middle of a card. No two stores have the same card and target.
fn cross(open: Open, cards: Range<usize>, fields: usize, finder: Finder, name: &str) {
    let (pipeline, young) = open_heap(open, cards.end + 1, finder);
    let heap = pipeline.heap();
    let slots = heap.slots((cards.start * CARD + 8) as u64, 4 * cards.len()).unwrap();
    let store = |index: usize| {
        let first = index - index % fields;
        let holder = slots.slice(first..slots.len().min(first + fields));
        let value = heap.reference(u64::from(young[index % 2].0) * REGION as u64).unwrap();
        Step::StoreIn(holder, slots.at(index), value)
    };
    let stores = (0..cards.len()).flat_map(|card| [4 * card + 1, 4 * card + 2]).map(store);
    pipeline.run(&Vec::from_iter(stores.chain([Step::Poll])));

    let case = format!("{name}, {finder:?}, objects of {fields} fields");
    if finder == Finder::RootScan {
        let (mut pause, found) = (pipeline.pause(), Mutex::new(Vec::new()));
        pause.scan_roots(&young, |_, roots| found.lock().unwrap().extend(roots)).unwrap();
        let mut found: Vec<cardmark::heap::Slot> = found.into_inner().unwrap();
        found.sort_unstable();
        assert!(found.len() == 2 * cards.len() && found == pause.roots(&young), "{case}");
    } else {
        let report = pipeline.drain().verify();
        assert!(report.is_clean() && report.entries == 2 * cards.len(), "{case}: {report}");
    }
}

/// [`cross`] behind every barrier, with small objects and with one array.
fn cross_with_every_barrier(cards: Range<usize>, finder: Finder) {
    for (name, open) in barriers() {
        for fields in [4, 4 * cards.len()] {
            cross(open, cards.clone(), fields, finder, name);
        }
    }
}

#[test]
fn across_sweeps() {
    for finder in [Finder::Drain, Finder::Mutator, Finder::RootScan] {
        let cards = (1 << 20) - 2..(1 << 20) + 2;
        catches("sweep-drops-its-first", || cross_with_every_barrier(cards.clone(), finder));
    }
}

#[test]
fn across_pieces_of_refinement_and_shares_of_a_drain() {
    for finder in [Finder::Drain, Finder::Mutator] {
        catches("refinement-drops-its-last", || cross_with_every_barrier(3000..5200, finder));
    }
}

#[test]
fn across_pieces_of_a_root_scan() {
    // Each design is shown to fail by itself, since cards, slots and runs have their own pieces.
    for (name, open) in barriers() {
        for fields in [4, 40_000] {
            catches("piece-drops-its-first", || {
                cross(open, 0..10_000, fields, Finder::RootScan, name);
            });
        }
    }
}

#[test]
fn across_batches() {
    let barriers = barriers();
    let named = |name| barriers.iter().find(|barrier| barrier.0 == name).unwrap();
    // Of cards, of slots, of notes and of objects.
    for (name, cards) in [
        ("g1", 1 << 16),
        ("field-log", 1 << 15),
        ("store-buffer", 1 << 12),
        ("object-log", 1 << 13),
    ] {
        let open = named(name).1;
        catches("batch-drops-its-last", || cross(open, 0..cards + 2, 4, Finder::Mutator, name));
    }
}

#[test]
fn across_pieces_of_a_polling_copy() {
    const LEN: usize = (1 << 14) + 2;
    catches("copy-drops-its-first", || {
        for (name, open) in barriers() {
            let (pipeline, young) = open_heap(open, LEN, Finder::Mutator);
            let heap = pipeline.heap();
            let [from, to] = [0, 8 * LEN].map(|start| heap.slots(start as u64, LEN).unwrap());
            let values = young.map(|it| heap.reference(u64::from(it.0) * REGION as u64).unwrap());
            let around = |slots: Slots| slots.slice(LEN - 3..LEN - 1).iter();
            let stores = around(from).zip(values).map(|(slot, value)| Step::Store(slot, value));
            pipeline.run(&Vec::from_iter(stores.chain([Step::PollingCopy(from, to)])));
            assert!(around(to).map(|slot| heap.load(slot)).eq(values), "{name}");
            assert!(pipeline.drain().verify().is_clean(), "{name}");
        }
    });
}

/// The fields on both sides of each power of two: counted from an array's header or its first
/// field, in words or in cards.
fn fields_at_borders(len: usize) -> impl Iterator<Item = usize> {
    (4..).map(|bits| 1 << bits).take_while(move |it| it + 2 < len).flat_map(|it| it - 3..it + 2)
}

/// A collector, and what its one mutator holds.
struct Stage(Collector);

impl Stage {
    fn new(region_size: u64) -> Self {
        let mut config = Config::default();
        (config.region_size, config.card_size) = (region_size, CARD as u64);
        (config.heap_size, config.young_size) = (32 * region_size, 4 * region_size);
        Self(Collector::new(&config).unwrap())
    }

    fn run<R>(&self, work: impl FnOnce(&mut Scope<'_>) -> R) -> R {
        self.0.mutator().enter(|scope| Ok(work(scope))).unwrap()
    }

    fn allocate(&self, shape: Shape) -> Root {
        self.run(|scope| scope.allocate(shape).map(|(it, scope)| scope.root(Some(it))).unwrap())
    }

    /// An array of `len` with a new object at each border, which holds its field's index.
    fn array(&self, len: usize) -> Root {
        let array = self.allocate(Shape::reference_array(len));
        self.run(|scope| {
            for field in fields_at_borders(len) {
                let (object, scope) = scope.allocate(Shape::new(1, 4)).unwrap();
                let array = array.get(scope).unwrap();
                assert_eq!(scope.load(array, field), None);
                scope.write(object, 0, field as u32);
                scope.store(object, 0, Some(array));
                scope.store(array, field, Some(object));
            }
        });
        array
    }

    /// Runs each of `collections`, and checks the heap and `array` after it.
    fn check(&self, array: &Root, collections: &[Collection]) {
        for &kind in collections {
            self.0.collect(kind).and_then(|()| self.0.verify()).unwrap();
            self.run(|scope| {
                let array = array.get(scope).unwrap();
                for field in fields_at_borders(scope.shape(array).references()) {
                    assert_eq!(scope.read(scope.load(array, field).unwrap(), 0), field as u32);
                }
            });
        }
    }
}

#[test]
fn across_pieces_of_a_scopes_copy() {
    catches("copy-drops-its-first", || {
        let stage = Stage::new(1 << 14);
        let (from, to) = (stage.array(5000), stage.allocate(Shape::reference_array(5000)));
        stage.run(|scope| scope.copy(&from, 0..5000, &to, 0));
        stage.check(&to, &[Collection::Young]);
    });
}

#[test]
fn across_pieces_of_zeroing() {
    const LEN: usize = 40_000;
    // The array is humongous in the first heap, and young in the second.
    for region_size in [1 << 18, 1 << 19] {
        catches("zeroing-drops-its-first", || {
            let stage = Stage::new(region_size);
            stage.run(|scope| {
                let (earlier, scope) = scope.allocate(Shape::byte_array(4 * LEN)).unwrap();
                fields_at_borders(LEN).for_each(|index| scope.write(earlier, index, u32::MAX));
            });
            stage.0.collect(Collection::Young).unwrap();
            stage.check(&stage.array(LEN), &[Collection::Young]);
        });
    }
}

#[test]
fn across_parts_of_tracing() {
    catches("tracing-drops-its-first", || {
        let stage = Stage::new(1 << 14);
        stage.check(&stage.array(9000), &[Collection::Marking, Collection::Full]);
    });
}

#[test]
fn across_steps_of_a_rebuild() {
    catches("rebuild-drops-its-first", || {
        let stage = Stage::new(1 << 14);
        // Its death makes a candidate of the region that the array refers to.
        let dying = stage.allocate(Shape::byte_array(8000));
        let array = stage.array(9000);
        stage.0.collect(Collection::Full).unwrap();
        drop(dying);
        stage.check(&array, &[Collection::Marking, Collection::Mixed]);
        assert_eq!(stage.0.totals().mixed, 1);
    });
}
