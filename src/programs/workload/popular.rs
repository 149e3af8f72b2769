//! Shard contention: most references point into one region.

use super::layout::pick_word;
use super::stream::{lower, mix};
use super::{Recipe, mesh};

pub(super) const RECIPE: Recipe = Recipe {
    name: "popular",
    description: "mesh with nine values in ten in one region: shard contention",
    build: |shape| {
        mesh::build(shape, |popular, all, random| {
            let is_popular = lower(mix(random), 10) < 9;
            pick_word(std::hint::select_unpredictable(is_popular, popular, all), random)
        })
    },
};
