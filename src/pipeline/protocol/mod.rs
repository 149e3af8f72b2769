//! How a barrier's marks become entries and roots: the API for a protocol.
//!
//! A protocol is a type that implements [`Refinement`]. It owns the side tables that its barriers
//! mark, and says how they are cleaned, swept and read. A barrier names it in
//! [`Barrier::Protocol`](crate::barrier::Barrier::Protocol). `docs/extending.md` walks through one.

mod counters;
mod erased;
mod places;
mod reader;
mod refinement;
mod sides;
mod tables;
mod young_set;

pub(crate) use counters::{Counters, Role};
pub(crate) use erased::{AnyRefinement, LocalState, Views};
pub(crate) use places::Places;
pub use reader::{Defer, Reader};
pub(crate) use reader::{Surroundings, entry_for};
pub use refinement::{Order, Refinement, Resumed, Schedule, Sight, Watch};
pub(crate) use sides::Sides;
pub use tables::{BitTable, BitView, ByteTable, ByteView, CardTable};
pub(crate) use young_set::{SHARD_WORDS, Taken, Young, YoungSet};

pub use crate::pipeline::queue::{Pair, Pending, Unit, Work};
