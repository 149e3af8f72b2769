//! The memory that `card-set` will take.

use super::layout::{Kind, Layout};
use super::memory::Pools;
use super::table::MEAN_CHAIN;
use crate::remset::Config;
use crate::remset::estimate::{Occupancy, share_above};

pub(super) fn bytes(&Config { geometry, .. }: &Config, occupancy: Occupancy) -> f64 {
    let layout = Layout::new(geometry);
    let nodes = occupancy.groups(geometry, 1 << layout.card_bits);
    let targets = nodes.min(occupancy.targets as f64).max(1.0);
    let cards = occupancy.entries as f64 / nodes.max(1.0);
    // The shares of containers that are arrays, and that have outgrown one.
    let shares = |cards| {
        let outgrown = share_above(layout.array_cards, cards);
        (share_above(layout.inline_cards, cards) - outgrown, outgrown)
    };
    let (arrays, howls) = shares(cards);
    let buckets = howls * layout.buckets() as f64;
    let (bucket_arrays, bitmaps) = shares(cards / layout.buckets() as f64);
    let pools = [
        (Kind::Node, 1.0),
        (Kind::Howl, howls),
        (Kind::Array, (arrays + buckets * (bucket_arrays + bitmaps / 2.0)).max(howls)),
        (Kind::Bitmap, buckets * bitmaps),
    ];
    let pools = pools.map(|(kind, share)| {
        let (count, (fewest, most)) = (share * nodes / targets, kind.segment_slots());
        // A set that has any has a whole segment, and its last is half empty.
        let spare =
            (count * 0.45).min(most as f64 / 2.0).max(count.min(1.0) * fewest as f64 - count);
        (count + spare) * layout.words(kind) as f64
    });
    let tables = (3.0 * nodes / targets / MEAN_CHAIN as f64).max(4.0);
    let set = (pools.iter().sum::<f64>() + tables) * 8.0 + (size_of::<Pools>() + 128) as f64;
    targets * set + (geometry.regions() * 24) as f64
}
