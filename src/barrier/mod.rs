//! What a mutator does after it stores a reference.
//!
//! The barriers here share the protocols on cards. One with a protocol to itself is in that
//! protocol's folder, under [`protocol`](crate::protocol).

mod card;
mod cond_card;
mod context;
mod fenceless;
mod g1;
mod g1_handshake;
mod g1_notes;
mod marker;
mod none;

pub use card::CardMark;
pub use cond_card::CondCardMark;
pub(crate) use context::Context;
pub use fenceless::Fenceless;
pub use g1::G1;
pub use g1_handshake::G1Handshake;
pub use g1_notes::G1Notes;
pub use marker::Marker;
pub use none::NoBarrier;

use crate::heap::{Ref, Slot, Slots};
pub use crate::protocol::dual_table::{DualTable, DualTableLookup};
pub use crate::protocol::field_log::FieldLog;
pub use crate::protocol::object_log::ObjectLog;
pub use crate::protocol::region_card::RegionCard;
pub use crate::protocol::slot_bitmap::SlotBitmap;
pub use crate::protocol::store_buffer::StoreBuffer;
use crate::protocol::{Definition, Schedule};

/// A post-write barrier. Its methods are compiled into the store loop, so mark them
/// `#[inline(always)]`. They must not block.
pub trait Barrier: 'static {
    /// The name on the command line and in results.
    const NAME: &'static str;
    /// One line for `cardmark list`.
    const DESCRIPTION: &'static str;
    /// How refinement finds this barrier's marks and keeps from racing with them.
    const PROTOCOL: Protocol;
    /// The code of that protocol. Set it only with [`Protocol::Custom`].
    const DEFINITION: Definition = Self::PROTOCOL.definition();
    /// Whether the design, as it ships, leaves cards that point into young regions to the pause.
    /// The command takes this as its default for [`Options::defer_young`](crate::Options).
    const DEFERS_YOUNG: bool = false;
    /// Whether the design, as it ships, refines nothing between pauses. The command then has no
    /// [backlog](crate::Options::backlog) for it by default.
    const SHIPS_UNREFINED: bool = false;
    /// Whether it looks at the holder of a slot. If not, a caller need not work one out.
    const USES_HOLDER: bool = false;
    /// Whether it passes over references into old regions. Such a barrier runs only on a heap that
    /// [tracks young regions alone](crate::heap::Heap::tracking_young_only).
    const YOUNG_ONLY: bool = false;
    /// Whether [`Barrier::before_store`] runs. A copy is then made as one store for each slot, so
    /// that the barrier has seen every value that a slot ever holds.
    const READS_OLD_VALUE: bool = false;

    /// Runs after `value` is stored into `slot`. Timed runs ignore the result, at no cost.
    fn after_store(marker: &mut Marker<'_>, slot: Slot, value: Ref) -> Exit;

    /// Runs after a copy into `slots`.
    fn after_copy(marker: &mut Marker<'_>, slots: Slots);

    /// Runs instead of [`Barrier::after_store`] when the caller names the slot's *holder*: the
    /// reference fields of the object that it is in. Stores with and without one may be mixed.
    #[inline(always)]
    fn after_store_in(marker: &mut Marker<'_>, holder: Slots, slot: Slot, value: Ref) -> Exit {
        let _ = holder;
        Self::after_store(marker, slot, value)
    }

    /// Runs instead of [`Barrier::after_copy`] when the caller names the holder of `slots`.
    #[inline(always)]
    fn after_copy_in(marker: &mut Marker<'_>, holder: Slots, slots: Slots) {
        let _ = holder;
        Self::after_copy(marker, slots);
    }

    /// With [`Barrier::READS_OLD_VALUE`], runs before each store, swap and exchange. An exit from
    /// here spares it the rest of its barrier. If another thread writes the slot meanwhile, an
    /// exchange fails after this has run, and a swap runs it again.
    #[inline(always)]
    fn before_store(marker: &mut Marker<'_>, slot: Slot, value: Ref) -> Option<Exit> {
        let _ = (marker, slot, value);
        None
    }
}

/// What the rest of the crate may know of a barrier.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) struct Properties {
    /// Whether it keeps the sets complete, as all but `none` do.
    pub(crate) remembers: bool,
    /// Whether anything is refined between pauses.
    pub(crate) is_concurrent: bool,
    pub(crate) defers_young: bool,
    pub(crate) uses_holder: bool,
    pub(crate) young_only: bool,
    pub(crate) reads_old_value: bool,
    pub(crate) ships_unrefined: bool,
}

impl Properties {
    pub(crate) const fn of<B: Barrier>() -> Self {
        Self {
            remembers: !matches!(B::DEFINITION.schedule, Schedule::Never),
            is_concurrent: matches!(B::DEFINITION.schedule, Schedule::Queued | Schedule::Swapped),
            defers_young: B::DEFERS_YOUNG,
            uses_holder: B::USES_HOLDER,
            young_only: B::YOUNG_ONLY,
            reads_old_value: B::READS_OLD_VALUE,
            ships_unrefined: B::SHIPS_UNREFINED,
        }
    }
}

/// The refiners' half of a barrier.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Protocol {
    /// Nothing is remembered.
    Off,
    /// Marked cards stay in the table until a pause sweeps it.
    SweptAtDrain,
    /// Marked cards are queued. A refiner cleans them, fences and scans, so the barrier must fence
    /// between its store and its load of the card.
    Fenced,
    /// Marked cards are queued. A refiner cleans them, handshakes with every mutator and scans.
    Handshaken,
    /// Marks are counted. A refiner swaps two tables by handshake, and sweeps the one left behind.
    SwappedTables,
    /// As [`Protocol::Handshaken`], for slots instead of cards. Only [`FieldLog`] can log a slot.
    SlotLog,
    /// As [`Protocol::SlotLog`], for the objects that [`ObjectLog`] logs.
    ObjectLog,
    /// [`StoreBuffer`] queues each store with its value. Nothing is marked or cleaned.
    StoreBuffer,
    /// As [`Protocol::SwappedTables`], with the bit for each slot that [`SlotBitmap`] sets.
    SwappedBitmaps,
    /// The one that [`Barrier::DEFINITION`] names.
    Custom,
}

/// Where a store left its barrier.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Exit {
    /// The value is null or, to a barrier that looks regions up, in one that has no set.
    Null,
    /// The slot and the value are in one region.
    SameRegion,
    /// The slot is in a young region.
    Young,
    /// The card was marked already.
    Dirty,
    /// The store went all the way, and marked its card or queued a note.
    Marked,
}

/// Something to be done with each barrier's type.
pub trait Visitor {
    /// Does it with `B`.
    fn visit<B: Barrier>(&mut self);

    /// Does it with a `B` that is [`Barrier::YOUNG_ONLY`], and so does not run on every heap. By
    /// default those are passed over.
    fn visit_young_only<B: Barrier>(&mut self) {}
}

/// Visits every barrier of this crate. Listing one here puts it in the command and in the tests.
pub fn visit_all(visitor: &mut impl Visitor) {
    visitor.visit::<NoBarrier>();
    visitor.visit::<CardMark>();
    visitor.visit::<CondCardMark>();
    visitor.visit::<G1>();
    visitor.visit::<G1Handshake>();
    visitor.visit::<G1Notes>();
    visitor.visit::<DualTable>();
    visitor.visit::<DualTableLookup>();
    visitor.visit::<FieldLog>();
    visitor.visit::<ObjectLog>();
    visitor.visit::<SlotBitmap>();
    visitor.visit_young_only::<StoreBuffer>();
    visitor.visit_young_only::<RegionCard>();
    visitor.visit::<Fenceless>();
}

/// Emits nothing, but has the code that follows laid out away from the fast path.
#[cold]
#[inline(always)]
pub fn rarely() {}
