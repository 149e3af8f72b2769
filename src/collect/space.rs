//! Which regions are free, and how full the others are.
//!
//! A region is set up before any reference into it exists. While a mutator zeroes one between
//! polls it is *reserved*: off the free list but still of the free kind, so that no pause touches it.
//!
//! A region is freed only in a pause, when no card is pending. Its cards may live on in other
//! regions' sets: such an entry is harmless, because a scan heeds only the kind and the side bits of
//! the present.

use std::collections::VecDeque;
use std::ops::Range;

use super::free_list::FreeList;
use super::layout::Shape;
use super::totals::{PauseTimes, Totals};
use crate::heap::{Card, Geometry, Heap, Region, RegionKind};
use crate::pipeline::refine::Refinery;
use crate::sync::capacity;

/// Allocation leaves this many halves of a region free for each young one, to evacuate it into.
/// The third is for mixed collections, and for what threads leave unfilled.
const HALVES_KEPT: usize = capacity(3, 0);

/// A humongous object.
#[derive(Clone, Copy)]
pub(super) struct Humongous {
    pub(super) start: Region,
    /// The card under which eager reclaim last found a reference to it.
    pub(super) witness: Option<Card>,
}

/// What regions are reserved for.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Eden,
    Humongous,
}

pub(crate) struct Space {
    geometry: Geometry,
    /// For each region, the words from its start that objects and TLABs have been given.
    fill: Box<[usize]>,
    pub(crate) free: FreeList,
    /// Young regions that mutators allocate in. The last may have room.
    pub(super) eden: Vec<Region>,
    /// Young regions whose objects have survived one collection.
    pub(crate) survivors: Vec<Region>,
    /// In the order in which eager reclaim will look at them.
    pub(super) humongous: VecDeque<Humongous>,
    /// Regions that an evacuation left part empty, for the next to copy into.
    pub(super) unfilled: Vec<Region>,
    /// The number of old regions, without the humongous ones.
    pub(super) old_regions: usize,
    /// The young size, in regions.
    pub(super) young_regions: usize,
    /// Regions that humongous objects have taken since the last collection.
    new_humongous: usize,
    /// The regions that the last pause made room for. Such an object may take what is kept free.
    promised: usize,
    /// The reservations that have not ended, for each [`Purpose`].
    reservations: [usize; 2],
    /// A mutator waits for memory between two pauses, so nobody takes any.
    pub(super) is_rationed: bool,
    /// A collection has begun and not ended. Outside a pause, it or a step of marking panicked.
    pub(super) is_broken: bool,
    pub(super) totals: Totals,
    /// Each pause's length, while the instrument asks for them.
    pub(super) pauses: Option<Vec<PauseTimes>>,
    /// Whether each root scan is held against a walk of the heap, since a lost root can make the
    /// next collection copy garbage without end.
    pub(super) checks_roots: bool,
}

impl Space {
    pub(super) fn new(geometry: Geometry, young_regions: usize) -> Self {
        Self {
            geometry,
            fill: vec![0; geometry.regions()].into(),
            free: FreeList::new(geometry.regions()),
            eden: Vec::new(),
            survivors: Vec::new(),
            humongous: VecDeque::new(),
            unfilled: Vec::new(),
            old_regions: 0,
            young_regions,
            new_humongous: 0,
            promised: 0,
            reservations: [0; 2],
            is_rationed: false,
            is_broken: false,
            totals: Totals::default(),
            pauses: None,
            checks_roots: false,
        }
    }

    /// Ends a collection.
    pub(super) fn renew_allowances(&mut self) {
        (self.new_humongous, self.promised) = (0, 0);
    }

    /// Lets an object of `words` be allocated, though other mutators are quicker to fill eden.
    pub(super) fn promise(&mut self, words: usize) {
        self.promised = self.regions_for(words);
    }

    /// The young regions, reserved ones included.
    pub(super) fn young(&self) -> usize {
        self.survivors.len() + self.eden.len() + self.reservations[Purpose::Eden as usize]
    }

    /// The regions that are neither young nor free.
    pub(super) fn occupied(&self) -> usize {
        self.geometry.regions() - self.young() - self.free.regions()
    }

    /// The free regions that an evacuation would not need, even if every young object were live.
    pub(super) fn spare_regions(&self) -> usize {
        self.free.regions().saturating_sub(self.young() + self.young() / 4)
    }

    /// Whether taking `count` regions leaves room to evacuate `young` ones.
    fn leaves_room(&self, count: usize, young: usize) -> bool {
        self.free.regions() >= count + (young * HALVES_KEPT).div_ceil(2)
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
            let region = self.next_for_eden()?;
            refinery.reset_marks(region, RegionKind::Young);
            self.commit_eden(&refinery.heap, region, 0);
        }
        let region = *self.eden.last()?;
        let unused = self.unused(region);
        let chunk = unused.start..unused.end.min(unused.start + most);
        self.fill_to(region, chunk.end);
        Some(chunk)
    }

    /// Reserves a region for eden, unless that is at its limit.
    pub(super) fn reserve_eden(&mut self) -> Option<Region> {
        self.next_for_eden().inspect(|_| self.reservations[Purpose::Eden as usize] += 1)
    }

    fn next_for_eden(&mut self) -> Option<Region> {
        let region = self.free.last().filter(|_| self.may_grow_eden() && !self.is_rationed)?;
        self.free.remove(region, 1);
        Some(region)
    }

    fn may_grow_eden(&self) -> bool {
        let (young, is_empty) = (self.young(), self.young() == self.survivors.len());
        let is_wanted = is_empty || young < self.young_regions;
        // Another collection would do no more than the last.
        let is_first = is_empty && self.new_humongous == 0;
        is_first || is_wanted && self.leaves_room(1, young + 1)
    }

    pub(super) fn end_reservation(&mut self, purpose: Purpose) {
        self.reservations[purpose as usize] -= 1;
    }

    pub(super) fn has_reservations(&self) -> bool {
        self.reservations != [0; 2]
    }

    /// Whether eden is at its limit with nothing in it that a collection could free.
    pub(super) fn is_eden_all_reserved(&self) -> bool {
        self.eden.is_empty()
            && self.reservations[Purpose::Eden as usize] > 0
            && !self.may_grow_eden()
    }

    /// Adds a reserved region to eden, with its first `words` given out.
    pub(super) fn commit_eden(&mut self, heap: &Heap, region: Region, words: usize) {
        heap.set_kind(region, RegionKind::Young, region);
        self.fill[region.index()] = words;
        self.eden.push(region);
    }

    /// Reserves `count` adjacent regions, and returns the first.
    pub(super) fn reserve_humongous(&mut self, count: usize) -> Option<Region> {
        // These take no eden, so without a limit of their own only a full heap would collect them.
        if self.new_humongous >= self.young_regions || self.is_rationed {
            return None;
        }
        let is_promised = count == self.promised && self.new_humongous == 0;
        let may_take = is_promised || self.leaves_room(count, self.young());
        let first = self.free.find_run(count).filter(|_| may_take)?;
        self.free.remove(first, count);
        self.new_humongous += count;
        self.reservations[Purpose::Humongous as usize] += 1;
        Some(first)
    }

    /// Makes the regions that were reserved from `start` an object's.
    pub(super) fn commit_humongous(&mut self, heap: &Heap, start: Region, shape: Shape) {
        let end = self.geometry.words_of(start).start + shape.words();
        for region in (start.0..).take(shape.regions(self.geometry)).map(Region) {
            heap.set_kind(region, humongous_kind(region, start), start);
            self.fill_to(region, self.geometry.words_of(region).end.min(end));
        }
        self.humongous.push_front(Humongous { start, witness: None });
    }

    /// Whether the free regions can hold an object of `words`.
    pub(super) fn has_room_for(&self, words: usize) -> bool {
        self.free.find_run(self.regions_for(words)).is_some()
    }

    /// Whether they can, and then evacuate the young regions and one more.
    pub(super) fn has_ample_room_for(&self, words: usize) -> bool {
        self.has_room_for(words) && self.leaves_room(self.regions_for(words), self.young() + 1)
    }

    fn regions_for(&self, words: usize) -> usize {
        words.div_ceil(1 << self.geometry.region_shift)
    }

    /// A free region, made young or old. The two grow from opposite ends of the heap, which
    /// leaves long runs between them for humongous objects.
    pub(super) fn take(&mut self, refinery: &Refinery, kind: RegionKind) -> Option<Region> {
        let region = if kind == RegionKind::Young { self.free.last() } else { self.free.first() }?;
        self.claim(refinery, region, kind);
        Some(region)
    }

    /// Makes a free region young or old.
    pub(super) fn claim(&mut self, refinery: &Refinery, region: Region, kind: RegionKind) {
        self.free.remove(region, 1);
        self.old_regions += usize::from(kind == RegionKind::Old);
        refinery.reset_marks(region, kind);
        refinery.heap.set_kind(region, kind, region);
    }

    /// Frees `regions`, in a pause. The caller empties their sets, and unlists humongous objects.
    pub(super) fn release(&mut self, heap: &Heap, regions: &[Region]) {
        for &region in regions {
            self.old_regions -= usize::from(heap.kind(region) == RegionKind::Old);
            heap.set_kind(region, RegionKind::Free, region);
            self.fill[region.index()] = 0;
            self.free.insert(region);
            fault!(StaleSlotBits => continue);
            heap.erase_slots(region);
        }
        for list in [&mut self.eden, &mut self.survivors, &mut self.unfilled] {
            list.retain(|&region| heap.kind(region) != RegionKind::Free);
        }
    }
}

/// The kind of `region`, as part of a humongous object that begins in `start`.
pub(super) fn humongous_kind(region: Region, start: Region) -> RegionKind {
    if region == start { RegionKind::Humongous } else { RegionKind::Continuation }
}
