//! The fast path alone: a few cards that stay dirty.

use anyhow::Result;

use super::layout::Layout;
use super::stream::{Looped, Random};
use super::{FAST_PATH_STORES, Recipe, Shape, Workload};
use crate::heap::RegionKind;

pub(super) const RECIPE: Recipe = Recipe {
    name: "hot",
    description: "Young values into 4,096 old slots for each mutator: the fast path alone",
    build,
};

pub(super) const SLOTS: usize = 4096;

fn build(shape @ &Shape { seed, .. }: &Shape) -> Result<Workload> {
    let mut layout = Layout::new(shape)?;
    let slots = layout.private_slots(RegionKind::Old, SLOTS)?;
    let objects = layout.young_objects()?;
    layout.finish(FAST_PATH_STORES, move |mutator| {
        Looped(
            Random::new(seed, mutator).table(|random| objects.write_into(slots[mutator], random)),
        )
    })
}
