//! A round's stand-in for a collection: its collection set, and the visitor of its roots.

use std::hint::black_box;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use crate::heap::{Geometry, Heap, Region, RegionKind, Slot};

/// With no young regions, a collection takes one region in so many.
const OLD_STRIDE: usize = 10;

/// A thread's list is touched for up to this many times an even share of the roots.
const MOST_SHARES: usize = 4;

pub(super) fn young_regions(heap: &Heap) -> Vec<Region> {
    heap.geometry().all_regions().filter(|&it| heap.kind(it) == RegionKind::Young).collect()
}

/// The young regions or, with none, every tenth region in use.
pub(super) fn collection_set(heap: &Heap) -> Vec<Region> {
    let young = young_regions(heap);
    if !young.is_empty() {
        return young;
    }
    let in_use = heap.geometry().all_regions().filter(|&it| heap.kind(it) != RegionKind::Free);
    in_use.step_by(OLD_STRIDE).collect()
}

/// The same in a heap dump, whose regions are all old and in use.
pub(super) fn collection_set_of_dump(geometry: Geometry) -> impl Iterator<Item = Region> {
    geometry.all_regions().step_by(OLD_STRIDE)
}

/// Loads each root, and lists it for the check.
pub(super) struct Visitor(Vec<CachePadded<Mutex<Vec<Slot>>>>);

impl Visitor {
    /// Has room for `visits`, with every page touched.
    pub fn new(threads: usize, visits: usize) -> Self {
        let room = (visits + visits / 4).min(MOST_SHARES * visits / threads);
        let list = |thread| {
            // A short scan is all the first thread's.
            let room = if thread == 0 { visits + visits / 4 } else { room };
            let mut list = black_box(vec![Slot(u32::MAX); room]);
            list.clear();
            CachePadded::new(Mutex::new(list))
        };
        Self((0..threads).map(list).collect())
    }

    pub fn visit(&self, heap: &Heap, thread: usize, roots: &[Slot]) {
        black_box(roots.iter().fold(0, |sum, &root| sum ^ heap.load(root).0));
        self.0[thread].lock().extend_from_slice(roots);
    }

    /// The roots since the last call, with their repeats.
    pub fn take(&mut self) -> Vec<Slot> {
        let mut all = Vec::new();
        self.0.iter_mut().for_each(|list| all.append(list.get_mut()));
        all
    }
}
