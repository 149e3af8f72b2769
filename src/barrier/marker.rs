//! The steps that barriers are made of.

use std::marker::PhantomData;
use std::ptr;

use super::{Context, Exit};
use crate::heap::{CardState, Ref, RegionKind, Slot, Slots};
use crate::invariant::Invariant;
use crate::protocol::{BitView, ByteView, Pair, Refinement, Schedule, Unit};
use crate::sync::Ordering::Relaxed;
use crate::sync::prefetch_for_store;

/// A barrier's access to the tables of its protocol `P`, and to its thread's buffer.
///
/// A step that the protocol lacks does not compile:
///
/// ```compile_fail,E0080
/// # use cardmark::{barrier::*, heap::*};
/// fn after_store(marker: &mut Marker<'_, SweptAtDrain>, slot: Slot) {
///     marker.mark_and_enqueue(slot);
/// }
/// # std::hint::black_box(after_store as fn(&mut Marker<'_, SweptAtDrain>, Slot));
/// ```
///
/// ```compile_fail,E0080
/// # use cardmark::{barrier::*, heap::*};
/// fn after_store(marker: &mut Marker<'_, Handshaken>, slot: Slot) {
///     marker.mark_and_count(slot);
/// }
/// # std::hint::black_box(after_store as fn(&mut Marker<'_, Handshaken>, Slot));
/// ```
///
/// ```compile_fail,E0080
/// # use cardmark::{barrier::*, heap::*};
/// type SlotLog = <FieldLog as Barrier>::Protocol;
///
/// fn after_store(marker: &mut Marker<'_, SlotLog>, slot: Slot) {
///     marker.mark(slot);
/// }
/// # std::hint::black_box(after_store as fn(&mut Marker<'_, SlotLog>, Slot));
/// ```
pub struct Marker<'a, P> {
    context: &'a Context<'a>,
    /// A copy of the context's, which would be loaded again after a fence.
    cards: Option<ByteView<'a>>,
    holder: Option<Slots>,
    protocol: Invariant<P>,
}

/// The steps of every protocol.
impl<'a, P: Refinement> Marker<'a, P> {
    /// # Safety
    /// The context's pipeline runs `P`.
    #[inline(always)]
    pub(crate) unsafe fn new(context: &'a Context<'a>, holder: Option<Slots>) -> Self {
        Self { context, cards: context.views.cards, holder, protocol: PhantomData }
    }

    /// The reference fields of the object that is being stored to, if the caller has named them.
    /// Stores with and without a holder may be mixed.
    #[inline(always)]
    pub fn holder(&self) -> Option<Slots> {
        self.holder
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
    pub fn cards_of(&self, slots: Slots) -> impl Iterator<Item = Slot> + use<P> {
        let shift = self.declared_cards().map_or(self.context.card_shift, |cards| cards.shift);
        let words = slots.words();
        let cards = if words.is_empty() {
            0..0
        } else {
            words.start >> shift..((words.end - 1) >> shift) + 1
        };
        cards.map(move |card| Slot((card << shift) as u32))
    }
}

/// The steps for a protocol's own tables, queue and state.
impl<'a, P: Refinement> Marker<'a, P> {
    /// The protocol, for whatever it keeps out of registers.
    #[inline(always)]
    pub fn protocol(&self) -> &'a P {
        // SAFETY: the object is a `P`, as `new` requires.
        unsafe { &*ptr::from_ref(&*self.context.refinery.protocol).cast() }
    }

    /// This mutator's side of [`Refinement::BYTES`].
    #[inline(always)]
    pub fn bytes(&self) -> ByteView<'a> {
        const { assert!(P::BYTES.is_some(), "this protocol declares no BYTES") };
        // SAFETY: the views are `P`'s, and have each table that it declares.
        unsafe { self.context.views.bytes.unwrap_unchecked() }
    }

    /// This mutator's side of [`Refinement::BITS`].
    #[inline(always)]
    pub fn bits(&self) -> BitView<'a> {
        const { assert!(P::BITS.is_some(), "this protocol declares no BITS") };
        // SAFETY: the views are `P`'s, and have each table that it declares.
        unsafe { self.context.views.bits.unwrap_unchecked() }
    }

    /// The index of the slot's card: the slot's own, divided by the words in a card.
    #[inline(always)]
    pub fn card_index(&self, slot: Slot) -> Unit {
        slot.0 >> self.context.card_shift
    }

    /// The kind of the slot's region. A fast path does better with a table of its own.
    ///
    /// # Panics
    /// If the slot is outside the heap.
    pub fn kind(&self, slot: Slot) -> RegionKind {
        let heap = &self.context.refinery.heap;
        heap.kind(heap.geometry().region_at(slot.0))
    }

    /// Whether `value` points into a region that has a remembered set. For a region in use, that
    /// changes only in a pause.
    ///
    /// # Panics
    /// It may, if the value is outside the heap.
    pub fn is_tracked(&self, value: Ref) -> bool {
        let heap = &self.context.refinery.heap;
        !value.is_null() && heap.is_tracked(heap.geometry().region_at(value.0))
    }

    /// Adds `unit` to this thread's buffer, whether or not it is pending already.
    #[inline(always)]
    pub fn enqueue(&self, unit: Unit) {
        const { assert!(matches!(P::SCHEDULE, Schedule::Queued), "this protocol has no queue") };
        self.context.push(unit);
    }

    /// Adds `pair` to this thread's buffer, whether or not it is pending already.
    #[inline(always)]
    pub fn enqueue_pair(&self, pair: Pair) {
        const { assert!(matches!(P::SCHEDULE, Schedule::Queued), "this protocol has no queue") };
        self.context.push_pair(pair);
    }

    /// Counts new marks towards the backlog.
    #[inline(always)]
    pub fn count(&self, marks: usize) {
        const { assert!(matches!(P::SCHEDULE, Schedule::Swapped), "this protocol counts nothing") };
        self.context.count(marks);
    }

    /// Runs `work` on this mutator's [`Refinement::Local`], and tells it the mutator's side.
    ///
    /// # Panics
    /// If `work` makes a store that comes here again.
    #[inline(always)]
    pub fn with_local<R>(&self, work: impl FnOnce(&mut P::Local, usize) -> R) -> R {
        let (local, side) = self.context.take_local();
        let mut local = local.expect("a barrier has this thread's state, or has panicked with it");
        // SAFETY: the pipeline's protocol made the state, and that is `P`.
        let result = work(unsafe { &mut *ptr::from_mut(&mut *local).cast() }, side);
        self.context.return_local(local);
        result
    }
}

/// The steps of a protocol that has [a card table](Refinement::CARDS).
impl<'a, P: Refinement> Marker<'a, P> {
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
        const { assert!(matches!(P::SCHEDULE, Schedule::Queued), "this protocol has no queue") };
        self.mark(slot);
        self.context.push(slot.0 >> self.cards().shift);
    }

    /// Marks and enqueues each clean card that `slots` touch.
    #[inline(always)]
    pub fn enqueue_clean_cards(&mut self, slots: Slots) {
        const { assert!(matches!(P::SCHEDULE, Schedule::Queued), "this protocol has no queue") };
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
    /// It is for [`Fenced`](super::Fenced) and [`Handshaken`](super::Handshaken).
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
        const { assert!(matches!(P::SCHEDULE, Schedule::Queued), "this protocol has no queue") };
        // A store that has missed the cache holds up the note's two behind it. This starts its
        // miss sooner.
        prefetch_for_store(self.context.words.word(slot));
        self.context.try_note(Pair::note(slot, value), self.cards().shift)
    }

    /// The second half of [`Marker::note_or_mark`]. It also lets later stores be noted.
    #[inline(always)]
    pub fn mark_in_place_of_note(&mut self, slot: Slot) {
        const { assert!(matches!(P::SCHEDULE, Schedule::Queued), "this protocol has no queue") };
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
        self.mark(slot);
        self.count(1);
    }

    #[inline(always)]
    fn cards(&self) -> ByteView<'a> {
        const { assert!(P::CARDS.is_some(), "this protocol declares no CARDS") };
        // SAFETY: it declares them.
        unsafe { self.declared_cards().unwrap_unchecked() }
    }

    #[inline(always)]
    pub(crate) fn declared_cards(&self) -> Option<ByteView<'a>> {
        // SAFETY: the views are `P`'s, and have each table that it declares.
        P::CARDS.map(|_| unsafe { self.cards.unwrap_unchecked() })
    }
}

impl Exit {
    /// The exit of a store that found its card in `state`, which is not clean.
    #[inline(always)]
    pub fn at(state: CardState) -> Self {
        if state == CardState::YOUNG { Self::Young } else { Self::Dirty }
    }
}
