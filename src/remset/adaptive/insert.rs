//! Finding entries without a lock, and adding them under one.

use super::container::{Container, Form};
use super::directory::{Cells, Directory};
use super::{Adaptive, LONGEST_RUN, Row, SMALLEST_TABLE, Writer};
use crate::remset::{Entry, Tally, lock_counting};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, prefetch};

impl Adaptive {
    #[inline]
    fn row_of(&self, entry: Entry) -> &Row {
        &self.rows[self.spans.of(entry.card) as usize]
    }

    /// Each run of entries that share a row.
    #[inline]
    pub(super) fn runs<'a>(
        &self,
        entries: &'a [Entry],
    ) -> impl Iterator<Item = (&Row, &'a [Entry])> {
        let runs = entries.chunk_by(|a, b| self.spans.of(a.card) == self.spans.of(b.card));
        runs.map(|run| (self.row_of(run[0]), run))
    }

    /// Starts loading the cells of `later` entries, and the bitmaps of `next` ones.
    #[inline]
    pub(super) fn prefetch(&self, later: &[Entry], next: &[Entry]) {
        if !self.arena.has_outgrown_cache() {
            return;
        }
        for (row, run) in self.runs(later) {
            let cells = self.cells(row.directory());
            run.iter()
                .filter_map(|entry| cells.first_cell(entry.target))
                .for_each(|cell| prefetch(cell));
        }
        for (row, run) in self.runs(next) {
            let cells = self.cells(row.directory());
            for entry in run {
                let Some(cell) = cells.first_cell(entry.target) else { break };
                let bitmap = Container(cell.load(Relaxed)).bitmap_or_zero();
                let word = bitmap + self.spans.offset_of(entry.card) as usize / 64;
                prefetch(self.arena.words.as_ptr().wrapping_add(word));
            }
        }
    }

    #[inline]
    pub(super) fn insert_run(&self, row: &Row, run: &[Entry], tally: &mut Tally) {
        let cells = self.cells(row.directory());
        let known = run.iter().take_while(|&&entry| self.contains(cells, entry)).count();
        tally.duplicates += known;
        if known < run.len() {
            let lock = &row.writer;
            fault!(GrowthUnlocked => let lock = &crate::sync::Mutex::new(Writer {
                containers: cells.containers().count() as u32,
                ..Writer::default()
            }));
            let mut writer = lock_counting(lock, tally);
            tally.duplicates += self.add(row, &mut writer, &run[known..]);
        }
    }

    #[inline]
    fn bit(&self, bitmap: usize, offset: u32) -> (&AtomicU64, u64) {
        (&self.arena.words[bitmap + offset as usize / 64], 1 << (offset % 64))
    }

    #[inline]
    fn contains(&self, cells: Cells<'_>, entry: Entry) -> bool {
        if cells.room == 0 {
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
    fn add(&self, row: &Row, writer: &mut Writer, entries: &[Entry]) -> usize {
        let mut cells = self.cells(row.directory());
        if cells.room == 0 {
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
                        .unwrap_or_else(|| self.outgrow(writer, container, offset));
                    cell.store(grown.0, Relaxed);
                }
                Form::Inline | Form::Whole => duplicates += 1,
                Form::Vacant => {
                    self.recent.add(self.spans.of(card), target);
                    writer.containers += 1;
                    if writer.containers as usize > cells.room {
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
    fn outgrow(&self, writer: &mut Writer, container: Container, offset: u32) -> Container {
        let Some(bitmap) = self.new_bitmap(writer) else {
            assert!(self.budget_words < self.arena.words.len(), "{OUT_OF_ROOM}");
            return Container::whole(container.target());
        };
        for offset in container.inline_cards().chain([offset]) {
            self.set_bit(bitmap, offset);
        }
        Container::with_bitmap(container.target(), bitmap)
    }

    fn new_bitmap(&self, writer: &mut Writer) -> Option<usize> {
        let len = self.spans.bitmap_words();
        if writer.spare_words == 0 {
            let run = self.arena.allocate(len, 1 << writer.next_run_log2, self.budget_words)?;
            (writer.spare_words, writer.run_end) = (run.len() as u16, run.end);
            writer.next_run_log2 = (writer.next_run_log2 + 1).min(LONGEST_RUN.ilog2() as u16);
        }
        let bitmap = writer.run_end - usize::from(writer.spare_words);
        writer.spare_words -= len as u16;
        Some(bitmap)
    }

    #[cold]
    fn grow_table(&self, row: &Row) -> Cells<'_> {
        let old = row.directory();
        let len = SMALLEST_TABLE.max(2 * old.block().len());
        let new =
            Directory::new(self.arena.allocate(len, 1, usize::MAX).expect(OUT_OF_ROOM).start, len);
        let cells = self.cells(new);
        self.cells(old).containers().for_each(|container| cells.place(container));
        row.directory.store(new.0, Relaxed);
        if old != Directory::NONE {
            self.arena.retire(old.block());
        }
        cells
    }
}

const OUT_OF_ROOM: &str = "the remembered sets are past their limit of 64 GiB";
