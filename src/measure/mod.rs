//! The instrument: timing rounds, and what their samples show.

mod barrier_entry;
pub(crate) mod baseline;
mod clocks;
mod collected;
mod dumped;
pub(crate) mod footprint;
mod latency;
pub(crate) mod machine;
mod paced;
pub(crate) mod placement;
pub(crate) mod plan;
mod play;
mod recorded;
pub(crate) mod replay;
pub(crate) mod results;
pub(crate) mod round;
mod sited;
pub(crate) mod statistics;
mod team;
mod usage;

pub(crate) use barrier_entry::BarrierEntry;
pub(crate) use collected::Observed;
