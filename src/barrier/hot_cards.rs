//! Finding the clean cards that filtered stores keep coming back to.

use crate::queue::Unit;

/// One filtered store in this many is sampled. An array that is being cleared is met once a card
/// at most, and a prime falls in step with no loop.
const PERIOD: u32 = 257;

const REMEMBERED: usize = 64;

pub(super) struct HotCards {
    until_sample: u32,
    /// The last card that was sampled, for each remainder. Card 0 is in null's region.
    sampled: [Unit; REMEMBERED],
}

impl Default for HotCards {
    fn default() -> Self {
        Self { until_sample: PERIOD, sampled: [0; REMEMBERED] }
    }
}

impl HotCards {
    /// Counts a filtered store to `card`, and says whether that has now been sampled twice.
    #[inline(always)]
    pub(super) fn is_hot(&mut self, card: Unit) -> bool {
        self.until_sample -= 1;
        if self.until_sample > 0 {
            return false;
        }
        super::rarely();
        self.until_sample = PERIOD;
        std::mem::replace(&mut self.sampled[card as usize % REMEMBERED], card) == card
    }
}

#[test]
fn a_few_cards_are_found_hot_and_a_cleared_array_is_not() {
    let mut cards = HotCards::default();
    assert!((128..1 << 20).all(|slot| !cards.is_hot(slot / 128)));
    let mut hot = Vec::from_iter((0..1 << 15).map(|it| 1 + it % 32).filter(|&it| cards.is_hot(it)));
    hot.sort_unstable();
    hot.dedup();
    assert_eq!(hot, Vec::from_iter(1..=32));
}
