//! Side tables: a byte or a bit for each slot, card or region, on atomics that loom sees too.
//!
//! Each reserves address space for every 32-bit index and commits it as touched, so that a barrier
//! needs no bounds check. All accesses are Relaxed.

mod bits;
mod bytes;
mod cards;

pub use bits::{BitTable, BitView};
pub use bytes::{ByteTable, ByteView};
pub use cards::CardTable;
