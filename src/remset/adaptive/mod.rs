//! The default sets: as quick as a bitmap where entries are dense, and small where they are not.
//!
//! Each source span has a row, with a table of containers by target. A container holds four cards
//! in its own word, and then becomes a bitmap. Batches come in address order, so a run of entries
//! works in one row, which no other refiner is likely to want.
//!
//! Looking for an entry takes no lock and writes nothing. The first entry of a run that is missing
//! takes the row's lock for the rest of the run, and under it plain stores do: there is no atomic
//! read-modify-write for each entry. All of it is Relaxed. Between pauses a word only gains
//! entries, so a lagging reader can only miss one, and then it looks again under the lock.

mod arena;
mod container;
mod directory;
mod estimate;
mod insert;

use arena::Arena;
use container::{Container, Form};
use directory::{Cells, Directory};

use super::recent::RecentSpans;
use super::{Config, Entry, RegionSet, RemSet, Spans, Strategy, Tally, visit_word};
use crate::Result;
use crate::heap::Region;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, Mutex, capacity};

/// `adaptive`: a container for each target and source, which grows from inline cards to a bitmap.
///
/// Once the sets reach their budget, a container that would become a bitmap stands for its whole
/// source region instead. The directory, 8 to 64 bytes for each container, can still grow.
pub const ADAPTIVE: Strategy = Strategy::new(
    "adaptive",
    "The default: containers that grow from inline cards to bitmaps",
    build,
)
.coarsening()
.estimated(estimate::bytes);

/// Entries whose cache misses are overlapped.
const WINDOW: usize = 32;

/// The most bitmaps that a row takes at once: a page of them.
const LONGEST_RUN: usize = capacity(16, 1);

/// One cache line.
const SMALLEST_TABLE: usize = capacity(8, 2);

fn build(&Config { geometry, budget, .. }: &Config) -> Result<Box<dyn RemSet>> {
    crate::error::require!(geometry.regions() <= 1 << 16, "adaptive takes at most 65,536 regions");
    let spans = Spans::new(geometry);
    let rows: Box<[Row]> = (0..geometry.cards() >> spans.shift).map(|_| Row::default()).collect();
    // A row can have had a table of every size, which together are under twice the largest.
    let tables = 2 * geometry.regions().next_power_of_two().max(SMALLEST_TABLE);
    let most_words =
        rows.len() * (tables + (geometry.regions() + LONGEST_RUN) * spans.bitmap_words());
    let budget_words =
        budget.unwrap_or(usize::MAX).saturating_sub(size_of_val(&*rows)) / size_of::<u64>();
    Ok(Box::new(Adaptive {
        spans,
        regions: geometry.regions(),
        recent: RecentSpans::new(geometry.regions(), rows.len()),
        rows,
        arena: Arena::new(most_words)?,
        budget_words,
    }))
}

struct Adaptive {
    spans: Spans,
    regions: usize,
    rows: Box<[Row]>,
    recent: RecentSpans,
    arena: Arena,
    budget_words: usize,
}

#[derive(Default)]
struct Row {
    directory: AtomicU64,
    /// Whoever writes to the row holds this.
    writer: Mutex<Writer>,
}

#[derive(Default)]
struct Writer {
    containers: u32,
    /// Bitmaps come in runs that double in length, so that a row's are on few pages.
    next_run_log2: u16,
    /// The words of the current run that are not yet in use, and where they end.
    spare_words: u16,
    run_end: usize,
}

impl Row {
    #[inline]
    fn directory(&self) -> Directory {
        Directory(self.directory.load(Relaxed))
    }
}

impl RemSet for Adaptive {
    fn insert(&self, entries: &[Entry]) -> Tally {
        let mut tally = Tally::default();
        // An entry can miss the cache twice, on its cell and on its bitmap. Each window's misses
        // are started while the windows before it are inserted.
        let window = |index| entries.chunks(WINDOW).nth(index).unwrap_or_default();
        self.prefetch(window(0), &[]);
        self.prefetch(window(1), window(0));
        for index in 0..entries.len().div_ceil(WINDOW) {
            self.prefetch(window(index + 2), window(index + 1));
            self.runs(window(index)).for_each(|(row, run)| self.insert_run(row, run, &mut tally));
        }
        tally
    }

    fn settle(&mut self) {
        self.arena.free_retired();
        self.recent.settle();
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        for span in self.recent.of(targets) {
            self.for_each_container(&self.rows[span as usize], targets, |container| {
                self.read_container(span, container, visit)
            });
        }
    }

    fn clear(&mut self, targets: &RegionSet) {
        for span in self.recent.take(targets) {
            self.clear_row(span as usize, targets);
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.rows) + self.recent.bytes() + self.arena.bytes()
    }
}

impl Adaptive {
    #[inline]
    fn cells(&self, directory: Directory) -> Cells<'_> {
        directory.open(&self.arena.words, self.regions)
    }

    fn for_each_container(&self, row: &Row, targets: &RegionSet, visit: impl FnMut(Container)) {
        let cells = self.cells(row.directory());
        if targets.iter().len() < cells.room {
            let containers = targets.iter().map(|target| cells.find(target).1);
            containers.filter(|container| !container.is_vacant()).for_each(visit);
        } else {
            cells
                .containers()
                .filter(|container| targets.contains(container.target()))
                .for_each(visit);
        }
    }

    fn read_container(&self, span: u32, container: Container, visit: &mut dyn FnMut(Entry)) {
        let target: Region = container.target();
        let entry_at = |offset| Entry { target, card: self.spans.card(span, offset) };
        match container.form() {
            Form::Bitmap(bitmap) => {
                let words = &self.arena.words[bitmap..bitmap + self.spans.bitmap_words()];
                for (offset, word) in (0..).step_by(64).zip(words) {
                    visit_word(target, self.spans.card(span, offset), word.load(Relaxed), visit);
                }
            }
            Form::Inline => container.inline_cards().map(entry_at).for_each(visit),
            Form::Whole => (0..self.spans.cards()).map(entry_at).for_each(visit),
            Form::Vacant => {}
        }
    }

    fn clear_row(&mut self, span: usize, targets: &RegionSet) {
        let mut cleared = Vec::new();
        self.for_each_container(&self.rows[span], targets, |container| cleared.push(container));
        let cells = self.cells(self.rows[span].directory());
        cleared.iter().for_each(|container| cells.remove(container.target()));
        self.rows[span].writer.get_mut().containers -= cleared.len() as u32;
        for container in cleared {
            if let Form::Bitmap(bitmap) = container.form() {
                self.arena.free(bitmap..bitmap + self.spans.bitmap_words());
            }
        }
    }
}
