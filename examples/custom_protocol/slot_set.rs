//! An old-to-young slot set, in the manner of V8's.
//!
//! The barrier sets the slot's own bit, in a *bucket* that is allocated when it is first needed.
//! Nothing is queued or refined. The root scan reads the slots whose bits are set, and no cards.

use std::ops::Range;
use std::ptr;

use cardmark::Result;
use cardmark::barrier::{Barrier, Exit, Marker, rarely};
use cardmark::heap::{CardState, Heap, Ref, RegionKind, Slot, Slots};
use cardmark::protocol::{ByteTable, Reader, Refinement, Schedule, Unit};
use cardmark::sync::Ordering::{AcqRel, Acquire, Relaxed};
use cardmark::sync::{AtomicPtr, AtomicU32, capacity};

/// A bucket has 1,024 bits, as in V8. Under loom it has one cell.
const CELLS: usize = capacity(32, 1);
const BUCKET_SLOTS: usize = 32 * CELLS;

type Bucket = [AtomicU32; CELLS];

/// What V8 keeps in the flags of a page's header.
const FROM_HERE: u8 = 1;
const TO_HERE: u8 = 2;

/// `slot-set`: remembers each slot outside the young regions that is given a reference into them.
pub struct SlotSet;

impl Barrier for SlotSet {
    const NAME: &'static str = "slot-set";
    const DESCRIPTION: &'static str = "V8's: a bit for each old-to-young slot, in buckets";
    type Protocol = Buckets;
    const YOUNG_ONLY: bool = true;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        if marker.bytes().get(slot.index()) & FROM_HERE == 0 {
            return Exit::Young;
        }
        if marker.bytes().get(value.index()) & TO_HERE == 0 {
            return Exit::Null;
        }
        marker.protocol().insert(slot)
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        for slot in slots.iter() {
            Self::after_store(marker, slot, marker.load(slot));
        }
    }
}

/// Only a pause clears a bit, and it orders every store before it.
pub struct Buckets {
    flags: ByteTable,
    buckets: Box<[AtomicPtr<Bucket>]>,
}

impl Buckets {
    #[inline(always)]
    fn insert(&self, slot: Slot) -> Exit {
        let slot = slot.index() as usize;
        let bucket = self.bucket(slot).unwrap_or_else(|| self.add_bucket(slot));
        let (cell, bit) = (&bucket[slot / 32 % CELLS], 1 << (slot % 32));
        if cell.load(Relaxed) & bit != 0 {
            return Exit::Dirty;
        }
        rarely();
        cell.fetch_or(bit, Relaxed);
        Exit::Marked
    }

    #[inline(always)]
    fn bucket(&self, slot: usize) -> Option<&Bucket> {
        // Acquire pairs with the exchange in `add_bucket`, which comes after the bucket's zeroes.
        let bucket = self.buckets[slot / BUCKET_SLOTS].load(Acquire);
        // SAFETY: it is null or from `add_bucket`, and no bucket is freed before `self`.
        unsafe { bucket.as_ref() }
    }

    #[cold]
    fn add_bucket(&self, slot: usize) -> &Bucket {
        let new = Box::into_raw(Box::<Bucket>::default());
        // The release half pairs with the load in `bucket`, here and on other threads.
        let place = &self.buckets[slot / BUCKET_SLOTS];
        if place.compare_exchange(ptr::null_mut(), new, AcqRel, Acquire).is_err() {
            // SAFETY: it came from a box, and no other thread has seen it.
            drop(unsafe { Box::from_raw(new) });
        }
        self.bucket(slot).expect("this thread or another has just added it")
    }

    /// Each cell that there is over `words`, with its first slot and the bits that are in range.
    fn cells(&self, words: Range<usize>) -> impl Iterator<Item = (&AtomicU32, usize, u32)> {
        let Range { start, end } = words;
        let firsts = (start - start % BUCKET_SLOTS..end).step_by(BUCKET_SLOTS);
        let buckets = firsts.filter_map(|first| Some((self.bucket(first)?, first)));
        let cells = buckets.flat_map(|(bucket, first)| bucket.iter().zip((first..).step_by(32)));
        cells.map(move |(cell, first)| {
            let below = |word: usize| ((1u64 << word.saturating_sub(first).min(32)) - 1) as u32;
            (cell, first, below(end) & !below(start))
        })
    }
}

impl Refinement for Buckets {
    const SCHEDULE: Schedule = Schedule::AtDrain;
    const BYTES: Option<fn(&Self, usize) -> &ByteTable> = Some(|this, _| &this.flags);
    type Local = ();

    fn new(heap: &Heap) -> Result<Self> {
        let geometry = heap.geometry();
        // Words are counted from one region below the heap.
        let words = (geometry.regions() + 1) * geometry.region_size() as usize / size_of::<Ref>();
        Ok(Self {
            flags: ByteTable::new(heap, geometry.region_size())?,
            buckets: (0..words.div_ceil(BUCKET_SLOTS)).map(|_| AtomicPtr::default()).collect(),
        })
    }

    fn reset(&self, kind: RegionKind, words: Range<usize>, _: Range<usize>) {
        let flags = match kind {
            RegionKind::Young => TO_HERE,
            // A young collection may reclaim a humongous object, so it has a set too.
            RegionKind::Humongous => FROM_HERE | TO_HERE,
            _ => FROM_HERE,
        };
        self.flags.fill(words, flags);
    }

    fn sweep(&self, _: usize, words: Range<usize>, slots: &mut Vec<Unit>) {
        for (cell, first, in_range) in self.cells(words) {
            let mut bits = cell.load(Relaxed) & in_range;
            if bits != 0 {
                // A cell may cover two tiny regions, which other threads may be sweeping.
                cell.fetch_and(!bits, Relaxed);
            }
            while bits != 0 {
                slots.push(first as Unit + bits.trailing_zeros());
                bits &= bits - 1;
            }
        }
    }

    fn scan_roots(&self, reader: &mut Reader<'_>, side: usize, words: Range<usize>) {
        let mut slots = Vec::new();
        self.sweep(side, words, &mut slots);
        reader.read_slots(&slots, None);
    }

    fn remember(&self, _: &mut Reader<'_>, slots: &[Slot]) {
        slots.iter().for_each(|&slot| _ = self.insert(slot));
    }

    /// Only a drain comes here, for whoever wants sets of cards.
    fn refine(&self, reader: &mut Reader<'_>, slots: &[Unit]) {
        let references = Vec::from_iter(slots.iter().map(|&slot| (slot, reader.load(slot))));
        reader.insert(references);
    }

    fn bytes(&self) -> usize {
        let in_use = self.buckets.iter().filter(|bucket| !bucket.load(Relaxed).is_null()).count();
        self.flags.bytes() + size_of_val(&*self.buckets) + in_use * size_of::<Bucket>()
    }

    fn state(&self, words: Range<usize>) -> CardState {
        let is_marked = self.cells(words).any(|(cell, _, bits)| cell.load(Relaxed) & bits != 0);
        if is_marked { CardState::DIRTY } else { CardState::CLEAN }
    }
}

impl Drop for Buckets {
    fn drop(&mut self) {
        for bucket in self.buckets.iter().map(|it| it.load(Relaxed)).filter(|it| !it.is_null()) {
            // SAFETY: it came from a box in `add_bucket`, and nothing borrows `self` any more.
            drop(unsafe { Box::from_raw(bucket) });
        }
    }
}

/// A model of its own: two mutators race to add one bucket, and a root scan must find both slots.
#[cfg(cardmark_loom)]
pub fn two_mutators_add_a_bucket() -> cardmark::models::Model {
    use cardmark::models::{Model, Scene};

    Model::new("two_mutators_add_a_bucket", 2, || {
        let scene = Scene::<SlotSet>::new(&cardmark::models::options());
        let other = scene.spawn(|scene| scene.queue(0, 1));
        scene.queue(3, 2);
        other.join().expect("loom ends the model at a panic");
        scene.scan_roots(&[1, 2, 3])
    })
    .bounded(2)
}
