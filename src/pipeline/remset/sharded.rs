//! Locked shards, each taken once for a batch.

use std::borrow::Cow;

use super::hashed::SetsByTarget;
use super::{Copied, Entry, RegionSet, RemSet, Tally, lock_counting};
use crate::ground::buckets;
use crate::sync::Mutex;

/// More buckets than a batch has entries would cost more to count than they save.
const MAX_BUCKETS: usize = 512;

/// `entries` in their own order within each group, and with each group mostly in one run.
#[inline]
pub(super) fn grouped(
    entries: &[Entry],
    groups: usize,
    group_of: impl Fn(Entry) -> usize,
) -> Cow<'_, [Entry]> {
    if entries.is_sorted_by_key(|&entry| group_of(entry)) {
        return entries.into();
    }
    buckets::sorted(entries, groups.min(MAX_BUCKETS), |entry| group_of(entry) % MAX_BUCKETS).into()
}

/// A lock and what it guards, on a cache line of their own.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct Shard<T>(pub(super) Mutex<Guarded<T>>);

#[derive(Default)]
pub(super) struct Guarded<T> {
    pub(super) sets: T,
    inserts: u64,
}

pub(super) struct Shards<T>(pub(super) Box<[Shard<T>]>);

impl<T: Default> Shards<T> {
    pub(super) fn new(count: usize) -> Self {
        Self((0..count).map(|_| Shard::default()).collect())
    }

    /// Gives each shard its part of `entries`. `insert` returns the duplicates among them.
    #[inline]
    pub(super) fn insert(
        &self,
        entries: &[Entry],
        shard_of: impl Fn(Entry) -> usize,
        insert: impl Fn(&mut T, &[Entry]) -> usize,
    ) -> Tally {
        let entries = grouped(entries, self.0.len(), &shard_of);
        let mut tally = Tally::default();
        for run in entries.chunk_by(|&a, &b| shard_of(a) == shard_of(b)) {
            let mut shard = lock_counting(&self.0[shard_of(run[0])].0, &mut tally);
            shard.inserts += run.len() as u64;
            tally.duplicates += insert(&mut shard.sets, run);
        }
        tally
    }

    pub(super) fn bytes(&self, bytes_of: impl Fn(&T) -> usize) -> usize {
        size_of_val(&*self.0)
            + self.0.iter().map(|shard| bytes_of(&shard.0.lock().sets)).sum::<usize>()
    }

    pub(super) fn loads(&self) -> Vec<u64> {
        self.0.iter().map(|shard| shard.0.lock().inserts).collect()
    }
}

/// Shards that may each hold part of any target's set.
pub(super) struct Routed<F> {
    shards: Shards<SetsByTarget>,
    shard_of: F,
}

impl<F: Fn(Entry) -> usize + Send + Sync + 'static> Routed<F> {
    pub(super) fn boxed(count: usize, shard_of: F) -> Box<dyn RemSet> {
        Box::new(Self { shards: Shards::new(count), shard_of })
    }
}

impl<F: Fn(Entry) -> usize + Send + Sync> RemSet for Routed<F> {
    fn insert(&self, entries: &[Entry]) -> Tally {
        self.shards.insert(entries, &self.shard_of, SetsByTarget::insert)
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        let mut copied = Copied::default();
        for shard in &self.shards.0 {
            shard
                .0
                .lock()
                .sets
                .read(targets, &mut |target, first, word| copied.push(target, first, word));
            copied.drain(visit);
        }
    }

    fn clear(&mut self, targets: &RegionSet) {
        self.shards.0.iter_mut().for_each(|shard| shard.0.get_mut().sets.clear(targets));
    }

    fn bytes(&self) -> usize {
        self.shards.bytes(SetsByTarget::bytes)
    }

    fn shard_loads(&self) -> Vec<u64> {
        self.shards.loads()
    }
}

/// Spreads keys evenly over `count` shards, by Fibonacci hashing and without a division.
#[inline]
pub(super) fn spread(key: u64, count: usize) -> usize {
    let hash = key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
    ((hash * count as u64) >> 32) as usize
}
