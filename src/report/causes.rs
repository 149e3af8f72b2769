//! The sites or classes that make the most work.

use serde_json::Value;

use super::table::{Cells, Table};
use crate::support::text;

const CALLERS: usize = 3;

pub(super) const NOTES: [&str; 2] = [
    "A line makes work for G1 by dirtying cards, small pieces of the old generation.",
    "Counts are for each collection. The roots and root scan are what would go with that line alone.",
];

/// A site with less of the cards than this would be shown as having none.
const LEAST_SHARE: f64 = 0.0005;

/// The `most` busiest, each followed by its callers. `root_scan_ms` is the VM's.
pub(super) fn sites(program: &Value, root_scan_ms: Option<f64>, most: usize) -> Option<Cells> {
    let intervals = items(&program["intervals"]);
    let whole: f64 = intervals.iter().map(|it| count(&it["cards"])).sum();
    let share = |line: &Value| count(&line["cards"]) / whole.max(1.0);
    let mut lines = Vec::new();
    for site in items(&program["sites"]).iter().filter(|it| share(it) >= LEAST_SHARE).take(most) {
        lines.push(("", site));
        let callers = items(&site["callers"]).iter().take(CALLERS);
        lines.extend(callers.map(|it| ("↳ called from ", it)));
    }
    let each = |field| {
        move |(_, line): &(_, &Value)| {
            let mean = line[field].as_f64()? / intervals.len().max(1) as f64;
            Some(if mean < 1e3 { mean.ceil().to_string() } else { text::number(mean) })
        }
    };
    let table = Table::new(&lines)
        .words("line", |(prefix, line)| Some(format!("{prefix}{}", text::plain(&line["site"]))))
        .figures("of the cards", |(_, line)| Some(text::percentage(share(line))))
        .figures("cards", each("cards"))
        .figures("stores", each("stores"))
        .figures("roots", each("sole_roots"))
        .figures("root scan", |(_, line)| {
            let share = line["root_scan_share"].as_f64()?;
            let time = root_scan_ms.map(|all| format!(", {:.2} ms", share * all));
            Some(text::percentage(share) + &time.unwrap_or_default())
        });
    (!lines.is_empty()).then(|| table.into_cells())
}

pub(super) fn classes(program: &Value) -> Option<Cells> {
    let (classes, whole) = (items(&program["classes"]), count(&program["entries"]).max(1.0));
    let table = Table::new(classes)
        .words("class", |class| Some(text::plain(&class["class"])))
        .figures("share", |class| Some(text::percentage(count(&class["entries"]) / whole)))
        .figures("entries", |class| Some(count(&class["entries"]).to_string()))
        .figures("references", |class| Some(count(&class["references"]).to_string()));
    (!classes.is_empty()).then(|| table.into_cells())
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn count(value: &Value) -> f64 {
    value.as_u64().unwrap_or(0) as f64
}
