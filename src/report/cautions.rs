//! The warnings of result files, merged into one line for each kind.

use indexmap::IndexMap;
use itertools::Itertools;

use super::results::{ResultFile, Row};
use super::text::{self, counted};
use crate::measure::statistics::{FEWEST_SAMPLES, noise};

/// Rounds that stray from their median by more than this share of it are noisy.
pub(crate) const NOISY: f64 = 0.1;

/// The words by which `run`'s warnings are known, whatever their figures and names. The first
/// four are of kinds that the rows themselves show.
const KINDS: [&str; 6] = [
    "noise between rounds",
    "--rate was not reached",
    "--pause-goal was not met",
    "did not get their cores",
    "threads share",
    "no effect on",
];
const SHOWN_BY_ROWS: usize = 4;

/// The first warning of each kind, after the names of the files that have one.
pub(super) fn merged(files: &[&ResultFile]) -> Vec<String> {
    merge(files, &[])
}

/// The same for a page, which may have only some of the rows, and so counts them itself.
pub(super) fn of_page(files: &[&ResultFile], rows: &[&Row]) -> Vec<String> {
    let mut cautions = merge(files, &KINDS[..SHOWN_BY_ROWS]);
    let mut warn_of = |concerns: fn(&Row) -> bool, problem: &str| {
        let count = rows.iter().filter(|row| concerns(row)).count();
        if count > 0 {
            cautions
                .push(format!("{count} of {} {problem}", counted(rows.len(), "result", "results")));
        }
    };
    warn_of(Row::missed_goal, "missed the pause goal over one time in ten");
    warn_of(|row| row.starvation().is_some(), "had threads that did not get their cores");
    warn_of(Row::missed_rate, "missed the rate, so that latency grew with the length of the round");
    warn_of(
        |row| (1..FEWEST_SAMPLES).contains(&row.times().len()),
        &format!("had fewer than {FEWEST_SAMPLES} rounds, and so no interval"),
    );
    warn_of(
        |row| noise(&row.times()).is_some_and(|noise| noise > NOISY),
        &format!("had noise of over {}% between rounds", 100.0 * NOISY),
    );
    cautions
}

fn merge(files: &[&ResultFile], dropped: &[&str]) -> Vec<String> {
    let mut kinds: IndexMap<&str, Vec<(&str, &str)>> = IndexMap::new();
    for file in files {
        for caution in file.cautions() {
            let kind = KINDS.into_iter().find(|words| caution.contains(words)).unwrap_or(caution);
            kinds.entry(kind).or_default().push((&file.name, caution));
        }
    }
    kinds.retain(|kind, _| !dropped.contains(kind));
    let line = |alike: Vec<(&str, &str)>| {
        let (first, caution) = alike[0];
        let others = alike.iter().map(|it| text::printable(it.0)).unique().skip(1).collect_vec();
        let place = if files.len() > 1 { text::printable(first) + ": " } else { String::new() };
        match (others.len(), alike.len() - 1) {
            (_, 0) => format!("{place}{caution}"),
            (0, more) => format!("{place}{caution} (and {more} more like it)"),
            _ => format!("{place}{caution} (likewise {})", text::listed(&others, "and", 3)),
        }
    };
    kinds.into_values().map(line).collect()
}
