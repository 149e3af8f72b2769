//! One target's cards in one source span, in a single word.
//!
//! ```text
//! 63     44 43  40 39                   8 7      0
//! | target | 1..3 |    that many 11-bit cards    |    inline
//! | target | 4    |                              |    every card
//! | target | 8..  | place among the lines | count |    an array of 32 or 64 cards
//! | target | 15   | place among the lines |       |    a bitmap
//! ```

use crate::heap::Region;
use crate::remset::Spans;

const CARD_BITS: u32 = Spans::MAX_SHIFT;
const TAG_SHIFT: u32 = 40;
const TARGET_SHIFT: u32 = 44;

pub(super) const INLINE_CARDS: usize = 3;
const WHOLE: u64 = 4;
const ARRAY: u64 = 8;
const BITMAP: u64 = 15;

/// The lowest bit of each inline card.
const ONES: u64 = 1 | 1 << CARD_BITS | 1 << (2 * CARD_BITS);

/// A cell of a row's table. Zero is a vacant one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Container(u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Vacant,
    Inline,
    Array,
    Bitmap,
    /// Every card of the span.
    Whole,
}

impl Container {
    /// Places that are not in use repeat the first card, so that a search can ignore the count.
    #[inline]
    pub(super) fn with_card(target: Region, offset: u16) -> Self {
        Self::new(target, 1, u64::from(offset) * ONES)
    }

    pub(super) fn array(target: Region, class: usize, place: usize, len: usize) -> Self {
        Self::new(target, ARRAY + class as u64, (place as u64) << 8 | len as u64)
    }

    pub(super) fn bitmap(target: Region, place: usize) -> Self {
        Self::new(target, BITMAP, (place as u64) << 8)
    }

    pub(super) fn whole(target: Region) -> Self {
        Self::new(target, WHOLE, 0)
    }

    #[inline]
    fn new(target: Region, tag: u64, payload: u64) -> Self {
        Self(u64::from(target.0) << TARGET_SHIFT | tag << TAG_SHIFT | payload)
    }

    #[inline]
    pub(super) fn is_vacant(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub(super) fn target(self) -> Region {
        Region((self.0 >> TARGET_SHIFT) as u32)
    }

    #[inline]
    fn tag(self) -> u64 {
        self.0 >> TAG_SHIFT & 0xf
    }

    #[inline]
    pub(super) fn form(self) -> Form {
        match self.tag() {
            BITMAP => Form::Bitmap,
            ARRAY.. => Form::Array,
            WHOLE.. => Form::Whole,
            1.. => Form::Inline,
            0 => Form::Vacant,
        }
    }

    #[inline]
    pub(super) fn is_bitmap(self) -> bool {
        self.tag() == BITMAP
    }

    /// Whether it is an array or a bitmap.
    #[inline]
    pub(super) fn has_block(self) -> bool {
        self.tag() >= ARRAY
    }

    /// Whether it is a bitmap, or an array that is not full.
    #[inline]
    pub(super) fn has_room(self) -> bool {
        // It is 0 for the other forms.
        const ROOM: [u8; 16] = [0, 0, 0, 0, 0, 0, 0, 0, 32, 64, 0, 0, 0, 0, 0, 1];
        (self.0 as u8) < ROOM[self.tag() as usize]
    }

    /// The first line of an array or a bitmap.
    #[inline]
    pub(super) fn place(self) -> usize {
        (self.0 >> 8) as u32 as usize
    }

    pub(super) fn moved_to(self, place: usize) -> Self {
        Self(self.0 & !(u64::from(u32::MAX) << 8) | (place as u64) << 8)
    }

    /// An array's size class, and a larger number for a bitmap.
    #[inline]
    pub(super) fn class(self) -> usize {
        (self.tag() % ARRAY) as usize
    }

    /// The lines of its block, if it has one.
    #[inline]
    pub(super) fn lines(self, bitmap_class: usize) -> usize {
        usize::from(self.has_block()) << self.class().min(bitmap_class)
    }

    /// The cards in an array.
    #[inline]
    pub(super) fn len(self) -> usize {
        usize::from(self.0 as u8)
    }

    #[inline]
    pub(super) fn lengthened(self, cards: usize) -> Self {
        Self(self.0 + cards as u64)
    }

    /// Searches all inline cards at once, by looking for one that differs in no bit.
    #[inline]
    pub(super) fn has_inline(self, offset: u16) -> bool {
        let differences = self.0 ^ (u64::from(offset) * ONES);
        differences.wrapping_sub(ONES) & !differences & ONES << (CARD_BITS - 1) != 0
    }

    /// This container with one more inline card, if there is room.
    #[inline]
    pub(super) fn push_inline(self, offset: u16) -> Option<Self> {
        let cards = (self.0 << CARD_BITS | u64::from(offset)) % (1 << (3 * CARD_BITS));
        (self.tag() < INLINE_CARDS as u64).then(|| Self::new(self.target(), self.tag() + 1, cards))
    }

    pub(super) fn inline_cards(self) -> impl Iterator<Item = u16> {
        (0..self.tag() as u32).map(move |at| (self.0 >> (at * CARD_BITS)) as u16 % (1 << CARD_BITS))
    }
}
