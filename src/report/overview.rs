//! Every row with its main figures, as a page or Markdown lists them.

use itertools::Itertools;

use super::fields::{self, WALL_TIME};
use super::group;
use super::results::Row;
use super::table::Table;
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

/// The table, and in words the settings that have no column since they never vary.
pub(super) fn table<'a, 'r>(rows: &'a [&'r Row]) -> (Table<'a, &'r Row>, String) {
    let has_column = |setting: &&str| {
        ["workload", "barrier", "remset"].contains(setting) || group::varies(rows, setting)
    };
    let (varying, fixed): (Vec<_>, Vec<_>) = fields::dimensions().into_iter().partition(has_column);
    let mut table = Table::new(rows);
    for setting in varying {
        let is_numeric = rows.iter().any(|row| row.number(setting).is_some());
        let title = fields::title(setting);
        table = table.column(&title, is_numeric, |row| Some(fields::show(row, setting)));
    }
    table = table
        .figures(&fields::title(WALL_TIME), |row| {
            fields::loss(row).or(row.time().map(text::number))
        })
        .figures("95% interval", |row| {
            row.time().and(row.interval(WALL_TIME)).map(|range| text::range(range, text::number))
        })
        .figures("Noise", |row| Some(text::percentage(noise(&row.times())?)));
    for field in FIGURES {
        table = table.figures(&fields::title(field), |row| row.number(field).map(text::number));
    }
    table = table
        .figures("Operation p99", |row| fields::latency(row, "latency.operation_ns.p99"))
        .words("Note", |row| {
            let floor = row.is_floor().then(|| "floor".to_owned());
            let remarks = floor.into_iter().chain(row.remarks()).join("; ");
            (!remarks.is_empty()).then_some(remarks)
        });
    (table, group::describe_fixed(rows, &fixed))
}
