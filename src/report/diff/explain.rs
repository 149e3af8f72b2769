//! What changed beside the wall time, to show where a change in it comes from.

use itertools::Itertools;

use super::{Diff, Pair};
use crate::report::fields;
use crate::report::table::Table;
use crate::support::text;

/// Where the time went, then the work that was done, then where stores left the barrier.
pub(crate) const EXPLAINING: [&str; 26] = [
    "cpu_ns_per_store",
    "mutator_ns_per_store",
    "root_scan_ms",
    "mean_root_scan_ms",
    "handshake_wait_ms",
    "total_pause_ms",
    "collections",
    "cards_enqueued",
    "cards_refined",
    "cards_noted",
    "cards_pending",
    "root_scan_cards",
    "roots",
    "handshakes",
    "inserts",
    "contended_inserts",
    "remset_bytes",
    "exits.null",
    "exits.same_region",
    "exits.young",
    "exits.dirty",
    "exits.marked",
    // Of format 1.
    "drain_ms",
    "longest_drain_ms",
    "total_drain_ms",
    "cards_drained",
];

impl Diff<'_> {
    /// A table for each pair, of the figures that both sides have and that are not both 0.
    pub fn explanation(&self) -> String {
        let settings = self.naming_settings();
        let is_shown = |figure: &&str| {
            self.times_compare() || !figure.contains("_per_store") && !figure.ends_with("_ms")
        };
        let figures = EXPLAINING.into_iter().filter(is_shown).collect_vec();
        self.pairs.iter().map(|pair| pair.explanation(&settings, &figures)).join("\n\n")
    }
}

impl Pair<'_> {
    fn explanation(&self, settings: &[&str], figures: &[&str]) -> String {
        let line = |&figure| Some((figure, self.old.number(figure)?, self.new.number(figure)?));
        let lines = figures.iter().filter_map(line).filter(|it| (it.1, it.2) != (0.0, 0.0));
        Table::new(&lines.collect_vec())
            .words(&fields::describe(self.new, settings), |it| {
                Some(format!("  {}", fields::title(it.0)))
            })
            .figures("old", |it| Some(text::number(it.1)))
            .figures("new", |it| Some(text::number(it.2)))
            .figures("change", |&(_, old, new)| (old > 0.0).then(|| text::change(new / old)))
            .terminal(0)
    }
}
