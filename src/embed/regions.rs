//! What any of a runtime's threads may tell the pipeline: of new regions, and of slots to remember.

use std::ops::Range;
use std::sync::Arc;

use crate::barrier::Barrier;
use crate::ground::error::require;
use crate::heap::{Addresses, Heap, Outside, Region, RegionKind, Slot};
use crate::pipeline::handles::Shared;
use crate::sync::Mutex;
use crate::{Error, Result};

pub(super) struct Regions {
    shared: Arc<Shared>,
    /// Held while kinds are checked and changed, so that no region is allocated twice.
    pub(super) changing: Mutex<()>,
    /// Slots that a pause has yet to read.
    pub(super) remembered: Mutex<Vec<Slot>>,
}

impl Regions {
    pub(super) fn of<B: Barrier>(pipeline: &crate::Pipeline<B>) -> Self {
        let (changing, remembered) = Default::default();
        Self { shared: Arc::clone(&pipeline.core.shared), changing, remembered }
    }

    pub(super) fn allocate(&self, regions: Range<u32>, kind: RegionKind) -> Result<()> {
        use RegionKind::{Continuation, Free, Humongous, Old, Young};
        require!(
            matches!(kind, Young | Old | Humongous),
            "regions are allocated as young, old or humongous, not as {kind}"
        );
        let _changing = self.changing.lock();
        self.expect(regions.clone(), "allocated", |kind| kind == Free)?;
        let first = Region(regions.start);
        for region in regions.map(Region) {
            match kind {
                Humongous if region != first => self.set_kind(region, Continuation, first),
                _ => self.set_kind(region, kind, region),
            }
        }
        Ok(())
    }

    /// A slot in a young region is dropped now, since that may be old and hold other objects by
    /// the time that it would be read. If it is promoted instead, a walk finds the slot.
    pub(super) fn remember(&self, slots: &[usize]) -> Result<()> {
        let (heap, addresses) = (self.heap(), outside(self.heap()).addresses);
        let mut kept = Vec::with_capacity(slots.len());
        for &slot in slots {
            if !addresses.can_be_slot(slot) {
                return Err(no_slot(addresses, slot));
            }
            match heap.kind(heap.geometry().region_at(addresses.word(slot))) {
                RegionKind::Free => return Err(in_free_region(slot)),
                RegionKind::Young => {}
                _ => kept.push(Slot(addresses.word(slot))),
            }
        }
        match &mut *self.remembered.lock() {
            remembered if remembered.is_empty() => *remembered = kept,
            remembered => remembered.append(&mut kept),
        }
        Ok(())
    }

    /// Fails unless the heap has each of `regions`, with a kind that can be `changed` so.
    pub(super) fn expect(
        &self,
        regions: impl IntoIterator<Item = u32>,
        changed: &str,
        is_fit: fn(RegionKind) -> bool,
    ) -> Result<()> {
        let count = self.heap().geometry().regions();
        for region in regions.into_iter().map(Region) {
            require!(region.index() < count, "region {region} is past the heap's {count} regions");
            let kind = self.heap().kind(region);
            require!(is_fit(kind), "region {region} is {kind}, so it cannot be {changed}");
        }
        Ok(())
    }

    /// Nothing may be pending for `region`.
    pub(super) fn set_kind(&self, region: Region, kind: RegionKind, start: Region) {
        self.shared.refinery.reset_marks(region, kind);
        self.heap().set_kind(region, kind, start);
        self.heap().set_occupied(region, kind.is_source());
    }

    fn heap(&self) -> &Heap {
        &self.shared.refinery.heap
    }
}

pub(super) fn outside(heap: &Heap) -> &Outside {
    heap.outside().expect("an embedded pipeline has a runtime")
}

#[cold]
pub(super) fn no_slot(Addresses { base, size, slot_shift, .. }: Addresses, slot: usize) -> Error {
    let (heap, alignment) = (base..base + size, 1 << slot_shift);
    Error::Invalid(match heap.contains(&slot) {
        true => format!("slot {slot:#x} is not a multiple of {alignment}"),
        false => format!("slot {slot:#x} is outside the heap, {heap:#x?}"),
    })
}

#[cold]
pub(super) fn in_free_region(slot: usize) -> Error {
    Error::Invalid(format!("slot {slot:#x} is in a free region"))
}
