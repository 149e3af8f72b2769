//! The steps that barriers are made of.

use super::Exit;
use crate::heap::{CardState, CardView, LogView, Ref, Slot, Slots};
use crate::queue::{CardBuffer, Note};
use crate::sync::Ordering::Relaxed;

/// A barrier's access to the card table and to its thread's buffer.
///
/// Slow paths are given the buffer alone, so that the other fields can stay in registers.
pub struct Marker<'a> {
    pub(crate) cards: CardView<'a>,
    pub(crate) log: LogView<'a>,
    pub(crate) region_words: u32,
    pub(crate) buffer: &'a mut CardBuffer,
}

impl Marker<'_> {
    /// The exit of a store that no set needs to hear of: one within a region, or of null.
    #[inline(always)]
    pub fn filter(&self, slot: Slot, value: Ref) -> Option<Exit> {
        // Null is in a region of its own, below all others. One unpredictable branch then serves
        // for both tests, and the choice of exit is compiled out of timed runs.
        let is_filtered = (slot.0 ^ value.0).min(value.0) < self.region_words;
        is_filtered.then_some(if value.is_null() { Exit::Null } else { Exit::SameRegion })
    }

    /// Loads the byte of the slot's card.
    #[inline(always)]
    pub fn card(&self, slot: Slot) -> CardState {
        CardState(self.cards.byte(slot).load(Relaxed))
    }

    /// Makes the slot's card dirty.
    #[inline(always)]
    pub fn mark(&self, slot: Slot) {
        self.cards.byte(slot).store(CardState::DIRTY.0, Relaxed);
    }

    /// Makes the slot's card dirty and adds it to this thread's buffer, for a queueing protocol.
    #[inline(always)]
    pub fn mark_and_enqueue(&mut self, slot: Slot) {
        self.mark(slot);
        self.buffer.push(slot.0 >> self.cards.shift());
    }

    /// As [`Marker::mark_and_enqueue`], for a store that [`Marker::filter`] has let through to a
    /// clean card. While refinement is running, it mostly queues a note of the store instead, and
    /// leaves the card clean. A note needs no scan.
    ///
    /// It is for [`Protocol::Fenced`](super::Protocol::Fenced) and
    /// [`Protocol::Handshaken`](super::Protocol::Handshaken).
    #[inline(always)]
    pub fn note_or_mark(&mut self, slot: Slot, value: Ref) {
        if !self.try_note(slot, value) {
            self.mark_in_place_of_note(slot);
        }
    }

    #[inline(always)]
    pub(super) fn try_note(&mut self, slot: Slot, value: Ref) -> bool {
        self.buffer.try_note(Note::new(slot, value), self.cards.shift())
    }

    #[inline(always)]
    pub(super) fn mark_in_place_of_note(&mut self, slot: Slot) {
        self.mark(slot);
        self.buffer.push_in_place_of_note(slot.0 >> self.cards.shift());
    }

    /// Makes the slot's card dirty and counts it towards the backlog, for swapped tables.
    #[inline(always)]
    pub fn mark_and_count(&mut self, slot: Slot) {
        self.mark(slot);
        self.buffer.count_mark();
    }

    /// One slot in each card that `slots` touch.
    #[inline(always)]
    pub fn cards_of(&self, slots: Slots) -> impl Iterator<Item = Slot> + use<> {
        let (shift, words) = (self.cards.shift(), slots.words());
        let cards = if words.is_empty() {
            0..0
        } else {
            words.start >> shift..((words.end - 1) >> shift) + 1
        };
        cards.map(move |card| Slot((card << shift) as u32))
    }

    /// Marks and enqueues each clean card that `slots` touch.
    #[inline(always)]
    pub fn enqueue_clean_cards(&mut self, slots: Slots) {
        for slot in self.cards_of(slots) {
            if self.card(slot) == CardState::CLEAN {
                self.mark_and_enqueue(slot);
            }
        }
    }
}

impl Exit {
    /// The exit of a store that found its card in `state`, which is not clean.
    #[inline(always)]
    pub fn at(state: CardState) -> Self {
        if state == CardState::YOUNG { Self::Young } else { Self::Dirty }
    }
}
