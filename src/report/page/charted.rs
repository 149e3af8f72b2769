//! The rows that a page draws. A chart takes kilobytes for each row, so a page of many has charts
//! of only the first loads. Its answers, warnings and table cover every row.

use std::collections::HashSet;

use crate::report::collection::Collection;
use crate::report::panel;
use crate::report::results::Row;

const MOST_ROWS: usize = 1_000;

/// The map of a program takes as much room as the charts of this many rows.
const ROWS_FOR_A_PROGRAM: usize = 20;

pub(super) struct Charted<'a> {
    pub rows: Vec<&'a Row>,
    identities: HashSet<*const Row>,
}

impl<'a> Charted<'a> {
    /// Takes whole loads, since a chart of part of one would crown the wrong row.
    pub fn new(collection: &'a Collection) -> Self {
        let (mut identities, mut room) = (HashSet::new(), MOST_ROWS);
        for file in &collection.files {
            let mut programs: HashSet<_> = file.programs.iter().map(|it| &it["workload"]).collect();
            for load in panel::loads(&Vec::from_iter(&file.rows)) {
                let Some(workload) = load.rows.first().map(|row| row.get("workload")) else {
                    continue;
                };
                let map = if programs.contains(workload) { ROWS_FOR_A_PROGRAM } else { 0 };
                if let Some(left) = room.checked_sub(load.rows.len() + map) {
                    room = left;
                    programs.remove(workload);
                    identities.extend(load.rows.iter().map(|row| row.identity()));
                }
            }
        }
        let mut rows = collection.rows();
        rows.retain(|row| identities.contains(&row.identity()));
        Self { rows, identities }
    }

    pub fn holds(&self, row: &Row) -> bool {
        self.identities.contains(&row.identity())
    }

    pub fn caution(&self, all: usize) -> Option<String> {
        let drawn = self.rows.len();
        (drawn < all).then(|| {
            format!("the charts show {drawn} of {all} results; select others with --where")
        })
    }
}
