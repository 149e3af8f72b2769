//! The snapshot-at-the-beginning (SATB) barrier.
//!
//! While marking traces, a store first logs the reference that it overwrites. Every object that was
//! reachable at the start is then either traced to or logged, and newer objects count as live.
//!
//! Stores cannot keep marking from ending, since only unmarked objects are handed on, and none is
//! ever unmarked again. Nor can they outrun it: a mutator that finds the queue full marks them.

use std::cell::RefCell;

use super::engine::Engine;
use crate::sync::capacity;

const BUFFER_ENTRIES: usize = capacity(1024, 2);

/// The queue is full with this many. It can exceed that by a buffer for each running mutator.
const QUEUE_ENTRIES: usize = capacity(8 * BUFFER_ENTRIES, 2);

/// The references that one mutator has overwritten since it last handed them on.
#[derive(Default)]
pub(super) struct SatbBuffer(RefCell<Vec<u32>>);

impl SatbBuffer {
    /// The barrier's slow path, for a store that is about to overwrite `previous`.
    #[cold]
    #[inline(never)]
    pub(super) fn log(&self, engine: &Engine, previous: u32) {
        if !engine.snapshot.contains(previous as usize) {
            return;
        }
        let mut objects = self.0.borrow_mut();
        objects.push(previous);
        if objects.len() == BUFFER_ENTRIES {
            fault!(FullSatbBufferDropped => objects.clear());
            hand_on(engine, &mut objects);
        }
    }

    #[cold]
    #[inline(never)]
    pub(super) fn flush(&self, engine: &Engine) {
        hand_on(engine, &mut self.0.borrow_mut());
    }
}

/// Empties `objects`. The caller is running, so the marking that they were logged for still traces.
fn hand_on(engine: &Engine, objects: &mut Vec<u32>) {
    let snapshot = &engine.snapshot;
    // A mark that is not visible yet costs only a second look.
    objects.retain(|&object| !snapshot.is_marked(object as usize));
    if !objects.is_empty() && snapshot.enqueue(objects) >= QUEUE_ENTRIES {
        // A failure has marked the heap as broken, which the next collection reports.
        let _ = engine.work_on(engine.marking.lock(), |marking| {
            marking.tracer.mark_queued(engine.heap(), snapshot);
        });
    }
}
