//! A mutator's own end of the queue.

use std::mem;
use std::sync::Arc;

use super::{Backlog, Unit};

/// The cards that one mutator has marked and not yet handed on.
pub(crate) struct CardBuffer {
    /// Full at `size`. Without capacity until the first push after a hand-over.
    units: Vec<Unit>,
    size: usize,
    /// Marks that are in a table but in no queue, and that the backlog has not heard of.
    unpublished_marks: usize,
    /// The part of them that the statistics have.
    counted_marks: usize,
    /// A full buffer found the backlog overflowing. A barrier cannot assist, so the next poll will.
    owes_assist: bool,
    owner: u64,
    backlog: Arc<Backlog>,
}

impl CardBuffer {
    pub(crate) fn new(backlog: Arc<Backlog>, size: usize) -> Self {
        let owner = backlog.new_owner();
        Self {
            units: Vec::new(),
            size,
            unpublished_marks: 0,
            counted_marks: 0,
            owes_assist: false,
            owner,
            backlog,
        }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, unit: Unit) {
        if self.units.len() + 1 < self.units.capacity() {
            self.units.push(unit);
        } else {
            self.push_first_or_last(unit);
        }
    }

    #[cold]
    #[inline(never)]
    fn push_first_or_last(&mut self, unit: Unit) {
        self.units.reserve_exact(self.size.saturating_sub(self.units.len()));
        self.units.push(unit);
        if self.units.len() >= self.size {
            self.backlog.enqueue(mem::take(&mut self.units));
            self.owes_assist |= self.backlog.is_overflowing();
        }
    }

    #[inline(always)]
    pub(crate) fn count_mark(&mut self) {
        self.unpublished_marks += 1;
    }

    /// Marks are published by the bufferful, as queued cards are.
    #[inline(always)]
    pub(crate) fn has_marks_to_publish(&self) -> bool {
        self.unpublished_marks >= self.size
    }

    pub(crate) fn publish_marks(&mut self) {
        let marks = self.take_marks();
        self.backlog.add_dirty(marks);
        self.owes_assist |= self.backlog.is_overflowing();
    }

    /// Keeps marks out of the backlog, because the table that holds them is being swept already.
    pub(crate) fn write_off_marks(&mut self) {
        self.take_marks();
    }

    fn take_marks(&mut self) -> usize {
        self.update_statistics();
        self.counted_marks = 0;
        mem::take(&mut self.unpublished_marks)
    }

    fn update_statistics(&mut self) {
        self.backlog.enqueued.add(self.unpublished_marks - self.counted_marks);
        self.counted_marks = self.unpublished_marks;
    }

    #[inline(always)]
    pub(crate) fn owes_assist(&self) -> bool {
        self.owes_assist
    }

    pub(crate) fn take_owed_assist(&mut self) -> bool {
        mem::take(&mut self.owes_assist)
    }

    /// Leaves the cards where a drain finds them, while the mutator is parked.
    pub(crate) fn shelve(&mut self) {
        self.update_statistics();
        if !self.units.is_empty() {
            self.backlog.shelve(self.owner, mem::take(&mut self.units));
        }
    }

    /// Takes the cards back, unless a drain has had them.
    pub(crate) fn unshelve(&mut self) {
        if let Some(units) = self.backlog.unshelve(self.owner) {
            self.units = units;
        }
    }
}

impl Drop for CardBuffer {
    fn drop(&mut self) {
        self.backlog.enqueue_shelved(self.owner);
        if self.unpublished_marks > 0 {
            self.publish_marks();
        }
    }
}
