//! Divides rows among charts, so that every mark in a chart stands for exactly one row.

use std::collections::HashSet;

use super::chart::{Caption, Note};
use super::fields;
use super::group;
use super::results::Row;
use crate::support::text;

/// Settings that define the experiment. Rows that differ in one share a panel only if it is an axis.
/// Any other may follow an axis, as the default number of refiners follows the mutators.
pub(super) const DEFINING: [&str; 11] = [
    "machine",
    "file",
    "workload",
    "barrier",
    "remset",
    "mutators",
    "work",
    "rate",
    "track",
    "site_copies",
    "scan",
];

/// The rows of one chart. No two have the same values on its axes.
#[derive(Clone)]
pub(super) struct Panel<'a> {
    pub rows: Vec<&'a Row>,
    /// The settings that set it apart from the other panels.
    pub split_on: Vec<&'static str>,
    /// Counts from 1 among panels whose settings are all the same.
    pub repeat: Option<usize>,
}

/// The rows that made the same stores in one run, which alone may be ranked together. Another
/// system's row may lack one of the fields. It joins ours only if they all agree on that.
pub(super) fn loads<'a>(rows: &[&'a Row]) -> Vec<Panel<'a>> {
    let mut loads = vec![Panel::of(rows)];
    for field in fields::LOAD {
        for load in std::mem::take(&mut loads) {
            if !group::varies(&load.rows, field) {
                loads.push(load);
                continue;
            }
            for rows in group::by(&load.rows, &[field]) {
                let split_on = [&load.split_on[..], &[field]].concat();
                loads.push(Panel { rows, split_on, repeat: None });
            }
        }
    }
    loads
}

fn split_into<'a>(
    panels: &mut Vec<Panel<'a>>,
    rows: &[&'a Row],
    axes: &[&str],
    split_on: &[&'static str],
) {
    let cells = group::by(rows, axes);
    let is_defining = |setting: &str| {
        DEFINING.contains(&setting) && !(setting == "mutators" && axes.contains(&"refiners"))
    };
    let must_split = |setting: &&str| match is_defining(setting) {
        true => !axes.contains(setting) && group::varies(rows, setting),
        false => cells.iter().any(|cell| cell.len() > 1 && group::varies(cell, setting)),
    };
    let Some(setting) = fields::dimensions().into_iter().find(must_split) else {
        let repeats = cells.iter().map(Vec::len).max().unwrap_or(0);
        panels.extend((0..repeats).map(|index| Panel {
            rows: cells.iter().filter_map(|cell| cell.get(index).copied()).collect(),
            split_on: split_on.to_vec(),
            repeat: (repeats > 1).then_some(index + 1),
        }));
        return;
    };
    let specific = group::matching(rows, |row| row.applies(setting));
    let shared = group::matching(rows, |row| !row.applies(setting));
    let split_on = [split_on, &[setting]].concat();
    for part in group::by(&specific, &[setting]) {
        split_into(panels, &[&part[..], &shared].concat(), axes, &split_on);
    }
}

impl<'a> Panel<'a> {
    pub fn of(rows: &[&'a Row]) -> Self {
        Self { rows: rows.to_vec(), split_on: Vec::new(), repeat: None }
    }

    /// A row that a setting does not apply to, such as a set without shards, joins the panel of
    /// each of that setting's values.
    pub fn split(&self, axes: &[&str]) -> Vec<Self> {
        let (mut panels, mut seen) = (Vec::new(), HashSet::new());
        split_into(&mut panels, &self.rows, axes, &self.split_on);
        panels.retain(|it| seen.insert(Vec::from_iter(it.rows.iter().map(|row| row.identity()))));
        panels
    }

    /// The main settings that all rows share: `hot, bitmap, 2 mutators`.
    pub fn title(&self) -> String {
        self.title_without(&[])
    }

    /// The title, less the settings that are said elsewhere.
    pub fn title_without(&self, said: &[&str]) -> String {
        let mut settings = fields::dimensions();
        settings.retain(|setting| !said.contains(setting));
        let main = ["workload", "barrier", "remset", "mutators"];
        settings.retain(|setting| main.contains(setting) || self.split_on.contains(setting));
        let title = group::describe_fixed(&self.rows, &settings);
        match self.repeat {
            Some(repeat) => format!("{title}, repeat {repeat}").trim_start_matches(", ").into(),
            None => title,
        }
    }

    /// The title, with a note of the settings that vary although they are not `shown`.
    pub fn caption(&self, shown: &[&str]) -> Caption {
        let hidden = fields::SETTINGS.into_iter().filter(|setting| !shown.contains(setting));
        let loose = hidden.filter(|setting| group::varies(&self.rows, setting));
        let loose: Vec<String> = loose.map(|setting| self.values_of(setting)).collect();
        let note = (!loose.is_empty()).then(|| format!("Not held fixed: {}.", loose.join("; ")));
        Caption { title: self.title(), notes: note.map(Note::Plain).into_iter().collect() }
    }

    /// Those of the rows that are of some kind, as a short list.
    pub fn name_rows(&self, shown: &[&str], kind: fn(&Row) -> bool) -> Option<String> {
        let rows = group::matching(&self.rows, kind);
        if rows.len() == self.rows.len() {
            return Some("all results".to_owned());
        }
        let names = rows.iter().map(|row| format!("[{}]", row.describe(shown)));
        (!rows.is_empty()).then(|| text::first_few(&Vec::from_iter(names), 4))
    }

    pub fn values_of(&self, setting: &str) -> String {
        let examples = group::sorted(group::examples(&self.rows, setting), &[setting]);
        let values: Vec<String> = examples.iter().map(|row| row.show(setting)).collect();
        let name = setting.trim_end_matches("_ms").replace('_', "-");
        format!("{name} ({})", text::first_few(&values, 4))
    }
}
