//! How a barrier's marks become entries: the API for a protocol, and one folder for each of ours.
//!
//! A protocol is a type that implements [`Refinement`]. It owns the side tables that its barriers
//! mark, and says how they are cleaned, swept, read and drained. A barrier names it in
//! [`Barrier::DEFINITION`](crate::barrier::Barrier::DEFINITION), and reaches it through
//! [`Marker::steps`](crate::barrier::Marker::steps). `docs/extending.md` walks through one.

// The API.
mod definition;
mod refinement;
mod steps;
mod tables;

// The protocols. They use only what is public, as `tests/outside.rs` checks.
mod card_queue;
mod card_sweep;
pub(crate) mod dual_table;
pub(crate) mod field_log;
pub(crate) mod object_log;
mod off;
pub(crate) mod region_card;
pub(crate) mod slot_bitmap;
pub(crate) mod store_buffer;

pub use definition::Definition;
pub(crate) use definition::{AnyRefinement, LocalState, Views};
pub use refinement::{Order, Refinement, Schedule};
pub use steps::Steps;
pub use tables::{BitTable, BitView, ByteTable, ByteView, CardTable};

use crate::barrier::Protocol;
pub use crate::queue::{Pair, Pending, Unit, Work};
pub use crate::refine::{Defer, Reader};

impl Protocol {
    /// The only place where a protocol's name turns into its code.
    pub(crate) const fn definition(self) -> Definition {
        match self {
            Self::Off => Definition::of::<off::Off>(),
            Self::SweptAtDrain => Definition::of::<card_sweep::CardSweep>(),
            Self::Fenced => Definition::of::<card_queue::CardQueue<true>>(),
            Self::Handshaken => Definition::of::<card_queue::CardQueue<false>>(),
            Self::SwappedTables => Definition::of::<dual_table::SwappedTables>(),
            Self::SlotLog => Definition::of::<field_log::SlotLog>(),
            Self::ObjectLog => Definition::of::<object_log::LoggedObjects>(),
            Self::StoreBuffer => Definition::of::<store_buffer::Regions>(),
            Self::SwappedBitmaps => Definition::of::<slot_bitmap::SwappedBitmaps>(),
            Self::Custom => Definition::MISSING,
        }
    }
}
