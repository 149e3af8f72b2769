//! The sizes of containers, which are those that JDK 21 chooses for the same regions and cards.

use crate::heap::{Card, Geometry};
use crate::sync::capacity;

/// A container that is not inline starts with a word for its lock, and one for its count.
pub(super) const HEADER: usize = 2;

/// A node of a set's hash table: the next node, a card region, and its container.
pub(super) const NODE: usize = 3;

/// The 16-bit cards in a word of an array.
pub(super) const LANES: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// The bits of a card's offset in its card region: a region, or 65,536 cards of a larger one.
    pub(super) card_bits: u32,
    pub(super) inline_cards: usize,
    pub(super) array_cards: usize,
    /// The bits of a card's offset in its bucket of a howl.
    pub(super) bucket_bits: u32,
}

impl Layout {
    pub(super) fn new(geometry: Geometry) -> Self {
        let card_bits = geometry.cards_per_region().ilog2().min(u16::BITS);
        let inline_cards = (59 / card_bits.max(1) as usize).min(7);
        let mebibytes = (geometry.region_size() >> 20).clamp(1, 512) as usize;
        let array_cards = (2 * inline_cards).max(8 * mebibytes).next_multiple_of(LANES);
        // A howl's arrays together take at most half as much as one bitmap of the card region.
        let buckets = ((1 << card_bits) / 16 / (2 * array_cards)).clamp(1, 8);
        Self {
            card_bits,
            inline_cards: capacity(inline_cards, 1),
            array_cards: capacity(array_cards, (1 << card_bits >> 2).max(2)),
            bucket_bits: card_bits.saturating_sub(capacity(buckets, 2).ilog2()),
        }
    }

    /// A card's region, and its offset there.
    #[inline]
    pub(super) fn split(self, card: Card) -> (u32, u32) {
        (card.0 >> self.card_bits, card.0 & ((1 << self.card_bits) - 1))
    }

    pub(super) fn buckets(self) -> usize {
        1 << (self.card_bits - self.bucket_bits)
    }

    pub(super) fn words(self, kind: Kind) -> usize {
        match kind {
            Kind::Node => NODE,
            Kind::Array => HEADER + self.array_cards.div_ceil(LANES),
            Kind::Bitmap => HEADER + (1usize << self.bucket_bits).div_ceil(64),
            Kind::Howl => HEADER + self.buckets(),
        }
    }
}

/// What a set allocates, each from a pool of its own.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Node,
    Array,
    Bitmap,
    Howl,
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As `-XX:+PrintFlagsFinal` gives `G1RemSetArrayOfCardsEntries` and `G1RemSetHowlNumBuckets`.
    #[test]
    fn sizes_are_those_of_jdk_21() {
        for (mebibytes, array, buckets) in [(1, 12, 4), (2, 16, 8), (4, 32, 8), (32, 256, 8)] {
            let layout = Layout::new(Geometry::new(mebibytes << 20, 512, 2).unwrap());
            assert_eq!((layout.array_cards, layout.buckets()), (array, buckets));
        }
    }
}
