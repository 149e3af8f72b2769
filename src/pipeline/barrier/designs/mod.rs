//! Each of our barriers, beside its protocol. They use only what is public, as `tests/outside.rs`
//! checks.

mod card_queue;
mod card_sweep;
mod dual_table;
mod field_log;
mod none;
mod object_log;
mod region_card;
mod slot_bitmap;
mod store_buffer;

pub use card_queue::{
    CardQueue, ExactSlots, Fenced, Fenceless, G1, G1Handshake, G1Notes, Handshaken, Notes,
};
pub use card_sweep::{CardMark, CondCardMark, SweptAtDrain};
pub use dual_table::{DualTable, DualTableLookup, SwappedTables, Watcher};
pub use field_log::FieldLog;
pub use none::{NoBarrier, Off};
pub use object_log::ObjectLog;
pub use region_card::RegionCard;
pub use slot_bitmap::SlotBitmap;
pub use store_buffer::StoreBuffer;
