//! Finding the regions that a card points into.
//!
//! A card is read in groups of 64 words, each under one word of the heap's slot bitmap. A
//! [`Kernel`] drops the lanes that are null or point into the card's own region, and then those
//! that repeat a target: most cards have only one. Many targets go through a table of stamps.

mod found;
#[cfg(all(target_arch = "aarch64", not(cardmark_loom)))]
mod neon;
mod outside;
mod path;
mod scalar;
mod sieve;
mod targets;
#[cfg(test)]
mod tests;
#[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(cardmark_loom)))]
mod vector;
#[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
mod x86;

use std::ops::Range;

pub(crate) use found::Found;
pub use path::ScanPath;
pub(crate) use sieve::Sieve;
use targets::Targets;

use crate::heap::{Card, Heap, Region, WordView};
use crate::pipeline::queue::Unit;
use crate::remset::Entry;
use crate::sync::Ordering::Relaxed;
use crate::sync::prefetch;

/// How far ahead of the scan cards are prefetched, to cover a miss to memory.
const CARDS_AHEAD: usize = 8;

/// The words in a cache line, and how many lines of a card are prefetched. The hardware takes over
/// on longer cards.
pub(crate) const LINE_WORDS: usize = 16;
const PREFETCHED_LINES: usize = 8;

/// The part of a scan that an instruction set can speed up.
pub(crate) trait Kernel: Copy {
    /// Passes `targets` the region of each reference in the `slots` lanes of a group of 64 words,
    /// apart from null and `source`. Regions are numbered from 1 here. Repeats may be left out.
    fn scan_group(self, heap: &Heap, group: usize, slots: u64, source: u32, targets: &mut Targets);

    /// Those of a group's adjacent `lanes` that may get through `sieve`, and perhaps other lanes.
    /// It reads only the cache lines under them.
    fn sift(self, words: WordView<'_>, group: usize, lanes: u64, sieve: &Sieve) -> u64;

    /// Appends the index of each dirty card in `cards`.
    fn find_dirty(
        self,
        table: &[crate::sync::AtomicU8],
        cards: Range<usize>,
        dirty: &mut Vec<Unit>,
    );
}

/// Work that is compiled for each instruction set.
pub(crate) trait Loop {
    fn run(self, kernel: impl Kernel);
}

/// Scans cards. Refinement has one on each thread; it is public for the benchmarks' sake.
pub struct Scanner {
    path: ScanPath,
    targets: Targets,
    pub(crate) found: Found,
}

impl Scanner {
    /// A scanner that uses the instructions of `path`.
    pub fn new(path: ScanPath) -> Self {
        Self { path, targets: Targets::default(), found: Found::default() }
    }

    /// The entries that `cards` call for now, each once.
    ///
    /// # Panics
    /// If the heap has no such card.
    pub fn scan(&mut self, heap: &Heap, cards: &[Card]) -> &[Entry] {
        let count = heap.geometry().cards();
        assert!(cards.iter().all(|card| (card.0 as usize) < count), "a card is outside the heap");
        let bias = heap.geometry().cards_per_region() as u32;
        let units: Vec<Unit> = cards.iter().map(|card| card.0 + bias).collect();
        &self.scan_units(heap, &units, false).entries
    }

    pub(crate) fn scan_units(
        &mut self,
        heap: &Heap,
        units: &[Unit],
        defer_young: bool,
    ) -> &mut Found {
        self.found.clear();
        self.targets.fit(heap.geometry().regions());
        match heap.card_walker() {
            None => self.path.scan(self, heap, units, defer_young),
            Some(outside) => self.walk_cards(heap, outside, units, defer_young),
        }
        &mut self.found
    }

    /// Inlined into each path's entry point, and so compiled for its instruction set.
    #[inline(always)]
    fn scan_with(&mut self, kernel: impl Kernel, heap: &Heap, units: &[Unit], defer_young: bool) {
        let (geometry, slot_bits) = (heap.geometry(), heap.slot_bits());
        // A card is whole groups, or an aligned part of one.
        let card_words = 1usize << geometry.card_shift;
        let (groups, lanes) = (card_words.div_ceil(64), u64::MAX >> (64 - card_words.min(64)));
        units.iter().take(CARDS_AHEAD).for_each(|&unit| prefetch_card(heap, unit));
        for (index, &unit) in units.iter().enumerate() {
            if let Some(&upcoming) = units.get(index + CARDS_AHEAD) {
                prefetch_card(heap, upcoming);
            }
            let first = unit << geometry.card_shift;
            let source = geometry.region_at(first);
            if !heap.kind(source).is_source() {
                continue;
            }
            self.targets.start_card();
            let (first_group, mask) = (first as usize / 64, lanes << (first % 64));
            for (group, bits) in (first_group..).zip(&slot_bits[first_group..][..groups]) {
                let slots = bits.load(Relaxed) & mask;
                if slots != 0 {
                    kernel.scan_group(heap, group, slots, source.0 + 1, &mut self.targets);
                }
            }
            let targets = self.targets.of_card().iter().map(|&target| Region(target - 1));
            self.found.add(heap, unit, geometry.card_at(first), targets, defer_young);
        }
    }
}

#[inline(always)]
fn prefetch_card(heap: &Heap, unit: Unit) {
    let shift = heap.geometry().card_shift;
    prefetch_words(heap, (unit as usize) << shift, 1 << shift);
}

/// Starts loading the slot bits and the first lines of `len` words from `first`.
#[inline(always)]
pub(crate) fn prefetch_words(heap: &Heap, first: usize, len: usize) {
    prefetch(heap.slot_bits().as_ptr().wrapping_add(first / 64));
    let line = |line| prefetch(heap.words().as_ptr().wrapping_add(first + line * LINE_WORDS));
    match len.div_ceil(LINE_WORDS) {
        PREFETCHED_LINES.. => (0..PREFETCHED_LINES).for_each(line),
        lines => (0..lines).for_each(line),
    }
}
