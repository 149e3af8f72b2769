//! What mutators store, and into what heap.
//!
//! To measure your own, implement [`StreamWorkload`] or [`AllocatingWorkload`], and add it to a
//! [`Registry`](crate::cli::Registry). `examples/custom_workload` has one of each.

pub(crate) mod allocating;
mod bulk;
mod dumped;
mod false_sharing;
mod filtered;
mod hot;
mod layout;
pub(crate) mod log;
mod mesh;
mod mixed;
pub(crate) mod outside;
mod pages;
mod popular;
pub(crate) mod recorded;
mod scatter;
mod settings;
pub(crate) mod stream;
pub(crate) mod trace;
mod trace_file;
mod zipf;

use std::sync::Arc;

use anyhow::{Result, ensure};

use allocating::{Allocating, Collected};
pub use allocating::{AllocatingWorkload, Program};
pub use outside::{HeapPlan, Regions, StreamWorkload};
pub(crate) use pages::Pages;
use recorded::Playback;
pub use settings::Settings;
use stream::{Block, Looped, Share, Stream, Tiling, Write};
pub(crate) use trace_file::TraceFile;

use crate::collect::Track;
use crate::heap::{Geometry, Heap, Ref, RegionKind, Slot, Slots, WORD};
use crate::programs::dump::Dump;
use crate::remset::Entry;
use crate::sync::Ordering::Relaxed;
use crate::verify::required_entry;

/// Every built-in stream of stores. Listing one here puts it in the command and in the tests.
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
];

/// Those, the recordings, and the workloads that allocate.
pub(crate) fn every() -> Vec<Recipe> {
    [ALL, recorded::ALL, allocating::ALL].concat()
}

/// Stores in a round by default, for a round of tens of milliseconds: where nearly all leave the
/// barrier early, and where nearly all are refined.
const FAST_PATH_STORES: u64 = 32_000_000;
const REFINED_STORES: u64 = 2_000_000;

/// Eight references: about the size of a Java object, header and all.
pub(crate) const DEFAULT_OBJECT: u64 = 32;

/// A named workload, before it has settings.
#[derive(Clone, Copy)]
pub(crate) struct Recipe {
    pub name: &'static str,
    pub description: &'static str,
    pub build: fn(&Shape) -> Result<Workload>,
}

/// A workload that the command knows by name.
#[derive(Clone)]
pub(crate) struct WorkloadEntry {
    pub recipe: Recipe,
    /// The programs of another crate's allocating workload.
    pub compiled: allocating::Compiled,
}

impl WorkloadEntry {
    pub fn new(recipe: Recipe) -> Self {
        Self { recipe, compiled: allocating::Compiled::default() }
    }

    pub fn build(&self, shape: &Shape) -> Result<Workload> {
        let mut workload = (self.recipe.build)(shape)?;
        if let Plan::Allocating(allocating) = &mut workload.plan {
            allocating.compiled = self.compiled.clone();
        }
        Ok(workload)
    }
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
    /// The bytes in each object of a stream's heap.
    pub object: Option<u64>,
    pub collected: Collected,
    pub track: Track,
    /// The busiest sites of a recording that get their own copy of the barrier's code.
    pub site_copies: Option<usize>,
    /// Whether a recording's cards are scanned by their objects.
    pub walks_objects: Option<bool>,
    pub seed: u64,
}

impl Shape {
    pub const DEFAULT: Self = Self {
        mutators: 1,
        region: 1 << 20,
        card: 512,
        sources: None,
        targets: None,
        skew: None,
        object: None,
        collected: Collected::UNSET,
        track: Track::All,
        site_copies: None,
        walks_objects: None,
        seed: 1,
    };

    /// Only the settings that every workload heeds. Without a collector, no old region is ever a
    /// candidate for collection.
    fn common(&self) -> Self {
        let Self { mutators, region, card, track, seed, .. } = *self;
        let track = if track == Track::All { Track::All } else { Track::Young };
        Self { mutators, region, card, track, seed, ..Self::DEFAULT }
    }

    /// Those, and the size of objects, in regions of `region` bytes.
    fn for_streams(&self, region: u64) -> Result<Self> {
        let object = self.object.unwrap_or(DEFAULT_OBJECT.min(region));
        ensure!(
            (WORD..=region).contains(&object),
            "--object must be from 4 bytes to the region size, {region}, not {object}"
        );
        Ok(Self { region, object: Some(object), ..self.common() })
    }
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
    Logged(trace::Threads),
    /// Has intervals in place of streams.
    Recorded(Playback),
    /// Has programs in place of streams.
    Allocating(Allocating),
    /// Has entries, and neither a heap nor stores.
    Dumped(Arc<Dump>),
}

impl Workload {
    pub fn allocating(&self) -> Option<&Allocating> {
        if let Plan::Allocating(allocating) = &self.plan { Some(allocating) } else { None }
    }

    pub fn recorded(&self) -> Option<&Playback> {
        if let Plan::Recorded(playback) = &self.plan { Some(playback) } else { None }
    }

    pub fn dumped(&self) -> Option<&Dump> {
        if let Plan::Dumped(dump) = &self.plan { Some(dump) } else { None }
    }

    pub fn has_young_regions(&self) -> bool {
        self.recorded().map_or(self.kinds.contains(&RegionKind::Young), |it| it.survey().has_young)
    }

    pub fn is_logged(&self) -> bool {
        matches!(self.plan, Plan::Logged(_))
    }

    /// Whether its slots are known only by going through as many stores as a round has.
    pub fn is_sparse(&self) -> bool {
        self.dense_slots.is_none() && matches!(self.plan, Plan::Synthetic(_))
    }

    /// Divides a round of `stores` among the mutators.
    pub fn shares(&self, stores: u64) -> Vec<Share<'_>> {
        let mutators = 0..self.shape.mutators;
        let streams: Vec<(Box<dyn Stream>, u64)> = match &self.plan {
            Plan::Synthetic(stream) => mutators.map(|mutator| (stream(mutator), 1)).collect(),
            Plan::Logged(threads) => mutators
                .map(|mutator| threads.of(mutator))
                .map(|(table, weight)| (Box::new(Looped(table)) as Box<dyn Stream>, weight))
                .collect(),
            Plan::Recorded(_) | Plan::Allocating(_) | Plan::Dumped(_) => Vec::new(),
        };
        let total: u128 = streams.iter().map(|&(_, weight)| u128::from(weight)).sum();
        let (mut weight_so_far, mut dealt) = (0, 0);
        let deal = |(stream, weight)| {
            weight_so_far += u128::from(weight);
            let share = (u128::from(stores) * weight_so_far / total) as u64 - dealt;
            dealt += share;
            Share::new(stream, share, Tiling::new(self.shape.object.unwrap_or(WORD)))
        };
        streams.into_iter().map(deal).collect()
    }

    /// The pages of the heap that a round of `stores` touches, or a recording's largest interval.
    pub fn pages(&self, stores: u64) -> Pages {
        match self.recorded() {
            Some(playback) => playback.pages(),
            None => Pages::of(|visit| self.for_each_slots(stores, visit)),
        }
    }

    /// A heap for a round of `stores`, with null slots and its `pages` touched.
    pub fn new_heap(&self, stores: u64, pages: Pages) -> Result<Heap> {
        let heap = new_heap(self.geometry, &self.kinds, self.shape.track)?;
        if pages.should_be_huge() {
            heap.prefer_huge_pages();
        }
        self.for_each_slots(stores, |slots| {
            heap.declare(slots);
            pages::in_each(slots).for_each(|slot| put(&heap, Write { slot, value: Ref::NULL }));
        });
        fill(&heap, self.initial.iter().copied());
        Ok(heap)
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
        let heap = new_heap(self.geometry, &self.kinds, self.shape.track)?;
        fill(&heap, self.initial.iter().copied());
        Ok(heap)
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

fn new_heap(geometry: Geometry, kinds: &[RegionKind], track: Track) -> Result<Heap> {
    let heap = Heap::new(geometry, kinds)?;
    Ok(if track == Track::All { heap } else { heap.tracking_young_only() })
}

/// Declares slots and gives them values, with no barrier. Nobody else may declare any meanwhile.
pub(crate) fn fill(heap: &Heap, writes: impl IntoIterator<Item = Write>) {
    // A locked instruction would wait for each store that misses the cache, so few are used.
    for write in writes {
        let word = write.slot.0 as usize;
        if heap.used_words(heap.geometry().region_at(write.slot.0)).contains(&word) {
            heap.declare_owned(word..word + 1);
        } else {
            heap.declare(write.slot.into());
        }
        put(heap, write);
    }
}

fn put(heap: &Heap, write: Write) {
    heap.view().word(write.slot).store(write.value.0, Relaxed);
}

/// The entry that the contract requires for a write.
pub(crate) fn entry_for(heap: &Heap, slot: Slot, value: Ref) -> Option<Entry> {
    required_entry(heap, heap.geometry().address_of(slot.0), heap.address(value)?)
}

#[cfg(test)]
mod tests;
