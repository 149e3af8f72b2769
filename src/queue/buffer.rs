//! A mutator's own end of the queue.

use std::mem;
use std::sync::Arc;

use super::{Backlog, Note, Partial, Unit};
use crate::sync::Ordering::Relaxed;

/// Stores that may be noted after each one that marks. So a cold card is seldom scanned, and a hot
/// one is soon marked.
const NOTES_PER_MARK: usize = 64;

/// The cards that one mutator has marked or noted, and not yet handed on.
pub(crate) struct CardBuffer {
    /// Full at `size`. Without capacity until the first push after a hand-over.
    units: Vec<Unit>,
    /// Full at `size` too.
    notes: Vec<Note>,
    /// The length of `notes` at which a store must mark its card instead.
    note_limit: usize,
    /// The backlog's advice, as of the last mark that asked for it.
    takes_notes: bool,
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
            notes: Vec::new(),
            note_limit: 0,
            takes_notes: false,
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
        if self.has_room() {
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
            self.owes_assist |= self.backlog.hand_on(&self.backlog.dirty, &mut self.units);
        }
    }

    /// Whether a push would neither allocate the buffer nor fill it.
    #[inline(always)]
    fn has_room(&self) -> bool {
        self.units.len() + 1 < self.units.capacity()
    }

    /// Takes `note`, unless its card should be marked: because it is a mark's turn, or because the
    /// last note was of the same card, as when an array is being filled.
    #[inline(always)]
    pub(crate) fn try_note(&mut self, note: Note, card_shift: u32) -> bool {
        let is_other_card = |last: &Note| (last.slot().0 ^ note.slot().0) >> card_shift != 0;
        // A drain takes the capacity and leaves the limit. Testing both also spares the store loop
        // a call that could grow the buffer.
        let is_taken = self.notes.len() < self.note_limit
            && self.notes.len() < self.notes.capacity()
            && self.notes.last().is_none_or(is_other_card);
        if is_taken {
            self.notes.push(note);
        }
        is_taken
    }

    /// Pushes the card whose note was refused. Any call comes last, so that the store loop keeps
    /// nothing more in registers for its sake.
    #[inline(always)]
    pub(crate) fn push_in_place_of_note(&mut self, unit: Unit) {
        if self.has_room() && !self.takes_notes {
            self.units.push(unit);
        } else {
            self.push_and_allow_notes(unit);
        }
    }

    #[cold]
    #[inline(never)]
    fn push_and_allow_notes(&mut self, unit: Unit) {
        self.push(unit);
        if self.notes.len() >= self.size {
            fault!(FullNotesDropped => self.notes.clear());
            self.owes_assist |= self.backlog.hand_on(&self.backlog.notes, &mut self.notes);
        }
        if !self.backlog.is_asked_for_notes() {
            self.backlog.is_asked_for_notes.store(true, Relaxed);
        }
        self.takes_notes = self.backlog.wants_notes.load(Relaxed);
        if self.takes_notes {
            self.notes.reserve_exact(self.size - self.notes.len());
            self.note_limit = self.size.min(self.notes.len() + NOTES_PER_MARK);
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
        self.backlog.add_marks(marks);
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
        if self.has_marks_to_publish() {
            self.publish_marks();
        }
        self.update_statistics();
        if !self.units.is_empty() || !self.notes.is_empty() {
            let (units, notes) = (mem::take(&mut self.units), mem::take(&mut self.notes));
            self.backlog.shelve(self.owner, Partial { units, notes });
        }
    }

    /// Takes the cards back, unless a drain has had them.
    pub(crate) fn unshelve(&mut self) {
        if let Some(Partial { units, notes }) = self.backlog.unshelve(self.owner) {
            (self.units, self.notes) = (units, notes);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::{Ref, Slot};

    #[test]
    fn notes_are_taken_only_while_the_cards_in_use_would_overflow_the_backlog() {
        for (cards_in_use, takes_notes) in [(None, true), (Some(401), true), (Some(400), false)] {
            let backlog = Arc::new(Backlog::new(Some(100)));
            backlog.advise_notes(cards_in_use);
            let mut buffer = CardBuffer::new(backlog, 256);
            buffer.push_in_place_of_note(1);
            assert_eq!(buffer.try_note(Note::new(Slot(512), Ref(1)), 7), takes_notes);
        }
    }
}
