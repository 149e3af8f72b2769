//! Everything that works from result files alone: pages, figures, tables and comparisons.
//!
//! `results` reads a file of either `format`, and `collection` joins several. `panel` divides their rows among charts,
//! `plot` and `ranking` turn a panel into a chart's data, and `chart` draws that as SVG.
//! `load` says which rows may be compared, and `answer` which of them to choose.

pub(crate) mod answer;
pub(crate) mod cautions;
mod chart;
pub(crate) mod collection;
pub(crate) mod diff;
pub(crate) mod export;
pub(crate) mod fields;
pub(crate) mod figure;
mod format;
mod gap;
mod group;
mod load;
mod overview;
pub(crate) mod page;
mod panel;
mod percentile;
mod plot;
mod ranking;
mod relative;
pub(crate) mod results;
mod shortfall;
mod table;
pub(crate) mod terminal;
pub(crate) mod trade_off;
