//! The tables that barriers mark: a byte for each card, or a bit for each slot.

use std::fmt;
use std::ops::Range;

use super::{Geometry, Slot, WORD_REACH};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU8, AtomicU64, Table, View};
use crate::{Result, bits};

/// A card's byte in the card table.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct CardState(pub(crate) u8);

impl CardState {
    /// Nothing is pending: the next store that matters must mark the card.
    pub const CLEAN: Self = Self(0);
    /// Marked, and waiting for refinement.
    pub const DIRTY: Self = Self(1);
    /// Found to point into young regions, and left to the drain.
    pub const DEFERRED: Self = Self(2);
    /// Part of a young region, and so never refined.
    pub const YOUNG: Self = Self(3);

    /// Whether the card is young or deferred, so that a store to it cannot race with refinement.
    #[inline(always)]
    pub fn is_settled(self) -> bool {
        self.0 >= Self::DEFERRED.0
    }
}

impl fmt::Display for CardState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(["clean", "dirty", "deferred", "young"][usize::from(self.0)])
    }
}

/// A byte for each card, indexed by a word's index shifted right.
pub(crate) struct CardTable {
    bytes: Table<AtomicU8>,
    shift: u32,
}

impl CardTable {
    pub(crate) fn new(geometry: Geometry) -> Result<Self> {
        let shift = geometry.card_shift;
        Ok(Self { bytes: Table::reaching(geometry.words() >> shift, WORD_REACH >> shift)?, shift })
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> CardState {
        CardState(self.bytes[index].load(Relaxed))
    }

    #[inline]
    pub(crate) fn set(&self, index: usize, state: CardState) {
        self.bytes[index].store(state.0, Relaxed);
    }

    pub(crate) fn fill(&self, indices: Range<usize>, state: CardState) {
        for byte in &self.bytes[indices] {
            byte.store(state.0, Relaxed);
        }
    }

    pub(crate) fn prefer_huge_pages(&self) {
        self.bytes.prefer_huge_pages(0..self.bytes.len());
    }

    pub(crate) fn bytes(&self) -> &[AtomicU8] {
        &self.bytes
    }

    #[inline]
    pub(crate) fn view(&self) -> CardView<'_> {
        CardView { bytes: self.bytes.view(), shift: self.shift }
    }
}

/// A card table's base and shift, as a fast path keeps them in registers.
pub(crate) struct CardView<'a> {
    bytes: View<'a, AtomicU8>,
    shift: u32,
}

impl<'a> CardView<'a> {
    #[inline(always)]
    pub(crate) fn shift(&self) -> u32 {
        self.shift
    }

    #[inline(always)]
    pub(crate) fn byte(&self, slot: Slot) -> &'a AtomicU8 {
        // SAFETY: the table reaches every 32-bit index, shifted by this same amount.
        unsafe { self.bytes.get((slot.0 >> self.shift) as usize) }
    }
}

/// A bit for each word, set while its slot needs no logging.
pub(crate) struct SlotLog(Table<AtomicU64>);

impl SlotLog {
    pub(crate) fn new(geometry: Geometry) -> Result<Self> {
        Table::reaching(geometry.words().div_ceil(64), WORD_REACH / 64).map(Self)
    }

    pub(crate) fn fill(&self, words: Range<usize>, logged: bool) {
        for (index, mask) in bits::words(words) {
            if mask == u64::MAX {
                self.0[index].store(if logged { mask } else { 0 }, Relaxed);
            } else if logged {
                self.0[index].fetch_or(mask, Relaxed);
            } else {
                self.0[index].fetch_and(!mask, Relaxed);
            }
        }
    }

    pub(crate) fn prefer_huge_pages(&self) {
        self.0.prefer_huge_pages(0..self.0.len());
    }

    pub(crate) fn any_logged(&self, words: Range<usize>) -> bool {
        bits::words(words).any(|(index, mask)| self.0[index].load(Relaxed) & mask != 0)
    }

    #[inline]
    pub(crate) fn view(&self) -> LogView<'_> {
        LogView(self.0.view())
    }
}

/// A slot log's base, as a fast path keeps it in a register.
pub(crate) struct LogView<'a>(View<'a, AtomicU64>);

impl<'a> LogView<'a> {
    /// The word that holds the bits of `slot` and its neighbours.
    #[inline(always)]
    pub(crate) fn word(&self, slot: Slot) -> &'a AtomicU64 {
        // SAFETY: the table reaches every 32-bit index, divided by 64.
        unsafe { self.0.get(slot.0 as usize / 64) }
    }

    #[inline(always)]
    pub(crate) fn is_logged(&self, slot: Slot) -> bool {
        self.word(slot).load(Relaxed) & Self::bit(slot) != 0
    }

    /// Sets the slot's bit, and says whether this call was the one to do so.
    #[inline(always)]
    pub(crate) fn log(&self, slot: Slot) -> bool {
        self.word(slot).fetch_or(Self::bit(slot), Relaxed) & Self::bit(slot) == 0
    }

    #[inline]
    pub(crate) fn unlog(&self, slot: Slot) {
        self.word(slot).fetch_and(!Self::bit(slot), Relaxed);
    }

    #[inline(always)]
    fn bit(slot: Slot) -> u64 {
        1 << (slot.0 % 64)
    }
}
