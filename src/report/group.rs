//! Sorts rows into groups by their settings.

use indexmap::IndexMap;

use super::fields::applies;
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
#[allow(dead_code)]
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
