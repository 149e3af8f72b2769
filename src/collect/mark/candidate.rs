//! An old region that is worth evacuating, and what that would cost.

use crate::heap::{Geometry, Region};

/// Finding, updating and remembering one reference takes about as long as copying this many words.
const WORDS_PER_REFERRER: usize = 16;

pub(in crate::collect) struct Candidate {
    pub(in crate::collect) region: Region,
    pub(in crate::collect) price: Price,
}

/// What an evacuation has to do for some regions.
#[derive(Clone, Copy, Default)]
pub(in crate::collect) struct Price {
    pub(in crate::collect) live_words: usize,
    /// The references into them that marking met, or the cards in their sets if those are more.
    pub(in crate::collect) referrers: usize,
}

impl Price {
    /// As words to copy.
    pub(in crate::collect) fn words(self) -> usize {
        self.live_words + self.referrers * WORDS_PER_REFERRER
    }

    /// No heap has more references than live words. Regions are *popular* if they are so far past
    /// that share that the excess costs more than copying a whole region.
    pub(in crate::collect) fn is_popular(self, geometry: Geometry) -> bool {
        let excess = self.referrers.saturating_sub(self.live_words);
        excess * WORDS_PER_REFERRER > 1 << geometry.region_shift
    }
}

impl std::iter::Sum for Price {
    fn sum<I: Iterator<Item = Self>>(prices: I) -> Self {
        prices.fold(Self::default(), |sum, price| Self {
            live_words: sum.live_words + price.live_words,
            referrers: sum.referrers + price.referrers,
        })
    }
}
