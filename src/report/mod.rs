//! Everything that works from result files alone: pages, figures, tables and comparisons.

pub(crate) mod diff;
pub(crate) mod fields;
mod group;
pub(crate) mod results;
pub(crate) mod text;
