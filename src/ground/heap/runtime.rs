//! The boundary to a runtime that has a heap of its own.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::{Geometry, WORD, WORD_REACH};
use crate::Result;
use crate::ground::error::require;

/// What the pipeline asks of a runtime. Refiners call it while mutators run, on any thread.
///
/// The pipeline itself reads none of the runtime's memory. It asks only about aligned addresses
/// in regions that have been allocated as old or humongous.
pub trait Runtime: Send + Sync + 'static {
    /// Appends the address of each slot that lies in `card`, in any order, and returns true. A card
    /// may have no object under it, or one that begins before it.
    ///
    /// It returns false if the card cannot be parsed yet, as under a half-built object. The card
    /// then waits for the next pause, in which every card must parse.
    fn walk(&self, card: Range<usize>, slots: &mut Vec<usize>) -> bool;

    /// Loads `slot` atomically, and returns the address that it refers to. For null, an integer or
    /// the like, that is any address outside the heap. For a humongous object, it is one in the
    /// first region.
    fn load(&self, slot: usize) -> usize;

    /// Every running thread should [poll](crate::embed::Thread::poll) soon. A runtime whose threads
    /// do so only from its own safepoints arms those here, with release ordering, and each thread
    /// disarms its own before it polls. This must not block, or call the pipeline.
    fn request_polls(&self) {}
}

/// Where a runtime's heap lies, and how it divides. Sizes are in bytes, and powers of two.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Layout {
    /// Its addresses: 1 to 65,536 whole regions, from a multiple of the card size. Only regions in
    /// use need be mapped.
    pub memory: Range<usize>,
    /// The default is 1 MiB.
    pub region_size: usize,
    /// At most 64 KiB, and a heap has at most 2^30 cards. The default is 512.
    pub card_size: usize,
    /// A slot's size and alignment: 4, or by default 8.
    pub reference_size: usize,
    /// Whether old regions have remembered sets, so that collecting one does not scan the whole
    /// heap. The default is no.
    pub tracks_old: bool,
}

impl Layout {
    /// The defaults, over `memory`.
    pub fn new(memory: Range<usize>) -> Self {
        Self { memory, region_size: 1 << 20, card_size: 512, reference_size: 8, tracks_old: false }
    }

    /// The heap as the pipeline sees it, and the way from there to the runtime's addresses.
    pub(super) fn scaled(&self) -> Result<(Geometry, Addresses)> {
        let Self { region_size, card_size, reference_size, .. } = *self;
        let (base, size) = (self.memory.start, self.memory.len());
        require!(
            matches!(reference_size, 4 | 8),
            "a reference has 4 or 8 bytes, not {reference_size}"
        );
        Geometry::check_sizes(region_size as u64, card_size as u64)?;
        require!(
            (reference_size..=1 << 16).contains(&card_size),
            "a card has {reference_size} to 65,536 bytes, not {card_size}"
        );
        require!(
            base != 0 && base.is_multiple_of(card_size),
            "the heap's base, {base:#x}, is null or not a multiple of the card size, {card_size}"
        );
        let regions = size / region_size;
        require!(
            size.is_multiple_of(region_size) && (1..=Geometry::MAX_REGIONS).contains(&regions),
            "the heap's {size} bytes are not 1 to 65,536 whole regions of {region_size}"
        );
        require!(size / card_size <= 1 << 30, "the heap has over 2^30 cards of {card_size} bytes");
        let word = (size + region_size).div_ceil(WORD_REACH).next_power_of_two();
        let word = word.max(reference_size);
        let scale = |bytes: usize| (bytes / word) as u64 * WORD;
        let geometry = Geometry::wide(scale(region_size), scale(card_size), regions)?;
        let (word_shift, slot_shift) = (word.ilog2(), reference_size.ilog2());
        let first_word = 1 << geometry.region_shift;
        Ok((geometry, Addresses { base, size, word_shift, slot_shift, first_word }))
    }
}

/// Between a runtime's addresses and the pipeline's 32-bit indices of *words*.
///
/// A word is as long as a slot, unless the heap has too many of those to number. Then it is
/// *shared*: its index stands for each slot in it, and only a walk can tell them apart.
#[derive(Clone, Copy)]
pub(crate) struct Addresses {
    pub(crate) base: usize,
    pub(crate) size: usize,
    pub(crate) word_shift: u32,
    pub(crate) slot_shift: u32,
    /// Null's region comes before it.
    pub(crate) first_word: u32,
}

impl Addresses {
    /// Those of our own heap.
    pub(super) fn own(geometry: Geometry) -> Self {
        let (size, shift) = (geometry.heap_size() as usize, WORD.ilog2());
        let first_word = 1 << geometry.region_shift;
        Self { base: 0, size, word_shift: shift, slot_shift: shift, first_word }
    }

    /// The word that `address` is in, or null's if it is outside the heap.
    #[inline(always)]
    pub(crate) fn word(self, address: usize) -> u32 {
        let offset = address.wrapping_sub(self.base);
        let word = ((offset >> self.word_shift) as u32).wrapping_add(self.first_word);
        select_unpredictable(offset < self.size, word, 0)
    }

    /// Where `word` begins.
    #[inline(always)]
    pub(crate) fn address(self, word: usize) -> usize {
        self.base.wrapping_add(word.wrapping_sub(self.first_word as usize) << self.word_shift)
    }

    /// Whether `address` is in the heap, and aligned as a slot is.
    #[inline(always)]
    pub(crate) fn can_be_slot(self, address: usize) -> bool {
        address.wrapping_sub(self.base).rotate_right(self.slot_shift) < self.size >> self.slot_shift
    }

    pub(crate) fn shares_words(self) -> bool {
        self.word_shift > self.slot_shift
    }
}
