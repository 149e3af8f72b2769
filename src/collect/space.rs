//! Which regions are free, and how full the others are.
//!
//! A region is set up under this structure's lock, before any reference into it exists. It is
//! freed only in a pause, when no card is pending. Its cards may live on in other regions' sets:
//! such an entry is harmless, because a scan heeds only the kind and the side bits of the present.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use super::{Shape, Totals};
use crate::heap::{Card, Geometry, Heap, Region, RegionKind};
use crate::refine::Refinery;

pub(crate) struct Space {
    geometry: Geometry,
    /// For each region, the words from its start that objects and buffers have been given.
    fill: Box<[usize]>,
    pub(crate) free: BTreeSet<Region>,
    /// Young regions that mutators allocate in. The last may have room.
    pub(super) eden: Vec<Region>,
    /// Young regions whose objects have survived one collection.
    pub(crate) survivors: Vec<Region>,
    /// The regions in which humongous objects start.
    pub(super) humongous: BTreeSet<Region>,
    /// For some of those, the card under which eager reclaim last found a reference to the object.
    pub(super) witnesses: BTreeMap<Region, Card>,
    /// Regions that an evacuation left part empty, for the next to copy into.
    pub(super) unfilled: Vec<Region>,
    /// Old regions worth evacuating with their live words, the emptiest last.
    pub(super) candidates: Vec<(Region, usize)>,
    /// The young size, in regions.
    pub(super) young_regions: usize,
    eden_limit: usize,
    /// Regions that humongous objects have taken since the last collection.
    new_humongous: usize,
    /// A collection has begun and not ended. Outside a pause, it or a step of marking panicked.
    pub(super) is_broken: bool,
    pub(super) totals: Totals,
    /// Each pause's length, while the instrument asks for them.
    pub(super) pauses: Option<Vec<Duration>>,
}

impl Space {
    pub(super) fn new(geometry: Geometry, young_regions: usize) -> Self {
        let mut space = Self {
            geometry,
            fill: vec![0; geometry.regions()].into(),
            free: geometry.all_regions().collect(),
            eden: Vec::new(),
            survivors: Vec::new(),
            humongous: BTreeSet::new(),
            witnesses: BTreeMap::new(),
            unfilled: Vec::new(),
            candidates: Vec::new(),
            young_regions,
            eden_limit: 0,
            new_humongous: 0,
            is_broken: false,
            totals: Totals::default(),
            pauses: None,
        };
        space.renew_allowances();
        space
    }

    /// Sets how much may be allocated before the next collection. Eden gets at most half of what
    /// is free, so that there is room to evacuate it.
    pub(super) fn renew_allowances(&mut self) {
        let wanted = self.young_regions.saturating_sub(self.survivors.len());
        self.eden_limit = wanted.min(self.free.len() / 2).max(1);
        self.new_humongous = 0;
    }

    /// The words of `region` that have been given out.
    pub(crate) fn used(&self, region: Region) -> Range<usize> {
        let start = self.geometry.words_of(region).start;
        start..start + self.fill[region.index()]
    }

    /// The rest of its words.
    pub(super) fn unused(&self, region: Region) -> Range<usize> {
        self.used(region).end..self.geometry.words_of(region).end
    }

    pub(super) fn fill_to(&mut self, region: Region, end: usize) {
        self.fill[region.index()] = end - self.geometry.words_of(region).start;
    }

    /// From `least` to `most` words of a young region.
    pub(super) fn take_eden(
        &mut self,
        refinery: &Refinery,
        least: usize,
        most: usize,
    ) -> Option<Range<usize>> {
        if self.eden.last().is_none_or(|&region| self.unused(region).len() < least) {
            if self.eden.len() >= self.eden_limit {
                return None;
            }
            let region = self.take(refinery, RegionKind::Young)?;
            self.eden.push(region);
        }
        let region = *self.eden.last()?;
        let unused = self.unused(region);
        let chunk = unused.start..unused.end.min(unused.start + most);
        self.fill_to(region, chunk.end);
        Some(chunk)
    }

    /// The words of enough adjacent regions for a humongous object.
    pub(super) fn take_humongous(
        &mut self,
        refinery: &Refinery,
        shape: Shape,
    ) -> Option<Range<usize>> {
        let count = shape.regions(self.geometry);
        // These take no eden, so without a limit of their own only a full heap would collect them.
        if self.new_humongous >= self.young_regions {
            return None;
        }
        let first = self.find_run(count)?;
        let start = self.geometry.words_of(first).start;
        for region in (first.0..first.0 + count as u32).map(Region) {
            let kind =
                if region == first { RegionKind::Humongous } else { RegionKind::Continuation };
            self.claim(refinery, region, kind, first);
            self.fill_to(region, self.geometry.words_of(region).end.min(start + shape.words()));
        }
        self.humongous.insert(first);
        self.new_humongous += count;
        Some(start..start + (count << self.geometry.region_shift))
    }

    /// Whether the free regions can hold an object of `words`.
    pub(super) fn has_room_for(&self, words: usize) -> bool {
        self.find_run(words.div_ceil(1 << self.geometry.region_shift)).is_some()
    }

    /// The first of the lowest `count` adjacent free regions.
    fn find_run(&self, count: usize) -> Option<Region> {
        let mut run = 0..0;
        self.free.iter().find_map(|region| {
            run = if region.0 == run.end { run.start } else { region.0 }..region.0 + 1;
            (run.len() == count).then_some(Region(run.start))
        })
    }

    /// A free region, made young or old. The two grow from opposite ends of the heap, which
    /// leaves long runs between them for humongous objects.
    pub(super) fn take(&mut self, refinery: &Refinery, kind: RegionKind) -> Option<Region> {
        let region = *if kind == RegionKind::Young { self.free.last() } else { self.free.first() }?;
        self.claim(refinery, region, kind, region);
        Some(region)
    }

    /// Puts a free region to use, as part of the object that begins in `start` if it continues one.
    pub(super) fn claim(
        &mut self,
        refinery: &Refinery,
        region: Region,
        kind: RegionKind,
        start: Region,
    ) {
        self.free.remove(&region);
        refinery.reset_marks(region, kind);
        refinery.heap.set_kind(region, kind, start);
    }

    /// Frees `regions`, in a pause. The caller empties their sets.
    pub(super) fn release(&mut self, heap: &Heap, regions: &[Region]) {
        for &region in regions {
            heap.set_kind(region, RegionKind::Free, region);
            self.fill[region.index()] = 0;
            self.humongous.remove(&region);
            self.witnesses.remove(&region);
            self.free.insert(region);
            fault!(StaleSlotBits => continue);
            heap.erase_slots(region);
        }
        let is_in_use = |region: &Region| heap.kind(*region) != RegionKind::Free;
        for list in [&mut self.eden, &mut self.survivors, &mut self.unfilled] {
            list.retain(is_in_use);
        }
        self.candidates.retain(|(region, _)| is_in_use(region));
    }
}
