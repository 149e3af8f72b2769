//! A thread-local allocation buffer (TLAB): words of eden that one mutator allocates from.

use std::cell::Cell;
use std::ops::Range;

use super::layout::Memory;
use crate::heap::{Geometry, Heap};

/// The words in a mutator's first TLAB, and in its largest.
const FEWEST_WORDS: usize = 16;
const MOST_WORDS: usize = 8192;

/// A TLAB is at most this fraction of what its mutator has lately taken. That bounds what lies unused,
/// however many mutators there are and however short their lives.
const WASTE_FRACTION: usize = 8;

const _: () = assert!(MOST_WORDS <= u16::MAX as usize, "an object in a TLAB is a short run");

/// Words of a young region, from `next` to `end`. They hold garbage until an object takes them.
#[derive(Default)]
pub(super) struct Tlab {
    next: Cell<usize>,
    end: usize,
    /// The words of this TLAB and of those before it, halved by each pause.
    taken: usize,
}

impl Tlab {
    /// At most a quarter of a region, so that no humongous object fits into a TLAB.
    pub(super) fn most_words(geometry: Geometry) -> usize {
        MOST_WORDS.min(1 << (geometry.region_shift - 2))
    }

    /// The words that the next TLAB should have: a power of two, so that TLABs fill a region.
    pub(super) fn wanted_words(&self, geometry: Geometry) -> usize {
        let words = (self.taken / WASTE_FRACTION).max(FEWEST_WORDS);
        (1 << words.ilog2()).min(Self::most_words(geometry))
    }

    #[inline(always)]
    pub(super) fn has_room(&self, words: usize) -> bool {
        // For a constant shape the first test is free, and it keeps the sum from overflowing.
        words <= MOST_WORDS && self.next.get() + words <= self.end
    }

    /// Takes `words`, and has `fill` write them first. The next allocation can then have the new
    /// pointer from a register, where it would otherwise wait for it to go through memory.
    #[inline(always)]
    pub(super) fn bump(&self, words: usize, fill: impl FnOnce(usize)) -> Option<usize> {
        if !self.has_room(words) {
            return None;
        }
        let object = self.next.get();
        fill(object);
        self.next.set(object + words);
        Some(object)
    }

    /// Lets a walk of the heap step over the words that are left.
    #[inline(always)]
    pub(super) fn make_parsable(&self, heap: &Heap) {
        if self.has_room(1) {
            Memory::new(heap).leave_gap(self.next.get()..self.end);
        }
    }

    /// Goes on in `words`. What was left must be parsable.
    pub(super) fn refill(&mut self, words: Range<usize>) {
        let taken = self.taken + words.len();
        *self = Self { next: Cell::new(words.start), end: words.end, taken };
    }

    /// Gives up the words that are left, after `pauses` that may have freed them.
    #[inline(always)]
    pub(super) fn retire(&mut self, pauses: u64) {
        let halvings = pauses.min(u64::from(usize::BITS - 1));
        *self = Self { taken: self.taken >> halvings, ..Self::default() };
    }
}
