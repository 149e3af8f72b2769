//! The default sets: about as quick as a bitmap, and about as small as arrays of cards.
//!
//! Each source span has a row, with a table of containers by target. A container holds three cards
//! in its own word, then 32 in a cache line, then 64 in two, and then becomes a bitmap. Batches come
//! in address order, so a run of entries works in one row, which no other refiner is likely to want.
//!
//! A run takes its row's lock once, and all under it is plain memory. So an entry costs no atomic
//! instruction, an array is searched with vectors, and outgrown memory is used again at once.

mod blocks;
mod container;
mod directory;
mod insert;
mod row;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use insert::Run;
use row::Row;

use super::recent::RecentSpans;
use super::{Config, Copied, Entry, RegionSet, RemSet, Spans, Strategy, Tally, lock_counting};
use crate::Result;
use crate::sync::Mutex;

/// `adaptive`: a container for each target and source, which grows from inline cards through arrays
/// to a bitmap.
///
/// Once the sets reach their budget, a container that needs more memory stands for its whole source
/// region instead. The directory, 8 to 128 bytes for each container, can still grow.
pub const ADAPTIVE: Strategy = Strategy::new(
    "adaptive",
    "The default: containers that grow from inline cards through arrays to bitmaps",
    build,
)
.coarsening();

/// Sets up to this size stay in a core's own cache.
const CACHED_BYTES: usize = 384 << 10;

fn build(config: &Config) -> Result<Box<dyn RemSet>> {
    Ok(Box::new(Adaptive::new(config)))
}

/// The smallest block that has a bit for each card of a span.
fn bitmap_class(spans: Spans) -> usize {
    (spans.cards() as usize).div_ceil(16 * blocks::LANES).ilog2() as usize
}

struct Adaptive {
    rows: Box<[Mutex<Row>]>,
    shared: Shared,
}

/// What all rows have in common.
struct Shared {
    spans: Spans,
    regions: usize,
    bitmap_class: usize,
    recent: RecentSpans,
    /// What the rows take. It decides only when to prefetch and to coarsen, so loom is spared it.
    bytes: AtomicUsize,
    budget: usize,
}

impl Shared {
    /// Whether prefetching is worth its instructions.
    #[inline]
    fn has_outgrown_cache(&self) -> bool {
        self.bytes.load(Relaxed) > CACHED_BYTES
    }

    fn is_within_budget(&self) -> bool {
        self.bytes.load(Relaxed) < self.budget
    }
}

impl Adaptive {
    fn new(&Config { geometry, budget, .. }: &Config) -> Self {
        let spans = Spans::new(geometry);
        let rows: Box<[_]> =
            (0..geometry.cards() >> spans.shift).map(|_| Mutex::default()).collect();
        let shared = Shared {
            spans,
            regions: geometry.regions(),
            bitmap_class: bitmap_class(spans),
            recent: RecentSpans::new(geometry.regions(), rows.len()),
            bytes: AtomicUsize::new(size_of_val(&*rows)),
            budget: budget.unwrap_or(usize::MAX),
        };
        Self { rows, shared }
    }
}

impl RemSet for Adaptive {
    fn insert(&self, mut entries: &[Entry]) -> Tally {
        let (shared, mut tally) = (&self.shared, Tally::default());
        while let Some(entry) = entries.first() {
            let span = shared.spans.of(entry.card);
            let lock = &self.rows[span as usize];
            let row = lock_counting(lock, &mut tally);
            fault!(GrowthUnlocked => let row = {
                let copy = row.clone();
                drop(row);
                let mut row = lock.lock();
                *row = copy;
                row
            });
            let mut row = row;
            let before = row.bytes();
            let mut run = Run {
                entries,
                first_card: shared.spans.card(span, 0).0,
                cards: shared.spans.cards(),
                duplicates: 0,
            };
            row.insert(shared, &mut run);
            (entries, tally.duplicates) = (run.entries, tally.duplicates + run.duplicates);
            if row.bytes() != before {
                shared.bytes.fetch_add(row.bytes().wrapping_sub(before), Relaxed);
            }
        }
        tally
    }

    fn settle(&mut self) {
        self.shared.recent.settle();
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        let mut copied = Copied::default();
        for span in self.shared.recent.of(targets) {
            self.rows[span as usize].lock().read(&self.shared, span, targets, &mut copied);
            copied.drain(visit);
        }
    }

    fn clear(&mut self, targets: &RegionSet) {
        for span in self.shared.recent.take(targets) {
            let row = self.rows[span as usize].get_mut();
            let before = row.bytes();
            row.clear(&self.shared, targets);
            *self.shared.bytes.get_mut() -= before - row.bytes();
        }
    }

    fn bytes(&self) -> usize {
        self.shared.bytes.load(Relaxed) + self.shared.recent.bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::container::Container;
    use super::*;
    use crate::heap::{Card, Geometry, Region};

    /// Each old container is relabelled as the young region's, so that a visit to one would count.
    #[test]
    fn reading_and_clearing_a_new_set_visits_no_old_container() {
        let geometry = Geometry::new(1 << 20, 512, 64).unwrap();
        let mut sets = Adaptive::new(&Config { geometry, shards: 1, budget: None });
        let entry = |source: u32, target| Entry { card: Card(source << 11), target };
        let (young, decoy) = (Region(63), Container::with_card(Region(63), 7));
        for source in 0..60 {
            sets.insert(&Vec::from_iter((0..60).map(|old| entry(source, Region(old)))));
        }
        sets.settle();
        sets.insert(&[entry(5, young)]);
        sets.settle();
        for (source, row) in sets.rows.iter_mut().enumerate().take(60) {
            row.get_mut().directory.cells[..if source == 5 { 60 } else { 64 }].fill(decoy);
        }
        let decoys = |sets: &Adaptive| -> usize {
            let count = |row: &Row| row.directory.cells.iter().filter(|&&it| it == decoy).count();
            sets.rows.iter().map(|row| count(&row.lock())).sum()
        };
        let (young_set, planted, mut held) =
            (RegionSet::new(geometry, [young]), decoys(&sets), Vec::new());
        sets.read(&young_set, &mut |entry| held.push(entry));
        sets.clear(&young_set);
        assert_eq!((held, decoys(&sets)), (vec![entry(5, young)], planted));
    }
}
