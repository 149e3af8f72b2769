//! One of a runtime's threads.

use std::ops::Range;

use super::regions::{in_free_region, no_slot, outside};
use crate::barrier::{Barrier, Exit, Fenceless};
use crate::heap::{Addresses, Heap, Ref, Region, RegionKind, Slot, Slots};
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
    pub(super) fn attach(pipeline: &crate::Pipeline<impl Barrier>) -> Result<Self> {
        let addresses = outside(pipeline.heap()).addresses;
        let mut thread = Self { mutator: Attached::new(pipeline), addresses };
        thread.unpark().map(|()| thread)
    }

    /// Runs the barrier, after an atomic store into `slot`. `value` is what
    /// [`Runtime::load`](super::Runtime::load) would now give.
    ///
    /// # Errors
    /// If the slot is unaligned or outside the heap, or would be remembered in a free region.
    #[inline(always)]
    pub fn after_store(&mut self, slot: usize, value: usize) -> Result<()> {
        let (index, value) = (self.slot(slot)?, Ref(self.addresses.word(value)));
        let running = self.running()?;
        if running.after_outside_store(index, value) == Exit::Marked {
            refuse_free(running.heap(), running.heap().geometry().region_at(index.0), slot)?;
        }
        ask_for_poll_if_owed(running);
        Ok(())
    }

    /// Runs the barrier, after stores into each of the adjacent slots at these addresses.
    ///
    /// # Errors
    /// If they are unaligned, outside the heap or in a free region.
    pub fn after_copy(&mut self, slots: Range<usize>) -> Result<()> {
        if slots.is_empty() {
            return self.running().map(drop);
        }
        let last = slots.end.wrapping_sub(1 << self.addresses.slot_shift);
        let (Slot(first), Slot(last)) = (self.slot(slots.start)?, self.slot(last)?);
        let running = self.running()?;
        let (heap, geometry) = (running.heap(), running.heap().geometry());
        for region in (geometry.region_at(first).0..=geometry.region_at(last).0).map(Region) {
            let start = outside(heap).addresses.address(geometry.words_of(region).start);
            refuse_free(heap, region, start.max(slots.start))?;
        }
        running.after_copy(None, Slots { first, len: last - first + 1 });
        ask_for_poll_if_owed(running);
        Ok(())
    }

    /// Answers handshakes, stops for a pause, and refines if the backlog is overflowing. It may
    /// wait for other threads' polls, so hold no lock that they could be waiting for.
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
        self.mutator.unpark()?;
        self.running().map(ask_for_poll_if_owed)
    }

    /// The value of the polled word at which no poll is due, if there is one.
    #[cfg(not(cardmark_loom))]
    #[inline(always)]
    pub(super) fn answered(&mut self) -> Option<u64> {
        self.mutator.running()?.answered()
    }

    #[cfg(not(cardmark_loom))]
    pub(super) fn is_running(&mut self) -> bool {
        self.mutator.running().is_some()
    }

    /// Fails unless `slot` can be loaded.
    #[cfg(not(cardmark_loom))]
    #[inline(always)]
    pub(super) fn expect_allocated(&mut self, slot: usize) -> Result<()> {
        let (index, heap) = (self.slot(slot)?, self.running()?.heap());
        refuse_free(heap, heap.geometry().region_at(index.0), slot)
    }

    #[inline(always)]
    fn running(&mut self) -> Result<&mut Running<'static, B>> {
        self.mutator.running().ok_or_else(parked)
    }

    #[inline(always)]
    fn slot(&self, address: usize) -> Result<Slot> {
        if !self.addresses.can_be_slot(address) {
            return Err(no_slot(self.addresses, address));
        }
        Ok(Slot(self.addresses.word(address)))
    }
}

#[inline(always)]
fn refuse_free(heap: &Heap, region: Region, slot: usize) -> Result<()> {
    if heap.kind(region) == RegionKind::Free { Err(in_free_region(slot)) } else { Ok(()) }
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
