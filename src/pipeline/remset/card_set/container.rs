//! The word that holds a few cards, or says where a larger container is.
//!
//! ```text
//! 63                          5 4     2 1   0
//! | cards                      | count | 0   |    inline
//! | a place in the arena               | tag |    an array, a bitmap or a howl
//! ```

use super::layout::Layout;

const TAG_BITS: u32 = 2;
const FIRST_CARD: u32 = 5;

/// Zero is an empty one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Container(pub(super) u64);

pub(super) enum Form {
    Inline,
    Array(usize),
    Bitmap(usize),
    Howl(usize),
    /// Every card.
    Full,
}

impl Container {
    pub(super) const FULL: Self = Self(u64::MAX);

    pub(super) fn array(place: usize) -> Self {
        Self((place as u64) << TAG_BITS | 1)
    }

    pub(super) fn bitmap(place: usize) -> Self {
        Self((place as u64) << TAG_BITS | 2)
    }

    pub(super) fn howl(place: usize) -> Self {
        Self((place as u64) << TAG_BITS | 3)
    }

    #[inline]
    pub(super) fn form(self) -> Form {
        let place = (self.0 >> TAG_BITS) as usize;
        match self.0 % (1 << TAG_BITS) {
            0 => Form::Inline,
            1 => Form::Array(place),
            2 => Form::Bitmap(place),
            _ if self == Self::FULL => Form::Full,
            _ => Form::Howl(place),
        }
    }

    #[inline]
    fn count(self) -> u32 {
        (self.0 >> TAG_BITS) as u32 & 7
    }

    #[inline]
    pub(super) fn inline_cards(self, layout: Layout) -> impl Iterator<Item = u32> {
        let bits = layout.card_bits;
        (0..self.count())
            .map(move |index| (self.0 >> (FIRST_CARD + index * bits)) as u32 & ((1 << bits) - 1))
    }

    /// This container with one more inline card, if there is room.
    #[inline]
    pub(super) fn push_inline(self, card: u32, layout: Layout) -> Option<Self> {
        let shift = FIRST_CARD + self.count() * layout.card_bits;
        let has_room = (self.count() as usize) < layout.inline_cards;
        has_room.then(|| Self((self.0 + (1 << TAG_BITS)) | u64::from(card) << shift))
    }
}
