//! A barrier's access to its own protocol.

use std::marker::PhantomData;
use std::ptr;

use super::{BitView, ByteView, Pair, Refinement, Schedule, Unit};
use crate::barrier::Context;
use crate::heap::{Ref, RegionKind, Slot};
use crate::invariant::Invariant;

/// The steps of protocol `P`, from [`Marker::steps`](crate::barrier::Marker::steps). One that `P`
/// has not declared does not compile:
///
/// ```compile_fail,E0080
/// # use cardmark::{barrier::Marker, heap::*, protocol::*};
/// # use std::ops::Range;
/// struct Swept;
///
/// impl Refinement for Swept {
///     const SCHEDULE: Schedule = Schedule::AtDrain;
///     // ...
/// #   type Local = ();
/// #   fn new(_: &Heap) -> cardmark::Result<Self> { Ok(Self) }
/// #   fn reset(&self, _: RegionKind, _: Range<usize>, _: Range<usize>) {}
/// #   fn state(&self, _: Range<usize>) -> CardState { CardState::CLEAN }
/// }
///
/// fn after_store(marker: &mut Marker<'_>, slot: Slot) {
///     marker.steps::<Swept>().enqueue(slot.index());
/// }
/// # std::hint::black_box(after_store as fn(&mut Marker<'_>, Slot));
/// ```
pub struct Steps<'a, P> {
    context: &'a Context<'a>,
    protocol: Invariant<P>,
}

impl<'a, P: Refinement> Steps<'a, P> {
    /// # Safety
    /// The context's pipeline runs `P`.
    #[inline(always)]
    pub(crate) unsafe fn new(context: &'a Context<'a>) -> Self {
        Self { context, protocol: PhantomData }
    }

    /// The protocol, for whatever it keeps out of registers.
    #[inline(always)]
    pub fn protocol(&self) -> &'a P {
        // SAFETY: the object is a `P`, as `new` requires.
        unsafe { &*ptr::from_ref(&*self.context.refinery.protocol).cast() }
    }

    /// This mutator's side of [`Refinement::BYTES`].
    #[inline(always)]
    pub fn bytes(&self) -> ByteView<'a> {
        const { assert!(P::BYTES.is_some(), "this protocol declares no BYTES") };
        // SAFETY: the views are `P`'s, and have each table that it declares.
        unsafe { self.context.views.bytes.unwrap_unchecked() }
    }

    /// This mutator's side of [`Refinement::BITS`].
    #[inline(always)]
    pub fn bits(&self) -> BitView<'a> {
        const { assert!(P::BITS.is_some(), "this protocol declares no BITS") };
        // SAFETY: the views are `P`'s, and have each table that it declares.
        unsafe { self.context.views.bits.unwrap_unchecked() }
    }

    /// The index of the slot's card: the slot's own, divided by the words in a card.
    #[inline(always)]
    pub fn card_index(&self, slot: Slot) -> Unit {
        slot.0 >> self.context.card_shift
    }

    /// The kind of the slot's region. A fast path does better with a table of its own.
    ///
    /// # Panics
    /// If the slot is outside the heap.
    pub fn kind(&self, slot: Slot) -> RegionKind {
        let heap = &self.context.refinery.heap;
        heap.kind(heap.geometry().region_at(slot.0))
    }

    /// Whether `value` points into a region that has a remembered set. For a region in use, that
    /// changes only in a pause.
    ///
    /// # Panics
    /// It may, if the value is outside the heap.
    pub fn is_tracked(&self, value: Ref) -> bool {
        let heap = &self.context.refinery.heap;
        !value.is_null() && heap.is_tracked(heap.geometry().region_at(value.0))
    }

    /// Adds `unit` to this thread's buffer, whether or not it is pending already.
    #[inline(always)]
    pub fn enqueue(&self, unit: Unit) {
        const { assert!(matches!(P::SCHEDULE, Schedule::Queued), "this protocol has no queue") };
        self.context.push(unit);
    }

    /// Adds `pair` to this thread's buffer, whether or not it is pending already.
    #[inline(always)]
    pub fn enqueue_pair(&self, pair: Pair) {
        const { assert!(matches!(P::SCHEDULE, Schedule::Queued), "this protocol has no queue") };
        self.context.push_pair(pair);
    }

    /// Counts new marks towards the backlog.
    #[inline(always)]
    pub fn count(&self, marks: usize) {
        const { assert!(matches!(P::SCHEDULE, Schedule::Swapped), "this protocol counts nothing") };
        self.context.count(marks);
    }

    /// Runs `work` on this mutator's [`Refinement::Local`], and tells it the mutator's side.
    ///
    /// # Panics
    /// If `work` makes a store that comes here again.
    #[inline(always)]
    pub fn with_local<R>(&self, work: impl FnOnce(&mut P::Local, usize) -> R) -> R {
        let (local, side) = self.context.take_local();
        let mut local = local.expect("a barrier has this thread's state, or has panicked with it");
        // SAFETY: the pipeline's protocol made the state, and that is `P`.
        let result = work(unsafe { &mut *ptr::from_mut(&mut *local).cast() }, side);
        self.context.return_local(local);
        result
    }
}
