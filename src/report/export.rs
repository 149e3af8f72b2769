//! Rows as CSV and as Markdown.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexSet;
use serde_json::Value;

use super::fields::WALL_TIME;
use super::results::Row;
use super::{overview, table};
use crate::support::text;

/// Every field but the samples, at full precision, and the interval of the wall time.
pub(crate) fn csv(rows: &[&Row]) -> Result<String> {
    let leaves = rows.iter().flat_map(|row| row.flatten());
    let mut names: IndexSet<String> = leaves.map(|(name, _)| name).collect();
    // A null `exits` needs no column beside those of the rows that have some.
    names.retain(|name| {
        let values = || rows.iter().map(|row| row.get(name));
        let is_nested = |value: &Value| value.is_object() || value.is_array();
        !values().any(is_nested) || values().any(|value| !is_nested(value) && !value.is_null())
    });

    let mut writer = csv::Writer::from_writer(Vec::new());
    let bounds = ["low", "high"].map(|end| format!("{WALL_TIME}_{end}"));
    writer.write_record(names.iter().map(|name| defuse(name)).chain(bounds))?;
    for row in rows {
        let interval = row.time().and(row.interval(WALL_TIME));
        let bounds = interval.map(|range| [range.low, range.high].map(|end| end.to_string()));
        let values: HashMap<String, &Value> = row.flatten().into_iter().collect();
        let cells = names.iter().map(|name| csv_cell(values.get(name).copied()));
        writer.write_record(cells.chain(bounds.unwrap_or_default()))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn csv_cell(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => defuse(text),
        Some(other) => other.to_string(),
    }
}

/// Escapes text, and puts an apostrophe before any that a spreadsheet would run as a formula.
fn defuse(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    let apostrophe = if is_formula || text.starts_with('\t') { "'" } else { "" };
    format!("{apostrophe}{}", text::escaped(text))
}

/// The main figures, rounded for reading.
pub(crate) fn markdown(rows: &[&Row]) -> String {
    let (overview, fixed) = overview::table(rows);
    match table::markdown(&fixed) {
        fixed if fixed.is_empty() => overview.markdown(),
        fixed => format!("{}\nThroughout: {fixed}.\n", overview.markdown()),
    }
}
