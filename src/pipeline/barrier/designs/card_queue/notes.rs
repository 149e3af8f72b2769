//! Notes: queueing a store's slot and value in place of its card, which then needs no scan.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::CardQueue;
use super::hot_cards::HotCards;
use crate::barrier::{Exit, LocalQueue, Marker};
use crate::heap::{Ref, Slot};
use crate::protocol::Pair;
use crate::sync::capacity;

/// A note of the same card as the one so many before it is taken for an array being filled.
const FILLING_NOTES: usize = capacity(4, 1);

/// Notes are taken to repeat once this many more pieces have done so than have not.
const REPEATING_PIECES: usize = 8;

/// The further steps of a barrier on a [`CardQueue`].
pub trait Notes {
    /// As [`Marker::mark_and_enqueue`], for a store that [`Marker::filter`] has let through to a
    /// clean card. Where that pays, it queues a note of the store instead, and leaves the card
    /// clean.
    #[inline(always)]
    fn note_or_mark(&mut self, slot: Slot, value: Ref) {
        if self.try_note(slot, value).is_none() {
            self.mark_in_place_of_note(slot, value);
        }
    }

    /// The first half of [`Notes::note_or_mark`]. It gives an exit if it has queued a note.
    fn try_note(&mut self, slot: Slot, value: Ref) -> Option<Exit>;

    /// The second half of [`Notes::note_or_mark`]. It also lets later stores be noted, and for a
    /// young set it notes this one after all, unless `value` is null or the card seems hot.
    fn mark_in_place_of_note(&mut self, slot: Slot, value: Ref);

    /// Counts a filtered store to a clean card, and says whether such stores keep coming to it.
    fn is_hot(&mut self, slot: Slot) -> bool;
}

impl<const FENCED: bool, const EXACT: bool> Notes for Marker<'_, CardQueue<FENCED, EXACT>> {
    #[inline(always)]
    fn try_note(&mut self, slot: Slot, value: Ref) -> Option<Exit> {
        self.prefetch(slot);
        let is_same_card = |note: Pair| (note.first() ^ slot.index()) >> self.card_shift() == 0;
        let is_filling = self.queue().pair_before(FILLING_NOTES).is_some_and(is_same_card);
        (!is_filling && self.queue().try_push_pair(Pair::note(slot, value))).then_some(Exit::Marked)
    }

    /// Any call comes last, so that the store loop keeps nothing more in registers for its sake.
    #[inline(always)]
    fn mark_in_place_of_note(&mut self, slot: Slot, value: Ref) {
        let (taker, queue) = (&self.local().taker, self.queue());
        if !taker.takes_notes.get() && queue.try_push(self.card_index(slot)) {
            return self.mark(slot);
        }
        self.protocol().mark_and_allow_notes(taker, queue, slot, value);
    }

    #[inline(always)]
    fn is_hot(&mut self, slot: Slot) -> bool {
        self.local().taker.hot_cards.is_hot(self.card_index(slot))
    }
}

/// One mutator's part.
#[derive(Default)]
pub(super) struct NoteTaker {
    /// The advice, as of the last mark that asked for it.
    takes_notes: Cell<bool>,
    pub(super) hot_cards: HotCards,
}

impl<const FENCED: bool, const EXACT: bool> CardQueue<FENCED, EXACT> {
    #[cold]
    #[inline(never)]
    fn mark_and_allow_notes(
        &self,
        taker: &NoteTaker,
        queue: LocalQueue<'_>,
        slot: Slot,
        value: Ref,
    ) {
        let (card, takes_notes) = (self.cards.card_of(slot), self.advice.ask());
        taker.takes_notes.set(takes_notes);
        taker.hot_cards.look_again();
        // A pause would pay for a whole card, to find a slot that is at hand.
        let is_noted = takes_notes
            && self.advice.has_young_set
            && !value.is_null()
            && !queue.has_pair_from(self.cards.words_of(card));
        queue.renew_pairs(takes_notes);
        if !(is_noted && queue.try_push_pair(Pair::note(slot, value))) {
            self.cards.mark(slot);
            queue.push(card);
        }
    }
}

/// What refiners tell mutators. It decides only speed, so loom is spared it.
///
/// A note that ends as an entry pays only where the cards in use are too many to stay marked. One
/// that ends in a young set also shortens the pause, so with such a set notes are taken until their
/// entries are found to repeat.
pub(super) struct Advice {
    has_young_set: bool,
    /// Whether any barrier has tried to take a note, so that the advice is worth working out.
    is_asked_for: AtomicBool,
    wants_notes: AtomicBool,
    /// It stays at [`REPEATING_PIECES`] until a pause, and the cards in use then decide.
    repeating_pieces: AtomicUsize,
}

impl Advice {
    pub(super) fn new(has_young_set: bool) -> Self {
        let (is_asked_for, wants_notes, repeating_pieces) = Default::default();
        let advice = Self { has_young_set, is_asked_for, wants_notes, repeating_pieces };
        advice.start_again();
        advice
    }

    /// Notes pay only if the cards in use, where known, are more than the backlog has `room` for.
    pub(super) fn give(&self, room: usize, cards_in_use: impl FnOnce() -> Option<usize>) {
        if self.is_asked_for.load(Relaxed)
            && self.repeating_pieces.load(Relaxed) >= REPEATING_PIECES
        {
            self.wants_notes.store(cards_in_use().unwrap_or(usize::MAX) > room, Relaxed);
        }
    }

    /// Hears that `duplicates` of a piece of `notes` were in the sets already.
    pub(super) fn count_repeats(&self, duplicates: usize, notes: usize) {
        let (pieces, repeats) = (self.repeating_pieces.load(Relaxed), 4 * duplicates > 3 * notes);
        if pieces < REPEATING_PIECES && (repeats || pieces > 0) {
            let pieces = if repeats { pieces + 1 } else { pieces - 1 };
            self.repeating_pieces.store(pieces, Relaxed);
            self.wants_notes.store(pieces < REPEATING_PIECES, Relaxed);
        }
    }

    /// In a pause.
    pub(super) fn start_again(&self) {
        self.wants_notes.store(self.has_young_set, Relaxed);
        self.repeating_pieces.store(if self.has_young_set { 0 } else { REPEATING_PIECES }, Relaxed);
    }

    fn ask(&self) -> bool {
        if !self.is_asked_for.load(Relaxed) {
            self.is_asked_for.store(true, Relaxed);
        }
        self.wants_notes.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_are_advised_only_while_the_cards_in_use_would_overflow_the_backlog() {
        for (cards_in_use, takes_notes) in [(None, true), (Some(401), true), (Some(400), false)] {
            let advice = Advice::new(false);
            advice.give(400, || unreachable!("no barrier has asked"));
            assert!(!advice.ask());
            advice.give(400, || cards_in_use);
            assert_eq!(advice.ask(), takes_notes);
        }
    }

    #[test]
    fn with_a_young_set_they_are_advised_until_their_entries_repeat() {
        let advice = Advice::new(true);
        for _ in 0..REPEATING_PIECES {
            advice.give(400, || Some(1));
            assert!(advice.ask());
            advice.count_repeats(193, 256);
        }
        assert!(!advice.ask());
        advice.give(400, || Some(401));
        advice.count_repeats(256, 256);
        assert!(advice.ask());
        advice.give(400, || Some(400));
        assert!(!advice.ask());
        advice.start_again();
        assert!(advice.ask());
    }
}
