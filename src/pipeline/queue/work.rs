//! What waits for refinement.

use crate::heap::{Ref, Slot, Slots};

/// One word that a protocol queues or sweeps up: the index of a card or of a slot.
pub type Unit = u32;

/// Two words that a protocol queues together. Pairs are put in order of the first.
///
/// It is one machine word, since each store of the barrier's takes a place in the CPU's store
/// buffer from one that could be waiting for memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Pair(u64);

impl Pair {
    /// A pair of any meaning.
    #[inline(always)]
    pub fn new(first: u32, second: u32) -> Self {
        Self(u64::from(first) | u64::from(second) << 32)
    }

    /// A *note* of a store. It holds all that its entry needs, so a refiner reads nothing that
    /// mutators write, and needs no fence or handshake.
    #[inline(always)]
    pub fn note(slot: Slot, value: Ref) -> Self {
        Self::new(slot.0, value.0)
    }

    /// A run of slots, as its first index and its length.
    #[inline(always)]
    pub fn run(slots: Slots) -> Self {
        Self::new(slots.first, slots.len)
    }

    /// The words of a [run](Pair::run).
    pub(crate) fn words(self) -> std::ops::Range<usize> {
        self.first() as usize..self.first() as usize + self.second() as usize
    }

    /// The first word.
    #[inline(always)]
    pub fn first(self) -> u32 {
        self.0 as u32
    }

    /// The second word.
    #[inline(always)]
    pub fn second(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// Units and pairs, which mean what their protocol takes them to.
#[derive(Clone, Default, Debug)]
#[non_exhaustive]
pub struct Work {
    /// The units.
    pub units: Vec<Unit>,
    /// The pairs.
    pub pairs: Vec<Pair>,
}

impl Work {
    pub(crate) fn len(&self) -> usize {
        self.units.len() + self.pairs.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&*self.units) + size_of_val(&*self.pairs)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.units.extend_from_slice(&other.units);
        self.pairs.extend_from_slice(&other.pairs);
    }
}

/// All that waits as a pause begins, apart from marks that it sweeps for.
#[derive(Debug)]
#[non_exhaustive]
pub struct Pending {
    /// As barriers queued it.
    pub queued: Work,
    /// Cleaned or swept, but not yet read.
    pub cleaned: Work,
    /// Found to point into young regions.
    pub deferred: Work,
}

impl Pending {
    /// All three together.
    pub fn into_work(self) -> Work {
        let Self { mut queued, cleaned, deferred } = self;
        queued.extend(&cleaned);
        queued.extend(&deferred);
        queued
    }
}
