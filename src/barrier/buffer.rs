//! A mutator's own end of the queue.

use std::mem;
use std::sync::Arc;

use super::Exit;
use super::hot_cards::HotCards;
use super::noted::NotedCards;
use crate::heap::Geometry;
use crate::protocol::LocalState;
use crate::queue::{Backlog, Pair, Partial, Unit, Work};

/// Stores that may be noted after each one that marks. So a cold card is seldom scanned, and a hot
/// one is soon marked.
const NOTES_PER_MARK: usize = 64;

/// What one mutator has queued or counted, and not yet handed on.
pub(crate) struct LocalBuffer {
    /// Full at `size`. Without capacity until the first push after a hand-over.
    units: Vec<Unit>,
    /// Full at `size` too.
    pairs: Vec<Pair>,
    /// The length of `pairs` at which a store must mark its card instead.
    note_limit: usize,
    /// The backlog's advice, as of the last mark that asked for it.
    takes_notes: bool,
    noted: NotedCards,
    hot_cards: HotCards,
    size: usize,
    /// Not while a worker watches the table.
    counts_marks: bool,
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
    pub(crate) fn new(
        backlog: Arc<Backlog>,
        geometry: Geometry,
        size: usize,
        local: LocalState,
    ) -> Self {
        let owner = backlog.new_owner();
        Self {
            units: Vec::new(),
            pairs: Vec::new(),
            note_limit: 0,
            takes_notes: false,
            noted: NotedCards::new(geometry),
            hot_cards: HotCards::default(),
            size,
            counts_marks: !backlog.is_watched(),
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

    /// Takes `note`, unless its card should be marked: because it is a mark's turn, or because the
    /// last note was of the same card, as when an array is being filled. One that would repeat an
    /// earlier note is passed over.
    #[inline(always)]
    pub(crate) fn try_note(&mut self, note: Pair, card_shift: u32) -> Option<Exit> {
        let is_other_card = |last: &Pair| (last.first() ^ note.first()) >> card_shift != 0;
        let len = self.pairs.len();
        if len >= self.note_limit || !self.pairs.last().is_none_or(is_other_card) {
            self.noted.sample(note, card_shift);
            return None;
        }
        // A drain takes the capacity and leaves the limit.
        let place = self.pairs.spare_capacity_mut().first_mut()?;
        if self.noted.has_or_add(note, card_shift) {
            return Some(Exit::Dirty);
        }
        place.write(note);
        // SAFETY: the element after the last has just been written.
        unsafe { self.pairs.set_len(len + 1) };
        Some(Exit::Marked)
    }

    #[inline(always)]
    pub(crate) fn is_hot(&mut self, card: Unit) -> bool {
        self.hot_cards.is_hot(card)
    }

    /// Pushes the card whose note was refused. Any call comes last, so that the store loop keeps
    /// nothing more in registers for its sake.
    #[inline(always)]
    pub(crate) fn push_in_place_of_note(&mut self, unit: Unit) {
        if self.takes_notes || !push_unless_last(&mut self.units, unit) {
            self.push_and_allow_notes(unit);
        }
    }

    #[cold]
    #[inline(never)]
    fn push_and_allow_notes(&mut self, unit: Unit) {
        self.push(unit);
        self.hand_on_pairs_if_full();
        self.takes_notes = self.backlog.ask_for_notes();
        if self.takes_notes {
            self.pairs.reserve_exact(self.size - self.pairs.len());
            self.note_limit = self.size.min(self.pairs.len() + NOTES_PER_MARK);
            self.noted.consider(self.backlog.notes_repeat(), || self.backlog.pauses());
        }
    }

    #[inline(always)]
    pub(crate) fn count(&mut self, marks: usize) {
        if self.counts_marks {
            self.unpublished_marks += marks;
        }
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

    pub(crate) fn take_owed_assist(&mut self) -> bool {
        mem::take(&mut self.owes_assist)
    }

    /// Leaves the work where a drain finds it, while the mutator is parked.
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

    /// Takes the work back, unless a drain or the queue has had it.
    pub(crate) fn unpark(&mut self) {
        self.noted.expire(|| self.backlog.pauses());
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::{Ref, Slot};
    use crate::queue::Limits;

    #[test]
    fn notes_are_taken_only_while_the_cards_in_use_would_overflow_the_backlog() {
        for (cards_in_use, takes_notes) in [(None, true), (Some(401), true), (Some(400), false)] {
            let backlog = Arc::new(Backlog::new(Limits::fixed(Some(100), 0)));
            let geometry = Geometry::new(1 << 20, 512, 1).unwrap();
            let mut buffer =
                LocalBuffer::new(Arc::clone(&backlog), geometry, 256, LocalState::default());
            backlog.advise_notes(|| unreachable!("no barrier has asked"));
            buffer.push_in_place_of_note(0);
            backlog.advise_notes(|| cards_in_use);
            buffer.takes_notes = true;
            buffer.push_in_place_of_note(1);
            assert_eq!(buffer.try_note(Pair::note(Slot(512), Ref(1)), 7).is_some(), takes_notes);
        }
    }
}
