//! Changing what a region is used for, and the bulk writes of whoever owns one.

use std::ops::Range;

use super::{Heap, Region, RegionKind, bulk};
use crate::bits;
use crate::sync::Ordering::Relaxed;

impl Heap {
    /// Gives `region` its kind, and the region in which its object starts.
    pub(crate) fn set_kind(&self, region: Region, kind: RegionKind, start: Region) {
        let state = &self.regions[region.index()];
        state.start.store(start.0, Relaxed);
        state.kind.store(kind as u32, Relaxed);
    }

    /// Takes back every slot of `region`, in a pause.
    pub(crate) fn erase_slots(&self, region: Region) {
        for (index, mask) in bits::words(self.used_words(region)) {
            self.retain_slots(index, !mask);
        }
        self.regions[region.index()].top.store(0, Relaxed);
        self.occupied[region.index() / 64].fetch_and(!(1 << (region.0 % 64)), Relaxed);
    }

    /// Takes back the slots that `kept` lacks, in one word of the bitmap that the caller owns.
    #[inline]
    pub(crate) fn retain_slots(&self, index: usize, kept: u64) {
        let bits = &self.slot_bits[index];
        bits.store(bits.load(Relaxed) & kept, Relaxed);
    }

    /// Sets the bits of `words` in a region that only the caller writes, and so without a locked
    /// instruction. Sweeps and the verifier see them once the last has gone through `declare`.
    #[inline]
    pub(crate) fn declare_owned(&self, words: Range<usize>) {
        for (index, mask) in bits::words(words) {
            let bits = &self.slot_bits[index];
            bits.store(bits.load(Relaxed) | mask, Relaxed);
        }
    }

    /// Whether the word at `index` holds a reference.
    pub(crate) fn is_slot(&self, index: usize) -> bool {
        self.slot_bits[index / 64].load(Relaxed) >> (index % 64) & 1 == 1
    }

    /// Those of `words` that hold references.
    pub(crate) fn declared(&self, words: Range<usize>) -> impl Iterator<Item = usize> {
        bits::words(words).flat_map(|(index, mask)| {
            bits::ones(self.slot_bits[index].load(Relaxed) & mask).map(move |bit| index * 64 + bit)
        })
    }

    /// Whether `target` has a remembered set.
    #[inline]
    pub(crate) fn is_tracked(&self, target: Region) -> bool {
        self.tracks_old || self.kind(target) != RegionKind::Old
    }

    /// Stores zero into each of `words`.
    pub(crate) fn zero(&self, words: Range<usize>) {
        bulk::zero(&self.words[words]);
    }
}
