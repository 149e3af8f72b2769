//! Finding the live objects of a snapshot, for concurrent marking and for full collections.

use std::ops::Range;

use super::snapshot::Snapshot;
use crate::collect::layout::Memory;
use crate::collect::worklist::Worklist;
use crate::ground::bits;
use crate::heap::{Geometry, Heap, Region};
use crate::sync::Ordering::Relaxed;
use crate::sync::prefetch;

/// A longer array is traced in parts, so that a step stays short and the stack small.
const PART: usize = 512;

/// One thread traces at a time, so marks are set with plain stores.
pub(in crate::collect) struct Tracer {
    geometry: Geometry,
    /// For each region, the words of its marked objects.
    live: Box<[usize]>,
    /// For each region, the references to it that were traced in other regions.
    referrers: Box<[usize]>,
    objects: Worklist,
    /// Slots of marked objects that have yet to be read.
    unread: Vec<Range<usize>>,
}

impl Tracer {
    pub(super) fn new(geometry: Geometry) -> Self {
        let [live, referrers] = [(); 2].map(|()| vec![0; geometry.regions()].into());
        Self { geometry, live, referrers, objects: Worklist::default(), unread: Vec::new() }
    }

    pub(in crate::collect) fn add(&mut self, objects: impl IntoIterator<Item = u32>) {
        self.objects.stack.extend(objects);
    }

    /// Empties the SATB queue. Its objects are marked at once, so that each adds to the work only
    /// once, however often it is logged.
    pub(in crate::collect) fn mark_queued(&mut self, heap: &Heap, snapshot: &Snapshot) {
        let memory = Memory::new(heap);
        for object in snapshot.take_queue() {
            let slots = self.mark(&memory, snapshot, object as usize);
            if !slots.is_empty() {
                self.unread.push(slots);
            }
        }
    }

    /// Looks at about `budget` objects and slots, and says whether it ran out of them first.
    ///
    /// Whatever it follows is older than the pause that took the snapshot, so Relaxed loads do.
    pub(in crate::collect) fn trace(
        &mut self,
        heap: &Heap,
        snapshot: &Snapshot,
        budget: usize,
    ) -> bool {
        let (memory, marks) = (Memory::new(heap), snapshot.marks.as_ptr());
        let fetch = |object| {
            memory.prefetch(object);
            prefetch(marks.wrapping_add(object / 64));
        };
        let mut spent = 0;
        while spent < budget {
            let slots = if let Some(object) = self.objects.pop(fetch) {
                self.mark(&memory, snapshot, object)
            } else if let Some(slots) = self.unread.pop() {
                slots
            } else {
                return true;
            };
            let end = slots.end.min(slots.start + PART);
            if end < slots.end {
                fault!(TracingDropsItsFirst => let end = end + 1);
                self.unread.push(end..slots.end);
            }
            for slot in slots.start..end {
                let object = memory.get(slot);
                if snapshot.contains(object) {
                    self.referrers[self.geometry.region_at(object as u32).index()] +=
                        usize::from((slot ^ object) >> self.geometry.region_shift != 0);
                    self.objects.push(object);
                }
            }
            spent += 1 + end - slots.start;
        }
        false
    }

    /// Returns the object's slots if it is newly marked.
    #[inline(always)]
    fn mark(&mut self, memory: &Memory<'_>, snapshot: &Snapshot, object: usize) -> Range<usize> {
        // Eager reclaim may have freed it since it was pushed.
        if !snapshot.contains(object) || snapshot.is_marked(object) {
            return 0..0;
        }
        let tag = memory.tag(object);
        // Only after an evacuation that ran out of room.
        if let Some(copy) = tag.forwarded() {
            self.objects.push(copy);
            return 0..0;
        }
        let (shape, region) =
            (memory.shape_with(object, tag), self.geometry.region_at(object as u32));
        let slots = shape.slots(object);
        let end = slots.end.min(self.geometry.words_of(region).end);
        for (index, mask) in bits::words(object..end) {
            snapshot.marks[index].store(snapshot.marks[index].load(Relaxed) | mask, Relaxed);
        }
        self.live[region.index()] += shape.words();
        slots
    }

    pub(in crate::collect) fn live_words(&self, region: Region) -> usize {
        self.live[region.index()]
    }

    pub(in crate::collect) fn referrers(&self, region: Region) -> usize {
        self.referrers[region.index()]
    }

    /// Takes back the slots of the unmarked objects in `region`, which may point at anything soon.
    pub(in crate::collect) fn scrub(&self, heap: &Heap, snapshot: &Snapshot, region: Region) {
        let slots = heap.used_words(region);
        let end = slots.end.min(slots.start + snapshot.top(region));
        for (index, mask) in bits::words(slots.start..end) {
            heap.retain_slots(index, snapshot.marks[index].load(Relaxed) | !mask);
        }
    }

    /// Takes `region` out of the snapshot.
    pub(in crate::collect) fn forget(&mut self, snapshot: &Snapshot, region: Region) {
        if std::mem::take(&mut self.live[region.index()]) > 0 {
            let start = self.geometry.words_of(region).start;
            for (index, mask) in bits::words(start..start + snapshot.top(region)) {
                snapshot.marks[index].store(snapshot.marks[index].load(Relaxed) & !mask, Relaxed);
            }
        }
        self.referrers[region.index()] = 0;
        snapshot.set_top(region, 0);
    }

    /// Drops the snapshot, with all marks and work.
    pub(in crate::collect) fn reset(&mut self, snapshot: &Snapshot) {
        self.geometry.all_regions().for_each(|region| self.forget(snapshot, region));
        self.objects.take_all();
        self.unread.clear();
        snapshot.take_queue();
    }
}
