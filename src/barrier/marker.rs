//! The steps that barriers are made of.

use std::any::{TypeId, type_name};

use super::{Barrier, Context, Exit};
use crate::heap::{CardState, Ref, Slot, Slots};
use crate::protocol::{ByteView, Definition, Pair, Refinement, Schedule, Steps};
use crate::sync::Ordering::Relaxed;
use crate::sync::prefetch_for_store;

/// A barrier's access to its protocol's tables and to its thread's buffer.
///
/// A step that the barrier's protocol lacks panics, and names both. Where the barrier is inlined
/// that check compiles to nothing.
pub struct Marker<'a> {
    context: &'a Context<'a>,
    /// A copy of the context's, which would be loaded again after a fence.
    cards: Option<ByteView<'a>>,
    /// The barrier's name, and its protocol.
    barrier: &'static (&'static str, Definition),
}

/// The steps of every protocol.
impl<'a> Marker<'a> {
    /// # Safety
    /// The context's pipeline runs `B`'s protocol.
    #[inline(always)]
    pub(crate) unsafe fn new<B: Barrier>(context: &'a Context<'a>) -> Self {
        Self { context, cards: context.views.cards, barrier: const { &(B::NAME, B::DEFINITION) } }
    }

    /// The exit of a store that no set needs to hear of: one within a region, or of null.
    #[inline(always)]
    pub fn filter(&self, slot: Slot, value: Ref) -> Option<Exit> {
        // Null is in a region of its own, below all others. One unpredictable branch then serves
        // for both tests, and the choice of exit is compiled out of timed runs.
        let is_filtered = (slot.0 ^ value.0).min(value.0) < self.context.region_words;
        is_filtered.then_some(if value.is_null() { Exit::Null } else { Exit::SameRegion })
    }

    /// As [`Marker::filter`], but it looks the value's region up, and also passes over one that
    /// has no set, as [`Exit::Null`]. A region gains its set only in a pause, and a scan of the
    /// heap then finds every store that was passed over.
    #[inline(always)]
    pub fn filter_untracked(&self, slot: Slot, value: Ref) -> Option<Exit> {
        // Both tests are unpredictable, so a mask makes them one branch.
        let distance = (slot.0 ^ value.0) & self.context.refinery.heap.mask_if_tracked(value);
        let is_local = slot.0 ^ value.0 < self.context.region_words;
        let exit = if is_local { Exit::SameRegion } else { Exit::Null };
        (distance < self.context.region_words).then_some(exit)
    }

    /// Whether `value` is null or in a region with no set: the lookup of
    /// [`Marker::filter_untracked`] alone.
    #[inline(always)]
    pub fn is_untracked(&self, value: Ref) -> bool {
        self.context.refinery.heap.mask_if_tracked(value) == 0
    }

    /// Whether two references point into one region, or are both null.
    #[inline(always)]
    pub fn share_a_region(&self, first: Ref, second: Ref) -> bool {
        first.0 ^ second.0 < self.context.region_words
    }

    /// The reference in `slot`.
    #[inline(always)]
    pub fn load(&self, slot: Slot) -> Ref {
        Ref(self.context.words.word(slot).load(Relaxed))
    }

    /// One slot in each card that `slots` touch.
    #[inline(always)]
    pub fn cards_of(&self, slots: Slots) -> impl Iterator<Item = Slot> + use<> {
        let shift =
            if self.barrier.1.has_cards { self.cards().shift } else { self.context.card_shift };
        let words = slots.words();
        let cards = if words.is_empty() {
            0..0
        } else {
            words.start >> shift..((words.end - 1) >> shift) + 1
        };
        cards.map(move |card| Slot((card << shift) as u32))
    }

    /// The steps of `P`, which must be the barrier's own protocol.
    #[inline(always)]
    pub fn steps<P: Refinement>(&self) -> Steps<'_, P> {
        if self.barrier.1.id != TypeId::of::<P>() {
            lacks(self.barrier.0, type_name::<P>());
        }
        // SAFETY: the pipeline runs the barrier's protocol, and that is `P`.
        unsafe { Steps::new(self.context) }
    }
}

/// The steps of a protocol that has [a card table](Refinement::CARDS).
impl<'a> Marker<'a> {
    /// Loads the byte of the slot's card.
    #[inline(always)]
    pub fn card(&self, slot: Slot) -> CardState {
        CardState(self.cards().get(slot.0))
    }

    /// Makes the slot's card dirty.
    #[inline(always)]
    pub fn mark(&self, slot: Slot) {
        self.cards().set(slot.0, CardState::DIRTY.0);
    }

    /// Makes the slot's card dirty and adds it to this thread's buffer, for a queueing protocol.
    #[inline(always)]
    pub fn mark_and_enqueue(&mut self, slot: Slot) {
        self.require(Schedule::Queued, "mark_and_enqueue");
        self.mark(slot);
        self.context.push(slot.0 >> self.cards().shift);
    }

    /// Marks and enqueues each clean card that `slots` touch.
    #[inline(always)]
    pub fn enqueue_clean_cards(&mut self, slots: Slots) {
        self.require(Schedule::Queued, "enqueue_clean_cards");
        for slot in self.cards_of(slots) {
            if self.card(slot) == CardState::CLEAN {
                self.mark_and_enqueue(slot);
            }
        }
    }

    /// As [`Marker::mark_and_enqueue`], for a store that [`Marker::filter`] has let through to a
    /// clean card. While refinement is running, it mostly queues a note of the store instead, and
    /// leaves the card clean. A note needs no scan.
    ///
    /// It is for [`Protocol::Fenced`](super::Protocol::Fenced) and
    /// [`Protocol::Handshaken`](super::Protocol::Handshaken).
    #[inline(always)]
    pub fn note_or_mark(&mut self, slot: Slot, value: Ref) {
        if self.try_note(slot, value).is_none() {
            self.mark_in_place_of_note(slot);
        }
    }

    /// The first half of [`Marker::note_or_mark`]. It gives an exit if it has queued a note, or
    /// if an earlier note stands for this store too.
    #[inline(always)]
    pub fn try_note(&mut self, slot: Slot, value: Ref) -> Option<Exit> {
        self.require(Schedule::Queued, "note_or_mark");
        // A store that has missed the cache holds up the note's two behind it. This starts its
        // miss sooner.
        prefetch_for_store(self.context.words.word(slot));
        self.context.try_note(Pair::note(slot, value), self.cards().shift)
    }

    /// The second half of [`Marker::note_or_mark`]. It also lets later stores be noted.
    #[inline(always)]
    pub fn mark_in_place_of_note(&mut self, slot: Slot) {
        self.require(Schedule::Queued, "note_or_mark");
        self.mark(slot);
        self.context.push_in_place_of_note(slot.0 >> self.cards().shift);
    }

    /// Counts a filtered store to a clean card, and says whether such stores keep coming to it.
    #[inline(always)]
    pub fn is_hot(&mut self, slot: Slot) -> bool {
        self.context.is_hot(slot.0 >> self.cards().shift)
    }

    /// Makes the slot's card dirty, for swapped tables. It counts towards the backlog, unless a
    /// worker [watches the table](Refinement::IS_WATCHED) and so finds it there.
    #[inline(always)]
    pub fn mark_and_count(&mut self, slot: Slot) {
        self.require(Schedule::Swapped, "mark_and_count");
        self.mark(slot);
        self.context.count(1);
    }

    #[inline(always)]
    fn cards(&self) -> ByteView<'a> {
        if !self.barrier.1.has_cards {
            lacks(self.barrier.0, "a card table");
        }
        // SAFETY: the views are those of the barrier's protocol, and have each table it declares.
        unsafe { self.cards.unwrap_unchecked() }
    }

    #[inline(always)]
    fn require(&self, schedule: Schedule, step: &'static str) {
        if self.barrier.1.schedule != schedule {
            lacks(self.barrier.0, step);
        }
    }
}

#[cold]
#[inline(never)]
fn lacks(barrier: &str, step: &str) -> ! {
    panic!("barrier {barrier} uses {step}, which belongs to another protocol than its own")
}

impl Exit {
    /// The exit of a store that found its card in `state`, which is not clean.
    #[inline(always)]
    pub fn at(state: CardState) -> Self {
        if state == CardState::YOUNG { Self::Young } else { Self::Dirty }
    }
}
