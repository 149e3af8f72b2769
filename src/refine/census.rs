//! Estimating how many cards are in use, from how many of one batch are dirty again by the next.

use crate::heap::{CardState, CardTable};
use crate::queue::Unit;
use crate::sync::capacity;

/// Cards that are kept from each batch. Under loom there are none, since this decides only speed.
const SAMPLE: usize = capacity(256, 0);

#[derive(Default)]
pub(super) struct Census {
    sample: Vec<Unit>,
}

impl Census {
    /// The number of cards in use, unless too many to tell. `batch` has yet to be cleaned.
    pub(super) fn estimate(&mut self, table: &CardTable, batch: &[Unit]) -> Option<usize> {
        let is_dirty = |&&unit: &&Unit| table.get(unit as usize) == CardState::DIRTY;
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
    use crate::heap::Geometry;

    #[test]
    fn the_estimate_is_the_batch_over_the_share_that_is_dirty_again() {
        let table = CardTable::new(Geometry::new(1 << 20, 512, 1).unwrap()).unwrap();
        let (mut census, first) = (Census::default(), Vec::from_iter(0..1000));
        assert_eq!(census.estimate(&table, &first), None, "there is no earlier batch");
        assert_eq!(census.estimate(&table, &first), None, "no card has come back");
        table.fill(800..1800, CardState::DIRTY);
        assert_eq!(census.estimate(&table, &Vec::from_iter(800..1800)), Some(5000));
    }
}
