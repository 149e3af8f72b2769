//! The steps that barriers are made of.

use std::cell::UnsafeCell;

use super::Exit;
use crate::heap::{CardState, CardView, LogView, Ref, Slot, Slots, WordView};
use crate::queue::{CardBuffer, Note};
use crate::sync::Ordering::Relaxed;

/// What a running mutator keeps at hand for its barrier.
///
/// Slow paths are given the buffer alone, so that the other fields can stay in registers.
pub(crate) struct Context<'a> {
    pub(crate) words: WordView<'a>,
    pub(crate) cards: CardView<'a>,
    pub(crate) log: LogView<'a>,
    pub(crate) region_words: u32,
    /// In a cell because a barrier may store again, and so run inside itself.
    pub(crate) buffer: &'a mut UnsafeCell<CardBuffer>,
}

/// A barrier's access to the card table and to its thread's buffer.
pub struct Marker<'a> {
    pub(crate) context: &'a Context<'a>,
}

impl Marker<'_> {
    /// The exit of a store that no set needs to hear of: one within a region, or of null.
    #[inline(always)]
    pub fn filter(&self, slot: Slot, value: Ref) -> Option<Exit> {
        // Null is in a region of its own, below all others. One unpredictable branch then serves
        // for both tests, and the choice of exit is compiled out of timed runs.
        let is_filtered = (slot.0 ^ value.0).min(value.0) < self.context.region_words;
        is_filtered.then_some(if value.is_null() { Exit::Null } else { Exit::SameRegion })
    }

    /// The reference in `slot`.
    #[inline(always)]
    pub fn load(&self, slot: Slot) -> Ref {
        Ref(self.context.words.word(slot).load(Relaxed))
    }

    #[inline(always)]
    pub(super) fn push(&self, unit: u32) {
        self.with_buffer(|buffer| buffer.push(unit));
    }

    #[inline(always)]
    fn with_buffer<R>(&self, step: impl FnOnce(&mut CardBuffer) -> R) -> R {
        // SAFETY: a context stays on one thread, and only this function reaches the buffer through
        // a shared one. Each `step` is in this file, and runs no code of a barrier's.
        step(unsafe { &mut *self.context.buffer.get() })
    }

    /// Loads the byte of the slot's card.
    #[inline(always)]
    pub fn card(&self, slot: Slot) -> CardState {
        CardState(self.context.cards.byte(slot).load(Relaxed))
    }

    /// Makes the slot's card dirty.
    #[inline(always)]
    pub fn mark(&self, slot: Slot) {
        self.context.cards.byte(slot).store(CardState::DIRTY.0, Relaxed);
    }

    /// Makes the slot's card dirty and adds it to this thread's buffer, for a queueing protocol.
    #[inline(always)]
    pub fn mark_and_enqueue(&mut self, slot: Slot) {
        self.mark(slot);
        self.push(slot.0 >> self.context.cards.shift());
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
        self.with_buffer(|buffer| {
            buffer.try_note(Note::new(slot, value), self.context.cards.shift())
        })
    }

    #[inline(always)]
    pub(super) fn mark_in_place_of_note(&mut self, slot: Slot) {
        self.mark(slot);
        self.with_buffer(|buffer| {
            buffer.push_in_place_of_note(slot.0 >> self.context.cards.shift())
        });
    }

    /// Makes the slot's card dirty and counts it towards the backlog, for swapped tables.
    #[inline(always)]
    pub fn mark_and_count(&mut self, slot: Slot) {
        self.mark(slot);
        self.with_buffer(CardBuffer::count_mark);
    }

    /// One slot in each card that `slots` touch.
    #[inline(always)]
    pub fn cards_of(&self, slots: Slots) -> impl Iterator<Item = Slot> + use<> {
        let (shift, words) = (self.context.cards.shift(), slots.words());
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
