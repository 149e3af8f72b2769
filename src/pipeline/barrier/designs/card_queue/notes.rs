//! Notes: queueing a store's slot and value in place of its card, which then needs no scan.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::CardQueue;
use super::hot_cards::HotCards;
use super::noted::{NotedCards, TABLE_BYTES};
use crate::barrier::{Exit, LocalQueue, Marker};
use crate::heap::{Heap, Ref, Slot};
use crate::protocol::{Pair, Unit};

/// Stores that may be noted after each one that marks. So a cold card is seldom scanned, and a hot
/// one is soon marked.
const NOTES_PER_MARK: usize = 64;

/// Notes are taken to repeat once this many more pieces have done so than have not.
const REPEATING_PIECES: usize = 8;

/// The further steps of a barrier on [`Fenced`](super::Fenced) or [`Handshaken`](super::Handshaken).
pub trait Notes {
    /// As [`Marker::mark_and_enqueue`], for a store that [`Marker::filter`] has let through to a
    /// clean card. While refinement is running, it mostly queues a note of the store instead, and
    /// leaves the card clean.
    #[inline(always)]
    fn note_or_mark(&mut self, slot: Slot, value: Ref) {
        if self.try_note(slot, value).is_none() {
            self.mark_in_place_of_note(slot);
        }
    }

    /// The first half of [`Notes::note_or_mark`]. It gives an exit if it has queued a note, or if
    /// an earlier note stands for this store too.
    fn try_note(&mut self, slot: Slot, value: Ref) -> Option<Exit>;

    /// The second half of [`Notes::note_or_mark`]. It also lets later stores be noted.
    fn mark_in_place_of_note(&mut self, slot: Slot);

    /// Counts a filtered store to a clean card, and says whether such stores keep coming to it.
    fn is_hot(&mut self, slot: Slot) -> bool;
}

impl<const FENCED: bool> Notes for Marker<'_, CardQueue<FENCED>> {
    #[inline(always)]
    fn try_note(&mut self, slot: Slot, value: Ref) -> Option<Exit> {
        self.prefetch(slot);
        let (taker, queue) = (&self.local().taker, self.queue());
        let (note, card, (len, last)) =
            (Pair::note(slot, value), self.card_index(slot), queue.pairs());
        // Two notes running of one card are likely an array being filled.
        let is_same_card = |last: Pair| (last.first() ^ note.first()) >> self.card_shift() == 0;
        if len >= taker.limit.get() || last.is_some_and(is_same_card) {
            taker.noted.sample(note, card);
            return None;
        }
        let Some(place) = taker.noted.place(note, card) else {
            return queue.try_push_pair(note).then_some(Exit::Marked);
        };
        if place.is_noted() {
            return Some(Exit::Dirty);
        }
        queue.try_push_pair(note).then(|| place.take()).map(|()| Exit::Marked)
    }

    /// Any call comes last, so that the store loop keeps nothing more in registers for its sake.
    #[inline(always)]
    fn mark_in_place_of_note(&mut self, slot: Slot) {
        self.mark(slot);
        let (taker, queue, card) = (&self.local().taker, self.queue(), self.card_index(slot));
        if taker.takes_notes.get() || !queue.try_push(card) {
            taker.push_and_allow_notes(queue, &self.protocol().advice, card);
        }
    }

    #[inline(always)]
    fn is_hot(&mut self, slot: Slot) -> bool {
        self.local().taker.hot_cards.is_hot(self.card_index(slot))
    }
}

/// One mutator's part.
#[derive(Default)]
pub(super) struct NoteTaker {
    /// The number of pairs in its buffer at which a store must mark its card instead.
    limit: Cell<usize>,
    /// The advice, as of the last mark that asked for it.
    takes_notes: Cell<bool>,
    pub(super) noted: NotedCards,
    has_had_table: Cell<bool>,
    hot_cards: HotCards,
}

impl NoteTaker {
    #[cold]
    #[inline(never)]
    fn push_and_allow_notes(&self, queue: LocalQueue<'_>, advice: &Advice, card: Unit) {
        queue.push(card);
        let takes_notes = advice.ask();
        self.takes_notes.set(takes_notes);
        let room = queue.reserve_pairs(if takes_notes { NOTES_PER_MARK } else { 0 });
        if takes_notes {
            self.limit.set(queue.pairs().0 + room);
            let repeat = advice.repeating_pieces.load(Relaxed) >= REPEATING_PIECES;
            // A model's few notes would never show it.
            self.noted.consider(repeat || cfg!(cardmark_loom), advice.region_shift);
            if self.noted.has_table() && !self.has_had_table.replace(true) {
                advice.tables.fetch_add(1, Relaxed);
            }
        }
    }
}

/// What refiners tell mutators. It decides only speed, so loom is spared it.
pub(super) struct Advice {
    /// Whether any barrier has tried to take a note, so that the advice is worth working out.
    is_asked_for: AtomicBool,
    wants_notes: AtomicBool,
    repeating_pieces: AtomicUsize,
    /// The mutators that have had a table of their notes.
    tables: AtomicUsize,
    region_shift: u32,
}

impl Advice {
    pub(super) fn new(heap: &Heap) -> Self {
        let region_shift = (heap.geometry().region_size() / 4).ilog2();
        let [is_asked_for, wants_notes] = Default::default();
        Self {
            is_asked_for,
            wants_notes,
            repeating_pieces: 0.into(),
            tables: 0.into(),
            region_shift,
        }
    }

    /// Notes pay only if the cards in use, where known, are more than the backlog has `room` for.
    pub(super) fn give(&self, room: usize, cards_in_use: impl FnOnce() -> Option<usize>) {
        if self.is_asked_for.load(Relaxed) {
            self.wants_notes.store(cards_in_use().unwrap_or(usize::MAX) > room, Relaxed);
        }
    }

    /// Hears that `duplicates` of a piece of `notes` were in the sets already.
    pub(super) fn count_repeats(&self, duplicates: usize, notes: usize) {
        let (pieces, repeats) = (self.repeating_pieces.load(Relaxed), 4 * duplicates > 3 * notes);
        if pieces < REPEATING_PIECES && (repeats || pieces > 0) {
            self.repeating_pieces.store(if repeats { pieces + 1 } else { pieces - 1 }, Relaxed);
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.tables.load(Relaxed) * TABLE_BYTES
    }

    /// In a pause.
    pub(super) fn withdraw(&self) {
        self.wants_notes.store(false, Relaxed);
        self.repeating_pieces.store(0, Relaxed);
    }

    fn ask(&self) -> bool {
        if !self.is_asked_for.load(Relaxed) {
            self.is_asked_for.store(true, Relaxed);
        }
        self.wants_notes.load(Relaxed)
    }
}

#[test]
fn notes_are_advised_only_while_the_cards_in_use_would_overflow_the_backlog() {
    use crate::heap::{Geometry, RegionKind};

    let heap = Heap::new(Geometry::new(1 << 20, 512, 1).unwrap(), &[RegionKind::Old]).unwrap();
    for (cards_in_use, takes_notes) in [(None, true), (Some(401), true), (Some(400), false)] {
        let advice = Advice::new(&heap);
        advice.give(400, || unreachable!("no barrier has asked"));
        assert!(!advice.ask());
        advice.give(400, || cards_in_use);
        assert_eq!(advice.ask(), takes_notes);
    }
}
