//! Laying out a synthetic workload's heap.

use std::sync::Arc;

use anyhow::Result;

use super::stream::{Write, lower, upper};
use super::{Plan, Shape, Stream, Workload};
use crate::heap::{Geometry, Ref, RegionKind, Slot, Slots, WORD};

/// The young objects that most workloads store references to, and the bytes between them.
const YOUNG_OBJECTS: usize = 1024;
const OBJECT_SIZE: u64 = 16;

/// Past this many bytes of slots a heap is sparse: only the slots that a round stores to exist.
const DENSE_LIMIT: u64 = 2 << 30;

/// Stores in a sparse round by default. Each may touch a new page of the heap.
const SPARSE_STORES: u64 = 200_000;

/// A heap that grows a run of regions at a time.
pub(super) struct Layout {
    shape: Shape,
    kinds: Vec<RegionKind>,
    slots: Vec<Slots>,
    /// The settings that the workload has heeded.
    heeded: Shape,
}

impl Layout {
    pub fn new(shape: &Shape) -> Result<Self> {
        Geometry::check_sizes(shape.region, shape.card)?;
        let heeded = shape.for_streams(shape.region)?;
        Ok(Self { shape: *shape, kinds: Vec::new(), slots: Vec::new(), heeded })
    }

    pub fn sources(&mut self, default: u64) -> u64 {
        *self.heeded.sources.insert(self.shape.sources.unwrap_or(default))
    }

    pub fn targets(&mut self, default: u64) -> u64 {
        *self.heeded.targets.insert(self.shape.targets.unwrap_or(default))
    }

    pub fn skew(&mut self, default: f64) -> f64 {
        *self.heeded.skew.insert(self.shape.skew.unwrap_or(default))
    }

    /// Adds regions, and returns all their words.
    pub fn regions(&mut self, kind: RegionKind, count: u64) -> crate::Result<Slots> {
        let before = self.kinds.len();
        let after = before.saturating_add(count as usize);
        let geometry = Geometry::new(self.shape.region, self.shape.card, after)?;
        self.kinds.resize(after, kind);
        let first = geometry.word_at(before as u64 * self.shape.region);
        Ok(Slots { first, len: (count * self.shape.region / WORD) as u32 })
    }

    /// Makes slots of `words`.
    pub fn slots(&mut self, words: Slots) -> Slots {
        self.slots.push(words);
        words
    }

    /// Adds the `--sources` old regions, all slots, or by default enough for `default_slots`.
    pub fn shared_slots(&mut self, default_slots: u64) -> Result<Slots> {
        let sources = self.sources((default_slots * WORD).div_ceil(self.shape.region));
        let words = self.regions(RegionKind::Old, sources)?;
        Ok(self.slots(words))
    }

    /// Adds `len` slots for each mutator. No two have their cards in one pair of cache lines.
    pub fn private_slots(&mut self, kind: RegionKind, len: usize) -> Result<Vec<Slots>> {
        let stride = (len as u64 * WORD).max(self.shape.card.saturating_mul(128));
        let bytes = stride.saturating_mul(self.shape.mutators as u64);
        let words = self.regions(kind, bytes.div_ceil(self.shape.region))?;
        let starts = (0..self.shape.mutators).map(|mutator| mutator * (stride / WORD) as usize);
        Ok(starts.map(|start| self.slots(words.slice(start..start + len))).collect())
    }

    /// Adds the `--targets` young regions, by default one, and deals objects out among them.
    pub fn young_objects(&mut self) -> Result<Objects> {
        let targets = self.targets(1);
        let words = self.regions(RegionKind::Young, targets)?;
        let region = self.shape.region;
        let objects = (0..targets.max(YOUNG_OBJECTS as u64)).map(|index| {
            let offset = index % targets * region + index / targets * OBJECT_SIZE % region;
            Ref(words.at((offset / WORD) as usize).0)
        });
        Ok(Objects(objects.collect()))
    }

    /// `stream` makes each mutator's stream, and `stores` is a round's length by default.
    pub fn finish<S: Stream + 'static>(
        self,
        stores: u64,
        stream: impl Fn(usize) -> S + Send + Sync + 'static,
    ) -> Result<Workload> {
        let slot_bytes: u64 = self.slots.iter().map(|slots| slots.len() as u64 * WORD).sum();
        let is_dense = slot_bytes <= DENSE_LIMIT;
        Ok(Workload {
            shape: self.heeded,
            default_stores: if is_dense { stores } else { SPARSE_STORES },
            geometry: Geometry::new(self.shape.region, self.shape.card, self.kinds.len())?,
            kinds: self.kinds,
            dense_slots: is_dense.then_some(self.slots),
            initial: Vec::new(),
            plan: Plan::Synthetic(Box::new(move |mutator| Box::new(stream(mutator)))),
        })
    }
}

/// Objects to store references to.
#[derive(Clone)]
pub(super) struct Objects(Arc<[Ref]>);

impl Objects {
    #[inline]
    pub fn pick(&self, random: u64) -> Ref {
        self.0[lower(random, self.0.len() as u32) as usize]
    }

    /// Any of these objects, into any of `slots`.
    #[inline]
    pub fn write_into(&self, slots: Slots, random: u64) -> Write {
        Write { slot: pick_slot(slots, random), value: self.pick(random) }
    }
}

#[inline]
pub(super) fn pick_slot(slots: Slots, random: u64) -> Slot {
    Slot(slots.first + upper(random, slots.len))
}

/// A reference to any of `words`.
#[inline]
pub(super) fn pick_word(words: Slots, random: u64) -> Ref {
    Ref(words.first + lower(random, words.len))
}
