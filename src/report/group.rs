//! Sorts rows into groups by their settings.

use indexmap::IndexMap;

use super::fields::{applies, phrase};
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
    let mut keys = rows.iter().filter(|row| applies(row, setting)).map(|row| row.key(setting));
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
    firsts.filter(|row| applies(row, setting)).collect()
}

/// The settings that take one value throughout, in words.
pub(super) fn describe_fixed(rows: &[&Row], settings: &[&str]) -> String {
    let fixed = settings.iter().filter(|setting| !varies(rows, setting));
    let phrases = fixed.filter_map(|setting| {
        rows.iter().find(|row| applies(row, setting)).map(|row| phrase(row, setting))
    });
    phrases.collect::<Vec<_>>().join(", ")
}

pub(super) fn matching<'a>(rows: &[&'a Row], wanted: impl Fn(&Row) -> bool) -> Vec<&'a Row> {
    rows.iter().copied().filter(|row| wanted(row)).collect()
}
