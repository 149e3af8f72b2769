//! Refinement's throughput: nearly every store dirties a card.

use anyhow::Result;

use super::layout::Layout;
use super::stream::{Hashed, Random};
use super::{REFINED_STORES, Recipe, Shape, Workload};

pub(super) const RECIPE: Recipe = Recipe {
    name: "scatter",
    description: "Young values into 2^24 shared old slots: refinement throughput",
    build,
};

pub(super) const SLOTS: u64 = 1 << 24;

fn build(shape @ &Shape { seed, .. }: &Shape) -> Result<Workload> {
    let mut layout = Layout::new(shape)?;
    let slots = layout.shared_slots(SLOTS)?;
    let objects = layout.young_objects()?;
    layout.finish(REFINED_STORES, move |mutator| {
        let objects = objects.clone();
        Hashed::new(Random::new(seed, mutator), move |random| objects.write_into(slots, random))
    })
}
