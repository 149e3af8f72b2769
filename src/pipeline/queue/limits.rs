//! How much may wait before workers wake, and before mutators refine too.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::sync::capacity;

/// Under a fixed backlog, mutators refine too once this many times its limit waits.
const OVERFLOW_FACTOR: usize = 4;

/// The highest limit on pairs, 32 MiB of them. A barrier may queue one at every store.
pub(crate) const MOST_PAIRS: usize = 1 << 22;

/// Past this many pairs mutators refine, whatever the ceiling.
pub(super) const PAIR_CEILING: usize = OVERFLOW_FACTOR * MOST_PAIRS;

/// The most units that are cleaned together, and so share one sort and one fence or handshake.
pub(crate) const BATCH: usize = capacity(1 << 16, 2);

/// Under a fixed backlog, a batch of notes takes about as long to insert as a piece of cards to scan.
const PAIR_BATCH: usize = capacity(1 << 13, 2);

/// The backlog's *load* is the sum of the weights of all that waits in it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Limits<T = usize> {
    pub(crate) units: Limit<T>,
    /// These have a limit to themselves, so that notes never cause a hot card to be cleaned.
    pub(crate) pairs: Limit<T>,
    /// Below this load, one worker is enough.
    pub(crate) hurry: T,
    /// Past this load, mutators refine too.
    pub(crate) ceiling: T,
    /// Once more units than this are in use, a pair costs less than a mark. At `usize::MAX`, never.
    pub(crate) room: T,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Limit<T = usize> {
    /// Past this count, refiners take a batch.
    pub(crate) count: T,
    pub(crate) batch: T,
    /// What each one adds to the load.
    pub(crate) weight: T,
}

impl Limits {
    /// Without a limit, everything waits for the pause. Only a barrier that queues the same thing
    /// again and again can reach the counts here, which keep its memory bounded.
    pub(crate) fn fixed(limit: Option<usize>, heap_words: usize) -> Self {
        let limit = limit.unwrap_or(usize::MAX).min(heap_words.max(MOST_PAIRS));
        Self {
            units: Limit { count: limit, batch: BATCH, weight: 1 },
            pairs: Limit { count: limit.min(MOST_PAIRS), batch: PAIR_BATCH, weight: 1 },
            hurry: 0,
            ceiling: limit * OVERFLOW_FACTOR,
            room: limit * OVERFLOW_FACTOR,
        }
    }
}

/// One figure of the limits in force. These decide only when work is done, and a pause finds all
/// of it. So a reader may see old and new ones mixed, and loom is spared them.
#[derive(Default)]
pub(super) struct Current(AtomicUsize);

impl Current {
    pub(super) fn get(&self) -> usize {
        self.0.load(Relaxed)
    }
}

impl Limits<Current> {
    pub(super) fn set(&self, limits: Limits) {
        let set = |current: &Current, value| current.0.store(value, Relaxed);
        for (current, limit) in [(&self.units, limits.units), (&self.pairs, limits.pairs)] {
            set(&current.count, limit.count);
            set(&current.batch, limit.batch);
            set(&current.weight, limit.weight);
        }
        set(&self.hurry, limits.hurry);
        set(&self.ceiling, limits.ceiling);
        set(&self.room, limits.room);
    }
}
