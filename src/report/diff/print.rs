//! A diff as tables, and as JSON.

use std::fmt;

use maud::{Markup, html};
use serde_json::{Map, Value, json};

use super::{Diff, Pair};
use crate::report::fields::{self, SETTINGS, WALL_TIME};
use crate::report::group;
use crate::report::results::Row;
use crate::report::table::Table;
use crate::support::statistics::Change;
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

impl<'a> Diff<'a> {
    pub fn to_json(&self) -> Value {
        let sides = |rows: &[&Row]| rows.iter().map(|row| side_json(row)).collect::<Vec<_>>();
        json!({
            "threshold": self.threshold,
            "regressed": self.regressed(),
            "inconclusive": self.inconclusive(),
            "warnings": self.warnings(),
            "matched": self.pairs.iter().map(Pair::to_json).collect::<Vec<_>>(),
            "only_old": sides(&self.only_old),
            "only_new": sides(&self.only_new),
        })
    }

    /// The settings that tell the rows apart.
    fn naming_settings(&self) -> Vec<&'static str> {
        let matched = self.pairs.iter().map(|pair| pair.new);
        let unmatched = self.only_old.iter().chain(&self.only_new).copied();
        let rows: Vec<&Row> = matched.chain(unmatched).collect();
        let (names, others) = SETTINGS.split_at(2);
        [names, &group::telling_apart(&rows, names, others)].concat()
    }

    /// A line for each pair, with these headings over its two times.
    fn table(&self, old: &str, new: &str) -> Table<'_, Pair<'a>> {
        let settings = self.naming_settings();
        Table::new(&self.pairs)
            .words("ns per store", |pair| Some(pair.new.describe(&settings)))
            .figures(old, |pair| Some(time(pair.old)))
            .figures(new, |pair| Some(time(pair.new)))
            .figures("change", |pair| Some(text::change(pair.ratio?.estimate)))
            .figures("95% interval", |pair| Some(text::range(pair.ratio?.interval?, text::change)))
            .words("verdict", |pair| Some(pair.verdict()))
    }

    /// For a page, folded away if it has more than `most_open` lines.
    pub(in crate::report) fn html(&self, most_open: usize) -> Markup {
        let (old, new) = (text::printable(&self.old.name), text::printable(&self.new.name));
        html! {
            details open[self.pairs.len() <= most_open] {
                summary { (new) " against " (old) }
                @for warning in self.disparities() { p.caution { "Warning: " (warning) "." } }
                (self.table(&old, &new).html(&|_| false))
            }
        }
    }

    /// A table for each pair, of the figures that both sides have and that are not both 0.
    pub fn explanation(&self) -> String {
        let settings = self.naming_settings();
        let is_time = |figure: &str| figure.contains("_per_store") || figure.ends_with("_ms");
        let table = |Pair { old, new, .. }: &Pair| {
            let line = |figure| Some((figure, old.number(figure)?, new.number(figure)?));
            let mut lines = Vec::from_iter(EXPLAINING.into_iter().filter_map(line));
            lines.retain(|it| {
                (it.1, it.2) != (0.0, 0.0) && (self.times_compare() || !is_time(it.0))
            });
            Table::new(&lines)
                .words(&new.describe(&settings), |it| Some(format!("  {}", fields::title(it.0))))
                .figures("old", |it| Some(text::number(it.1)))
                .figures("new", |it| Some(text::number(it.2)))
                .figures("change", |&(_, old, new)| (old > 0.0).then(|| text::change(new / old)))
                .terminal(0)
        };
        Vec::from_iter(self.pairs.iter().map(table)).join("\n\n")
    }

    fn conclusion(&self) -> String {
        let changes = [Change::Slower, Change::Faster, Change::Equivalent, Change::Inconclusive];
        let counts = changes.map(|change| (self.count(change), change.to_string()));
        let counts =
            [(self.losses(), "with lost or added entries".to_owned())].into_iter().chain(counts);
        let counts = counts.filter(|(count, _)| *count > 0);
        let counts: Vec<String> = counts.map(|(count, what)| format!("{count} {what}")).collect();
        let outcome = match self.regressed() {
            true => "Regression",
            false if self.inconclusive() == self.pairs.len() => "No verdict",
            false => "No regression found",
        };
        if !self.times_compare() && !self.regressed() {
            return "No verdict: times across the two formats do not compare.".to_owned();
        }
        let threshold = (100.0 * self.threshold) as f32;
        format!("{outcome} at a threshold of {threshold}%: {}.", counts.join(", "))
    }
}

impl fmt::Display for Diff<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings = self.naming_settings();
        writeln!(formatter, "{}\n", self.table("old", "new").terminal(0))?;
        for (file, rows) in [(self.old, &self.only_old), (self.new, &self.only_new)] {
            if rows.is_empty() {
                continue;
            }
            writeln!(formatter, "Unmatched, only in {}:", text::printable(&file.name))?;
            for row in rows {
                let loss = row.loss().map(|loss| format!(": {loss}")).unwrap_or_default();
                writeln!(formatter, "  {}{loss}", row.describe(&settings))?;
            }
            writeln!(formatter)?;
        }
        write!(formatter, "{}", self.conclusion())
    }
}

impl Pair<'_> {
    fn verdict(&self) -> String {
        let visible = self.ratio.and_then(|ratio| ratio.smallest_visible_change());
        self.new.loss().unwrap_or_else(|| match (self.change, visible) {
            (Change::Slower, _) => "SLOWER".to_owned(),
            (Change::Faster, _) | (_, None) => self.change.to_string(),
            (change, Some(visible)) => format!("{change} (could see {:.1}%)", 100.0 * visible),
        })
    }

    fn to_json(&self) -> Value {
        let interval = self.ratio.and_then(|ratio| ratio.interval);
        json!({
            "old": side_json(self.old),
            "new": side_json(self.new),
            "ratio": self.ratio.map(|ratio| ratio.estimate),
            "interval": interval.map(|interval| [interval.low, interval.high]),
            "smallest_visible_change": self.ratio.and_then(|ratio| ratio.smallest_visible_change()),
            "verdict": if self.new.failed() { "lost".to_owned() } else { self.change.to_string() },
        })
    }
}

fn side_json(row: &Row) -> Map<String, Value> {
    let names = SETTINGS.into_iter().chain([WALL_TIME, "lost"]);
    names.map(|name| (name.to_owned(), row.get(name).clone())).collect()
}

fn time(row: &Row) -> String {
    row.time().map_or("–".to_owned(), text::number)
}
