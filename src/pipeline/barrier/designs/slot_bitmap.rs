//! The remembered-set barrier of generational ZGC, after JEP 439.
//!
//! It acts once for each slot. The slot goes into a short buffer of the thread's, and from there
//! into one of two bitmaps. Mutators fill one while refiners sweep the other.
//!
//! ZGC knows that it has acted from the colour of the pointer that it overwrites, and a change of
//! colour re-arms every slot. We have no coloured pointers. The slot's bit in the mutators' bitmap
//! stands in for the colour, and the swap for its change. That costs a load from a side table, where
//! ZGC loads the slot itself, and a slot may be buffered again until its buffer is flushed.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::Result;
use crate::barrier::{Barrier, Exit, Marker, rarely};
use crate::heap::{CardState, Heap, Ref, RegionKind, Slot, Slots};
use crate::protocol::{BitTable, ByteTable, Pending, Reader, Refinement, Schedule, Unit, Work};
use crate::sync::capacity;

/// The slots in a thread's buffer.
const BUFFERED: usize = capacity(32, 2);

/// The bytes of heap under one byte of a summary: two cache lines of bits.
const SUMMARY_GRANULE: u64 = 4096;

/// `slot-bitmap`: acts once for each slot, through a buffer, into one of two bitmaps that swap.
pub struct SlotBitmap;

impl Barrier for SlotBitmap {
    const NAME: &'static str = "slot-bitmap";
    const DESCRIPTION: &'static str = "ZGC's: once for each slot, by a buffer; two bitmaps swapped";
    type Protocol = SwappedBitmaps;
    /// ZGC acts on a slot that points to a young object once in a young collection's cycle.
    const DEFERS_YOUNG: bool = true;
    /// It swaps its bitmaps only as a young collection begins.
    const SHIPS_UNREFINED: bool = true;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        if marker.bits().get(slot.index()) {
            return Exit::Dirty;
        }
        rarely();
        if let Some(exit) = marker.filter_untracked(slot, value) {
            return exit;
        }
        let Buffer { slots, len } = marker.local();
        let count = len.get() + 1;
        slots[(count - 1) % BUFFERED].set(slot.index());
        len.set(count);
        if count >= BUFFERED {
            marker.count(marker.protocol().empty(marker.local(), marker.side()));
        }
        Exit::Marked
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        let mut marks = 0;
        marker.bits().set_all(slots.words(), |_| marks += 1);
        if marks > 0 {
            marker.protocol().sides[marker.side()].summary.fill(slots.words(), 1);
            marker.count(marks);
        }
    }
}

/// Slots that one mutator has stored to, and not yet put into a bitmap. They may go into either
/// side: their stores come before the answer that retires it.
#[derive(Default)]
pub struct Buffer {
    slots: [Cell<Unit>; BUFFERED],
    len: Cell<usize>,
}

struct Side {
    /// Set for a slot that is waiting here. A young or deferred slot's bit is set in both sides.
    bits: BitTable,
    /// Where a sweep may find slots that are waiting.
    summary: ByteTable,
}

pub struct SwappedBitmaps {
    sides: [Side; 2],
    /// The slots that a sweep leaves alone.
    deferred: BitTable,
    /// Until it is set, that table costs nothing. A sweep that misses it only reads a slot again.
    has_deferred: AtomicBool,
}

impl Refinement for SwappedBitmaps {
    const SCHEDULE: Schedule = Schedule::Swapped;
    const BITS: Option<fn(&Self, usize) -> &BitTable> = Some(|this, side| &this.sides[side].bits);
    type Local = Buffer;

    fn new(heap: &Heap) -> Result<Self> {
        let side = || -> Result<Side> {
            let summary = ByteTable::new(heap, SUMMARY_GRANULE)?;
            Ok(Side { bits: BitTable::per_slot(heap)?, summary })
        };
        let (sides, deferred) = ([side()?, side()?], BitTable::per_slot(heap)?);
        Ok(Self { sides, deferred, has_deferred: false.into() })
    }

    fn reset(&self, kind: RegionKind, _: Range<usize>, in_use: Range<usize>) {
        for side in &self.sides {
            side.bits.fill(in_use.clone(), kind == RegionKind::Young);
        }
    }

    fn flush(&self, buffer: &mut Buffer, side: usize) -> usize {
        self.empty(buffer, side)
    }

    fn sweep(&self, side: usize, words: Range<usize>, slots: &mut Vec<Unit>) {
        let Side { bits, summary } = &self.sides[side];
        summary.take(words).for_each(|words| bits.take(words, self.deferred(), slots));
    }

    fn scan_roots(&self, reader: &mut Reader<'_>, side: usize, words: Range<usize>) {
        let (Side { bits, summary }, mut slots) = (&self.sides[side], Vec::new());
        summary.take(words).for_each(|words| bits.take_alone(words, None, &mut slots));
        reader.read_slots(&slots, None);
    }

    fn refine(&self, reader: &mut Reader<'_>, slots: &[Unit]) {
        reader.read_slots(slots, Some(&|slot| self.defer(slot)));
    }

    fn drain(&self, pending: Pending) -> Work {
        self.bitmaps().for_each(|bitmap| bitmap.clear_each(&pending.deferred.units, |slot| slot));
        pending.into_work()
    }

    /// They go into the bitmap, as a mutator's do.
    fn remember(&self, reader: &mut Reader<'_>, slots: &[Slot]) {
        let Side { bits, summary } = &self.sides[reader.side()];
        for slot in slots {
            bits.view().set(slot.index());
            summary.view().set(slot.index(), 1);
        }
    }

    fn bytes(&self) -> usize {
        let summaries = self.sides.iter().map(|side| side.summary.bytes());
        self.bitmaps().map(BitTable::bytes).chain(summaries).sum()
    }

    fn state(&self, words: Range<usize>) -> CardState {
        let is_marked = self.bitmaps().any(|bitmap| bitmap.any(words.clone()));
        if is_marked { CardState::DIRTY } else { CardState::CLEAN }
    }
}

impl SwappedBitmaps {
    #[inline(never)]
    fn empty(&self, buffer: &Buffer, side: usize) -> usize {
        let (bits, summary) = (self.sides[side].bits.view(), self.sides[side].summary.view());
        let mut marks = 0;
        for slot in buffer.slots[..buffer.len.take()].iter().map(Cell::get) {
            if !bits.get(slot) && bits.set(slot) {
                marks += 1;
                if summary.get(slot) == 0 {
                    summary.set(slot, 1);
                }
            }
        }
        marks
    }

    fn deferred(&self) -> Option<&BitTable> {
        self.has_deferred.load(Relaxed).then_some(&self.deferred)
    }

    fn defer(&self, slot: Unit) -> bool {
        if self.deferred().is_none() {
            self.has_deferred.store(true, Relaxed);
        }
        let is_new = self.deferred.view().set(slot);
        self.sides.iter().for_each(|side| _ = side.bits.view().set(slot));
        is_new
    }

    fn bitmaps(&self) -> impl Iterator<Item = &BitTable> {
        self.sides.iter().map(|side| &side.bits).chain(self.deferred())
    }
}
