//! The instrument: timing rounds, and what their samples show.

pub(crate) mod statistics;
