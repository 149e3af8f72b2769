//! The ground: the heap, the safepoint, and the primitives that loom replaces.

#[cfg(cardmark_faults)]
#[macro_use]
pub mod faults;

pub(crate) mod bits;
pub(crate) mod buckets;
pub(crate) mod error;
pub mod heap;
pub(crate) mod invariant;
pub(crate) mod safepoint;
pub mod sync;
