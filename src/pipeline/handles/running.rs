//! A running mutator's stores, copies and polls.

use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};

use super::state::{HOLDS_A_PAUSE, MutatorState};
use crate::barrier::{AnyBarrier, Barrier, Context, Design, Exit, Fenceless, LocalBuffer, Marker};
use crate::ground::invariant::Invariant;
use crate::heap::{Heap, Ref, Slot, Slots, WordView};
use crate::pipeline::refine::Refinery;
use crate::protocol::{Refinement, Schedule};
use crate::sync::Ordering::{self, AcqRel, Acquire, Relaxed};
use crate::sync::{AtomicU64, capacity};

/// The slots that [`Running::copy_polling`] copies between polls: a few microseconds' worth.
const COPY_PIECE: usize = capacity(1 << 14, 1);

/// A mutator inside [`Mutator::enter`](crate::Mutator::enter). Each of its writes goes through the
/// barrier.
///
/// A method that ends in `_in` also names the slot's *holder*: the reference fields of the object
/// that the slot is in, which must be the same for each store to that object between two root scans
/// or drains.
/// Every barrier is correct without a holder, but one that logs objects is slow. With another
/// object's it loses entries, so a debug build panics.
#[repr(C)]
pub struct Running<'a, B: Barrier = Fenceless> {
    context: Context<'a>,
    signal: &'a AtomicU64,
    state: &'a mut MutatorState,
    on_one_thread: PhantomData<*const Invariant<B>>,
}

impl<'a, B: Barrier> Running<'a, B> {
    /// # Safety
    /// `refinery` runs the protocol of the design in `state`, and that is `B` unless `B` is erased.
    #[inline(always)]
    pub(super) unsafe fn new(
        refinery: &'a Refinery,
        state: &'a mut MutatorState,
        buffer: &'a mut LocalBuffer,
    ) -> Self {
        let (context, signal) = (Context::new(refinery, buffer), refinery.safepoint.signal());
        Self { context, signal, state, on_one_thread: PhantomData }
    }

    /// The reference in `slot`.
    #[inline(always)]
    pub fn load(&self, slot: Slot) -> Ref {
        Ref(self.words().word(slot).load(Relaxed))
    }

    /// Stores `value` into `slot`, as to a plain field: it orders nothing.
    #[inline(always)]
    pub fn store(&mut self, slot: Slot, value: Ref) {
        self.write(None, slot, value, Relaxed);
    }

    /// [`Running::store`] into a slot of `holder`.
    #[inline(always)]
    pub fn store_in(&mut self, holder: Slots, slot: Slot, value: Ref) {
        self.write(Some(holder), slot, value, Relaxed);
    }

    /// A store and its whole barrier. It shares the handle, so a barrier may call it again.
    #[inline(always)]
    pub(crate) fn write(&self, holder: Option<Slots>, slot: Slot, value: Ref, order: Ordering) {
        check_holder(holder, slot.into());
        let early_exit = self.before_store(holder, slot, value);
        self.words().word(slot).store(value.0, order);
        if early_exit.is_none() {
            self.after_store(holder, slot, value);
        }
    }

    /// Stores `value` into `slot` and returns what was there, with acquire and release ordering.
    #[inline(always)]
    pub fn swap(&mut self, slot: Slot, value: Ref) -> Ref {
        self.swap_with(None, slot, value)
    }

    /// [`Running::swap`] of a slot of `holder`.
    #[inline(always)]
    pub fn swap_in(&mut self, holder: Slots, slot: Slot, value: Ref) -> Ref {
        self.swap_with(Some(holder), slot, value)
    }

    #[inline(always)]
    fn swap_with(&mut self, holder: Option<Slots>, slot: Slot, value: Ref) -> Ref {
        let is_by_exchange = self.reads_old_value();
        fault!(SwapHidesOldValue => let is_by_exchange = false);
        if is_by_exchange {
            let mut current = self.load(slot);
            while let Err(other) = self.exchange_with(holder, slot, current, value) {
                current = other;
            }
            return current;
        }
        check_holder(holder, slot.into());
        // AcqRel pairs with other swaps and exchanges of the slot, for the caller's own data.
        let previous = self.words().word(slot).swap(value.0, AcqRel);
        fault!(SwapSkipsBarrier => return Ref(previous));
        self.after_store(holder, slot, value);
        Ref(previous)
    }

    /// Stores `new` into `slot` if it holds `current`, with acquire and release ordering.
    ///
    /// # Errors
    /// With the reference that the slot holds instead.
    #[inline(always)]
    pub fn compare_exchange(&mut self, slot: Slot, current: Ref, new: Ref) -> Result<Ref, Ref> {
        self.exchange_with(None, slot, current, new)
    }

    /// [`Running::compare_exchange`] of a slot of `holder`.
    ///
    /// # Errors
    /// With the reference that the slot holds instead.
    #[inline(always)]
    pub fn compare_exchange_in(
        &mut self,
        holder: Slots,
        slot: Slot,
        current: Ref,
        new: Ref,
    ) -> Result<Ref, Ref> {
        self.exchange_with(Some(holder), slot, current, new)
    }

    #[inline(always)]
    fn exchange_with(
        &mut self,
        holder: Option<Slots>,
        slot: Slot,
        current: Ref,
        new: Ref,
    ) -> Result<Ref, Ref> {
        // AcqRel pairs with other swaps and exchanges of the slot, for the caller's own data.
        self.exchange(holder, slot, current, new, AcqRel)
    }

    /// A compare-and-swap and its whole barrier. `order` is that of a success.
    #[inline(always)]
    pub(crate) fn exchange(
        &self,
        holder: Option<Slots>,
        slot: Slot,
        current: Ref,
        new: Ref,
        order: Ordering,
    ) -> Result<Ref, Ref> {
        check_holder(holder, slot.into());
        let word = self.words().word(slot);
        // A barrier is not shown a store that is bound to fail. Acquire pairs as below.
        if self.reads_old_value()
            && let held = Ref(word.load(Acquire))
            && held != current
        {
            return Err(held);
        }
        let early_exit = self.before_store(holder, slot, new);
        // Acquire pairs with the `order` of the exchange whose value a failure returns.
        word.compare_exchange(current.0, new.0, order, Acquire).map_err(Ref)?;
        if early_exit.is_none() {
            self.after_store(holder, slot, new);
        }
        Ok(current)
    }

    /// Copies the references in `from` to `to`, which may overlap it, then runs the range barrier.
    /// A pause waits for all of it, so give a long copy to [`Running::copy_polling`].
    ///
    /// # Panics
    /// If their lengths differ.
    #[inline(always)]
    pub fn copy(&mut self, from: Slots, to: Slots) {
        self.copy_with(None, from, to);
    }

    /// [`Running::copy`] into slots of `holder`.
    ///
    /// # Panics
    /// If their lengths differ.
    #[inline(always)]
    pub fn copy_in(&mut self, holder: Slots, from: Slots, to: Slots) {
        self.copy_with(Some(holder), from, to);
    }

    /// [`Running::copy`] or [`Running::copy_in`] in pieces, with a poll after each. A pause may
    /// find it half done, with the sets complete for that half.
    ///
    /// # Panics
    /// If their lengths differ.
    #[inline(always)]
    pub fn copy_polling(&mut self, holder: Option<Slots>, from: Slots, to: Slots) {
        assert_eq!(from.len(), to.len(), "a copy's source and destination differ in length");
        let pieces = to.len().div_ceil(COPY_PIECE);
        for turn in 0..pieces {
            // As within a piece, no slot is overwritten before it has been read.
            let start = COPY_PIECE * if to.first < from.first { turn } else { pieces - 1 - turn };
            let piece = start..to.len().min(start + COPY_PIECE);
            fault!(CopyDropsItsFirst => let piece = start + start.min(1)..piece.end);
            self.copy_with(holder, from.slice(piece.clone()), to.slice(piece));
            self.poll();
        }
    }

    /// The copy of a barrier that reads old values.
    #[inline(always)]
    fn copy_by_stores(&self, holder: Option<Slots>, from: Slots, to: Slots) {
        assert_eq!(from.len(), to.len(), "a copy's source and destination differ in length");
        let pairs = from.iter().zip(to.iter());
        let copy = |(from, to)| self.write(holder, to, self.load(from), Relaxed);
        if to.first < from.first { pairs.for_each(copy) } else { pairs.rev().for_each(copy) }
    }

    #[inline(always)]
    fn copy_with(&mut self, holder: Option<Slots>, from: Slots, to: Slots) {
        check_holder(holder, to);
        let is_by_stores = self.reads_old_value();
        fault!(CopyHidesAValue => let is_by_stores = false);
        if is_by_stores {
            return self.copy_by_stores(holder, from, to);
        }
        fault!(CopyBarrierFirst => { self.after_copy(holder, to); return self.context.refinery.heap.copy(from, to) });
        fault!(CopyTrustsStaleSource => if from.iter().all(|slot| self.load(slot).is_null()) { return self.context.refinery.heap.copy(from, to) });
        self.context.refinery.heap.copy(from, to);
        self.after_copy(holder, to);
    }

    /// Answers handshakes, stops for a pause, and refines if the backlog is overflowing. When none
    /// of those is due it costs a few loads.
    #[inline(always)]
    pub fn poll(&mut self) {
        if self.is_poll_due() {
            self.attend();
        }
    }

    #[inline(always)]
    pub(crate) fn is_poll_due(&mut self) -> bool {
        self.has_backlog_duty() || self.signal.load(Relaxed) != self.state.last_answer()
    }

    #[inline(always)]
    pub(crate) fn has_backlog_duty(&mut self) -> bool {
        match B::Protocol::SCHEDULE {
            _ if B::IS_ERASED => {
                self.context.buffer().owes_assist() || self.context.buffer().has_marks_to_publish()
            }
            Schedule::Never | Schedule::AtDrain => false,
            Schedule::Queued => self.context.buffer().owes_assist(),
            Schedule::Swapped => self.context.buffer().has_marks_to_publish(),
        }
    }

    /// The value of the polled word at which no poll is due.
    #[cfg(not(cardmark_loom))]
    #[inline(always)]
    pub(crate) fn answered(&mut self) -> Option<u64> {
        (!self.has_backlog_duty()).then(|| self.state.last_answer())
    }

    #[inline(always)]
    pub(crate) fn heap(&self) -> &Heap {
        &self.context.refinery.heap
    }

    /// The rest of a poll that is due. Only this can let a pause in.
    #[inline(always)]
    pub(crate) fn attend(&mut self) {
        self.state.poll(self.context.refinery, self.context.buffer());
        self.follow_swap();
    }

    /// Parks this mutator while `wait` runs, so that it may block, or drain the pipeline.
    ///
    /// # Panics
    /// If `wait` leaves this thread holding a [`Pause`](crate::Pause). The mutator is then running
    /// again all the same, so later pauses wait for it.
    #[inline(always)]
    pub fn blocking<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.state.park(self.context.refinery, self.context.buffer());
        let outcome = panic::catch_unwind(AssertUnwindSafe(wait));
        // Whoever catches a panic from here finds the mutator running, on the right side.
        let resumed = self.state.try_resume(self.context.refinery, self.context.buffer());
        if resumed.is_ok() {
            self.state.assist_if_wanted(self.context.refinery, self.context.buffer());
        }
        self.follow_swap();
        resumed.expect(HOLDS_A_PAUSE);
        outcome.unwrap_or_else(|panic| panic::resume_unwind(panic))
    }

    /// Whether the slot is marked and waiting for a refiner, going by its card or else by its
    /// own or its holder's bit.
    #[cfg(feature = "cli")]
    #[inline(always)]
    pub(crate) fn is_dirty(&self, holder: Option<Slots>, slot: Slot) -> bool {
        if let Some(cards) = self.context.views.cards {
            return cards.get(slot.0) == crate::heap::CardState::DIRTY.0;
        }
        let holder = holder.filter(|_| self.design().properties.uses_holder);
        self.context.views.bits.is_some_and(|bits| bits.get(holder.map_or(slot.0, |it| it.first)))
    }

    /// This handle, for a slow path that is compiled once.
    #[inline(always)]
    pub(crate) fn erased(&mut self) -> &mut Running<'a, AnyBarrier> {
        // SAFETY: the two differ only in a marker, and the erased one suits any pipeline.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }

    #[inline(always)]
    pub(crate) fn design(&self) -> &Design {
        &self.state.design
    }

    #[inline(always)]
    pub(crate) fn reads_old_value(&self) -> bool {
        if B::IS_ERASED { self.design().properties.reads_old_value } else { B::READS_OLD_VALUE }
    }

    /// This handle by value, for a wrapper that would otherwise reach it through one more pointer.
    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> Running<'_, B> {
        Running {
            context: self.context.reborrow(),
            signal: self.signal,
            state: self.state,
            on_one_thread: PhantomData,
        }
    }

    #[inline(always)]
    pub(crate) fn words(&self) -> WordView<'a> {
        self.context.words
    }

    #[inline(always)]
    fn before_store(&self, holder: Option<Slots>, slot: Slot, value: Ref) -> Option<Exit> {
        if !self.reads_old_value() {
            return None;
        }
        if !B::IS_ERASED {
            return B::before_store(&mut self.marker(holder), slot, value);
        }
        // SAFETY: the refinery runs this design's protocol, as `new` requires.
        let exit = unsafe { (self.design().before_store)(&self.context, holder, (slot, value)) };
        exit.inspect(|&exit| (self.design().observer)(slot.into(), Some(exit)))
    }

    #[inline(always)]
    pub(crate) fn after_store(&self, holder: Option<Slots>, slot: Slot, value: Ref) -> Exit {
        if !B::IS_ERASED {
            return B::after_store(&mut self.marker(holder), slot, value);
        }
        // SAFETY: as in `before_store`.
        let exit = unsafe { (self.design().after_store)(&self.context, holder, (slot, value)) };
        (self.design().observer)(slot.into(), Some(exit));
        exit
    }

    /// The same, in a runtime's heap.
    #[inline(always)]
    pub(crate) fn after_outside_store(&self, slot: Slot, value: Ref) -> Exit {
        if B::IS_ERASED {
            return self.after_store(None, slot, value);
        }
        let mut marker = self.marker(None);
        marker.has_words = false;
        B::after_store(&mut marker, slot, value)
    }

    /// Runs the barrier after a copy that the caller made into `slots`.
    #[inline(always)]
    pub(crate) fn after_copy(&self, holder: Option<Slots>, slots: Slots) {
        if !B::IS_ERASED {
            return B::after_copy(&mut self.marker(holder), slots);
        }
        // SAFETY: as in `before_store`.
        unsafe { (self.design().after_copy)(&self.context, holder, slots) };
        (self.design().observer)(slots, None);
    }

    #[inline(always)]
    fn marker(&self, holder: Option<Slots>) -> Marker<'_, B::Protocol> {
        assert!(!B::IS_ERASED);
        // SAFETY: the refinery runs the protocol of `B`, as `new` requires.
        unsafe { Marker::new(&self.context, holder) }
    }

    #[inline(always)]
    fn follow_swap(&mut self) {
        if B::IS_ERASED || B::Protocol::SCHEDULE == Schedule::Swapped {
            self.context.follow_swap();
        }
    }
}

#[inline(always)]
fn check_holder(holder: Option<Slots>, slots: Slots) {
    let (words, holder) = (slots.words(), holder.unwrap_or(slots).words());
    debug_assert!(
        words.is_empty() || holder.start <= words.start && words.end <= holder.end,
        "slots {words:?} are not in their holder, {holder:?}"
    );
}
