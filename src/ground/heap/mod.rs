//! A row of equal regions of 4-byte words, and the tables that cover it.
//!
//! ```
//! use cardmark::heap::{Geometry, Heap, RegionKind::*};
//!
//! let heap = Heap::new(Geometry::new(1024, 128, 3)?, &[Old, Humongous, Continuation])?;
//! let slot = heap.slot(8)?;
//! assert!(heap.load(slot).is_null());
//! assert_eq!(heap.address(heap.reference(2100)?), Some(1024));
//! # Ok::<(), cardmark::Error>(())
//! ```

mod address;
mod bulk;
mod card_state;
mod geometry;
mod kind;
mod lifecycle;
mod outside;
mod runtime;

use std::ops::Range;
use std::sync::Arc;

pub use address::{Card, Ref, Region, Slot, Slots};
pub use card_state::CardState;
pub use geometry::Geometry;
pub(crate) use geometry::WORD;
pub use kind::RegionKind;
pub(crate) use lifecycle::Tracking;
pub(crate) use outside::{Outside, References, Sought};
pub(crate) use runtime::Addresses;
pub use runtime::{Layout, Runtime};

use crate::ground::bits;
use crate::ground::error::require;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU8, AtomicU32, AtomicU64, Table, View};
use crate::{Error, Result};

/// Every table over the heap's words reserves address space for all 2^32 of them. Any slot, even
/// another heap's, is then in bounds, and no fast path needs a check.
pub(crate) const WORD_REACH: usize = 1 << 32;

/// The words themselves reach a little further, so that any short run of them is in bounds too.
const RUN_REACH: usize = WORD_REACH + u16::MAX as usize;

/// The memory that mutators store into. It takes 16 GiB of address space, and pages as touched.
pub struct Heap {
    geometry: Geometry,
    words: Table<AtomicU32>,
    /// A bit for each word that holds a reference, so that cards are scanned without parsing.
    slot_bits: Table<AtomicU64>,
    regions: Arc<[RegionState]>,
    /// A bit for each region that has a slot.
    occupied: Box<[AtomicU64]>,
    has_huge_pages: std::sync::atomic::AtomicBool,
    /// Whether all old regions have remembered sets. If not, a collector may still track some.
    pub(crate) tracks_old: bool,
    /// 1 for each region that has no set, null's included, as barriers read it. It changes only in
    /// pauses, which order it.
    untracked: Table<AtomicU8>,
    /// Present if a runtime finds the slots.
    outside: Option<Arc<Outside>>,
    /// Present if a walk finds them for scans of cards alone.
    card_walker: Option<Arc<Outside>>,
}

struct RegionState {
    kind: AtomicU32,
    /// The region in which this one's object starts: itself, unless it is a continuation.
    start: AtomicU32,
    /// The region's words up to its last slot.
    top: AtomicU32,
    /// An old region's [`Tracking`], unless all of them are tracked.
    tracking: AtomicU32,
}

impl RegionState {
    #[inline]
    fn kind(&self) -> RegionKind {
        RegionKind::ALL[self.kind.load(Relaxed) as usize]
    }
}

impl Heap {
    /// A heap with one region of each of `kinds`, and no slots yet.
    ///
    /// # Errors
    /// If `kinds` does not match the geometry, a continuation continues nothing, or the system
    /// refuses the address space.
    pub fn new(geometry: Geometry, kinds: &[RegionKind]) -> Result<Self> {
        // A set may have been handed the geometry of a heap dump, which references cannot reach.
        Geometry::new(geometry.region_size(), geometry.card_size(), geometry.regions())?;
        Self::of_any_size(geometry, kinds)
    }

    /// Its words must still have 32-bit indices.
    fn of_any_size(geometry: Geometry, kinds: &[RegionKind]) -> Result<Self> {
        require!(
            kinds.len() == geometry.regions(),
            "{} kinds were given for {} regions",
            kinds.len(),
            geometry.regions()
        );
        let mut regions = Vec::with_capacity(kinds.len());
        let mut start = 0;
        for (index, &kind) in kinds.iter().enumerate() {
            if kind == RegionKind::Continuation {
                require!(
                    kinds[start] == RegionKind::Humongous,
                    "region {index} is hcont, but does not follow a humongous or hcont region"
                );
            } else {
                start = index;
            }
            regions.push(RegionState {
                kind: AtomicU32::new(kind as u32),
                start: AtomicU32::new(start as u32),
                top: AtomicU32::new(0),
                tracking: AtomicU32::new(Tracking::Untracked as u32),
            });
        }
        let untracked =
            Table::<AtomicU8>::reaching(kinds.len() + 1, WORD_REACH >> geometry.region_shift)?;
        untracked[0].store(1, Relaxed);
        Ok(Self {
            untracked,
            geometry,
            words: Table::reaching(geometry.words(), RUN_REACH)?,
            slot_bits: Table::new(geometry.words().div_ceil(64))?,
            regions: regions.into(),
            occupied: (0..kinds.len().div_ceil(64)).map(|_| AtomicU64::new(0)).collect(),
            has_huge_pages: false.into(),
            tracks_old: true,
            outside: None,
            card_walker: None,
        })
    }

    /// This heap, with no remembered sets for old regions. Young and humongous ones keep theirs.
    #[must_use]
    pub fn tracking_young_only(mut self) -> Self {
        self.tracks_old = false;
        self.geometry.all_regions().for_each(|region| self.show_tracking(region));
        self
    }

    /// Whether every old region has a remembered set.
    pub fn tracks_all(&self) -> bool {
        self.tracks_old
    }

    /// The heap's sizes.
    #[inline]
    pub fn geometry(&self) -> Geometry {
        self.geometry
    }

    /// What `region` is used for.
    ///
    /// # Panics
    /// If the heap has no such region.
    #[inline]
    pub fn kind(&self, region: Region) -> RegionKind {
        self.regions[region.index()].kind()
    }

    /// Whether `value` points into a young region.
    #[inline(always)]
    pub(crate) fn is_young(&self, value: Ref) -> bool {
        let state =
            self.regions.get((value.0 >> self.geometry.region_shift).wrapping_sub(1) as usize);
        state.is_some_and(|state| state.kind.load(Relaxed) == RegionKind::Young as u32)
    }

    /// [`kind`](Self::kind), for whoever cannot borrow the heap.
    pub(crate) fn kinds(&self) -> impl Fn(Region) -> RegionKind + use<> {
        let regions = Arc::clone(&self.regions);
        move |region| regions[region.index()].kind()
    }

    /// A reference to the object at `address`.
    ///
    /// An address in a continuation gives the start of its object. No reference then points into
    /// a continuation, and `slot ^ value` is an exact same-region filter in barriers and scans.
    ///
    /// # Errors
    /// If the address is unaligned, outside the heap or in a free region.
    pub fn reference(&self, address: u64) -> Result<Ref> {
        let region = self.check(address)?;
        let start = Region(self.regions[region.index()].start.load(Relaxed));
        if start != region {
            return Ok(Ref(self.geometry.words_of(start).start as u32));
        }
        Ok(Ref(self.geometry.word_at(address)))
    }

    /// The address that `reference` points to, unless it is null.
    pub fn address(&self, reference: Ref) -> Option<u64> {
        (!reference.is_null()).then(|| self.geometry.address_of(reference.0))
    }

    /// Declares that the word at `address` holds a reference.
    ///
    /// # Errors
    /// If the address is unaligned, outside the heap or in a free region.
    pub fn slot(&self, address: u64) -> Result<Slot> {
        Ok(self.slots(address, 1)?.at(0))
    }

    /// Declares that `count` words from `address` hold references.
    ///
    /// # Errors
    /// If any of them is unaligned, outside the heap or in a free region.
    pub fn slots(&self, address: u64, count: usize) -> Result<Slots> {
        let first = self.check(address)?;
        let length = WORD.saturating_mul(count.saturating_sub(1) as u64);
        let last = self.check(address.saturating_add(length))?;
        for region in first.0 + 1..last.0 {
            self.check(u64::from(region) * self.geometry.region_size())?;
        }
        let slots = Slots { first: self.geometry.word_at(address), len: count as u32 };
        self.declare(slots);
        Ok(slots)
    }

    /// The reference in `slot`.
    #[inline]
    pub fn load(&self, slot: Slot) -> Ref {
        match self.outside() {
            None => Ref(self.view().word(slot).load(Relaxed)),
            Some(outside) => outside.load_word(self, slot),
        }
    }

    /// Copies as `memmove` does, but a whole word at a time, since scans may be reading.
    pub(crate) fn copy(&self, from: Slots, to: Slots) {
        assert_eq!(from.len, to.len, "a copy's source and destination differ in length");
        bulk::copy(&self.words[from.words()], &self.words[to.words()]);
    }

    /// The region of an address that can be a slot or a value.
    pub(crate) fn check(&self, address: u64) -> Result<Region> {
        let refuse = |problem| Err(Error::Address { address, problem });
        if address >= self.geometry.heap_size() {
            return refuse("is outside the heap");
        }
        if !address.is_multiple_of(WORD) {
            return refuse("is unaligned: not a multiple of 4");
        }
        let region = self.geometry.region_at(self.geometry.word_at(address));
        if self.kind(region) == RegionKind::Free {
            return refuse("is in a free region");
        }
        Ok(region)
    }

    /// Shows `slots` to scans, sweeps and the verifier.
    pub(crate) fn declare(&self, slots: Slots) {
        let Some(last) = slots.iter().next_back() else { return };
        for (index, mask) in bits::words(slots.words()) {
            self.slot_bits[index].fetch_or(mask, Relaxed);
        }
        let regions = self.geometry.region_at(slots.first).0..=self.geometry.region_at(last.0).0;
        for region in regions.map(Region) {
            let words = self.geometry.words_of(region);
            let top = slots.words().end.min(words.end) - words.start;
            self.regions[region.index()].top.fetch_max(top as u32, Relaxed);
            self.occupied[region.index() / 64].fetch_or(1 << (region.0 % 64), Relaxed);
        }
    }

    /// The words of `region` up to its last slot.
    pub(crate) fn used_words(&self, region: Region) -> Range<usize> {
        let start = self.geometry.words_of(region).start;
        start..start + self.regions[region.index()].top.load(Relaxed) as usize
    }

    /// Those of `regions` that have slots and whose references are remembered.
    pub(crate) fn sources(&self, regions: Range<usize>) -> impl Iterator<Item = Region> {
        bits::words(regions)
            .flat_map(|(index, mask)| {
                let occupied = self.occupied[index].load(Relaxed) & mask;
                bits::ones(occupied).map(move |bit| Region((index * 64 + bit) as u32))
            })
            .filter(|&region| self.kind(region).is_source())
    }

    /// Trades memory for fewer TLB misses, as a VM would. For heaps that are used densely.
    pub(crate) fn prefer_huge_pages(&self) {
        self.words.prefer_huge_pages(0..self.words.len());
        self.slot_bits.prefer_huge_pages(0..self.slot_bits.len());
        self.has_huge_pages.store(true, Relaxed);
    }

    /// Whether the tables that cover this heap should have huge pages too.
    pub(crate) fn has_huge_pages(&self) -> bool {
        self.has_huge_pages.load(Relaxed)
    }

    #[inline]
    pub(crate) fn words(&self) -> &[AtomicU32] {
        &self.words
    }

    #[inline]
    pub(crate) fn slot_bits(&self) -> &[AtomicU64] {
        &self.slot_bits
    }

    #[inline]
    pub(crate) fn view(&self) -> WordView<'_> {
        WordView(self.words.view())
    }
}

/// The heap's base address, as a fast path keeps it in a register.
#[derive(Clone, Copy)]
pub(crate) struct WordView<'a>(View<'a, AtomicU32>);

impl<'a> WordView<'a> {
    #[inline(always)]
    pub(crate) fn word(&self, slot: Slot) -> &'a AtomicU32 {
        // SAFETY: the table reaches every 32-bit index.
        unsafe { self.0.get(slot.0 as usize) }
    }

    /// The `len` words from `first`.
    #[inline(always)]
    pub(crate) fn run(&self, first: u32, len: u16) -> &'a [AtomicU32] {
        // SAFETY: the table reaches every 32-bit index plus every 16-bit length.
        unsafe { self.0.slice(first as usize, len.into()) }
    }

    /// The 64 words that one word of the slot bitmap covers, for a vector load.
    #[cfg(not(cardmark_loom))]
    #[inline(always)]
    pub(crate) fn group(&self, index: usize) -> &'a [AtomicU32; 64] {
        // SAFETY: the table reaches every 32-bit index, and so the whole of any aligned group.
        unsafe { self.0.array((index * 64) as u32 as usize) }
    }
}
