//! What a strategy's inserts share between threads, as the scaling forecast needs to know.

#![cfg_attr(any(not(feature = "cli"), cardmark_loom), allow(dead_code))]

use std::borrow::Cow;

use super::Entry;
use super::sharded::grouped;

/// What the insert of one entry touches. Any numbering of locks and of lines will do.
#[derive(Clone, Copy, Default)]
pub(crate) struct Touch {
    /// The lock that it holds. Neighbours in a batch that need the same one take it once.
    pub lock: Option<u64>,
    /// The cache line that it writes: atomically, if it holds no lock.
    pub line: Option<u64>,
}

type Arrange = dyn Fn(&[Entry]) -> Cow<'_, [Entry]>;

/// A description of [`RemSet::insert`](super::RemSet::insert).
pub(crate) struct Sharing {
    /// Puts a batch in the order of its inserts. Its time is counted as outside any lock.
    pub arrange: Box<Arrange>,
    /// Called for each entry in turn, with whether the sets lack it.
    pub touch: Box<dyn FnMut(Entry, bool) -> Touch>,
}

impl Sharing {
    pub(super) fn new(touch: impl FnMut(Entry, bool) -> Touch + 'static) -> Self {
        Self { arrange: Box::new(|entries| entries.into()), touch: Box::new(touch) }
    }

    /// For a strategy that first sorts each batch into groups.
    pub(super) fn grouped(
        self,
        groups: usize,
        group_of: impl Fn(Entry) -> usize + 'static,
    ) -> Self {
        Self { arrange: Box::new(move |entries| grouped(entries, groups, &group_of)), ..self }
    }

    /// For locked shards, whose lines hold about 256 cards of a set. Even a repeat writes.
    pub(super) fn shards(
        count: usize,
        shard_of: impl Fn(Entry) -> usize + Clone + 'static,
    ) -> Self {
        let lock_of = shard_of.clone();
        let touch = move |entry, _| Touch {
            lock: Some(lock_of(entry) as u64),
            line: Some(key(entry, 256) ^ (lock_of(entry) as u64) << 48),
        };
        Self::new(touch).grouped(count, shard_of)
    }

    /// For atomic bitmaps, which only a new entry writes.
    pub(super) fn bitmaps() -> Self {
        Self::new(|entry, is_new| Touch { lock: None, line: is_new.then(|| key(entry, 512)) })
    }
}

/// A number for the entry's target and the aligned run of `cards` cards that it is in.
pub(super) fn key(Entry { card, target }: Entry, cards: u32) -> u64 {
    u64::from(target.0) << 32 | u64::from(card.0 / cards)
}
