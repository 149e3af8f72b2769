//! One target's cards in one source span, in a single word.
//!
//! ```text
//! 63      48 47  44 43                                 0
//! |  target | form | up to four 11-bit cards, or where a bitmap is |
//! ```

use super::super::Spans;
use crate::heap::Region;
use crate::sync::capacity;

const CARD_BITS: u32 = Spans::MAX_SHIFT;
const PAYLOAD_BITS: u32 = 4 * CARD_BITS;
const PAYLOAD: u64 = (1 << PAYLOAD_BITS) - 1;
const TARGET_SHIFT: u32 = 48;

/// The lowest bit of each inline card.
const LANES: u64 = 1 | 1 << CARD_BITS | 1 << (2 * CARD_BITS) | 1 << (3 * CARD_BITS);

/// Forms from 1 to this are counts of inline cards.
pub(super) const INLINE_CARDS: u64 = capacity(4, 1) as u64;
const BITMAP: u64 = 5;
const WHOLE: u64 = 6;

/// A cell of a row's table. Zero is a vacant one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Container(pub(super) u64);

pub(super) enum Form {
    Vacant,
    Inline,
    /// The bitmap's first word in the arena.
    Bitmap(usize),
    /// Every card of the span.
    Whole,
}

impl Container {
    /// Lanes that are not in use repeat the first card, so that a search can ignore the count.
    #[inline]
    pub(super) fn with_card(target: Region, offset: u32) -> Self {
        Self::new(target, 1, u64::from(offset) * LANES)
    }

    pub(super) fn with_bitmap(target: Region, bitmap: usize) -> Self {
        Self::new(target, BITMAP, bitmap as u64)
    }

    pub(super) fn whole(target: Region) -> Self {
        Self::new(target, WHOLE, 0)
    }

    #[inline]
    fn new(target: Region, form: u64, payload: u64) -> Self {
        Self(u64::from(target.0) << TARGET_SHIFT | form << PAYLOAD_BITS | payload)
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
        self.0 >> PAYLOAD_BITS & 0xf
    }

    #[inline]
    pub(super) fn form(self) -> Form {
        match self.tag() {
            BITMAP => Form::Bitmap((self.0 & PAYLOAD) as usize),
            1..BITMAP => Form::Inline,
            0 => Form::Vacant,
            _ => Form::Whole,
        }
    }

    /// Where the bitmap is, or 0 if there is none. It does not branch.
    #[inline]
    pub(super) fn bitmap_or_zero(self) -> usize {
        std::hint::select_unpredictable(self.tag() == BITMAP, (self.0 & PAYLOAD) as usize, 0)
    }

    /// Searches all four inline cards at once, by looking for a zero lane.
    #[inline]
    pub(super) fn has_inline(self, offset: u32) -> bool {
        let differences = self.0 ^ (u64::from(offset) * LANES);
        differences.wrapping_sub(LANES) & !differences & LANES << (CARD_BITS - 1) != 0
    }

    /// This container with one more inline card, if there is room.
    #[inline]
    pub(super) fn push_inline(self, offset: u32) -> Option<Self> {
        let payload = (self.0 << CARD_BITS | u64::from(offset)) & PAYLOAD;
        (self.tag() < INLINE_CARDS).then(|| Self::new(self.target(), self.tag() + 1, payload))
    }

    pub(super) fn inline_cards(self) -> impl Iterator<Item = u32> {
        (0..self.tag() as u32)
            .map(move |lane| (self.0 >> (lane * CARD_BITS)) as u32 % (1 << CARD_BITS))
    }
}
