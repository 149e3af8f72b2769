//! No sharing while mutators run, at the price of a merge in the pause.

use std::cell::RefCell;
use std::mem;

use crossbeam_utils::CachePadded;
use thread_local::ThreadLocal;

use super::hashed::SetsByTarget;
use super::{Entry, RegionSet, RemSet, Strategy, Tally};

/// `per-worker`: private sets on each refining thread, merged in each pause.
pub const PER_WORKER: Strategy = Strategy::new(
    "per-worker",
    "Private sets, merged in the timed pause before they are read",
    |_| Ok(Box::<PerWorker>::default()),
);

#[derive(Default)]
struct PerWorker {
    private: ThreadLocal<CachePadded<RefCell<Private>>>,
    merged: SetsByTarget,
    /// Inserts by the busiest thread before each merge, by the second busiest, and so on.
    loads: Vec<u64>,
}

#[derive(Default)]
struct Private {
    sets: SetsByTarget,
    inserts: u64,
}

impl RemSet for PerWorker {
    /// An entry that only another thread has seen is not counted as a duplicate.
    fn insert(&self, entries: &[Entry]) -> Tally {
        let mut private = self.private.get_or_default().borrow_mut();
        private.inserts += entries.len() as u64;
        Tally { duplicates: private.sets.insert(entries), contended: 0 }
    }

    fn settle(&mut self) {
        let mut shards: Vec<Private> =
            mem::take(&mut self.private).into_iter().map(|cell| cell.take()).collect();
        shards.sort_by_key(|shard| std::cmp::Reverse(shard.inserts));
        self.loads.resize(self.loads.len().max(shards.len()), 0);
        for (shard, load) in shards.into_iter().zip(&mut self.loads) {
            *load += shard.inserts;
            self.merged.merge(shard.sets);
        }
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        self.merged.read(targets, &mut |target, first, word| {
            super::visit_word(target, first, word, visit)
        });
    }

    fn clear(&mut self, targets: &RegionSet) {
        self.merged.clear(targets);
    }

    fn bytes(&self) -> usize {
        self.merged.bytes()
    }

    fn shard_loads(&self) -> Vec<u64> {
        self.loads.clone()
    }
}
