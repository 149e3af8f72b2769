//! Scanning full cards that are in cache, on each path that this CPU can run.

use cardmark::barrier::NoBarrier;
use cardmark::heap::{Card, Geometry, Heap, RegionKind};
use cardmark::{Options, Pipeline, ScanPath, Scanner};
use criterion::{Criterion, Throughput};
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

const REGION: u64 = 1 << 20;
const CARDS: u32 = 256;

/// A heap whose first cards are full of references into `targets` regions.
fn filled(targets: u64) -> Pipeline<NoBarrier> {
    let heap =
        Heap::new(Geometry::new(REGION, 512, 257).unwrap(), &[RegionKind::Old; 257]).unwrap();
    let pipeline = Pipeline::new(heap, &Options::default()).unwrap();
    let (heap, mut random) = (pipeline.heap(), SplitMix64::seed_from_u64(1));
    let fill = pipeline.mutator().enter(|m| {
        for slot in heap.slots(0, CARDS as usize * 128).unwrap().iter() {
            let address = REGION + random.next_u64() % (targets * REGION);
            m.store(slot, heap.reference(address & !3).unwrap());
        }
    });
    fill.unwrap();
    pipeline
}

fn scans(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("scan");
    group.throughput(Throughput::Elements(CARDS.into()));
    let cards: Vec<Card> = (0..CARDS).map(Card).collect();
    for targets in [1, 4, 256] {
        let pipeline = filled(targets);
        for path in ScanPath::available() {
            let mut scanner = Scanner::new(path);
            group.bench_function(format!("{targets}-targets/{}", path.name()), |bencher| {
                bencher.iter(|| scanner.scan(pipeline.heap(), &cards).len());
            });
        }
    }
}

fn main() {
    scans(&mut Criterion::default().configure_from_args());
}
