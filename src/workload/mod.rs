//! What mutators store, and into what heap. One workload to a file.

pub(crate) mod allocating;
mod bulk;
mod false_sharing;
mod filtered;
mod hot;
mod layout;
pub(crate) mod log;
mod mesh;
mod mixed;
mod popular;
mod scatter;
pub(crate) mod stream;
pub(crate) mod trace;
mod zipf;

use anyhow::Result;

use allocating::{Allocating, Collected};
use stream::{Block, Looped, Share, Stream, Write};

use crate::heap::{Geometry, Heap, Ref, RegionKind, Slots};
use crate::sync::Ordering::Relaxed;

/// Every built-in workload that allocates nothing. Listing one here puts it in the command and in the tests.
pub(crate) const ALL: &[Recipe] = &[
    hot::RECIPE,
    scatter::RECIPE,
    mixed::RECIPE,
    zipf::RECIPE,
    mesh::RECIPE,
    popular::RECIPE,
    false_sharing::RECIPE,
    filtered::RECIPE,
    bulk::RECIPE,
    trace::JAVAC,
    trace::H2,
];

/// Those, and the ones that allocate.
pub(crate) fn every() -> Vec<Recipe> {
    [ALL, allocating::ALL].concat()
}

/// Stores in a round by default, for a round of tens of milliseconds: where nearly all leave the
/// barrier early, and where nearly all are refined.
const FAST_PATH_STORES: u64 = 32_000_000;
const REFINED_STORES: u64 = 2_000_000;

/// A heap with no more than this in use gets huge pages, as a VM's would.
const HUGE_PAGE_LIMIT: u64 = 4 << 30;

/// A named workload, before it has settings.
#[derive(Clone, Copy)]
pub(crate) struct Recipe {
    pub name: &'static str,
    pub description: &'static str,
    pub build: fn(&Shape) -> Result<Workload>,
}

/// The settings that decide what is stored. `None` leaves one to the workload.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Shape {
    pub mutators: usize,
    pub region: u64,
    pub card: u64,
    pub sources: Option<u64>,
    pub targets: Option<u64>,
    pub skew: Option<f64>,
    pub collected: Collected,
    pub seed: u64,
}

/// A heap's plan and its mutators' streams. Every round of it is the same.
pub(crate) struct Workload {
    /// The settings in force. Those that the workload has no use for are `None`.
    pub shape: Shape,
    pub default_stores: u64,
    pub geometry: Geometry,
    kinds: Vec<RegionKind>,
    /// Without these, the slots are just those that a round stores to.
    dense_slots: Option<Vec<Slots>>,
    /// Young slots that start with a value, for copies to read.
    initial: Vec<Write>,
    plan: Plan,
}

enum Plan {
    /// Makes a mutator's stream. Mutators share the stores evenly.
    Synthetic(Box<dyn Fn(usize) -> Box<dyn Stream> + Send + Sync>),
    Recorded(trace::Threads),
    /// Has programs in place of streams.
    Allocating(Allocating),
}

impl Workload {
    pub fn allocating(&self) -> Option<&Allocating> {
        if let Plan::Allocating(allocating) = &self.plan { Some(allocating) } else { None }
    }

    /// Divides a round of `stores` among the mutators.
    pub fn shares(&self, stores: u64) -> Vec<Share<'_>> {
        let mutators = 0..self.shape.mutators;
        let streams: Vec<(Box<dyn Stream>, u64)> = match &self.plan {
            Plan::Synthetic(stream) => mutators.map(|mutator| (stream(mutator), 1)).collect(),
            Plan::Recorded(threads) => mutators
                .map(|mutator| threads.of(mutator))
                .map(|(table, weight)| (Box::new(Looped(table)) as Box<dyn Stream>, weight))
                .collect(),
            Plan::Allocating(_) => Vec::new(),
        };
        let total: u128 = streams.iter().map(|&(_, weight)| u128::from(weight)).sum();
        let (mut weight_so_far, mut dealt) = (0, 0);
        let deal = |(stream, weight)| {
            weight_so_far += u128::from(weight);
            let share = (u128::from(stores) * weight_so_far / total) as u64 - dealt;
            dealt += share;
            Share::new(stream, share)
        };
        streams.into_iter().map(deal).collect()
    }

    /// A heap for a round of `stores`, with null slots and every page that it needs touched.
    pub fn new_heap(&self, stores: u64) -> Result<Heap> {
        let heap = Heap::new(self.geometry, &self.kinds)?;
        let in_use = self.kinds.iter().filter(|&&kind| kind != RegionKind::Free).count();
        if in_use as u64 * self.geometry.region_size() <= HUGE_PAGE_LIMIT {
            heap.prefer_huge_pages();
        }
        let prepare = |slots: Slots| {
            heap.declare(slots);
            // One store in each page, and one in the last.
            for slot in slots.iter().step_by(1024).chain(slots.iter().next_back()) {
                heap.view().word(slot).store(Ref::NULL.0, Relaxed);
            }
        };
        match &self.dense_slots {
            Some(ranges) => ranges.iter().copied().for_each(prepare),
            None => self.for_each_block(stores, |block| match block {
                Block::Stores(writes) => writes.iter().for_each(|write| prepare(write.slot.into())),
                Block::Copy { to, .. } => prepare(to),
            }),
        }
        self.fill_initial(&heap);
        Ok(heap)
    }

    /// A heap whose only slots are those that copies read.
    pub fn bare_heap(&self) -> Result<Heap> {
        let heap = Heap::new(self.geometry, &self.kinds)?;
        self.fill_initial(&heap);
        Ok(heap)
    }

    fn fill_initial(&self, heap: &Heap) {
        for write in &self.initial {
            heap.declare(write.slot.into());
            heap.view().word(write.slot).store(write.value.0, Relaxed);
        }
    }

    /// Visits all that a round of `stores` does, at least once.
    pub fn for_each_block(&self, stores: u64, mut visit: impl FnMut(Block<'_>)) {
        for share in self.shares(stores) {
            let mut share = share.without_repeats();
            while let Some(block) = share.next_block() {
                visit(block);
            }
        }
    }
}

#[cfg(test)]
mod tests;
