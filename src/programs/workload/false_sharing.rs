//! Card-table traffic: mutators share no card, but do share the table's cache line.

use anyhow::Result;

use super::layout::Layout;
use super::stream::{Looped, Random, lower, mix};
use super::{FAST_PATH_STORES, Recipe, Shape, Workload};
use crate::heap::{RegionKind, WORD};

pub(super) const RECIPE: Recipe = Recipe {
    name: "false-sharing",
    description: "Each mutator has its own cards, whose bytes share a cache line: card-table traffic",
    build,
};

const CARDS_IN_A_LINE: usize = 64;

fn build(shape @ &Shape { seed, mutators, region, card, .. }: &Shape) -> Result<Workload> {
    let mut layout = Layout::new(shape)?;
    let cards_each = (CARDS_IN_A_LINE / mutators).max(1);
    let bytes = card.saturating_mul((cards_each * mutators) as u64);
    let words = layout.regions(RegionKind::Old, bytes.div_ceil(region))?;
    let slots = layout.slots(words.slice(0..(bytes / WORD) as usize));
    let objects = layout.young_objects()?;
    let card_words = (card / WORD) as usize;
    layout.finish(FAST_PATH_STORES, move |mutator| {
        Looped(Random::new(seed, mutator).table(|random| {
            let first = (mutator * cards_each + lower(mix(random), cards_each as u32) as usize)
                * card_words;
            objects.write_into(slots.slice(first..first + card_words), random)
        }))
    })
}
