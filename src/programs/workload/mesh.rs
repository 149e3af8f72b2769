//! Inserts and memory: every region points into every other.

use anyhow::Result;

use super::layout::{Layout, pick_slot, pick_word};
use super::stream::{Hashed, Random, Write};
use super::{REFINED_STORES, Recipe, Shape, Workload};
use crate::heap::{Ref, RegionKind, Slots, WORD};

pub(super) const RECIPE: Recipe = Recipe {
    name: "mesh",
    description: "256 old regions, slots and values uniform: inserts and memory",
    build: |shape| build(shape, |_, targets, random| pick_word(targets, random)),
};

const REGIONS: u64 = 256;

/// `value` chooses among the words of the first target region and the words of them all.
pub(super) fn build(
    shape @ &Shape { seed, region, .. }: &Shape,
    value: impl Fn(Slots, Slots, u64) -> Ref + Copy + Send + Sync + 'static,
) -> Result<Workload> {
    let mut layout = Layout::new(shape)?;
    let sources = layout.sources(REGIONS);
    let targets = layout.targets(sources);
    let words = layout.regions(RegionKind::Old, sources.max(targets))?;
    let first = |regions| words.slice(0..(regions * region / WORD) as usize);
    let (slots, one_target, all_targets) = (layout.slots(first(sources)), first(1), first(targets));
    layout.finish(REFINED_STORES, move |mutator| {
        Hashed::new(Random::new(seed, mutator), move |random| Write {
            slot: pick_slot(slots, random),
            value: value(one_target, all_targets, random),
        })
    })
}
