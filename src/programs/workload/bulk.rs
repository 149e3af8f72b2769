//! The range barrier: array copies from a young array into old ones.

use anyhow::{Result, ensure};

use super::layout::Layout;
use super::stream::{Block, Random, Stream, Write, lower, upper};
use super::{FAST_PATH_STORES, Recipe, Shape, Workload, scatter};
use crate::heap::{RegionKind, Slots, WORD};

pub(super) const RECIPE: Recipe = Recipe {
    name: "bulk",
    description: "Array copies of 1 to 4,096 references: the range barrier",
    build,
};

const LONGEST: u32 = 4096;

fn build(shape @ &Shape { seed, region, .. }: &Shape) -> Result<Workload> {
    let mut layout = Layout::new(shape)?;
    let to = layout.shared_slots(scatter::SLOTS)?;
    ensure!(to.len >= LONGEST, "its sources must hold {LONGEST} slots, and hold {}", to.len);
    let objects = layout.young_objects()?;
    let words = layout.regions(RegionKind::Young, (u64::from(LONGEST) * WORD).div_ceil(region))?;
    let from = words.slice(0..LONGEST as usize);
    let mut workload = layout.finish(FAST_PATH_STORES, move |mutator| Copies {
        from,
        to,
        random: Random::new(seed, mutator),
    })?;
    // Its destination is one array.
    workload.shape.object = None;
    let mut random = Random::new(seed, usize::MAX);
    workload.initial =
        from.iter().map(|slot| Write { slot, value: objects.pick(random.next()) }).collect();
    Ok(workload)
}

struct Copies {
    from: Slots,
    to: Slots,
    random: Random,
}

impl Stream for Copies {
    fn next_block(&mut self) -> Block<'_> {
        let (length, place) = (self.random.next(), self.random.next());
        // Short copies are the common ones, so each power of two is as likely a bound as the next.
        let bound = 1 << upper(length, LONGEST.ilog2() + 1);
        let len = 1 + lower(length, bound);
        let part = |slots: Slots, start: u32| slots.slice(start as usize..(start + len) as usize);
        Block::Copy {
            holder: self.to,
            from: part(self.from, lower(place, self.from.len - len + 1)),
            to: part(self.to, upper(place, self.to.len - len + 1)),
        }
    }
}
