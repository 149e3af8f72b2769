//! Changing what a region is used for, and the bulk writes of whoever owns one.

use std::ops::Range;

use super::{Heap, Ref, Region, RegionKind, bulk};
use crate::ground::bits;
use crate::sync::Ordering::Relaxed;

/// The state of a region's remembered set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tracking {
    Untracked,
    /// New references are entered, but older ones may be missing.
    Rebuilding,
    Complete,
}

impl Heap {
    /// Gives `region` its kind, and the region in which its object starts.
    pub(crate) fn set_kind(&self, region: Region, kind: RegionKind, start: Region) {
        let state = &self.regions[region.index()];
        state.start.store(start.0, Relaxed);
        state.kind.store(kind as u32, Relaxed);
        self.set_tracking(region, Tracking::Untracked);
    }

    /// Takes back every slot of `region`, in a pause.
    pub(crate) fn erase_slots(&self, region: Region) {
        for (index, mask) in bits::words(self.used_words(region)) {
            self.retain_slots(index, !mask);
        }
        self.regions[region.index()].top.store(0, Relaxed);
        self.occupied[region.index() / 64].fetch_and(!(1 << (region.0 % 64)), Relaxed);
    }

    /// Gives the memory of free regions back to the system, in a pause.
    #[cfg(feature = "cli")]
    pub(crate) fn uncommit_free_regions(&self) {
        let is_free =
            |state: &super::RegionState| state.kind.load(Relaxed) == RegionKind::Free as u32;
        let mut first = 0;
        for run in self.regions.chunk_by(|a, b| is_free(a) == is_free(b)) {
            let start = self.geometry.words_of(Region(first)).start;
            if is_free(&run[0]) {
                self.words.uncommit(start..start + (run.len() << self.geometry.region_shift));
            }
            first += run.len() as u32;
        }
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

    /// Whether references into `target` are entered in a set. For a region in use, this changes only
    /// in pauses.
    #[inline]
    pub(crate) fn is_tracked(&self, target: Region) -> bool {
        fault!(TrackingBeginsLate => return self.tracking(target) == Tracking::Complete);
        self.tracking(target) != Tracking::Untracked
    }

    #[inline]
    pub(crate) fn tracking(&self, target: Region) -> Tracking {
        if self.tracks_old || self.kind(target) != RegionKind::Old {
            return Tracking::Complete;
        }
        let state = self.regions[target.index()].tracking.load(Relaxed);
        [Tracking::Untracked, Tracking::Rebuilding, Tracking::Complete][state as usize]
    }

    /// Matters only for an old region, in a heap that does not track them all.
    pub(crate) fn set_tracking(&self, region: Region, tracking: Tracking) {
        self.regions[region.index()].tracking.store(tracking as u32, Relaxed);
        fault!(BarrierMissesTracking => if tracking == Tracking::Rebuilding { return });
        self.show_tracking(region);
    }

    /// Tells barriers whether `region` has a set. Outside pauses only a free region changes its
    /// kind, to one that has a set too, so nothing is written then.
    pub(super) fn show_tracking(&self, region: Region) {
        let is_untracked = u8::from(self.tracking(region) == Tracking::Untracked);
        if self.untracked[region.index() + 1].load(Relaxed) != is_untracked {
            self.untracked[region.index() + 1].store(is_untracked, Relaxed);
        }
    }

    /// All ones, or zero if `value` is null or points into a region that has no set.
    #[inline(always)]
    pub(crate) fn mask_if_tracked(&self, value: Ref) -> u32 {
        let region = (value.0 >> self.geometry.region_shift) as usize;
        // SAFETY: the table reaches every 32-bit index, shifted by this same amount.
        u32::from(unsafe { self.untracked.view().get(region) }.load(Relaxed)).wrapping_sub(1)
    }

    /// Stores zero into each of `words`.
    pub(crate) fn zero(&self, words: Range<usize>) {
        bulk::zero(&self.words[words]);
    }
}
