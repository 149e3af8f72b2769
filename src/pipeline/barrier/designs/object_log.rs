//! A barrier that remembers objects, after MMTk's object barrier.
//!
//! An object's bit is that of its first slot, and its entry in the queue is the run of its slots,
//! which stands in for a header to parse. Refinement is ordered by handshake, as for `field-log`.
//!
//! As in MMTk, a copy queues only the part of an array that it wrote, with no bit. So does a store
//! that names no holder, since it cannot tell which object's bit to set.

use std::ops::Range;

use crate::Result;
use crate::barrier::{Barrier, Exit, Marker, rarely};
use crate::heap::{CardState, Heap, Ref, RegionKind, Slot, Slots};
use crate::protocol::{BitTable, Order, Pair, Pending, Reader, Refinement, Schedule, Work};
use crate::sync::capacity;

/// The most slots that a refiner reads. A larger object waits for the pause, which divides it into
/// runs of this many for its threads to share.
const SMALL: usize = capacity(32, 2);
const RUN: u32 = capacity(128, 2) as u32;

/// `object-log`: logs the object that holds the slot, once. All of its fields are then read.
pub struct ObjectLog;

impl Barrier for ObjectLog {
    const NAME: &'static str = "object-log";
    const DESCRIPTION: &'static str = "MMTk's: logs each object once; all its fields are read";
    type Protocol = LoggedObjects;
    /// MMTk logs an object once between two collections.
    const DEFERS_YOUNG: bool = true;
    const SHIPS_UNREFINED: bool = true;
    const USES_HOLDER: bool = true;

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        // With no holder, a set bit is a young slot's, or that of a logged object which begins here.
        if is_logged(marker, marker.holder().unwrap_or(slot.into())) {
            return Exit::Dirty;
        }
        rarely();
        if let Some(exit) = marker.filter_untracked(slot, value) {
            return exit;
        }
        match marker.holder() {
            Some(holder) => log(marker, holder),
            None => enqueue_cards(marker, slot.into()),
        }
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        match marker.holder() {
            Some(holder) if slots.is_empty() || is_logged(marker, holder) => {}
            Some(holder) if holder.len() <= SMALL => _ = log(marker, holder),
            _ => _ = enqueue_cards(marker, slots),
        }
    }
}

#[inline(always)]
fn enqueue_cards(marker: &Marker<'_, LoggedObjects>, slots: Slots) -> Exit {
    marker.cards_of(slots).for_each(|slot| marker.enqueue(marker.card_index(slot)));
    Exit::Marked
}

#[inline(always)]
fn is_logged(marker: &Marker<'_, LoggedObjects>, holder: Slots) -> bool {
    marker.bits().get(Pair::run(holder).first())
}

#[inline(always)]
fn log(marker: &Marker<'_, LoggedObjects>, holder: Slots) -> Exit {
    let object = Pair::run(holder);
    if !marker.bits().set(object.first()) {
        return Exit::Dirty;
    }
    marker.enqueue_pair(object);
    Exit::Marked
}

fn is_small(object: Pair) -> bool {
    object.second() as usize <= SMALL
}

/// A large object in parts, which a pause's threads can share and a pacer can count.
fn runs_of(object: Pair) -> impl Iterator<Item = Pair> {
    let (first, len) = (object.first(), object.second());
    (0..len).step_by(RUN as usize).map(move |start| Pair::new(first + start, RUN.min(len - start)))
}

/// Its pairs are objects, and its units are cards.
pub struct LoggedObjects {
    /// Set while the object that begins there needs no logging: it is queued, deferred or young.
    bits: BitTable,
}

impl Refinement for LoggedObjects {
    const SCHEDULE: Schedule = Schedule::Queued;
    const BITS: Option<fn(&Self, usize) -> &BitTable> = Some(|this, _| &this.bits);
    type Local = ();

    fn new(heap: &Heap) -> Result<Self> {
        Ok(Self { bits: BitTable::per_slot(heap)? })
    }

    fn reset(&self, kind: RegionKind, _: Range<usize>, in_use: Range<usize>) {
        self.bits.fill(in_use, kind == RegionKind::Young);
    }

    fn clean(&self, reader: &Reader<'_>, (): &mut (), batch: &mut Work) -> Order {
        // A large array would be scanned whole after each batch, only to be logged again.
        reader.defer([], batch.pairs.extract_if(.., |&mut it| !is_small(it)).flat_map(runs_of));
        if batch.pairs.is_empty() {
            return Order::Immediate;
        }
        batch.pairs.iter().for_each(|object| self.bits.view().clear(object.first()));
        Order::Handshake
    }

    fn refine_pairs(&self, reader: &mut Reader<'_>, objects: &[Pair]) {
        // An object that a barrier has logged again is in the queue, and needs no deferring.
        reader.read_runs(objects, Some(&|object| self.bits.view().set(object.first())));
    }

    fn drain(&self, pending: Pending) -> Work {
        self.bits.clear_each(&pending.queued.pairs, Pair::first);
        self.bits.clear_each(&pending.deferred.pairs, Pair::first);
        let mut work = pending.into_work();
        let large = Vec::from_iter(work.pairs.extract_if(.., |object| object.second() > RUN));
        work.pairs.extend(large.into_iter().flat_map(runs_of));
        work
    }

    /// A slot does not tell its object, so each is listed as a run of its own, with no bit.
    fn remember(&self, reader: &mut Reader<'_>, slots: &[Slot]) {
        reader.defer([], slots.iter().map(|&slot| Pair::run(slot.into())));
    }

    fn state(&self, words: Range<usize>) -> CardState {
        if self.bits.any(words) { CardState::DIRTY } else { CardState::CLEAN }
    }
}
