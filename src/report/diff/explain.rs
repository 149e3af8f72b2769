//! What changed beside the wall time, to show where a change in it comes from.

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;

use super::{Diff, Pair};
use crate::report::{fields, text};

/// Where the time went, then the work that was done, then where stores left the barrier.
pub(crate) const EXPLAINING: [&str; 21] = [
    "cpu_ns_per_store",
    "mutator_ns_per_store",
    "drain_ms",
    "longest_drain_ms",
    "total_drain_ms",
    "handshake_wait_ms",
    "total_pause_ms",
    "collections",
    "cards_enqueued",
    "cards_refined",
    "cards_noted",
    "cards_drained",
    "handshakes",
    "inserts",
    "contended_inserts",
    "remset_bytes",
    "exits.null",
    "exits.same_region",
    "exits.young",
    "exits.dirty",
    "exits.marked",
];

impl Diff<'_> {
    /// A table for each pair, of the figures that both sides have and that are not both 0.
    pub fn explanation(&self) -> String {
        let settings = self.naming_settings();
        self.pairs.iter().map(|pair| pair.explanation(&settings)).join("\n\n")
    }
}

impl Pair<'_> {
    fn explanation(&self, settings: &[&str]) -> String {
        let mut table = Table::new();
        table.load_preset(presets::NOTHING);
        table.set_header([&fields::describe(self.new, settings), "old", "new", "change"]);
        for figure in EXPLAINING {
            let both = self.old.number(figure).zip(self.new.number(figure));
            let Some((old, new)) = both.filter(|&both| both != (0.0, 0.0)) else { continue };
            let change = if old > 0.0 { text::change(new / old) } else { String::new() };
            let title = format!("  {}", fields::title(figure));
            table.add_row([title, text::number(old), text::number(new), change]);
        }
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            if index > 0 {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table.trim_fmt()
    }
}
