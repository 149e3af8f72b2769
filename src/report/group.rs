//! Sorts rows into groups by their settings.

use std::cmp::Ordering;

use indexmap::IndexMap;

use super::fields::{LONGEST_PAUSE, MEAN_PAUSE, ROOT_SCAN};
use super::results::Row;

/// The rows with each combination of values, in order of first appearance.
pub(super) fn by<'a>(rows: &[&'a Row], fields: &[&str]) -> Vec<Vec<&'a Row>> {
    let mut groups: IndexMap<_, Vec<&Row>> = IndexMap::new();
    for &row in rows {
        groups.entry(row.keys(fields)).or_default().push(row);
    }
    groups.into_values().collect()
}

/// Whether a setting takes more than one value, among the rows that it applies to.
pub(super) fn varies(rows: &[&Row], setting: &str) -> bool {
    let mut keys = rows.iter().filter(|row| row.applies(setting)).map(|row| row.key(setting));
    keys.next().is_some_and(|first| keys.any(|key| key != first))
}

/// The `candidates` that are needed, beside the `known` settings, to tell the rows apart. One that
/// merely follows from those before it, as a default may, is left out.
pub(super) fn telling_apart<'s>(
    rows: &[&Row],
    known: &[&str],
    candidates: &[&'s str],
) -> Vec<&'s str> {
    let mut groups = by(rows, known);
    let mut needed = Vec::new();
    for &setting in candidates {
        let finer: Vec<_> = groups.iter().flat_map(|group| by(group, &[setting])).collect();
        if finer.len() > groups.len() {
            needed.push(setting);
            groups = finer;
        }
    }
    needed
}

/// The first row with each value of a setting, among the rows that it applies to.
pub(super) fn examples<'a>(rows: &[&'a Row], setting: &str) -> Vec<&'a Row> {
    let firsts = by(rows, &[setting]).into_iter().map(|group| group[0]);
    firsts.filter(|row| row.applies(setting)).collect()
}

/// The settings that take one value throughout, in words.
pub(super) fn describe_fixed(rows: &[&Row], settings: &[&str]) -> String {
    let fixed = settings.iter().filter(|setting| !varies(rows, setting));
    let phrases = fixed.filter_map(|setting| {
        rows.iter().find(|row| row.applies(setting)).map(|row| row.describe(&[setting]))
    });
    phrases.collect::<Vec<_>>().join(", ")
}

pub(super) fn matching<'a>(rows: &[&'a Row], wanted: impl Fn(&Row) -> bool) -> Vec<&'a Row> {
    // Compiled once, for its dozens of callers.
    fn inner<'a>(rows: &[&'a Row], wanted: &dyn Fn(&Row) -> bool) -> Vec<&'a Row> {
        rows.iter().copied().filter(|row| wanted(row)).collect()
    }
    inner(rows, &wanted)
}

/// Every sort of rows comes here, since each closure would compile a sort of its own.
pub(super) fn sort(rows: &mut [&Row], order: &dyn Fn(&Row, &Row) -> Ordering) {
    rows.sort_by(|a, b| order(a, b));
}

pub(super) fn sorted<'a>(mut rows: Vec<&'a Row>, fields: &[&str]) -> Vec<&'a Row> {
    sort(&mut rows, &|a, b| a.keys(fields).cmp(&b.keys(fields)));
    rows
}

/// Those that have a barrier, or need none.
pub(super) fn without_floors<'a>(rows: &[&'a Row]) -> Vec<&'a Row> {
    matching(rows, |row| !row.is_floor())
}

/// The first of `fields` that every row with a time has.
pub(super) fn common(rows: &[&Row], fields: &[&'static str]) -> Option<&'static str> {
    let timed = || rows.iter().filter(|row| row.time().is_some());
    fields.iter().copied().find(|field| timed().all(|row| row.number(field).is_some()))
}

/// The pause that rivals are weighed by: the whole of it where they all move objects, and otherwise
/// the root scan.
pub(super) fn pause(rivals: &[&Row]) -> &'static str {
    let was_had = |field: &&str| rivals.iter().any(|row| row.figure(field) > Some(0.0));
    let whole = common(rivals, &[LONGEST_PAUSE, MEAN_PAUSE]).filter(was_had);
    whole.unwrap_or(rivals.first().map_or(ROOT_SCAN, |row| row.facts.longest_stop))
}
