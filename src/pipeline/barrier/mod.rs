//! What a mutator does after it stores a reference.
//!
//! A barrier names its [protocol](crate::protocol) as a type, and is made of a [`Marker`]'s steps.

mod buffer;
mod context;
mod designs;
mod erased;
mod marker;

pub(crate) use buffer::LocalBuffer;
pub(crate) use context::Context;
pub use context::LocalQueue;
pub use designs::*;
pub(crate) use erased::{AnyBarrier, Design};
pub use marker::Marker;

use crate::heap::{Ref, Slot, Slots};
pub(crate) use crate::pipeline::refine::Properties;
use crate::protocol::{Refinement, Schedule};

/// A post-write barrier. Its methods are compiled into the store loop, so mark them
/// `#[inline(always)]`. They must not block.
pub trait Barrier: 'static {
    /// How refinement finds this barrier's marks and keeps from racing with them: [`Off`],
    /// [`SweptAtDrain`], [`Fenced`], [`Handshaken`], [`SwappedTables`], or one of your own.
    type Protocol: Refinement;

    /// The name on the command line and in results.
    const NAME: &'static str;
    /// One line for `cardmark list`.
    const DESCRIPTION: &'static str;
    /// Whether the design, as it ships, leaves cards that point into young regions to the pause.
    /// The command takes this as its default for [`Options::defer_young`](crate::Options).
    const DEFERS_YOUNG: bool = false;
    /// Whether the design, as it ships, refines nothing between pauses. The command then has no
    /// [backlog](crate::Options::backlog) for it by default.
    const SHIPS_UNREFINED: bool = false;
    /// Whether it looks at [the holder](Marker::holder) of a slot. If not, a caller need not work one out.
    const USES_HOLDER: bool = false;
    /// Whether it passes over references into old regions. Such a barrier runs only on a heap that
    /// [tracks young regions alone](crate::heap::Heap::tracking_young_only).
    const YOUNG_ONLY: bool = false;
    /// Whether [`Barrier::before_store`] runs. A copy is then made as one store for each slot, so
    /// that the barrier has seen every value that a slot ever holds.
    const READS_OLD_VALUE: bool = false;
    /// Whether the pipeline's barrier is called through pointers, in place of this one.
    #[doc(hidden)]
    const IS_ERASED: bool = false;

    /// Runs after `value` is stored into `slot`. Timed runs ignore the result, at no cost.
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit;

    /// Runs after a copy into `slots`.
    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots);

    /// With [`Barrier::READS_OLD_VALUE`], runs before each store, swap and exchange. An exit from
    /// here spares it the rest of its barrier. If another thread writes the slot meanwhile, an
    /// exchange fails after this has run, and a swap runs it again.
    #[inline(always)]
    fn before_store(
        marker: &mut Marker<'_, Self::Protocol>,
        slot: Slot,
        value: Ref,
    ) -> Option<Exit> {
        let _ = (marker, slot, value);
        None
    }
}

impl Properties {
    pub(crate) const fn of<B: Barrier>() -> Self {
        Self {
            schedule: B::Protocol::SCHEDULE,
            remembers: remembers::<B>(),
            is_concurrent: matches!(B::Protocol::SCHEDULE, Schedule::Queued | Schedule::Swapped),
            defers_young: B::DEFERS_YOUNG,
            uses_holder: B::USES_HOLDER,
            young_only: B::YOUNG_ONLY,
            reads_old_value: B::READS_OLD_VALUE,
            has_exact_slots: B::Protocol::EXACT_SLOTS,
            ships_unrefined: B::SHIPS_UNREFINED,
        }
    }
}

/// Whether `B` keeps the sets complete, as all but `none` do.
pub const fn remembers<B: Barrier>() -> bool {
    !matches!(B::Protocol::SCHEDULE, Schedule::Never)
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
    /// Does it with `B`. One that is [`Barrier::YOUNG_ONLY`] does not run on every heap.
    fn visit<B: Barrier>(&mut self);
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
    visitor.visit::<StoreBuffer>();
    visitor.visit::<RegionCard>();
    visitor.visit::<Fenceless>();
}

/// Emits nothing, but has the code that follows laid out away from the fast path.
#[cold]
#[inline(always)]
pub fn rarely() {}
