//! A sequential store buffer, after OCaml's table of references and SpiderMonkey's.
//!
//! A barrier marks nothing, so nothing is cleaned, and no fence or handshake is needed. Each entry
//! takes the value along with the slot, so a refiner reads nothing that mutators write. Where OCaml
//! would collect because the buffer is full, a refiner drops its repeats.
//!
//! OCaml passes over a slot whose old value is young, since it is listed already. Here each region
//! has a set of its own, so that holds only if both values are in one region.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::Result;
use crate::barrier::{Barrier, Exit, Marker};
use crate::heap::{CardState, Heap, Ref, RegionKind, Slot, Slots};
use crate::protocol::{
    BitTable, ByteTable, Pair, Pending, Reader, Refinement, Schedule, Unit, Work,
};

/// What the table says of a region. Null's region has neither bit.
const HAS_SET: u8 = 1;
const IS_YOUNG: u8 = 2;

/// `store-buffer`: appends each store of a young value into an old slot to its thread's buffer.
pub struct StoreBuffer;

impl Barrier for StoreBuffer {
    const NAME: &'static str = "store-buffer";
    const DESCRIPTION: &'static str = "OCaml's: appends each old-to-young store; no card or mark";
    type Protocol = Regions;
    const DEFERS_YOUNG: bool = true;
    const SHIPS_UNREFINED: bool = true;
    const YOUNG_ONLY: bool = true;
    const READS_OLD_VALUE: bool = true;

    #[inline(always)]
    fn before_store(
        marker: &mut Marker<'_, Self::Protocol>,
        slot: Slot,
        value: Ref,
    ) -> Option<Exit> {
        if is_young(marker, slot) {
            return Some(Exit::Young);
        }
        let is_listed = marker.share_a_region(marker.old_value(slot), value);
        is_listed.then_some(if value.is_null() { Exit::Null } else { Exit::Dirty })
    }

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        if marker.bytes().get(value.index()) & HAS_SET == 0 {
            return Exit::Null;
        }
        // A wrapper's store may not have been through `before_store`.
        if is_young(marker, slot) {
            return Exit::Young;
        }
        marker.enqueue_pair(Pair::note(slot, value));
        Exit::Marked
    }

    /// Only for a wrapper that does not read old values. Otherwise a copy is a row of stores.
    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        for slot in slots.iter() {
            Self::after_store(marker, slot, marker.load(slot));
        }
    }
}

#[inline(always)]
fn is_young(marker: &Marker<'_, Regions>, slot: Slot) -> bool {
    marker.bytes().get(slot.index()) & IS_YOUNG != 0
}

/// Its pairs are notes, and its units are slots.
pub struct Regions {
    /// A byte for each region, which stands in for a test of the nursery's bounds.
    flags: ByteTable,
    /// The slots that refiners have deferred.
    deferred: BitTable,
    /// Until a refiner sets it, that table costs nothing. Only a pause reads it.
    has_refined: AtomicBool,
}

impl Refinement for Regions {
    const SCHEDULE: Schedule = Schedule::Queued;
    const BYTES: Option<fn(&Self, usize) -> &ByteTable> = Some(|this, _| &this.flags);
    type Local = ();

    fn new(heap: &Heap) -> Result<Self> {
        let flags = ByteTable::new(heap, heap.geometry().region_size())?;
        Ok(Self { flags, deferred: BitTable::per_slot(heap)?, has_refined: false.into() })
    }

    fn reset(&self, kind: RegionKind, words: Range<usize>, _: Range<usize>) {
        let flags = match kind {
            RegionKind::Young => HAS_SET | IS_YOUNG,
            RegionKind::Humongous => HAS_SET,
            _ => 0,
        };
        self.flags.fill(words, flags);
    }

    fn refine(&self, reader: &mut Reader<'_>, slots: &[Unit]) {
        reader.read_slots(slots, None);
    }

    /// It goes by the note's value. The slot's may be one that a barrier is about to overwrite
    /// unseen, on the strength of the noted one.
    fn refine_pairs(&self, reader: &mut Reader<'_>, notes: &[Pair]) {
        self.has_refined.store(true, Relaxed);
        let is_young = |note: &&Pair| self.flags.view().get(note.second()) & IS_YOUNG != 0;
        let slots = notes.iter().filter(is_young).map(|note| note.first());
        reader.defer(slots.filter(|&slot| self.deferred.view().set(slot)), []);
        let others = notes.iter().filter(|note| !is_young(note)).copied();
        reader.read_notes(&Vec::from_iter(others), None);
    }

    /// In a pause only a slot's present value matters.
    fn drain(&self, pending: Pending) -> Work {
        if self.has_refined.load(Relaxed) {
            self.deferred.clear_each(&pending.deferred.units, |slot| slot);
        }
        let mut work = pending.into_work();
        work.units.extend(work.pairs.drain(..).map(Pair::first));
        work
    }

    fn remember(&self, reader: &mut Reader<'_>, slots: &[Slot]) {
        reader.defer(slots.iter().map(|slot| slot.index()), []);
    }

    fn bytes(&self) -> usize {
        self.flags.bytes() + usize::from(self.has_refined.load(Relaxed)) * self.deferred.bytes()
    }

    fn state(&self, _: Range<usize>) -> CardState {
        CardState::CLEAN
    }
}
