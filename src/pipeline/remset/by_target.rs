//! Sharding by where references point: the obvious way, and the quickest to read.

use super::hashed::CardSet;
use super::sharded::Shards;
use super::{Copied, Entry, RegionSet, RemSet, Strategy, Tally};

/// `by-target`: a lock and a set for each target region.
pub const BY_TARGET: Strategy =
    Strategy::new("by-target", "A lock and a set for each target region", |config| {
        Ok(Box::new(ByTarget(Shards::new(config.geometry.regions()))))
    });

struct ByTarget(Shards<CardSet>);

impl RemSet for ByTarget {
    fn insert(&self, entries: &[Entry]) -> Tally {
        self.0.insert(entries, |entry| entry.target.index(), CardSet::insert)
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        let mut copied = Copied::default();
        for target in targets.iter() {
            let shard = &self.0.0[target.index()].0;
            shard
                .lock()
                .sets
                .read(target, &mut |target, first, word| copied.push(target, first, word));
            copied.drain(visit);
        }
    }

    fn clear(&mut self, targets: &RegionSet) {
        for target in targets.iter() {
            self.0.0[target.index()].0.get_mut().sets = CardSet::default();
        }
    }

    fn bytes(&self) -> usize {
        self.0.bytes(CardSet::bytes)
    }

    fn shard_loads(&self) -> Vec<u64> {
        self.0.loads()
    }
}
