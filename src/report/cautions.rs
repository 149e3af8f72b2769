//! The warnings that rows give cause for, and those of result files, in one line for each kind.

use indexmap::IndexMap;
use itertools::Itertools;

use super::results::{ResultFile, Row};
use crate::support::statistics::{FEWEST_SAMPLES, noise};
use crate::support::text::{self, counted};

/// Rounds that stray from their median by more than this share of it are noisy.
const NOISY: f64 = 0.1;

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
    cautions.extend(of_rows(rows));
    let few = rows.iter().filter(|row| (1..FEWEST_SAMPLES).contains(&row.times().len())).count();
    cautions.extend((few > 0).then(|| {
        let results = counted(few, "result has", "results have");
        format!("{results} fewer than {FEWEST_SAMPLES} rounds, and so no interval")
    }));
    cautions
}

/// Reasons to doubt the rows' figures, each with what to do about it.
pub(crate) fn of_rows(rows: &[&Row]) -> Vec<String> {
    // How many rows have a fault, in words, then the name of the one with the largest, and its size.
    let worst = |fault: fn(&Row) -> Option<f64>| {
        let faulty = rows.iter().filter_map(|&row| Some((row, fault(row)?))).collect_vec();
        let &(row, size) = faulty.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let named = ["workload", "barrier", "remset", "rate"];
        let name = row.describe(&named[..if row.number("rate").is_some() { 4 } else { 3 }]);
        Some((counted(faulty.len(), "result", "results"), name, 100.0 * size))
    };
    let noisy = worst(|row| noise(&row.times()).filter(|&noise| noise > NOISY));
    let noisy = noisy.map(|(results, name, noise)| {
        format!(
            "noise between rounds is over {}% in {results}, and {noise:.0}% for [{name}]; stop \
             other programs, try --pin spread, or raise --stores or --rounds",
            100.0 * NOISY
        )
    });
    let behind = worst(|row| Some(1.0 - row.rate_shortfall()?)).map(|(results, name, short)| {
        format!(
            "--rate was not reached in {results}: [{name}] fell {short:.0}% short, so its latency \
             grows with the length of the round; lower --rate"
        )
    });
    let late = worst(|row| row.missed_goal().then_some(1.0)).map(|(results, ..)| {
        format!("--pause-goal was not met nine times in ten in {results}; try a longer one")
    });
    let starved = worst(Row::starvation).map(|(results, ..)| {
        format!(
            "threads did not get their cores in {results}; stop other programs, or use fewer threads"
        )
    });
    [noisy, behind, late, starved].into_iter().flatten().collect()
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
