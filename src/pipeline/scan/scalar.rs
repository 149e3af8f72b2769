//! The portable scan, and the reference for the others. It is the one that loom runs.

use std::ops::Range;

use super::{Kernel, Sieve, Targets};
use crate::ground::bits;
use crate::heap::{CardState, Heap, Slot, WordView};
use crate::pipeline::queue::Unit;
use crate::sync::AtomicU8;
use crate::sync::Ordering::Relaxed;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Scalar;

impl Kernel for Scalar {
    #[inline(always)]
    fn scan_group(self, heap: &Heap, group: usize, slots: u64, source: u32, targets: &mut Targets) {
        let (words, shift) = (heap.view(), heap.geometry().region_shift);
        let regions = bits::ones(slots)
            .map(|lane| words.word(Slot((group * 64 + lane) as u32)).load(Relaxed) >> shift);
        let crossing = regions.filter(|&region| region != 0 && region != source);
        // Most cards have one target, and a comparison is cheaper than a stamp.
        let mut previous = source;
        targets
            .extend(crossing.filter(|&region| std::mem::replace(&mut previous, region) != region));
    }

    /// Looking a slot's region up costs no more than the sieve would.
    #[inline(always)]
    fn sift(self, _: WordView<'_>, _: usize, lanes: u64, _: &Sieve) -> u64 {
        lanes
    }

    #[inline(always)]
    fn find_dirty(self, table: &[AtomicU8], cards: Range<usize>, dirty: &mut Vec<Unit>) {
        let is_dirty = |&card: &usize| table[card].load(Relaxed) == CardState::DIRTY.0;
        dirty.extend(cards.filter(is_dirty).map(|card| card as Unit));
    }
}
