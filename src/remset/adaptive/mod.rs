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

use arena::Arena;
use container::{Container, Form};
use directory::{Cells, Directory};

use super::{Config, Entry, RegionSet, RemSet, Spans, Strategy, Tally, lock_counting, visit_word};
use crate::Result;
use crate::heap::Region;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, Mutex, capacity};

/// `adaptive`: a container for each target and source, which grows from inline cards to a bitmap.
///
/// Once the sets reach their budget, a container that would become a bitmap stands for its whole
/// source region instead. The directory, 16 to 64 bytes for each container, can still grow.
pub const ADAPTIVE: Strategy = Strategy::new(
    "adaptive",
    "The default: containers that grow from inline cards to bitmaps",
    build,
)
.coarsening();

/// One cache line.
const SMALLEST_TABLE: usize = capacity(8, 2);

fn build(&Config { geometry, budget, .. }: &Config) -> Result<Box<dyn RemSet>> {
    let spans = Spans::new(geometry);
    let rows: Box<[Row]> = (0..geometry.cards() >> spans.shift).map(|_| Row::default()).collect();
    // A row can have had a table of every size, which together are under twice the largest.
    let tables = 2 * (2 * geometry.regions()).next_power_of_two().max(SMALLEST_TABLE);
    let most_words = rows.len() * (tables + geometry.regions() * spans.bitmap_words());
    let budget_words =
        budget.unwrap_or(usize::MAX).saturating_sub(size_of_val(&*rows)) / size_of::<u64>();
    Ok(Box::new(Adaptive { spans, rows, arena: Arena::new(most_words)?, budget_words }))
}

struct Adaptive {
    spans: Spans,
    rows: Box<[Row]>,
    arena: Arena,
    budget_words: usize,
}

#[derive(Default)]
struct Row {
    directory: AtomicU64,
    /// The number of containers. Whoever writes to the row holds this.
    containers: Mutex<u32>,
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
        for run in entries.chunk_by(|a, b| self.spans.of(a.card) == self.spans.of(b.card)) {
            let row = &self.rows[self.spans.of(run[0].card) as usize];
            let cells = row.directory().open(&self.arena.words);
            let known = run.iter().take_while(|&&entry| self.contains(cells, entry)).count();
            tally.duplicates += known;
            if known < run.len() {
                let lock = &row.containers;
                fault!(GrowthUnlocked => let lock = &Mutex::new(cells.containers().count() as u32));
                let mut containers = lock_counting(lock, &mut tally);
                tally.duplicates += self.add(row, &mut containers, &run[known..]);
            }
        }
        tally
    }

    fn settle(&mut self) {
        self.arena.free_retired();
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        for (span, row) in (0..).zip(&self.rows) {
            self.for_each_container(row, targets, |container| {
                self.read_container(span, container, visit)
            });
        }
    }

    fn clear(&mut self, targets: &RegionSet) {
        for span in 0..self.rows.len() {
            let mut is_affected = false;
            self.for_each_container(&self.rows[span], targets, |_| is_affected = true);
            if is_affected {
                self.clear_row(span, targets);
            }
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.rows) + self.arena.bytes()
    }
}

/// Inserting.
impl Adaptive {
    #[inline]
    fn bit(&self, bitmap: usize, offset: u32) -> (&AtomicU64, u64) {
        (&self.arena.words[bitmap + offset as usize / 64], 1 << (offset % 64))
    }

    #[inline]
    fn contains(&self, cells: Cells<'_>, entry: Entry) -> bool {
        if cells.len() == 0 {
            return false;
        }
        let (container, offset) = (cells.find(entry.target).1, self.spans.offset_of(entry.card));
        match container.form() {
            Form::Bitmap(bitmap) => {
                let (word, bit) = self.bit(bitmap, offset);
                word.load(Relaxed) & bit != 0
            }
            Form::Inline => container.has_inline(offset),
            Form::Whole => true,
            Form::Vacant => false,
        }
    }

    /// Adds entries of one row under its lock, and returns how many were there already.
    fn add(&self, row: &Row, containers: &mut u32, entries: &[Entry]) -> usize {
        let mut cells = row.directory().open(&self.arena.words);
        if cells.len() == 0 {
            cells = self.grow_table(row);
        }
        let mut duplicates = 0;
        for &Entry { card, target } in entries {
            let offset = self.spans.offset_of(card);
            let (cell, container) = cells.find(target);
            match container.form() {
                Form::Bitmap(bitmap) => duplicates += usize::from(!self.set_bit(bitmap, offset)),
                Form::Inline if !container.has_inline(offset) => {
                    let grown = container
                        .push_inline(offset)
                        .unwrap_or_else(|| self.outgrow(container, offset));
                    cell.store(grown.0, Relaxed);
                }
                Form::Inline | Form::Whole => duplicates += 1,
                Form::Vacant => {
                    *containers += 1;
                    if 2 * *containers as usize > cells.len() {
                        cells = self.grow_table(row);
                    }
                    cells.place(Container::with_card(target, offset));
                }
            }
        }
        duplicates
    }

    /// Says whether the bit is new. The caller holds the row's lock.
    #[inline]
    fn set_bit(&self, bitmap: usize, offset: u32) -> bool {
        let (word, bit) = self.bit(bitmap, offset);
        let before = word.load(Relaxed);
        let is_new = before & bit == 0;
        if is_new {
            word.store(before | bit, Relaxed);
        }
        is_new
    }

    /// What a full inline container becomes when it is given one more card.
    #[cold]
    fn outgrow(&self, container: Container, offset: u32) -> Container {
        let Some(bitmap) = self.arena.allocate(self.spans.bitmap_words(), self.budget_words) else {
            assert!(self.budget_words < self.arena.words.len(), "{OUT_OF_ROOM}");
            return Container::whole(container.target());
        };
        for offset in container.inline_cards().chain([offset]) {
            self.set_bit(bitmap, offset);
        }
        Container::with_bitmap(container.target(), bitmap)
    }

    #[cold]
    fn grow_table(&self, row: &Row) -> Cells<'_> {
        let old = row.directory();
        let len = SMALLEST_TABLE.max(2 * old.block().len());
        let new = Directory::new(self.arena.allocate(len, usize::MAX).expect(OUT_OF_ROOM), len);
        let cells = new.open(&self.arena.words);
        old.open(&self.arena.words).containers().for_each(|container| cells.place(container));
        row.directory.store(new.0, Relaxed);
        if old != Directory::NONE {
            self.arena.retire(old.block());
        }
        cells
    }
}

const OUT_OF_ROOM: &str = "the remembered sets are past their limit of 64 GiB";

/// Reading and clearing.
impl Adaptive {
    fn for_each_container(&self, row: &Row, targets: &RegionSet, visit: impl FnMut(Container)) {
        let cells = row.directory().open(&self.arena.words);
        if targets.iter().len() < cells.len() / 2 {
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

    /// Rebuilds the row's table in place, since a removal would break the probes that pass it.
    fn clear_row(&mut self, span: usize, targets: &RegionSet) {
        let directory = self.rows[span].directory();
        let (cleared, kept): (Vec<_>, Vec<_>) = directory
            .open(&self.arena.words)
            .containers()
            .partition(|container| targets.contains(container.target()));
        self.arena.words[directory.block()].iter().for_each(|cell| cell.store(0, Relaxed));
        kept.iter().for_each(|&container| directory.open(&self.arena.words).place(container));
        *self.rows[span].containers.get_mut() = kept.len() as u32;
        for container in cleared {
            if let Form::Bitmap(bitmap) = container.form() {
                self.arena.free(bitmap..bitmap + self.spans.bitmap_words());
            }
        }
    }
}
