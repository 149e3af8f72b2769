//! How a heap divides into regions and cards.

use std::ops::Range;

use super::{Card, Region};
use crate::Result;
use crate::ground::error::require;

/// The bytes in a word, and so in a reference.
pub(crate) const WORD: u64 = 4;

/// The sizes of a heap, its regions and its cards.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Geometry {
    /// Turns a word's index into its region's, plus one.
    pub(crate) region_shift: u32,
    /// Turns a word's index into its place in a card table.
    pub(crate) card_shift: u32,
    regions: u32,
}

impl Geometry {
    /// 32-bit references reach this far, null's region included.
    pub(crate) const HEAP_LIMIT: u64 = 16 << 30;
    pub(crate) const MAX_REGIONS: usize = 1 << 16;
    pub(crate) const MAX_CARDS: u64 = 1 << 25;
    /// 1 TiB in regions of 1 MiB and cards of 512 bytes.
    pub(crate) const MAX_WIDE_REGIONS: usize = 1 << 20;
    const MAX_WIDE_CARDS: u64 = 1 << 31;

    /// Describes a heap of `regions` regions. Sizes are in bytes.
    ///
    /// # Errors
    /// Unless both sizes are powers of two with `4 ≤ card_size ≤ region_size`, and the heap is
    /// under 16 GiB with 1 to 65,536 regions and at most 2^25 cards.
    pub fn new(region_size: u64, card_size: u64, regions: usize) -> Result<Self> {
        Self::check_sizes(region_size, card_size)?;
        require!(regions > 0, "the heap has no regions");
        require!(regions <= Self::MAX_REGIONS, "{regions} regions are past the limit of 65,536");
        let bytes = region_size.saturating_mul(regions as u64);
        require!(
            bytes < Self::HEAP_LIMIT,
            "{regions} regions of {region_size} bytes are past the limit: a heap is under 16 GiB"
        );
        let cards = bytes / card_size;
        require!(cards <= Self::MAX_CARDS, "{cards} cards are past the limit of 2^25 (33,554,432)");
        Ok(Self::unchecked(region_size, card_size, regions))
    }

    /// Describes a heap whose words are not ours: a dump's, or a runtime's.
    pub(crate) fn wide(region_size: u64, card_size: u64, regions: usize) -> Result<Self> {
        Self::check_sizes(region_size, card_size)?;
        require!(regions > 0, "the heap has no regions");
        require!(
            regions <= Self::MAX_WIDE_REGIONS,
            "regions of {region_size} bytes are past the limit of 2^20 (1,048,576) in number"
        );
        require!(
            (region_size / card_size).saturating_mul(regions as u64) <= Self::MAX_WIDE_CARDS,
            "cards of {card_size} bytes are past the limit of 2^31 (2,147,483,648) in number"
        );
        Ok(Self::unchecked(region_size, card_size, regions))
    }

    fn unchecked(region_size: u64, card_size: u64, regions: usize) -> Self {
        Self {
            region_shift: (region_size / WORD).ilog2(),
            card_shift: (card_size / WORD).ilog2(),
            regions: regions as u32,
        }
    }

    pub(crate) fn check_sizes(region_size: u64, card_size: u64) -> Result<()> {
        require!(region_size.is_power_of_two(), "region size {region_size} is not a power of two");
        require!(card_size.is_power_of_two(), "card size {card_size} is not a power of two");
        require!(card_size >= WORD, "card size {card_size} is smaller than a 4-byte slot");
        require!(
            card_size <= region_size,
            "card size {card_size} is larger than the region size, {region_size}"
        );
        Ok(())
    }

    /// The bytes in a region.
    pub fn region_size(self) -> u64 {
        WORD << self.region_shift
    }

    /// The bytes in a card.
    pub fn card_size(self) -> u64 {
        WORD << self.card_shift
    }

    /// The number of regions.
    pub fn regions(self) -> usize {
        self.regions as usize
    }

    /// The number of cards.
    pub fn cards(self) -> usize {
        self.regions() * self.cards_per_region()
    }

    /// The region that `card` is part of.
    #[inline]
    pub fn region_of(self, card: Card) -> Region {
        Region(card.0 >> (self.region_shift - self.card_shift))
    }

    #[inline]
    pub(crate) fn cards_per_region(self) -> usize {
        1 << (self.region_shift - self.card_shift)
    }

    pub(crate) fn heap_size(self) -> u64 {
        self.region_size() * u64::from(self.regions)
    }

    pub(crate) fn all_regions(self) -> impl Iterator<Item = Region> {
        (0..self.regions).map(Region)
    }

    /// The number of words, null's region included.
    pub(crate) fn words(self) -> usize {
        (self.regions() + 1) << self.region_shift
    }

    #[inline]
    pub(crate) fn word_at(self, address: u64) -> u32 {
        (address / WORD) as u32 + (1 << self.region_shift)
    }

    pub(crate) fn address_of(self, word: u32) -> u64 {
        u64::from(word - (1 << self.region_shift)) * WORD
    }

    #[inline]
    pub(crate) fn region_at(self, word: u32) -> Region {
        Region((word >> self.region_shift) - 1)
    }

    #[inline]
    pub(crate) fn card_at(self, word: u32) -> Card {
        Card((word >> self.card_shift) - self.cards_per_region() as u32)
    }

    #[inline]
    pub(crate) fn words_of(self, region: Region) -> Range<usize> {
        (region.index() + 1) << self.region_shift..(region.index() + 2) << self.region_shift
    }
}
