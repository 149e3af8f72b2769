//! Remembered sets as one ordered set for each target, so that a pause reads cards in address order.

use std::collections::BTreeSet;

use cardmark::heap::Card;
use cardmark::remset::{Entry, RegionSet, RemSet, Strategy, Tally};
// This is parking_lot's mutex, or loom's under `--cfg cardmark_loom`.
use cardmark::sync::Mutex;

/// The strategy, as a registry and the models take it.
pub const ORDERED: Strategy =
    Strategy::new("ordered", "A lock and a B-tree for each target", |config| {
        Ok(Box::new(Ordered((0..config.geometry.regions()).map(|_| Mutex::default()).collect())))
    });

struct Ordered(Vec<Mutex<BTreeSet<Card>>>);

impl RemSet for Ordered {
    fn insert(&self, entries: &[Entry]) -> Tally {
        let mut tally = Tally::default();
        for entry in entries {
            let set = &self.0[entry.target.0 as usize];
            let is_new = set.lock().insert(entry.card);
            tally.duplicates += usize::from(!is_new);
        }
        tally
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        for target in targets.iter() {
            self.0[target.0 as usize].lock().iter().for_each(|&card| visit(Entry { card, target }));
        }
    }

    fn clear(&mut self, targets: &RegionSet) {
        targets.iter().for_each(|target| self.0[target.0 as usize].get_mut().clear());
    }

    /// An estimate: a B-tree does not say what it has allocated, and its nodes are about half full.
    fn bytes(&self) -> usize {
        let cards: usize = self.0.iter().map(|set| set.lock().len()).sum();
        size_of_val(&self.0[..]) + 2 * cards * size_of::<Card>()
    }
}
