//! Finding the clean cards that filtered stores keep coming back to.

use std::cell::Cell;

use crate::barrier::rarely;
use crate::protocol::Unit;

/// One filtered store in this many is sampled. An array that is being cleared is met once a card
/// at most, and a prime falls in step with no loop.
const PERIOD: u32 = 257;

const REMEMBERED: usize = 64;

pub(super) struct HotCards {
    until_sample: Cell<u32>,
    /// The last card that was sampled, for each remainder. Card 0 is in null's region.
    sampled: [Cell<Unit>; REMEMBERED],
}

impl Default for HotCards {
    fn default() -> Self {
        Self { until_sample: PERIOD.into(), sampled: [const { Cell::new(0) }; REMEMBERED] }
    }
}

impl HotCards {
    /// Counts a filtered store to `card`, and says whether that has now been sampled twice.
    #[inline(always)]
    pub(super) fn is_hot(&self, card: Unit) -> bool {
        self.until_sample.update(|left| left - 1);
        if self.until_sample.get() > 0 {
            return false;
        }
        rarely();
        self.until_sample.set(PERIOD);
        self.sampled[card as usize % REMEMBERED].replace(card) == card
    }
}

#[test]
fn a_few_cards_are_found_hot_and_a_cleared_array_is_not() {
    let cards = HotCards::default();
    assert!((128..1 << 20).all(|slot| !cards.is_hot(slot / 128)));
    let mut hot = Vec::from_iter((0..1 << 15).map(|it| 1 + it % 32).filter(|&it| cards.is_hot(it)));
    hot.sort_unstable();
    hot.dedup();
    assert_eq!(hot, Vec::from_iter(1..=32));
}
