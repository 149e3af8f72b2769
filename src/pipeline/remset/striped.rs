//! Sharding by a hash of the entry, which no popular region can unbalance.

use super::hashed::CARDS_PER_KEY;
use super::sharded::{Routed, spread};
use super::{Config, Entry, RemSet, Strategy};
use crate::Result;

/// `striped`: a count of locks, chosen by a hash of the entry.
pub const STRIPED: Strategy =
    Strategy::new("striped", "--shards locks, chosen by a hash of the entry", build).sharded();

fn build(&Config { shards, .. }: &Config) -> Result<Box<dyn RemSet>> {
    Ok(Routed::boxed(shards, shard_of(shards)))
}

fn shard_of(shards: usize) -> impl Fn(Entry) -> usize + Clone {
    move |Entry { card, target }| {
        // Cards that can share a word of a set hash alike, or dense sets would take 32 times the room.
        spread(u64::from(target.0) << 20 | u64::from(card.0 / CARDS_PER_KEY), shards)
    }
}
