//! One of a runtime's threads.

use std::ops::Range;

use super::regions::{no_slot, outside};
use crate::barrier::{Barrier, Fenceless};
use crate::heap::{Addresses, Ref, Slot, Slots};
use crate::pipeline::handles::Attached;
use crate::{Error, Result, Running};

/// A thread that stores references. While it runs, handshakes and pauses wait for its polls, so it
/// parks before it blocks. No poll or parking may come between a store and its barrier.
///
/// Each call but [`Thread::unpark`] fails while it is parked.
pub struct Thread<B: Barrier = Fenceless> {
    mutator: Attached<B>,
    addresses: Addresses,
}

impl<B: Barrier> Thread<B> {
    pub(super) fn attach(pipeline: &crate::Pipeline<B>) -> Result<Self> {
        let mut mutator = Attached::new(pipeline);
        mutator.unpark()?;
        Ok(Self { mutator, addresses: outside(pipeline.heap()).addresses })
    }

    /// Runs the barrier, after an atomic store into `slot`. `value` is what
    /// [`Runtime::load`](super::Runtime::load) would now give.
    ///
    /// # Errors
    /// If the slot is unaligned or outside the heap.
    #[inline(always)]
    pub fn after_store(&mut self, slot: usize, value: usize) -> Result<()> {
        let (slot, value) = (self.slot(slot)?, Ref(self.addresses.word(value)));
        let running = self.running()?;
        running.after_store(None, slot, value);
        ask_for_poll_if_owed(running);
        Ok(())
    }

    /// Runs the barrier, after stores into each of the adjacent slots at these addresses.
    ///
    /// # Errors
    /// If they are unaligned or outside the heap.
    pub fn after_copy(&mut self, slots: Range<usize>) -> Result<()> {
        if slots.is_empty() {
            return self.running().map(drop);
        }
        let last = slots.end.wrapping_sub(1 << self.addresses.slot_shift);
        let (Slot(first), Slot(last)) = (self.slot(slots.start)?, self.slot(last)?);
        let running = self.running()?;
        running.after_copy(None, Slots { first, len: last - first + 1 });
        ask_for_poll_if_owed(running);
        Ok(())
    }

    /// Answers handshakes, stops for a pause, and refines if the backlog is overflowing.
    ///
    /// # Errors
    /// If it is parked.
    #[inline(always)]
    pub fn poll(&mut self) -> Result<()> {
        self.running().map(Running::poll)
    }

    /// Holds nobody up from now on, and stores no reference.
    ///
    /// # Errors
    /// If it is parked already.
    pub fn park(&mut self) -> Result<()> {
        self.mutator.park().then_some(()).ok_or_else(parked)
    }

    /// Runs again, once any pause has ended.
    ///
    /// # Errors
    /// [`Error::Reentered`] if this thread is running already, or holds a pause.
    pub fn unpark(&mut self) -> Result<()> {
        self.mutator.unpark()
    }

    /// The value of the polled word at which no poll is due, if there is one.
    #[cfg(not(cardmark_loom))]
    #[inline(always)]
    pub(super) fn answered(&mut self) -> Option<u64> {
        self.mutator.running()?.answered()
    }

    #[inline(always)]
    fn running(&mut self) -> Result<&mut Running<'static, B>> {
        self.mutator.running().ok_or_else(parked)
    }

    #[inline(always)]
    pub(super) fn slot(&self, address: usize) -> Result<Slot> {
        if !self.addresses.can_be_slot(address) {
            return Err(no_slot(self.addresses, address));
        }
        Ok(Slot(self.addresses.word(address)))
    }
}

/// A runtime that polls only on request would otherwise let the backlog grow without bound.
#[inline(always)]
fn ask_for_poll_if_owed<B: Barrier>(running: &mut Running<'_, B>) {
    if running.has_backlog_duty() {
        outside(running.heap()).request_polls();
    }
}

#[cold]
fn parked() -> Error {
    Error::Invalid("this thread is parked; unpark it first".to_owned())
}
