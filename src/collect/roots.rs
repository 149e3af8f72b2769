//! References from outside the heap.

use std::sync::Arc;

use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU32, Mutex};

/// A reference that keeps its object alive, and follows it when it moves.
///
/// Threads may share one. Clones are the same root, which ends when the last is dropped.
#[derive(Clone)]
pub struct Root {
    cell: Arc<AtomicU32>,
    /// Names the collector. Holding it keeps any other from taking the same name.
    owner: Arc<()>,
}

impl Root {
    #[inline(always)]
    pub(super) fn cell(&self, roots: &Roots) -> &AtomicU32 {
        assert!(Arc::ptr_eq(&self.owner, &roots.owner), "this root is another collector's");
        &self.cell
    }
}

#[derive(Default)]
pub(super) struct Roots {
    cells: Mutex<Vec<Arc<AtomicU32>>>,
    owner: Arc<()>,
}

impl Roots {
    pub(super) fn add(&self) -> Root {
        let cell = Arc::new(AtomicU32::new(0));
        let mut cells = self.cells.lock();
        if cells.len() == cells.capacity() {
            forget_dropped(&mut cells);
            let live = cells.len();
            cells.reserve(live);
        }
        cells.push(Arc::clone(&cell));
        Root { cell, owner: Arc::clone(&self.owner) }
    }

    /// Replaces each root that is not null by what `update` makes of it, in a pause.
    pub(super) fn update(&self, mut update: impl FnMut(usize) -> usize) {
        let mut cells = self.cells.lock();
        forget_dropped(&mut cells);
        for cell in cells.iter() {
            let object = cell.load(Relaxed) as usize;
            if object != 0 {
                cell.store(update(object) as u32, Relaxed);
            }
        }
    }

    /// The objects that roots hold, in a pause.
    pub(super) fn objects(&self) -> Vec<usize> {
        let mut objects = Vec::new();
        self.update(|object| {
            objects.push(object);
            object
        });
        objects
    }
}

fn forget_dropped(cells: &mut Vec<Arc<AtomicU32>>) {
    cells.retain(|cell| Arc::strong_count(cell) > 1);
}
