//! A table of every row: its main figures for a page or Markdown, or all its fields for CSV.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::Value;

use super::fields::{self, WALL_TIME};
use super::group;
use super::results::Row;
use super::table::{self, Table};
use crate::support::statistics::noise;
use crate::support::text;

/// The figures after the wall time. Each has a column if any row has it.
const FIGURES: [&str; 16] = [
    fields::CPU_TIME,
    fields::CPU_PER_COLLECTION,
    fields::ROOT_SCAN,
    "roots",
    fields::ROOT_SCAN_CARDS,
    "mutator_ns_per_store",
    "stores_per_sec",
    "collections",
    fields::MEAN_PAUSE,
    fields::LONGEST_PAUSE,
    fields::MEMORY,
    "barrier_bytes",
    // Of format 1.
    "ns_per_store_with_pause",
    "drain_ms",
    fields::LONGEST_DRAIN,
    "use_ms",
];

/// The main figures, and in words the settings that have no column since they never vary.
pub(super) fn overview<'a, 'r>(rows: &'a [&'r Row]) -> (Table<'a, &'r Row>, String) {
    let has_column = |setting: &&str| {
        ["workload", "barrier", "remset"].contains(setting) || group::varies(rows, setting)
    };
    let (varying, fixed): (Vec<_>, Vec<_>) = fields::dimensions().into_iter().partition(has_column);
    let mut table = Table::new(rows);
    for setting in varying {
        let is_numeric = rows.iter().any(|row| row.number(setting).is_some());
        let title = fields::title(setting);
        table = table.column(&title, is_numeric, &|row| Some(row.show(setting)));
    }
    table = table
        .figures(&fields::title(WALL_TIME), |row| row.loss().or(row.time().map(text::number)))
        .figures("95% interval", |row| {
            row.time().and(row.interval(WALL_TIME)).map(|range| text::range(range, text::number))
        })
        .figures("Noise", |row| Some(text::percentage(noise(&row.times())?)));
    for field in FIGURES {
        table = table.figures(&fields::title(field), |row| row.number(field).map(text::number));
    }
    table = table
        .figures("Of the program", |row| row.figure(fields::PROGRAM_SHARE).map(text::percentage))
        .figures("Busiest lock", |row| row.number(fields::BUSIEST_LOCK).map(text::percentage))
        .figures("Operation p99", |row| row.latency("latency.operation_ns.p99"))
        .words("Note", |row| {
            let floor = row.is_floor().then(|| "floor".to_owned());
            let remarks = floor.into_iter().chain(row.remarks()).join("; ");
            (!remarks.is_empty()).then_some(remarks)
        });
    (table, group::describe_fixed(rows, &fixed))
}

pub(crate) fn markdown(rows: &[&Row]) -> String {
    let (overview, fixed) = overview(rows);
    match table::markdown(&fixed) {
        fixed if fixed.is_empty() => overview.markdown(),
        fixed => format!("{}\nThroughout: {fixed}.\n", overview.markdown()),
    }
}

/// Every field but the samples, at full precision, and the interval of the wall time.
pub(crate) fn csv(rows: &[&Row]) -> Result<String> {
    let mut columns: IndexMap<String, HashMap<*const Row, &Value>> = IndexMap::new();
    for row in rows {
        for (name, value) in row.flatten() {
            columns.entry(name).or_default().insert(row.identity(), value);
        }
    }
    let mut table = Table::new(rows);
    for (name, values) in &columns {
        // A null `exits` needs no column beside those of the rows that have some.
        let is_nested = |row: &&Row| row.get(name).is_object() || row.get(name).is_array();
        if values.values().all(|value| value.is_null()) && rows.iter().any(is_nested) {
            continue;
        }
        table = table.words(&defused(name), |row| match values.get(&row.identity()) {
            None | Some(Value::Null) => Some(String::new()),
            Some(Value::String(text)) => Some(defused(text)),
            Some(other) => Some(other.to_string()),
        });
    }
    for (index, end) in ["low", "high"].into_iter().enumerate() {
        table = table.words(&format!("{WALL_TIME}_{end}"), |row| {
            let interval = row.time().and(row.interval(WALL_TIME));
            Some(interval.map_or(String::new(), |it| [it.low, it.high][index].to_string()))
        });
    }
    table.csv()
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn defused(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with('\t');
    format!("{}{text}", if is_formula { "'" } else { "" })
}
