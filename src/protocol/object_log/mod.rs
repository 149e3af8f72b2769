//! A barrier that remembers objects, after MMTk's object barrier.
//!
//! An object's bit is that of its first slot, and its entry in the queue is the run of its slots,
//! which stands in for a header to parse. Refinement is ordered by handshake, as for `field-log`.
//!
//! As in MMTk, a copy queues only the part of an array that it wrote, with no bit. So does a store
//! that names no holder, since it cannot tell which object's bit to set.

use std::ops::Range;

use crate::Result;
use crate::barrier::{Barrier, Exit, Marker, Protocol, rarely};
use crate::heap::{CardState, Heap, Ref, RegionKind, Slot, Slots};
use crate::protocol::{BitTable, Order, Pair, Pending, Reader, Refinement, Schedule, Unit, Work};
use crate::sync::capacity;

/// The most slots that are read one by one. A larger object is scanned by vector, card by card,
/// which also lets refiners share it.
const SMALL: usize = capacity(32, 2);

/// `object-log`: logs the object that holds the slot, once. All of its fields are then read.
pub struct ObjectLog;

impl Barrier for ObjectLog {
    const NAME: &'static str = "object-log";
    const DESCRIPTION: &'static str = "MMTk's: logs each object once; all its fields are read";
    const PROTOCOL: Protocol = Protocol::ObjectLog;
    /// MMTk logs an object once between two collections.
    const DEFERS_YOUNG: bool = true;
    const USES_HOLDER: bool = true;

    #[inline(always)]
    fn after_store_in(marker: &mut Marker<'_>, holder: Slots, slot: Slot, value: Ref) -> Exit {
        if is_logged(marker, holder) {
            return Exit::Dirty;
        }
        rarely();
        marker.filter_untracked(slot, value).unwrap_or_else(|| log(marker, holder))
    }

    #[inline(always)]
    fn after_copy_in(marker: &mut Marker<'_>, holder: Slots, slots: Slots) {
        if slots.is_empty() || is_logged(marker, holder) {
            return;
        }
        if holder.len() <= SMALL {
            log(marker, holder);
        } else {
            Self::after_copy(marker, slots);
        }
    }

    #[inline(always)]
    fn after_store(marker: &mut Marker<'_>, slot: Slot, value: Ref) -> Exit {
        // A set bit is a young slot's, or that of a logged object which begins with this slot.
        if is_logged(marker, slot.into()) {
            return Exit::Dirty;
        }
        marker.filter_untracked(slot, value).unwrap_or_else(|| {
            Self::after_copy(marker, slot.into());
            Exit::Marked
        })
    }

    #[inline(always)]
    fn after_copy(marker: &mut Marker<'_>, slots: Slots) {
        let steps = marker.steps::<LoggedObjects>();
        marker.cards_of(slots).for_each(|slot| steps.enqueue(steps.card_index(slot)));
    }
}

#[inline(always)]
fn is_logged(marker: &Marker<'_>, holder: Slots) -> bool {
    marker.steps::<LoggedObjects>().bits().get(Pair::run(holder).first())
}

#[inline(always)]
fn log(marker: &Marker<'_>, holder: Slots) -> Exit {
    let (steps, object) = (marker.steps::<LoggedObjects>(), Pair::run(holder));
    if !steps.bits().set(object.first()) {
        return Exit::Dirty;
    }
    steps.enqueue_pair(object);
    Exit::Marked
}

fn is_small(object: Pair) -> bool {
    object.second() as usize <= SMALL
}

/// Its pairs are objects, and its units are cards.
pub(super) struct LoggedObjects {
    /// Set while the object that begins there needs no logging: it is queued, deferred or young.
    bits: BitTable,
    card_words: u32,
}

impl Refinement for LoggedObjects {
    const SCHEDULE: Schedule = Schedule::Queued;
    const BITS: Option<fn(&Self, usize) -> &BitTable> = Some(|this, _| &this.bits);
    type Local = ();

    fn new(heap: &Heap) -> Result<Self> {
        let card_words = (heap.geometry().card_size() / size_of::<Ref>() as u64) as u32;
        Ok(Self { bits: BitTable::per_slot(heap)?, card_words })
    }

    fn reset(&self, kind: RegionKind, _: Range<usize>, in_use: Range<usize>) {
        self.bits.fill(in_use, kind == RegionKind::Young);
    }

    fn clean(&self, reader: &Reader<'_>, (): &mut (), batch: &mut Work) -> Order {
        // A large array would be scanned whole after each batch, only to be logged again.
        reader.defer_unread(batch, |object| !is_small(object));
        if batch.pairs.is_empty() {
            return Order::Immediate;
        }
        self.unlog(batch);
        Order::Handshake
    }

    fn refine_pairs(&self, reader: &mut Reader<'_>, objects: &[Pair]) {
        // An object that a barrier has logged again is in the queue, and needs no deferring.
        reader.read_runs(objects, Some(&|object| self.bits.view().set(object.first())));
    }

    fn drain(&self, mut pending: Pending) -> Work {
        self.unlog(&mut pending.queued);
        self.unlog(&mut pending.deferred);
        pending.into_work()
    }

    fn state(&self, words: Range<usize>) -> CardState {
        if self.bits.any(words) { CardState::DIRTY } else { CardState::CLEAN }
    }
}

impl LoggedObjects {
    /// Clears each object's bit, and puts its cards in place of a large one.
    fn unlog(&self, Work { units, pairs, .. }: &mut Work) {
        pairs.retain(|&object| {
            self.bits.view().clear(object.first());
            if !is_small(object) {
                units.extend(self.cards_of(object));
            }
            is_small(object)
        });
    }

    fn cards_of(&self, object: Pair) -> impl Iterator<Item = Unit> {
        let last = object.first() + (object.second() - 1);
        object.first() / self.card_words..=last / self.card_words
    }
}
