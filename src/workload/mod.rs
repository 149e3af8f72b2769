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
use rustc_hash::FxHashSet;

use allocating::{Allocating, Collected};
use stream::{Block, Looped, Share, Stream, Write};

use crate::heap::{Geometry, Heap, Ref, RegionKind, Slot, Slots};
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

/// The words in a 4 KiB page, of which a huge page holds 512.
const PAGE_WORDS: usize = 1024;
const PAGES_WORTH_A_HUGE_ONE: usize = 16;
const HUGE_PAGES_FOR_FREE: usize = 32;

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
        if self.suits_huge_pages(stores) {
            heap.prefer_huge_pages();
        }
        self.for_each_slots(stores, |slots| {
            heap.declare(slots);
            in_each_page(slots).for_each(|slot| heap.view().word(slot).store(Ref::NULL.0, Relaxed));
        });
        self.fill_initial(&heap);
        Ok(heap)
    }

    /// A VM's heap has huge pages, and so does ours unless they would be nearly empty.
    fn suits_huge_pages(&self, stores: u64) -> bool {
        let mut pages = FxHashSet::default();
        self.for_each_slots(stores, |slots| {
            pages.extend(in_each_page(slots).map(|slot| slot.0 as usize / PAGE_WORDS));
        });
        let huge_pages: FxHashSet<usize> = pages.iter().map(|page| page / 512).collect();
        huge_pages.len() <= HUGE_PAGES_FOR_FREE.max(pages.len() / PAGES_WORTH_A_HUGE_ONE)
    }

    /// Visits all the slots of a round of `stores`, at least once.
    fn for_each_slots(&self, stores: u64, mut visit: impl FnMut(Slots)) {
        match &self.dense_slots {
            Some(ranges) => ranges.iter().copied().for_each(visit),
            None => self.for_each_block(stores, |block| match block {
                Block::Stores(writes) => writes.iter().for_each(|write| visit(write.slot.into())),
                Block::Copy { to, .. } => visit(to),
            }),
        }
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

/// A slot in each page that `slots` touch.
fn in_each_page(slots: Slots) -> impl Iterator<Item = Slot> {
    slots.iter().step_by(PAGE_WORDS).chain(slots.iter().next_back())
}

#[cfg(test)]
mod tests;
