//! A mutator's own end of the queue.

use std::mem;
use std::sync::Arc;

use crate::pipeline::queue::{Backlog, Pair, Partial, Unit, Work};
use crate::protocol::LocalState;

/// What one mutator has queued or counted, and not yet handed on.
pub(crate) struct LocalBuffer {
    /// Full at `size`. Without capacity until the first push after a hand-over.
    units: Vec<Unit>,
    /// Full at `size` too.
    pairs: Vec<Pair>,
    size: usize,
    /// Marks that are in a table but in no queue, and that the backlog has not heard of.
    unpublished_marks: usize,
    /// The part of them that the statistics have.
    counted_marks: usize,
    /// A full buffer found the backlog overflowing. A barrier cannot assist, so the next poll will.
    owes_assist: bool,
    side: usize,
    pub(crate) local: LocalState,
    owner: u64,
    backlog: Arc<Backlog>,
}

impl LocalBuffer {
    pub(crate) fn new(backlog: Arc<Backlog>, size: usize, local: LocalState) -> Self {
        let owner = backlog.new_owner();
        Self {
            units: Vec::new(),
            pairs: Vec::new(),
            size,
            unpublished_marks: 0,
            counted_marks: 0,
            owes_assist: false,
            side: 0,
            local,
            owner,
            backlog,
        }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, unit: Unit) {
        if !push_unless_last(&mut self.units, unit) {
            self.push_first_or_last(unit);
        }
    }

    #[cold]
    #[inline(never)]
    fn push_first_or_last(&mut self, unit: Unit) {
        self.units.reserve_exact(self.size.saturating_sub(self.units.len()));
        self.units.push(unit);
        if self.units.len() >= self.size {
            self.backlog.enqueue_units(mem::take(&mut self.units));
            self.owes_assist |= self.backlog.is_overflowing();
        }
    }

    #[inline(always)]
    pub(crate) fn push_pair(&mut self, pair: Pair) {
        if !push_unless_last(&mut self.pairs, pair) {
            self.push_first_or_last_pair(pair);
        }
    }

    #[cold]
    #[inline(never)]
    fn push_first_or_last_pair(&mut self, pair: Pair) {
        self.pairs.reserve_exact(self.size.saturating_sub(self.pairs.len()));
        self.pairs.push(pair);
        self.hand_on_pairs_if_full();
    }

    fn hand_on_pairs_if_full(&mut self) {
        if self.pairs.len() >= self.size {
            self.backlog.enqueue_pairs(mem::take(&mut self.pairs));
            self.owes_assist |= self.backlog.is_overflowing();
        }
    }

    #[inline(always)]
    pub(super) fn try_push(&mut self, unit: Unit) -> bool {
        push_unless_last(&mut self.units, unit)
    }

    #[inline(always)]
    pub(super) fn try_push_pair(&mut self, pair: Pair) -> bool {
        // A pause takes the capacity.
        let Some(place) = self.pairs.spare_capacity_mut().first_mut() else { return false };
        place.write(pair);
        // SAFETY: the element after the last has just been written.
        unsafe { self.pairs.set_len(self.pairs.len() + 1) };
        true
    }

    pub(super) fn renew_pairs(&mut self, wants_room: bool) {
        self.hand_on_pairs_if_full();
        if wants_room {
            self.pairs.reserve_exact(self.size - self.pairs.len());
        }
    }

    #[inline(always)]
    pub(super) fn pairs(&self) -> &[Pair] {
        &self.pairs
    }

    #[inline(always)]
    pub(crate) fn count(&mut self, marks: usize) {
        self.unpublished_marks += marks;
    }

    /// Marks are published by the bufferful, as queued cards are.
    #[inline(always)]
    pub(crate) fn has_marks_to_publish(&self) -> bool {
        self.unpublished_marks >= self.size
    }

    pub(crate) fn publish_marks(&mut self) {
        let marks = self.take_marks();
        self.backlog.add_marks(marks);
        self.owes_assist |= self.backlog.is_overflowing();
    }

    /// The side that this mutator marks until its next answer.
    #[inline(always)]
    pub(crate) fn side(&self) -> usize {
        self.side
    }

    /// Marks in the side that it leaves stay out of the backlog, since that is being swept already.
    pub(crate) fn move_to(&mut self, side: usize) {
        if mem::replace(&mut self.side, side) != side {
            self.take_marks();
        }
    }

    fn take_marks(&mut self) -> usize {
        self.backlog.enqueued.add(self.unpublished_marks - mem::take(&mut self.counted_marks));
        mem::take(&mut self.unpublished_marks)
    }

    #[inline(always)]
    pub(crate) fn owes_assist(&self) -> bool {
        self.owes_assist
    }

    pub(crate) fn owe_assist(&mut self) {
        self.owes_assist = true;
    }

    pub(crate) fn take_owed_assist(&mut self) -> bool {
        mem::take(&mut self.owes_assist)
    }

    /// Leaves the work where a pause finds it, while the mutator is parked.
    pub(crate) fn park(&mut self) {
        if self.has_marks_to_publish() {
            self.publish_marks();
        }
        let marks = self.take_marks();
        if !self.units.is_empty() || !self.pairs.is_empty() || marks > 0 {
            let work =
                Work { units: mem::take(&mut self.units), pairs: mem::take(&mut self.pairs) };
            self.backlog.shelve(self.owner, Partial { work, marks }, self.size);
        }
    }

    /// Takes the work back, unless a pause or the queue has had it.
    pub(crate) fn unpark(&mut self) {
        if let Some(Partial { work, marks }) = self.backlog.unshelve(self.owner) {
            (self.units, self.pairs) = (work.units, work.pairs);
            (self.unpublished_marks, self.counted_marks) = (marks, marks);
        }
    }
}

/// Pushes `item`, unless that would allocate the buffer or fill it. `Vec::push` would bring a call
/// to grow into the store loop, and with it the saving of registers.
#[inline(always)]
fn push_unless_last<T>(buffer: &mut Vec<T>, item: T) -> bool {
    let [place, _, ..] = buffer.spare_capacity_mut() else { return false };
    place.write(item);
    // SAFETY: the element after the last has just been written.
    unsafe { buffer.set_len(buffer.len() + 1) };
    true
}

impl Drop for LocalBuffer {
    fn drop(&mut self) {
        self.backlog.enqueue_parked(self.owner);
    }
}
