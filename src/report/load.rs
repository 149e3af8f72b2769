//! Which rows may be ranked together or divided by each other: those of one run and one load.

use super::group;
use super::panel::{self, Panel};
use super::results::Row;

/// The fields that say which run a row is from, and which stores it made.
pub(super) const LOAD: [&str; 14] = [
    "machine", "file", "workload", "mutators", "region", "sources", "targets", "skew", "work",
    "rate", "heap", "young", "stores", "seed",
];

/// The rows that made the same stores in one run.
pub(super) struct Load<'a> {
    pub rows: Vec<&'a Row>,
    /// The fields that set it apart from the other loads.
    split_on: Vec<&'static str>,
}

impl<'a> Load<'a> {
    /// Its panels, whose titles also tell it from the other loads.
    pub fn panels(&self, axes: &[&str]) -> Vec<Panel<'a>> {
        let mut panels = panel::split(&self.rows, axes);
        panels.iter_mut().for_each(|panel| panel.split_on.extend(&self.split_on));
        panels
    }
}

/// Another system's row may lack one of the fields. It joins ours only if they all agree on that.
pub(super) fn split<'a>(rows: &[&'a Row]) -> Vec<Load<'a>> {
    let mut loads = vec![Load { rows: rows.to_vec(), split_on: Vec::new() }];
    for field in LOAD {
        let divide = |load: Load<'a>| {
            if !group::varies(&load.rows, field) {
                return vec![load];
            }
            let split_on = [&load.split_on[..], &[field]].concat();
            let parts = group::by(&load.rows, &[field]).into_iter();
            parts.map(|rows| Load { rows, split_on: split_on.clone() }).collect()
        };
        loads = loads.into_iter().flat_map(divide).collect();
    }
    loads
}
