//! Each barrier's fast path, on cards that stay dirty.

use cardmark::barrier::{self, Barrier, Visitor};
use cardmark::heap::{Geometry, Heap, RegionKind};
use cardmark::{Options, Pipeline};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, Throughput};

const REGION: u64 = 1 << 20;
const SLOTS: usize = 4096;

struct EachBarrier<'a>(BenchmarkGroup<'a, WallTime>);

impl Visitor for EachBarrier<'_> {
    fn visit<B: Barrier>(&mut self) {
        let geometry = Geometry::new(REGION, 512, 2).unwrap();
        let heap = Heap::new(geometry, &[RegionKind::Old, RegionKind::Young]).unwrap();
        let heap = if B::YOUNG_ONLY { heap.tracking_young_only() } else { heap };
        let (old, young) = (heap.slots(0, SLOTS).unwrap(), heap.slots(REGION, SLOTS).unwrap());
        let value = heap.reference(REGION).unwrap();
        let shuffled: Vec<_> = (0..SLOTS).map(|index| old.at(index * 1237 % SLOTS)).collect();
        let pipeline = Pipeline::<B>::new(heap, &Options::default()).unwrap();
        let mut mutator = pipeline.mutator();

        self.0.bench_function(format!("store/{}", B::NAME), |bencher| {
            bencher.iter(|| {
                mutator.enter(|m| {
                    for operation in shuffled.chunks(64) {
                        operation.iter().for_each(|&slot| m.store_in(old, slot, value));
                        m.poll();
                    }
                })
            });
        });
        self.0.bench_function(format!("copy-16/{}", B::NAME), |bencher| {
            bencher.iter(|| {
                mutator.enter(|m| {
                    for part in (0..SLOTS).step_by(16).map(|start| start..start + 16) {
                        m.copy_in(old, young.slice(part.clone()), old.slice(part));
                        m.poll();
                    }
                })
            });
        });
    }
}

fn barriers(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("barrier");
    group.throughput(Throughput::Elements(SLOTS as u64));
    barrier::visit_all(&mut EachBarrier(group));
}

fn main() {
    barriers(&mut Criterion::default().configure_from_args());
}
