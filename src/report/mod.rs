//! Everything that works from result files alone: pages, figures, tables and comparisons.
//!
//! `results` reads a file and `collection` joins several. `panel` divides their rows among charts,
//! `plot` and `ranking` turn a panel into a chart's data, and `chart` draws that as SVG.

mod chart;
pub(crate) mod collection;
pub(crate) mod diff;
pub(crate) mod export;
pub(crate) mod fields;
pub(crate) mod figure;
mod group;
pub(crate) mod page;
mod panel;
mod plot;
mod ranking;
pub(crate) mod results;
mod scaling;
mod table;
pub(crate) mod terminal;
pub(crate) mod text;
