//! No barrier at all.

use super::{Barrier, Exit, Marker, Protocol};
use crate::heap::{Ref, Slot, Slots};

/// `none`: the cost of the stores and polls alone. It remembers nothing.
pub struct NoBarrier;

impl Barrier for NoBarrier {
    const NAME: &'static str = "none";
    const DESCRIPTION: &'static str = "No barrier and no sets: the floor";
    const PROTOCOL: Protocol = Protocol::Off;

    #[inline(always)]
    fn after_store(_: &mut Marker<'_>, _: Slot, _: Ref) -> Exit {
        Exit::Null
    }

    #[inline(always)]
    fn after_copy(_: &mut Marker<'_>, _: Slots) {}
}
