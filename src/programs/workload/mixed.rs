//! The fast path while refinement runs.

use anyhow::Result;

use super::layout::{Layout, Objects};
use super::stream::{Block, Random, Stream, Write};
use super::{FAST_PATH_STORES, Recipe, Shape, Workload, hot, scatter};
use crate::heap::{RegionKind, Slots};

pub(super) const RECIPE: Recipe = Recipe {
    name: "mixed",
    description: "hot, with one store in 256 from scatter: the fast path while refinement runs",
    build,
};

const SCATTER_EVERY: usize = 256;

fn build(shape @ &Shape { seed, .. }: &Shape) -> Result<Workload> {
    let mut layout = Layout::new(shape)?;
    let hot = layout.private_slots(RegionKind::Old, hot::SLOTS)?;
    let scattered = layout.shared_slots(scatter::SLOTS)?;
    let objects = layout.young_objects()?;
    layout.finish(FAST_PATH_STORES, move |mutator| {
        let mut random = Random::new(seed, mutator);
        let table = random.table(|random| objects.write_into(hot[mutator], random));
        Mixed { table, random, scattered, objects: objects.clone() }
    })
}

/// `hot`'s table, with fresh scattered stores written into it on each pass.
struct Mixed {
    table: Vec<Write>,
    random: Random,
    scattered: Slots,
    objects: Objects,
}

impl Stream for Mixed {
    fn next_block(&mut self) -> Block<'_> {
        for write in self.table.iter_mut().step_by(SCATTER_EVERY) {
            *write = self.objects.write_into(self.scattered, self.random.next());
        }
        Block::Stores(&self.table)
    }
}
