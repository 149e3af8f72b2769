//! Which charts a report has. A section appears only if the results hold its data.

use super::bar_charts::{exits, times};
use super::line_charts::{backlogs, latencies, memory, sweeps, uses};
use crate::report::chart::Chart;
use crate::report::fields::SETTINGS;
use crate::report::group;
use crate::report::panel::Panel;
use crate::report::results::Row;

/// Each chart, with the workload that it can be folded away under.
pub(super) type Charts = Vec<(String, Chart)>;

pub(super) struct Section {
    pub title: &'static str,
    pub explanation: &'static str,
    pub charts: Charts,
}

pub(super) fn all(rows: &[&Row]) -> Vec<Section> {
    let section = |title, charts, explanation| Section { title, explanation, charts };
    let swept = swept_settings(rows);
    let (threads, others): (Vec<_>, Vec<_>) =
        swept.into_iter().partition(|setting| ["mutators", "refiners"].contains(setting));
    let mut sections = vec![
        section(
            "Time per store",
            times(rows),
            "Medians, with all that is left to the pause. Barriers are ranked by CPU time, sets by \
             wall time, and paced results by latency. Whiskers are 95% confidence intervals, here \
             and below. Beside each bar is its multiple of the best, with its interval.",
        ),
        section(
            "Scaling with threads",
            sweeps(rows, &threads),
            "Stores per second, all mutators together.",
        ),
        section(
            "Latency",
            latencies(rows),
            "An operation is 64 stores. Lag runs from the store that dirties a card to its insert.",
        ),
        section(
            "Throughput against pause",
            backlogs(rows),
            "A larger backlog leaves more cards for the pause. Up and to the left is better.",
        ),
        section(
            "Time against memory",
            memory(rows),
            "The remembered sets at the end of a round. Down and to the left is better.",
        ),
        section(
            "Time to build against time to use",
            uses(rows),
            "A collection reads the sets of its regions, and scans their \
             cards. Coarse sets pay here. Down and to the left is better.",
        ),
        section(
            "Where stores leave the barrier",
            exits(rows),
            "Counted in an untimed pass. Only a store that marks its card makes work for refinement.",
        ),
        section("Other sweeps", sweeps(rows, &others), "Throughput as one setting varies."),
    ];
    sections.retain(|section| !section.charts.is_empty());
    sections
}

pub(super) fn filed(panel: &Panel, chart: Chart) -> (String, Chart) {
    let workload = group::describe_fixed(&panel.rows, &["workload"]);
    (if workload.is_empty() { "All workloads".into() } else { workload }, chart)
}

/// The numeric settings that were varied in their own right. The backlog has its own section.
fn swept_settings(rows: &[&Row]) -> Vec<&'static str> {
    let mut swept = group::telling_apart(rows, &["machine"], &SETTINGS);
    swept.retain(|setting| !["backlog", "seed"].contains(setting));
    swept.retain(|setting| rows.iter().any(|row| row.number(setting).is_some()));
    swept
}
