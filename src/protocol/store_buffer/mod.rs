//! A sequential store buffer, after OCaml's table of references and SpiderMonkey's.
//!
//! Nothing is marked, so nothing is cleaned, and no fence or handshake is needed. Each entry takes
//! the value along with the slot, which spares the refiner a miss to memory.
//!
//! OCaml passes over a slot whose old value is young, since it is listed already. Here each region
//! has a set of its own, so that holds only if both values are in one region.

use std::ops::Range;

use crate::Result;
use crate::barrier::{Barrier, Exit, Marker, Protocol};
use crate::heap::{CardState, Heap, Ref, RegionKind, Slot, Slots};
use crate::protocol::{ByteTable, Pair, Refinement, Schedule};

/// What the table says of a region. Null's region has neither bit.
const HAS_SET: u8 = 1;
const IS_YOUNG: u8 = 2;

/// `store-buffer`: appends each store of a young value into an old slot to its thread's buffer.
///
/// It trusts that what a slot held is remembered. So when you [clear](crate::Pause::clear) a
/// region's set, leave no slot pointing into that region.
pub struct StoreBuffer;

impl Barrier for StoreBuffer {
    const NAME: &'static str = "store-buffer";
    const DESCRIPTION: &'static str = "OCaml's: appends each old-to-young store; no card or mark";
    const PROTOCOL: Protocol = Protocol::StoreBuffer;
    const YOUNG_ONLY: bool = true;
    const READS_OLD_VALUE: bool = true;

    #[inline(always)]
    fn before_store(marker: &mut Marker<'_>, slot: Slot, value: Ref) -> Option<Exit> {
        if is_young(marker, slot) {
            return Some(Exit::Young);
        }
        let is_listed = marker.share_a_region(marker.load(slot), value);
        is_listed.then_some(if value.is_null() { Exit::Null } else { Exit::Dirty })
    }

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_>, slot: Slot, value: Ref) -> Exit {
        let steps = marker.steps::<Regions>();
        if steps.bytes().get(value.index()) & HAS_SET == 0 {
            return Exit::Null;
        }
        // A wrapper's store may not have been through `before_store`.
        if is_young(marker, slot) {
            return Exit::Young;
        }
        steps.enqueue_pair(Pair::note(slot, value));
        Exit::Marked
    }

    /// Only for a wrapper that does not read old values. Otherwise a copy is a row of stores.
    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_>, slots: Slots) {
        for slot in slots.iter() {
            Self::after_store(marker, slot, marker.load(slot));
        }
    }
}

#[inline(always)]
fn is_young(marker: &Marker<'_>, slot: Slot) -> bool {
    marker.steps::<Regions>().bytes().get(slot.index()) & IS_YOUNG != 0
}

/// A byte for each region, which stands in for a test of the nursery's bounds.
pub(super) struct Regions(ByteTable);

impl Refinement for Regions {
    const SCHEDULE: Schedule = Schedule::Queued;
    const BYTES: Option<fn(&Self, usize) -> &ByteTable> = Some(|this, _| &this.0);
    type Local = ();

    fn new(heap: &Heap) -> Result<Self> {
        ByteTable::new(heap, heap.geometry().region_size()).map(Self)
    }

    fn reset(&self, kind: RegionKind, words: Range<usize>, _: Range<usize>) {
        let flags = match kind {
            RegionKind::Young => HAS_SET | IS_YOUNG,
            RegionKind::Humongous => HAS_SET,
            _ => 0,
        };
        self.0.fill(words, flags);
    }

    fn state(&self, _: Range<usize>) -> CardState {
        CardState::CLEAN
    }
}
