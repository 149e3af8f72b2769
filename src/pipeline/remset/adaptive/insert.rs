//! The two loops that add a run of entries to a row. Each is compiled for both kinds of table.

use std::hint::select_unpredictable;

use super::Shared;
use super::blocks::{LANES, array_has, lane};
use super::directory::{find, home};
use super::row::Row;
use crate::remset::Entry;
use crate::sync::prefetch;

/// Entries whose cache misses are overlapped.
const WINDOW: usize = 128;

/// The entries that are still to be added, and the cards of the row that is locked.
pub(super) struct Run<'a> {
    pub(super) entries: &'a [Entry],
    pub(super) first_card: u32,
    pub(super) cards: u32,
    pub(super) duplicates: usize,
}

impl Run<'_> {
    /// A card of another row gives `cards` or more.
    #[inline(always)]
    fn offset_of(&self, entry: &Entry) -> u32 {
        entry.card.0.wrapping_sub(self.first_card)
    }
}

impl Row {
    /// Adds entries until one is of another row.
    #[inline]
    pub(super) fn insert(&mut self, shared: &Shared, run: &mut Run<'_>) {
        if self.directory.cells.is_empty() {
            self.directory.grow(shared.regions);
        }
        while let Some(offset) = run.entries.first().map(|entry| run.offset_of(entry))
            && offset < run.cards
        {
            match (offset >= self.frontier.into(), self.directory.is_direct) {
                (true, true) => self.append::<true>(shared, run),
                (true, false) => self.append::<false>(shared, run),
                (false, true) => self.merge::<true>(shared, run),
                (false, false) => self.merge::<false>(shared, run),
            }
        }
    }

    /// Adds entries for as long as their cards ascend, as they do when a region is filled or its
    /// entries are rebuilt. No array needs a search then.
    #[inline(never)]
    fn append<const IS_DIRECT: bool>(&mut self, shared: &Shared, run: &mut Run<'_>) {
        let Run { mut entries, first_card, cards, mut duplicates } = *run;
        let mut frontier = u32::from(self.frontier);
        let (mut cells, mut lines) = (&mut *self.directory.cells, &mut *self.blocks.lines);
        while let [entry, rest @ ..] = entries
            && let offset = entry.card.0.wrapping_sub(first_card)
            && (frontier..cards).contains(&offset)
        {
            (frontier, entries) = (offset, rest);
            let cell = &mut cells[find(cells, IS_DIRECT, entry.target)];
            let (container, offset) = (*cell, offset as u16);
            if container.is_bitmap() {
                let bits = lane(lines, container.place(), usize::from(offset / 16));
                duplicates += usize::from(*bits >> (offset % 16) & 1);
                *bits |= 1 << (offset % 16);
            } else if container.has_room() {
                // The last card and the next are in one line, since a new line starts with a card.
                let line = &mut lines[container.place() + container.len() / LANES].0;
                if line[(container.len() - 1) % LANES] == offset {
                    duplicates += 1;
                } else {
                    line[container.len() % LANES] = offset;
                    *cell = container.lengthened(1);
                }
            } else {
                duplicates += usize::from(!self.add_by_growing(shared, *entry, true));
                if self.directory.is_direct != IS_DIRECT {
                    break;
                }
                (cells, lines) = (&mut *self.directory.cells, &mut *self.blocks.lines);
            }
        }
        (self.frontier, run.entries, run.duplicates) = (frontier as u16, entries, duplicates);
    }

    /// Adds entries in any order.
    #[inline(never)]
    fn merge<const IS_DIRECT: bool>(&mut self, shared: &Shared, run: &mut Run<'_>) {
        self.frontier = run.cards as u16;
        let mut window = run.entries;
        if shared.has_outgrown_cache() {
            window = &window[..window.len().min(WINDOW)];
            self.prefetch::<IS_DIRECT>(window, run);
        }
        let (mut entries, mut duplicates) = (window, 0);
        let (mut cells, mut lines) = (&mut *self.directory.cells, &mut *self.blocks.lines);
        while let [entry, rest @ ..] = entries
            && run.offset_of(entry) < run.cards
        {
            entries = rest;
            let cell = &mut cells[find(cells, IS_DIRECT, entry.target)];
            let (container, offset) = (*cell, run.offset_of(entry) as u16);
            if container.is_bitmap() {
                let bits = lane(lines, container.place(), usize::from(offset / 16));
                // A duplicate leaves its cache line clean.
                if *bits >> (offset % 16) & 1 == 1 {
                    duplicates += 1;
                } else {
                    *bits |= 1 << (offset % 16);
                }
            } else if container.has_room() {
                if array_has(lines, container, offset) {
                    duplicates += 1;
                } else {
                    *lane(lines, container.place(), container.len()) = offset;
                    *cell = container.lengthened(1);
                }
            } else {
                duplicates += usize::from(!self.add_by_growing(shared, *entry, false));
                if self.directory.is_direct != IS_DIRECT {
                    break;
                }
                (cells, lines) = (&mut *self.directory.cells, &mut *self.blocks.lines);
            }
        }
        run.entries = &run.entries[window.len() - entries.len()..];
        run.duplicates += duplicates;
    }

    /// Starts loading the blocks of those of `entries` that are in this row.
    #[inline(always)]
    fn prefetch<const IS_DIRECT: bool>(&self, entries: &[Entry], run: &Run<'_>) {
        let (cells, lines) = (&*self.directory.cells, self.blocks.lines.as_ptr());
        for entry in entries.iter().take_while(|entry| run.offset_of(entry) < run.cards) {
            let container = cells[home(cells, IS_DIRECT, entry.target)];
            let bits = run.offset_of(entry) as usize / 16;
            let line =
                container.place() + select_unpredictable(container.is_bitmap(), bits / LANES, 0);
            prefetch(lines.wrapping_add(select_unpredictable(container.has_block(), line, 0)));
            // A search of a long array reads its second line too.
            let is_long = container.has_block() & (container.class() == 1);
            prefetch(lines.wrapping_add(select_unpredictable(is_long, line + 1, 0)));
        }
    }
}
