//! The refiners' side of the tables that barriers mark.

use std::ops::Range;

use super::scan::ScanPath;
use crate::Result;
use crate::barrier::Protocol;
use crate::heap::{CardState, CardTable, Heap, Region, RegionKind, Slot, SlotLog};
use crate::queue::Unit;
use crate::sync::AtomicUsize;
use crate::sync::Ordering::{Acquire, Relaxed, Release};

/// A protocol uses one card table, both or the slot log. What it leaves untouched costs no memory.
pub(crate) struct Marks {
    protocol: Protocol,
    tables: [CardTable; 2],
    /// The table that mutators mark.
    active: AtomicUsize,
    pub(crate) log: SlotLog,
}

impl Marks {
    pub(super) fn new(heap: &Heap, protocol: Protocol) -> Result<Self> {
        let geometry = heap.geometry();
        let marks = Self {
            protocol,
            tables: [CardTable::new(geometry)?, CardTable::new(geometry)?],
            active: AtomicUsize::new(0),
            log: SlotLog::new(geometry)?,
        };
        if heap.has_huge_pages() {
            marks.tables.iter().for_each(CardTable::prefer_huge_pages);
            marks.log.prefer_huge_pages();
        }
        geometry.all_regions().for_each(|region| marks.prepare(heap, region));
        Ok(marks)
    }

    /// Marks a young region so, which only saves work: refinement checks each source's kind for
    /// itself. The marks over other slots are written too, so that no barrier meets a page fault.
    fn prepare(&self, heap: &Heap, region: Region) {
        let (geometry, is_young) = (heap.geometry(), heap.kind(region) == RegionKind::Young);
        if self.protocol == Protocol::SlotLog {
            // A bit a word is too much memory to spend on words that are not in use.
            self.log.fill(heap.used_words(region), is_young);
        }
        for table in self.tables() {
            if is_young {
                table.fill(geometry.marks_over(geometry.words_of(region)), CardState::YOUNG);
            } else {
                table.fill(geometry.marks_over(heap.used_words(region)), CardState::CLEAN);
            }
        }
    }

    /// The card tables that the protocol uses.
    pub(crate) fn tables(&self) -> &[CardTable] {
        match self.protocol {
            Protocol::Off | Protocol::SlotLog => &[],
            Protocol::SwappedTables => &self.tables,
            _ => &self.tables[..1],
        }
    }

    #[inline(always)]
    pub(crate) fn table(&self, index: usize) -> &CardTable {
        &self.tables[index]
    }

    /// The table that a mutator must mark until its next answer.
    pub(crate) fn active_table(&self) -> usize {
        if self.protocol != Protocol::SwappedTables {
            return 0;
        }
        // Acquire pairs with the Release in `swap_tables`. A mutator may get here before the
        // swap's ticket is taken, and must not see dirty bytes that the last sweep has cleaned.
        self.active.load(Acquire)
    }

    /// Sends mutators to the other table, and returns the one that they leave.
    pub(super) fn swap_tables(&self) -> usize {
        let retired = self.active.load(Relaxed);
        // Release pairs with the Acquire in `active_table`.
        self.active.store(1 - retired, Release);
        retired
    }

    /// Cleans queued units, and drops those that another refiner has cleaned or deferred since
    /// they were marked: that refiner's scan, or the drain's, comes after the store.
    pub(super) fn clean(&self, units: &mut Vec<Unit>) {
        if self.protocol == Protocol::SlotLog {
            return self.reset(units);
        }
        let table = &self.tables[0];
        units.retain(|&unit| {
            let is_dirty = table.get(unit as usize) == CardState::DIRTY;
            if is_dirty {
                table.set(unit as usize, CardState::CLEAN);
            }
            is_dirty
        });
    }

    /// Cleans units in whatever state they are.
    pub(super) fn reset(&self, units: &[Unit]) {
        if self.protocol == Protocol::SlotLog {
            units.iter().for_each(|&unit| self.log.view().unlog(Slot(unit)));
        }
        self.set_cards(units, CardState::CLEAN);
    }

    /// Marks units so that barriers pass them by, and drops any that are deferred already, or that a
    /// barrier has logged again.
    pub(super) fn defer(&self, units: &mut Vec<Unit>) {
        if self.protocol == Protocol::SlotLog {
            return units.retain(|&unit| self.log.view().log(Slot(unit)));
        }
        units.retain(|&unit| {
            let is_new = self.tables[0].get(unit as usize) != CardState::DEFERRED;
            self.set_cards(&[unit], CardState::DEFERRED);
            is_new
        });
    }

    fn set_cards(&self, units: &[Unit], state: CardState) {
        for table in self.tables() {
            units.iter().for_each(|&unit| table.set(unit as usize, state));
        }
    }

    /// Cleans and returns the dirty cards of `regions` in a table that no mutator is marking.
    pub(super) fn sweep(&self, heap: &Heap, table: usize, regions: Range<usize>) -> Vec<Unit> {
        let (table, path) = (&self.tables[table], ScanPath::fastest());
        let mut units = Vec::new();
        for region in heap.sources(regions) {
            let cards = used_marks(heap, region);
            fault!(LastCardSkipped => let cards = cards.start..cards.end - 1);
            path.find_dirty(table.bytes(), cards, &mut units);
        }
        units.iter().for_each(|&unit| table.set(unit as usize, CardState::CLEAN));
        units
    }
}

/// The places in a card table that cover the slots of `region`.
fn used_marks(heap: &Heap, region: Region) -> Range<usize> {
    heap.geometry().marks_over(heap.used_words(region))
}
