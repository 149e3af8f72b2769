//! Every strategy on the same streams of entries, in batches as refinement delivers them.
//!
//! A benchmark is named `insert/STREAM/fresh|repeated/THREADS/STRATEGY`. Its time includes
//! `settle`, and so any merge.

use std::thread;
use std::time::{Duration, Instant};

use cardmark::Options;
use cardmark::heap::{Card, Geometry, Region};
use cardmark::remset::{self, Entry, RemSet, Strategy};
use criterion::{Criterion, SamplingMode, Throughput};
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

/// Under load refinement sorts four backlogs of cards at a time, and inserts a piece at once.
const BATCH: usize = 16_384;
const PIECE: usize = 256;

struct Stream {
    name: &'static str,
    regions: usize,
    entries: usize,
    /// Entries that are sorted together.
    batch: usize,
    /// A target, from a random number.
    target: fn(u32) -> u32,
}

const STREAMS: [Stream; 5] = [
    // As after marking: the whole heap in address order, with about 60 cards to a pair of regions.
    Stream {
        name: "rebuild",
        regions: 200,
        entries: 2_400_000,
        batch: usize::MAX,
        target: |random| random,
    },
    Stream {
        name: "mesh",
        regions: 256,
        entries: 2_000_000,
        batch: BATCH,
        target: |random| random,
    },
    Stream {
        name: "sparse",
        regions: 4096,
        entries: 100_000,
        batch: BATCH,
        target: |random| random,
    },
    Stream {
        name: "dense",
        regions: 64,
        entries: 1_000_000,
        batch: BATCH,
        target: |random| random % 4,
    },
    Stream {
        name: "popular",
        regions: 256,
        entries: 1_000_000,
        batch: BATCH,
        target: |random| if (random >> 16) % 10 < 9 { 0 } else { random },
    },
];

impl Stream {
    fn geometry(&self) -> Geometry {
        Geometry::new(1 << 20, 512, self.regions).unwrap()
    }

    fn entries(&self) -> Vec<Entry> {
        let (cards, mut random) = (self.geometry().cards() as u32, SplitMix64::seed_from_u64(1));
        let entry = |_| Entry {
            card: Card(random.next_u32() % cards),
            target: Region((self.target)(random.next_u32()) % self.regions as u32),
        };
        let mut entries: Vec<Entry> = (0..self.entries).map(entry).collect();
        entries.chunks_mut(self.batch).for_each(<[Entry]>::sort_unstable);
        entries
    }

    fn empty_sets(&self, strategy: Strategy) -> Box<dyn RemSet> {
        let mut options = Options::default();
        options.remset = strategy;
        options.build_sets(self.geometry()).unwrap()
    }
}

fn insert_all(sets: &mut dyn RemSet, entries: &[Entry], threads: usize) -> Duration {
    let start = Instant::now();
    let shared = &*sets;
    thread::scope(|scope| {
        for share in entries.chunks(entries.len().div_ceil(threads).next_multiple_of(BATCH)) {
            scope.spawn(|| share.chunks(PIECE).for_each(|piece| _ = shared.insert(piece)));
        }
    });
    sets.settle();
    start.elapsed()
}

fn inserts(criterion: &mut Criterion) {
    for stream in &STREAMS {
        let entries = stream.entries();
        let mut group = criterion.benchmark_group(format!("insert/{}", stream.name));
        group.throughput(Throughput::Elements(entries.len() as u64));
        group.sampling_mode(SamplingMode::Flat).sample_size(10);
        group.warm_up_time(Duration::from_millis(100)).measurement_time(Duration::from_secs(1));
        for threads in [1, 2, 4, 8] {
            for &strategy in remset::ALL {
                let name = |state| format!("{state}/{threads}/{}", strategy.name());
                group.bench_function(name("fresh"), |bencher| {
                    let fresh =
                        |_| insert_all(&mut *stream.empty_sets(strategy), &entries, threads);
                    bencher.iter_custom(|iterations| (0..iterations).map(fresh).sum());
                });
                group.bench_function(name("repeated"), |bencher| {
                    let mut sets = stream.empty_sets(strategy);
                    insert_all(&mut *sets, &entries, threads);
                    bencher.iter_custom(|iterations| {
                        (0..iterations).map(|_| insert_all(&mut *sets, &entries, threads)).sum()
                    });
                });
            }
        }
    }
}

fn main() {
    inserts(&mut Criterion::default().configure_from_args());
}
