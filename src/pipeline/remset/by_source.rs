//! Sharding by where references are, so that workers on different cards rarely meet.

use super::sharded::Routed;
use super::{Config, Entry, RemSet, Strategy};
use crate::Result;

/// `by-source`: a count of locks, chosen by the card's region.
pub const BY_SOURCE: Strategy =
    Strategy::new("by-source", "--shards locks, chosen by the source region", build).sharded();

fn build(config: &Config) -> Result<Box<dyn RemSet>> {
    Ok(Routed::boxed(config.shards, shard_of(config)))
}

fn shard_of(&Config { geometry, shards, .. }: &Config) -> impl Fn(Entry) -> usize + Clone + use<> {
    // A table spares each entry a division, and keeps a batch's address order, so it needs no sort.
    let shard_of_region: Box<[u16]> =
        (0..geometry.regions()).map(|region| (region % shards) as u16).collect();
    move |Entry { card, .. }| shard_of_region[geometry.region_of(card).index()].into()
}
