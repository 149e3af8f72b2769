//! The compressed bitmap of search engines and databases: sorted arrays that become bitmaps.

use roaring::RoaringBitmap;

use super::sharded::Shards;
use super::{Entry, RegionSet, RemSet, Strategy, Tally};
use crate::heap::Card;

/// `roaring`: a lock and a `RoaringBitmap` of cards for each target region.
pub const ROARING: Strategy =
    Strategy::new("roaring", "A lock and a Roaring bitmap for each target region", |config| {
        Ok(Box::new(Roaring(Shards::new(config.geometry.regions()))))
    });

/// The crate's containers each cover this many cards, in a bitmap at most.
const CONTAINER_CARDS: usize = 1 << 16;

/// A container's own size, which the crate does not tell. `tests/memory.rs` checks the sum.
const CONTAINER_BYTES: usize = 40;

struct Roaring(Shards<RoaringBitmap>);

impl RemSet for Roaring {
    fn insert(&self, entries: &[Entry]) -> Tally {
        self.0.insert(
            entries,
            |entry| entry.target.index(),
            // Pushing spares a search where cards ascend.
            |cards, run| {
                let is_known =
                    |it: &&Entry| cards.try_push(it.card.0).is_err() && !cards.insert(it.card.0);
                run.iter().filter(is_known).count()
            },
        )
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        for target in targets.iter() {
            // A copy, so that the visitor may read the sets again.
            let cards = self.0.0[target.index()].0.lock().sets.clone();
            cards.iter().for_each(|card| visit(Entry { card: Card(card), target }));
        }
    }

    fn clear(&mut self, targets: &RegionSet) {
        for target in targets.iter() {
            self.0.0[target.index()].0.get_mut().sets = RoaringBitmap::new();
        }
    }

    fn bytes(&self) -> usize {
        self.0.bytes(|cards| {
            let statistics = cards.statistics();
            let containers = match statistics.n_containers as usize {
                0 => 0,
                count => count.next_power_of_two().max(4),
            };
            // The crate reports four bytes for each two-byte place of an array.
            statistics.n_bytes_array_containers as usize / 2
                + statistics.n_bitset_containers as usize * CONTAINER_CARDS / 8
                + containers * CONTAINER_BYTES
        })
    }

    fn shard_loads(&self) -> Vec<u64> {
        self.0.loads()
    }
}
