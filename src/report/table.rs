//! The table that people read, in a page or in Markdown.

use super::fields::{self, WALL_TIME};
use super::results::Row;
use super::{group, text};
use crate::measure::statistics::noise;

/// The figures after the wall time. Each has a column if any row has it.
const FIGURES: [&str; 10] = [
    fields::WITH_PAUSE,
    "cpu_ns_per_store",
    "mutator_ns_per_store",
    "stores_per_sec",
    "drain_ms",
    "longest_drain_ms",
    "collections",
    "pause_ms",
    "remset_bytes",
    "use_ms",
];

pub(super) struct Column {
    pub title: String,
    pub numeric: bool,
    /// One for each row.
    pub cells: Vec<String>,
}

pub(super) struct Table {
    pub columns: Vec<Column>,
    /// The settings that have no column, since they never vary.
    pub fixed: String,
}

impl Table {
    pub fn new(rows: &[&Row]) -> Self {
        let has_column = |setting: &&str| {
            ["workload", "barrier", "remset"].contains(setting) || group::varies(rows, setting)
        };
        let (varying, fixed): (Vec<_>, Vec<_>) =
            fields::dimensions().into_iter().partition(has_column);
        let mut columns = Vec::new();
        let mut add = |title: String, numeric, cell: &dyn Fn(&Row) -> Option<String>| {
            let cells: Vec<Option<String>> = rows.iter().map(|row| cell(row)).collect();
            if cells.iter().any(Option::is_some) {
                let cells = cells.into_iter().map(Option::unwrap_or_default).collect();
                columns.push(Column { title, numeric, cells });
            }
        };
        for setting in varying {
            let numeric = rows.iter().any(|row| row.number(setting).is_some());
            add(fields::title(setting), numeric, &|row| Some(fields::show(row, setting)));
        }
        add(fields::title(WALL_TIME), true, &|row| {
            fields::loss(row).or(row.time().map(text::number))
        });
        add("95% interval".into(), true, &|row| {
            row.time().and(row.interval(WALL_TIME)).map(|range| text::range(range, text::number))
        });
        add("Noise".into(), true, &|row| Some(format!("{:.1}%", 100.0 * noise(&row.times())?)));
        for field in FIGURES {
            add(fields::title(field), true, &|row| row.number(field).map(text::number));
        }
        add("Operation p99".into(), true, &|row| {
            let field = "latency.operation_ns.p99";
            Some(text::duration_within(row.figure(field)?, row.interval(field)))
        });
        add("Note".into(), false, &remarks);
        Self { columns, fixed: group::describe_fixed(rows, &fixed) }
    }
}

fn remarks(row: &Row) -> Option<String> {
    let fast_path_only = fields::is_fast_path_only(row).then_some("fast path only");
    let kind = row.is_floor().then_some("floor").or(fast_path_only).map(str::to_owned);
    let remarks: Vec<String> = row.shortfalls().chain(kind).collect();
    (!remarks.is_empty()).then(|| remarks.join("; "))
}
