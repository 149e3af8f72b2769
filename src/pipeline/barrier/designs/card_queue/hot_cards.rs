//! Finding the clean cards that filtered stores keep coming back to.
//!
//! Counting is a store, and one more store holds up a mutator whose own ones miss the cache. So the
//! count stops while it finds nothing.

use std::cell::Cell;

use crate::barrier::rarely;
use crate::protocol::Unit;

/// One filtered store in this many is sampled. An array that is being cleared is met once a card
/// at most, and a prime falls in step with no loop.
const PERIOD: u32 = 257;

const REMEMBERED: usize = 64;

/// The samples that may find no hot card before the count stops.
const PATIENCE: u32 = 256;

/// It then takes one sample for each so many calls of [`HotCards::look_again`].
const CALLS_PER_SAMPLE: u32 = 4;

pub(super) struct HotCards {
    /// 0 while the count has stopped.
    until_sample: Cell<u32>,
    misses: Cell<u32>,
    calls: Cell<u32>,
    /// The last card that was sampled, for each remainder. Card 0 is in null's region.
    sampled: [Cell<Unit>; REMEMBERED],
}

impl Default for HotCards {
    fn default() -> Self {
        let sampled = [const { Cell::new(0) }; REMEMBERED];
        Self { until_sample: PERIOD.into(), misses: 0.into(), calls: 0.into(), sampled }
    }
}

impl HotCards {
    /// Counts a filtered store to `card`, and says whether that has now been sampled twice.
    #[inline(always)]
    pub(super) fn is_hot(&self, card: Unit) -> bool {
        let Some(left) = self.until_sample.get().checked_sub(1) else { return false };
        self.until_sample.set(left);
        if left > 0 {
            return false;
        }
        rarely();
        let is_hot = self.sampled[card as usize % REMEMBERED].replace(card) == card;
        self.misses.update(|misses| if is_hot { 0 } else { misses.saturating_add(1) });
        self.until_sample.set(if self.misses.get() < PATIENCE { PERIOD } else { 0 });
        is_hot
    }

    pub(super) fn look_again(&self) {
        self.calls.update(|calls| (calls + 1) % CALLS_PER_SAMPLE);
        if self.calls.get() == 0 && self.until_sample.get() == 0 {
            self.until_sample.set(PERIOD);
        }
    }

    pub(super) fn look_afresh(&self) {
        self.misses.set(0);
        if self.until_sample.get() == 0 {
            self.until_sample.set(PERIOD);
        }
    }
}

#[test]
fn a_few_cards_are_found_hot_and_a_cleared_array_is_not() {
    let cards = HotCards::default();
    assert!((128..1 << 20).all(|slot| !cards.is_hot(slot / 128)));
    assert!((0..1 << 15).all(|_| !cards.is_hot(1)), "the count has stopped");
    (0..CALLS_PER_SAMPLE).for_each(|_| cards.look_again());
    assert!((0..1 << 15).all(|_| !cards.is_hot(1)), "it takes one sample");
    (0..CALLS_PER_SAMPLE).for_each(|_| cards.look_again());
    assert!((0..PERIOD).any(|_| cards.is_hot(1)));
    let mut hot = Vec::from_iter((0..1 << 15).map(|it| 1 + it % 32).filter(|&it| cards.is_hot(it)));
    hot.sort_unstable();
    hot.dedup();
    assert_eq!(hot, Vec::from_iter(1..=32));
}
