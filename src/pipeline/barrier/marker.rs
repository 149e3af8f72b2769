//! The steps that barriers are made of.

use std::marker::PhantomData;
use std::ptr;

use super::{Context, Exit, LocalQueue};
use crate::ground::invariant::Invariant;
use crate::heap::{CardState, Ref, RegionKind, Slot, Slots};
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
    /// False in a runtime's heap, where our words are never mapped. It is a constant once inlined.
    pub(crate) has_words: bool,
    protocol: Invariant<P>,
}

/// The steps of every protocol.
impl<'a, P: Refinement> Marker<'a, P> {
    /// # Safety
    /// The context's pipeline runs `P`.
    #[inline(always)]
    pub(crate) unsafe fn new(context: &'a Context<'a>, holder: Option<Slots>) -> Self {
        Self { context, cards: context.views.cards, holder, has_words: true, protocol: PhantomData }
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
        self.context.refinery.heap.load(slot)
    }

    /// [`Marker::load`] for [`Barrier::before_store`](super::Barrier::before_store). That never runs
    /// in a runtime's heap, so this is one instruction.
    #[inline(always)]
    pub fn old_value(&self, slot: Slot) -> Ref {
        Ref(self.context.words.word(slot).load(Relaxed))
    }

    /// One slot in each card that `slots` touch.
    #[inline(always)]
    pub fn cards_of(&self, slots: Slots) -> impl Iterator<Item = Slot> + use<P> {
        let shift = self.card_shift();
        let words = slots.words();
        let cards = if words.is_empty() {
            0..0
        } else {
            words.start >> shift..((words.end - 1) >> shift) + 1
        };
        cards.map(move |card| Slot((card << shift) as u32))
    }

    /// How far a slot's index is shifted right to give its card's.
    #[inline(always)]
    pub fn card_shift(&self) -> u32 {
        // The table's own is in a register already.
        self.declared_cards().map_or(self.context.card_shift, |cards| cards.shift)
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
        slot.0 >> self.card_shift()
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

    /// This thread's buffer.
    #[inline(always)]
    pub fn queue(&self) -> LocalQueue<'a> {
        const { assert!(matches!(P::SCHEDULE, Schedule::Queued), "this protocol has no queue") };
        self.context.queue()
    }

    /// Adds `unit` to this thread's buffer, whether or not it is pending already.
    #[inline(always)]
    pub fn enqueue(&self, unit: Unit) {
        self.queue().push(unit);
    }

    /// Adds `pair` to this thread's buffer, whether or not it is pending already.
    #[inline(always)]
    pub fn enqueue_pair(&self, pair: Pair) {
        self.queue().push_pair(pair);
    }

    /// Counts new marks towards the backlog.
    #[inline(always)]
    pub fn count(&self, marks: usize) {
        const { assert!(matches!(P::SCHEDULE, Schedule::Swapped), "this protocol counts nothing") };
        self.context.queue().count(marks);
    }

    /// This mutator's [`Refinement::Local`].
    #[inline(always)]
    pub fn local(&self) -> &'a P::Local {
        // SAFETY: the pipeline's protocol made the state, and that is `P`.
        unsafe { &*ptr::from_ref(self.context.queue().local()).cast() }
    }

    /// The side that this mutator marks until its next poll.
    #[inline(always)]
    pub fn side(&self) -> usize {
        self.context.queue().side()
    }

    /// Starts taking the slot's cache line, so that a store which missed it holds up no later one.
    #[inline(always)]
    pub fn prefetch(&self, slot: Slot) {
        if self.has_words {
            prefetch_for_store(self.context.words.word(slot));
        }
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
        self.mark(slot);
        self.enqueue(self.card_index(slot));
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

    /// Makes the slot's card dirty and counts it towards the backlog, for swapped tables.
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
    fn declared_cards(&self) -> Option<ByteView<'a>> {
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
