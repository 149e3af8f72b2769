//! Orders the rows of a panel by wall time, and compares each with the fastest.

use super::panel::{self, Panel};
use super::results::Row;
use super::{fields, group, text};
use crate::measure::statistics::Ratio;

/// The choices that compete under one load.
const CONTENDING: [&str; 8] =
    ["barrier", "remset", "shards", "defer_young", "remset_budget", "group", "object", "file"];

/// Sets are coarse from this many times the entries of exact ones, which vary a little themselves.
const COARSE: f64 = 1.2;

/// The rows that ran the same load.
pub(super) struct Ranking<'a> {
    /// Its rows are the floor, the others from fastest to slowest, then those without a time.
    pub panel: Panel<'a>,
    /// The settings that name its rows.
    pub naming: Vec<&'static str>,
}

/// One ranking for each load. If nothing competes, the settings that were swept are ranked instead.
pub(super) fn by_load<'a>(rows: &[&'a Row]) -> Vec<Ranking<'a>> {
    let rankings = among(rows, &CONTENDING);
    if rankings.iter().any(|ranking| ranking.panel.rows.len() > 1) {
        return rankings;
    }
    let mut swept = fields::dimensions();
    swept.retain(|setting| !["machine", "workload"].contains(setting));
    among(rows, &swept)
}

pub(super) fn among<'a>(rows: &[&'a Row], contending: &[&'static str]) -> Vec<Ranking<'a>> {
    let rank = |mut panel: Panel<'a>| {
        let mut naming = group::telling_apart(&panel.rows, &[], contending);
        // A row that had less to do must say so, even if its barrier's name tells it apart.
        if group::varies(&panel.rows, fields::TRACK) && !naming.contains(&fields::TRACK) {
            naming.push(fields::TRACK);
        }
        if naming.is_empty() {
            let has_barrier = panel.rows.iter().any(|row| fields::applies(row, "barrier"));
            naming.push(if has_barrier { "barrier" } else { "remset" });
        }
        let time = |row: &Row| row.time().unwrap_or(f64::INFINITY);
        panel
            .rows
            .sort_by(|a, b| b.is_floor().cmp(&a.is_floor()).then(time(a).total_cmp(&time(b))));
        Ranking { panel, naming }
    };
    panel::split(rows, contending).into_iter().map(rank).collect()
}

impl<'a> Ranking<'a> {
    /// The rows that have a barrier and a time, fastest first.
    pub fn contenders(&self) -> Vec<&'a Row> {
        group::matching(&self.panel.rows, |row| !row.is_floor() && row.time().is_some())
    }

    /// Whether its rows differ in their sets.
    pub fn compares_sets(&self) -> bool {
        let rows = &self.panel.rows;
        ["remset", "shards", "group"].iter().any(|setting| group::varies(rows, setting))
            || rows.iter().any(|row| row.number("remset_budget").is_some())
    }

    pub fn name(&self, row: &Row) -> String {
        let name = fields::describe(row, &self.naming);
        if name.is_empty() { fields::describe(row, &["barrier", "remset"]) } else { name }
    }
}

/// What a row's sets cost their user, if a budget has made them coarser than a rival's.
pub(super) fn coarseness(row: &Row, rivals: &[&Row]) -> Option<String> {
    row.number("remset_budget")?;
    let exact = rivals.iter().find(|rival| rival.number("remset_budget").is_none());
    let times =
        |field| Some(row.number(field)? / exact?.number(field)?).filter(|it| it.is_finite());
    match (times("remset_entries"), times("use_ms")) {
        (None, _) => Some("may be coarse".to_owned()),
        (Some(..COARSE), _) => None,
        (Some(entries), None) => Some(format!("coarse: {}× the entries", text::number(entries))),
        (Some(entries), Some(time)) => Some(format!(
            "coarse: {}× the entries, {}× the time to use",
            text::number(entries),
            text::number(time)
        )),
    }
}

/// How a row's time stands to a faster row's.
pub(super) enum Gap {
    /// Their ratio, in words.
    Clear(String),
    Unclear,
    TooFewRounds,
}

pub(super) fn gap(row: &Row, faster: &Row) -> Gap {
    let (times, baseline) = (row.times(), faster.times());
    let interleaved = row.key("file") == faster.key("file") && times.len() == baseline.len();
    let estimator = if interleaved { Ratio::paired } else { Ratio::unpaired };
    match estimator(&times, &baseline) {
        Some(ratio @ Ratio { estimate, interval: Some(interval) }) => {
            if !ratio.is_significant() || estimate < 1.0 {
                return Gap::Unclear;
            }
            let interval = text::range(interval, text::number);
            Gap::Clear(format!("{}× ({interval})", text::number(estimate)))
        }
        _ => Gap::TooFewRounds,
    }
}
