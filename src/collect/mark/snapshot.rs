//! The heap as it was when marking began, and what the tracer shares with the SATB barrier.

use std::mem;
use std::ops::Range;

use crate::Result;
use crate::ground::bits;
use crate::heap::{Geometry, Region};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU32, AtomicU64, Mutex, Table};

pub(in crate::collect) struct Snapshot {
    /// For each region, how many of its words it had in use: its top at mark start (TAMS). Indexed
    /// by a reference shifted right, so that null has an entry, and written only in pauses.
    tops: Box<[AtomicU32]>,
    region_shift: u32,
    /// A bit for each word of a live object's header and references. Laid over the heap's side
    /// bits, it picks out the live slots. Only the tracer writes it.
    pub(super) marks: Table<AtomicU64>,
    /// The SATB queue: overwritten references that mutators have handed on.
    queue: Mutex<Vec<u32>>,
}

impl Snapshot {
    pub(in crate::collect) fn new(geometry: Geometry) -> Result<Self> {
        let marks = Table::new(geometry.words().div_ceil(64))?;
        marks.prefer_huge_pages(0..marks.len());
        Ok(Self {
            tops: (0..=geometry.regions()).map(|_| AtomicU32::new(0)).collect(),
            region_shift: geometry.region_shift,
            marks,
            queue: Mutex::default(),
        })
    }

    /// Whether `object` was there when marking began.
    #[inline(always)]
    pub(in crate::collect) fn contains(&self, object: usize) -> bool {
        let offset = object & ((1 << self.region_shift) - 1);
        offset < self.tops[object >> self.region_shift].load(Relaxed) as usize
    }

    /// How many words of `region` are in the snapshot.
    pub(in crate::collect) fn top(&self, region: Region) -> usize {
        self.tops[region.index() + 1].load(Relaxed) as usize
    }

    pub(in crate::collect) fn set_top(&self, region: Region, words: usize) {
        self.tops[region.index() + 1].store(words as u32, Relaxed);
    }

    #[inline(always)]
    pub(in crate::collect) fn is_marked(&self, object: usize) -> bool {
        self.marks[object / 64].load(Relaxed) >> (object % 64) & 1 == 1
    }

    /// The first marked word among `words`.
    pub(in crate::collect) fn first_marked(&self, words: Range<usize>) -> Option<usize> {
        bits::words(words).find_map(|(index, mask)| {
            bits::ones(self.marks[index].load(Relaxed) & mask).next().map(|bit| index * 64 + bit)
        })
    }

    /// Moves `objects` to the queue, and returns its length.
    pub(in crate::collect) fn enqueue(&self, objects: &mut Vec<u32>) -> usize {
        let mut queue = self.queue.lock();
        queue.append(objects);
        queue.len()
    }

    pub(super) fn take_queue(&self) -> Vec<u32> {
        mem::take(&mut self.queue.lock())
    }
}
