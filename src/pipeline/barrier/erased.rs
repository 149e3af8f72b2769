//! A barrier with its type erased, so that only timed code is compiled for each.

use std::any::TypeId;

use super::{Barrier, Context, Exit, Marker, Off, Properties};
use crate::Result;
use crate::heap::{Heap, Ref, Slot, Slots};
use crate::protocol::{AnyRefinement, Refinement};

/// Stands for whichever barrier a pipeline was started with, at the cost of a call for each store.
pub(crate) struct AnyBarrier;

impl Barrier for AnyBarrier {
    type Protocol = Off;

    const NAME: &'static str = "any";
    const DESCRIPTION: &'static str = "";
    const IS_ERASED: bool = true;

    fn after_store(_: &mut Marker<'_, Off>, _: Slot, _: Ref) -> Exit {
        Exit::Null
    }

    fn after_copy(_: &mut Marker<'_, Off>, _: Slots) {}
}

/// One of a barrier's functions. The context's pipeline must run that barrier's protocol.
type Step<Store, Outcome> = unsafe fn(&Context<'_>, Option<Slots>, Store) -> Outcome;

/// A barrier, as a value.
#[derive(Clone, Copy)]
pub(crate) struct Design {
    pub(crate) name: &'static str,
    pub(crate) properties: Properties,
    /// Is told of each store that [`AnyBarrier`] makes, with its exit, and of each copy.
    pub(crate) observer: fn(Slots, Option<Exit>),
    pub(crate) new_protocol: fn(&Heap) -> Result<Box<dyn AnyRefinement>>,
    pub(crate) before_store: Step<(Slot, Ref), Option<Exit>>,
    pub(crate) after_store: Step<(Slot, Ref), Exit>,
    pub(crate) after_copy: Step<Slots, ()>,
    barrier: TypeId,
}

impl Design {
    pub(crate) fn of<B: Barrier>() -> Self {
        Self {
            name: B::NAME,
            properties: Properties::of::<B>(),
            observer: |_, _| {},
            new_protocol: |heap| Ok(Box::new(B::Protocol::new(heap)?)),
            before_store: |context, holder, (slot, value)| {
                // SAFETY: the pipeline runs the protocol of `B`, as a step requires.
                B::before_store(&mut unsafe { Marker::new(context, holder) }, slot, value)
            },
            after_store: |context, holder, (slot, value)| {
                // SAFETY: as above.
                B::after_store(&mut unsafe { Marker::new(context, holder) }, slot, value)
            },
            after_copy: |context, holder, slots| {
                // SAFETY: as above.
                B::after_copy(&mut unsafe { Marker::new(context, holder) }, slots);
            },
            barrier: TypeId::of::<B>(),
        }
    }

    #[cfg(feature = "cli")]
    pub(crate) fn observed_by(self, observer: fn(Slots, Option<Exit>)) -> Self {
        Self { observer, ..self }
    }

    /// Panics unless a handle on this design's pipeline may be one for `B`.
    #[inline(always)]
    pub(crate) fn expect<B: Barrier>(&self) {
        assert!(B::IS_ERASED || self.barrier == TypeId::of::<B>(), "it runs another barrier");
    }
}
