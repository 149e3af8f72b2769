//! The instrument: timing rounds, and what their samples show.

pub(crate) mod machine;
pub(crate) mod plan;
mod play;
pub(crate) mod registry;
pub(crate) mod replay;
pub(crate) mod results;
pub(crate) mod round;
pub(crate) mod statistics;
mod team;
