//! The handles that threads store through.

use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use super::Shared;
use super::attendance::Attendance;
use crate::Result;
use crate::barrier::{Barrier, Exit, Fenceless, Marker, Protocol};
use crate::heap::{Ref, Slot, Slots, WordView};
use crate::queue::CardBuffer;
use crate::refine::Refinery;
use crate::sync::AtomicU64;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed};

/// One mutator. It is parked, and holds nobody up, except inside [`Mutator::enter`].
///
/// Dropping it hands its buffered cards on.
pub struct Mutator<B: Barrier = Fenceless> {
    shared: Arc<Shared>,
    attendance: Attendance,
    buffer: CardBuffer,
    barrier: PhantomData<fn() -> B>,
}

impl<B: Barrier> Mutator<B> {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self {
            attendance: Attendance::new(&shared.refinery),
            buffer: CardBuffer::new(Arc::clone(&shared.refinery.backlog), shared.buffer_size),
            shared,
            barrier: PhantomData,
        }
    }

    /// Runs `work` as a mutator, once any pause has ended.
    ///
    /// Handshakes and pauses wait for `work`, so it must call [`Running::poll`] often, and block
    /// only in [`Running::blocking`].
    ///
    /// # Errors
    /// [`Error::Reentered`](crate::Error::Reentered) if this thread is already in a scope or a
    /// pause of the same pipeline.
    #[inline(always)]
    pub fn enter<R>(&mut self, work: impl FnOnce(&mut Running<'_, B>) -> R) -> Result<R> {
        self.attendance.unpark(&self.shared.refinery, &mut self.buffer)?;
        let mut scope = Scope { mutator: self, has_returned: false };
        let Mutator { shared, attendance, buffer, .. } = scope.mutator;
        let result = work(&mut Running::new(&shared.refinery, attendance, buffer));
        scope.has_returned = true;
        Ok(result)
    }
}

impl<B: Barrier> Drop for Mutator<B> {
    fn drop(&mut self) {
        self.attendance.leave(&self.shared.refinery);
    }
}

/// Parks the mutator however its scope ends.
struct Scope<'a, B: Barrier> {
    mutator: &'a mut Mutator<B>,
    has_returned: bool,
}

impl<B: Barrier> Drop for Scope<'_, B> {
    fn drop(&mut self) {
        let Mutator { shared, attendance, buffer, .. } = self.mutator;
        if !self.has_returned {
            shared.mutator_panicked.store(true, Relaxed);
        }
        attendance.park(&shared.refinery, buffer);
    }
}

/// A mutator inside [`Mutator::enter`]. Each of its writes goes through the barrier.
pub struct Running<'a, B: Barrier = Fenceless> {
    words: WordView<'a>,
    marker: Marker<'a>,
    signal: &'a AtomicU64,
    refinery: &'a Refinery,
    attendance: &'a mut Attendance,
    on_one_thread: PhantomData<*const B>,
}

impl<'a, B: Barrier> Running<'a, B> {
    #[inline(always)]
    fn new(
        refinery: &'a Refinery,
        attendance: &'a mut Attendance,
        buffer: &'a mut CardBuffer,
    ) -> Self {
        Self {
            words: refinery.heap.view(),
            marker: Marker {
                cards: attendance.table(refinery).view(),
                log: refinery.marks.log.view(),
                region_words: 1 << refinery.heap.geometry().region_shift,
                buffer,
            },
            signal: refinery.safepoint.signal(),
            refinery,
            attendance,
            on_one_thread: PhantomData,
        }
    }

    /// The reference in `slot`.
    #[inline(always)]
    pub fn load(&self, slot: Slot) -> Ref {
        Ref(self.words.word(slot).load(Relaxed))
    }

    /// Stores `value` into `slot`, as to a plain field: it orders nothing.
    #[inline(always)]
    pub fn store(&mut self, slot: Slot, value: Ref) {
        self.store_with_exit(slot, value);
    }

    #[inline(always)]
    pub(crate) fn store_with_exit(&mut self, slot: Slot, value: Ref) -> Exit {
        self.words.word(slot).store(value.0, Relaxed);
        B::after_store(&mut self.marker, slot, value)
    }

    /// Stores `value` into `slot` and returns what was there, with acquire and release ordering.
    #[inline(always)]
    pub fn swap(&mut self, slot: Slot, value: Ref) -> Ref {
        // AcqRel pairs with other swaps and exchanges of the slot, for the caller's own data.
        let previous = self.words.word(slot).swap(value.0, AcqRel);
        fault!(SwapSkipsBarrier => return Ref(previous));
        B::after_store(&mut self.marker, slot, value);
        Ref(previous)
    }

    /// Stores `new` into `slot` if it holds `current`, with acquire and release ordering.
    ///
    /// # Errors
    /// With the reference that the slot holds instead.
    #[inline(always)]
    pub fn compare_exchange(&mut self, slot: Slot, current: Ref, new: Ref) -> Result<Ref, Ref> {
        // Both orderings pair with other swaps and exchanges of the slot, for the caller's own data.
        self.words.word(slot).compare_exchange(current.0, new.0, AcqRel, Acquire).map_err(Ref)?;
        fault!(ExchangeSkipsBarrier => return Ok(current));
        B::after_store(&mut self.marker, slot, new);
        Ok(current)
    }

    /// Copies the references in `from` to `to`, which may overlap it, then runs the range barrier.
    ///
    /// # Panics
    /// If their lengths differ.
    #[inline(always)]
    pub fn copy(&mut self, from: Slots, to: Slots) {
        fault!(CopyBarrierFirst => B::after_copy(&mut self.marker, to));
        self.refinery.heap.copy(from, to);
        fault!(CopyBarrierFirst => return);
        fault!(CopyBarrierShort => let to = to.slice(0..to.len().saturating_sub(1)));
        B::after_copy(&mut self.marker, to);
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
    pub(crate) fn is_poll_due(&self) -> bool {
        let has_backlog_duty = match B::PROTOCOL {
            Protocol::Off | Protocol::SweptAtDrain => false,
            Protocol::SwappedTables => self.marker.buffer.has_marks_to_publish(),
            _ => self.marker.buffer.owes_assist(),
        };
        has_backlog_duty || self.signal.load(Relaxed) != self.attendance.last_answer()
    }

    /// The rest of a poll that is due. Only this can let a pause in.
    #[inline(always)]
    pub(crate) fn attend(&mut self) {
        self.attendance.poll(self.refinery, self.marker.buffer);
        self.follow_table_swap();
    }

    /// Parks this mutator while `wait` runs, so that it may block, or drain the pipeline.
    ///
    /// # Panics
    /// If `wait` leaves this thread holding a [`Pause`](crate::Pause).
    #[inline(always)]
    pub fn blocking<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.attendance.park(self.refinery, self.marker.buffer);
        let outcome = panic::catch_unwind(AssertUnwindSafe(wait));
        self.attendance.resume(self.refinery, self.marker.buffer);
        self.follow_table_swap();
        outcome.unwrap_or_else(|panic| panic::resume_unwind(panic))
    }

    /// Whether the slot is marked and waiting for a refiner, as the barrier would see it.
    #[cfg(feature = "cli")]
    #[inline(always)]
    pub(crate) fn is_dirty(&self, slot: Slot) -> bool {
        match B::PROTOCOL {
            Protocol::SlotLog => self.marker.log.is_logged(slot),
            _ => self.marker.card(slot) == crate::heap::CardState::DIRTY,
        }
    }

    /// This handle by value, for a wrapper that would otherwise reach it through one more pointer.
    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> Running<'_, B> {
        Running::new(self.refinery, self.attendance, self.marker.buffer)
    }

    #[inline(always)]
    pub(crate) fn words(&self) -> WordView<'a> {
        self.words
    }

    /// Runs the barrier after a store that the caller made through [`Self::words`].
    #[inline(always)]
    pub(crate) fn after_store(&mut self, slot: Slot, value: Ref) {
        B::after_store(&mut self.marker, slot, value);
    }

    #[inline(always)]
    fn follow_table_swap(&mut self) {
        if B::PROTOCOL == Protocol::SwappedTables {
            self.marker.cards = self.attendance.table(self.refinery).view();
        }
    }
}
