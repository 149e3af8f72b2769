//! The filters: no store needs remembering, and none can be predicted.

use anyhow::Result;

use super::layout::{Layout, pick_slot, pick_word};
use super::stream::{Looped, Random, Write, lower, mix};
use super::{FAST_PATH_STORES, Recipe, Shape, Workload, hot};
use crate::heap::{Ref, RegionKind};

pub(super) const RECIPE: Recipe = Recipe {
    name: "filtered",
    description: "Null, same-region and young-source stores, shuffled: the filters",
    build,
};

fn build(shape @ &Shape { seed, .. }: &Shape) -> Result<Workload> {
    let mut layout = Layout::new(shape)?;
    let old = layout.private_slots(RegionKind::Old, hot::SLOTS)?;
    let young = layout.private_slots(RegionKind::Young, hot::SLOTS)?;
    layout.finish(FAST_PATH_STORES / 2, move |mutator| {
        let (old, young) = (old[mutator], young[mutator]);
        Looped(Random::new(seed, mutator).table(|random| {
            let slot = pick_slot(old, random);
            match lower(mix(random), 3) {
                0 => Write { slot, value: Ref::NULL },
                1 => Write { slot, value: Ref(slot.0) },
                _ => Write { slot: pick_slot(young, random), value: pick_word(old, random) },
            }
        }))
    })
}
