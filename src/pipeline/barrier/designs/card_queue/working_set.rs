//! Estimating how many cards are in use, from how many of one batch are dirty again by the next.

use crate::heap::CardState;
use crate::protocol::{CardTable, Unit};
use crate::sync::capacity;

/// Cards that are kept from each batch. Under loom there are none, since this decides only speed.
const SAMPLE: usize = capacity(256, 0);

#[derive(Default)]
pub(super) struct WorkingSetEstimator {
    sample: Vec<Unit>,
}

impl WorkingSetEstimator {
    /// The number of cards in use, unless too many to tell. `batch` has yet to be cleaned.
    pub(super) fn estimate(&mut self, table: &CardTable, batch: &[Unit]) -> Option<usize> {
        let is_dirty = |&&unit: &&Unit| table.get(unit) == CardState::DIRTY;
        let dirty_again = self.sample.iter().filter(is_dirty).count();
        let estimate = (batch.len() * self.sample.len()).checked_div(dirty_again);
        self.sample.clear();
        self.sample.extend(batch.iter().step_by(batch.len() / (SAMPLE + 1) + 1).take(SAMPLE));
        estimate
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::{Geometry, Heap, RegionKind};

    #[test]
    fn the_estimate_is_the_batch_over_the_share_that_is_dirty_again() {
        let heap = Heap::new(Geometry::new(1 << 20, 512, 1).unwrap(), &[RegionKind::Old]).unwrap();
        let table = CardTable::new(&heap).unwrap();
        let (mut estimator, first) = (WorkingSetEstimator::default(), Vec::from_iter(0..1000));
        assert_eq!(estimator.estimate(&table, &first), None, "there is no earlier batch");
        assert_eq!(estimator.estimate(&table, &first), None, "no card has come back");
        (800..1800).for_each(|card| table.set(card, CardState::DIRTY));
        assert_eq!(estimator.estimate(&table, &Vec::from_iter(800..1800)), Some(5000));
    }
}
