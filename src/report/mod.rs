//! Everything that works from result files alone: pages, figures, tables and comparisons.
//!
//! `results` reads a file of either `format`, and `collection` joins several. `panel` divides their
//! rows among charts, `recipe` and `ranking` turn a panel into a chart's data, and `chart` draws it.
//! `partner` says which row a row is compared with, and `answer` which to choose. A
//! `briefing` goes before that.

pub(crate) mod answer;
pub(crate) mod baseline;
mod briefing;
mod causes;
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
pub(crate) mod page;
mod panel;
mod partner;
mod ranking;
mod recipe;
pub(crate) mod results;
mod shortfall;
mod table;
pub(crate) mod terminal;
mod trade_off;
mod wording;
