//! Which charts a report has. A section appears only if the results hold its data.

use maud::{Markup, html};

use super::bar_charts::{exits, times};
use super::folds::{self, Charts};
use super::line_charts::{backlogs, latencies, sets_against, sweeps};
use crate::report::fields::{MEMORY, SETTINGS};
use crate::report::group;
use crate::report::results::Row;

/// A heading that the page's links lead to, and what stands under it.
pub(super) struct Part {
    pub title: String,
    pub body: Markup,
}

pub(super) fn all(rows: &[&Row]) -> Vec<Part> {
    let section = |title: &str, charts: Charts, explanation: &str| {
        let body = || html! { p { (explanation) } (folds::render(&charts)) };
        (!charts.is_empty()).then(|| Part { title: title.into(), body: body() })
    };
    let swept = swept_settings(rows);
    let (threads, others): (Vec<_>, Vec<_>) =
        swept.into_iter().partition(|setting| ["mutators", "refiners"].contains(setting));
    let sections = [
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
            sets_against(rows, |_| MEMORY),
            "The remembered sets at the end of a round. Down and to the left is better.",
        ),
        section(
            "Time to build against time to use",
            sets_against(rows, |row| row.facts.use_of_sets),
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
    sections.into_iter().flatten().collect()
}

/// The numeric settings that were varied in their own right. The backlog has its own section.
fn swept_settings(rows: &[&Row]) -> Vec<&'static str> {
    let mut swept = group::telling_apart(rows, &["machine"], &SETTINGS);
    swept.retain(|setting| !["backlog", "seed"].contains(setting));
    swept.retain(|setting| rows.iter().any(|row| row.number(setting).is_some()));
    swept
}
