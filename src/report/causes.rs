//! The sites or classes that make the most work.

use serde_json::Value;

use super::table::{Cells, Table};
use crate::support::text;

const CALLERS: usize = 3;

pub(super) const WITHOUT: &str =
    "The roots and the root scan are those that would go if that line alone did.";

/// The `most` busiest, each followed by its callers. `root_scan_ms` is the VM's.
pub(super) fn sites(program: &Value, root_scan_ms: Option<f64>, most: usize) -> Option<Cells> {
    let whole: f64 = items(&program["intervals"]).iter().map(|it| count(&it["cards"])).sum();
    let mut lines = Vec::new();
    for site in items(&program["sites"]).iter().take(most) {
        lines.push(("", site));
        lines.extend(items(&site["callers"]).iter().take(CALLERS).map(|it| ("↳ from ", it)));
    }
    let number = |field| move |(_, line): &(_, &Value)| Some(line[field].as_u64()?.to_string());
    let table = Table::new(&lines)
        .figures("share", |(_, it)| Some(text::percentage(count(&it["cards"]) / whole.max(1.0))))
        .figures("cards", number("cards"))
        .figures("stores", number("stores"))
        .figures("roots", number("sole_roots"))
        .figures("root scan", |(_, line)| {
            let share = line["root_scan_share"].as_f64()?;
            let time = root_scan_ms.map(|all| format!(", {} ms", text::milliseconds(share * all)));
            Some(text::percentage(share) + &time.unwrap_or_default())
        })
        .words("site", |(prefix, line)| Some(format!("{prefix}{}", text::plain(&line["site"]))));
    (!lines.is_empty()).then(|| table.into_cells())
}

pub(super) fn classes(program: &Value) -> Option<Cells> {
    let (classes, whole) = (items(&program["classes"]), count(&program["entries"]).max(1.0));
    let table = Table::new(classes)
        .figures("share", |class| Some(text::percentage(count(&class["entries"]) / whole)))
        .figures("entries", |class| Some(count(&class["entries"]).to_string()))
        .figures("references", |class| Some(count(&class["references"]).to_string()))
        .words("class", |class| Some(text::plain(&class["class"])));
    (!classes.is_empty()).then(|| table.into_cells())
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn count(value: &Value) -> f64 {
    value.as_u64().unwrap_or(0) as f64
}
