//! Full buffers of one kind, and a count of what is in them.

use crossbeam_utils::CachePadded;

use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicIsize, Queue};

pub(super) struct BufferQueue<T> {
    buffers: Queue<Vec<T>>,
    /// It is raised after a push, so it can be briefly negative.
    count: CachePadded<AtomicIsize>,
}

impl<T> BufferQueue<T> {
    pub(super) fn new() -> Self {
        Self { buffers: Queue::new(), count: CachePadded::default() }
    }

    pub(super) fn count(&self) -> isize {
        self.count.load(Relaxed)
    }

    /// Adds a buffer, and returns the count before it.
    pub(super) fn push(&self, buffer: Vec<T>) -> isize {
        let added = buffer.len();
        self.buffers.push(buffer);
        self.raise_count(added)
    }

    /// Counts items that wait somewhere else, and returns the count before them.
    pub(super) fn raise_count(&self, added: usize) -> isize {
        self.count.fetch_add(added as isize, Relaxed)
    }

    pub(super) fn replace_count(&self, count: usize) -> usize {
        self.count.swap(count as isize, Relaxed).max(0) as usize
    }

    /// Takes buffers until they hold `wanted` items or none is left. Joining them reads what other
    /// cores wrote, so it is left for after any lock.
    pub(super) fn take(&self, wanted: usize) -> Vec<Vec<T>> {
        let (mut buffers, mut taken) = (Vec::new(), 0);
        while taken < wanted
            && let Some(buffer) = self.buffers.pop()
        {
            taken += buffer.len();
            buffers.push(buffer);
        }
        self.count.fetch_sub(taken as isize, Relaxed);
        fault!(BatchDropsItsLast => if self.count() > 0 { buffers.pop(); });
        buffers
    }
}
