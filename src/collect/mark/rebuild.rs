//! Building sets from a scan of the heap: the candidates' after a marking, and all of them in a
//! full collection.
//!
//! A candidate is tracked from the pause that ends tracing, which leaves no card pending. So
//! refinement or an evacuation enters each reference that is stored afterwards, and this scan each
//! that was there before and still is.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::heap::{Card, Heap, Region, Tracking};
use crate::pipeline::refine::Refinery;
use crate::pipeline::scan::{ScanPath, Scanner};
use crate::sync::capacity;

/// Cards that are scanned and inserted together. A pause waits for at most one such step.
const STEP_CARDS: usize = capacity(256, 1);

pub(in crate::collect) struct Rebuild {
    /// The cards that are yet to be scanned.
    pending: BTreeMap<Region, Range<u32>>,
    scanner: Scanner,
    /// The state of the sets that are being built.
    wanted: Tracking,
}

impl Rebuild {
    /// Takes in the slots that `sources` have now, in a pause.
    pub(in crate::collect) fn new(
        heap: &Heap,
        sources: impl IntoIterator<Item = Region>,
        wanted: Tracking,
    ) -> Self {
        let cards_of = |source| {
            let words = heap.used_words(source);
            let card = |word: usize| heap.geometry().card_at(word as u32).0;
            (source, card(words.start)..card(words.end - 1) + 1)
        };
        let pending = sources.into_iter().map(cards_of).collect();
        Self { pending, scanner: Scanner::new(ScanPath::fastest()), wanted }
    }

    /// Leaves out a region that has been freed. A mutator may soon be setting it up anew.
    pub(in crate::collect) fn forget(&mut self, region: Region) {
        self.pending.remove(&region);
    }

    /// Scans some cards, unless none is left. The caller holds pauses off, or is in one.
    pub(in crate::collect) fn step(&mut self, refinery: &Refinery) -> bool {
        let Some(mut first) = self.pending.first_entry() else { return false };
        let cards: Vec<_> = first.get_mut().by_ref().take(STEP_CARDS).map(Card).collect();
        fault!(RebuildDropsItsFirst => first.get_mut().next());
        if first.get().is_empty() {
            first.remove();
        }
        let mut entries = self.scanner.scan(&refinery.heap, &cards).to_vec();
        entries.retain(|entry| refinery.heap.tracking(entry.target) == self.wanted);
        if !entries.is_empty() {
            refinery.sets.read().insert(&entries);
        }
        true
    }
}
