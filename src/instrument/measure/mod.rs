//! The instrument: timing rounds, and what their samples show.

mod barrier_entry;
mod check;
mod clocks;
mod dumped;
pub(crate) mod footprint;
mod latency;
pub(crate) mod machine;
mod meter;
pub(crate) mod placement;
pub(crate) mod plan;
pub(crate) mod replay;
pub(crate) mod results;
mod roots;
pub(crate) mod round;
mod runner;
mod scheduler;
mod stores;
mod team;

pub(crate) use barrier_entry::BarrierEntry;
