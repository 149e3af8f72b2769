//! Matches the rows of two result files by their settings, and judges each pair's wall time.

mod print;
mod programs;

use std::collections::HashSet;

use anyhow::{Result, bail};
use serde_json::Value;

pub(crate) use self::print::EXPLAINING;
use super::fields::{LOAD, SETTINGS};
use super::gap::NEAR;
use super::partner::{self, Partners};
use super::results::{ResultFile, Row};
use super::{cautions, group};
use crate::support::statistics::{Change, FEWEST_SAMPLES, Ratio};
use crate::support::text;

/// Keys of `machine` that are expected to differ between two runs on one machine.
const INCIDENTAL_KEYS: [&str; 5] = ["commit", "version", "clock_ns", "seed", "rounds"];

/// What partners may differ in, if there is no closer one.
const LOOSE: [&[&str]; 2] = [&["seed"], &["stores"]];

/// The ratio of new times to old ones.
type Estimator<'a> = &'a dyn Fn(&[f64], &[f64]) -> Option<Ratio>;

/// Two result files, row by row. It prints as a table.
pub(crate) struct Diff<'a> {
    old: &'a ResultFile,
    new: &'a ResultFile,
    threshold: f64,
    pairs: Vec<Pair<'a>>,
    only_old: Vec<&'a Row>,
    only_new: Vec<&'a Row>,
}

struct Pair<'a> {
    old: &'a Row,
    new: &'a Row,
    /// The new time over the old, if both rows have one.
    ratio: Option<Ratio>,
    change: Change,
}

impl<'a> Diff<'a> {
    /// Fails if no rows match. A `threshold` of 0.1 is 10%. The `estimator` is [`Ratio::unpaired`],
    /// unless the two files' rounds were run in alternation.
    pub fn new(
        old: &'a ResultFile,
        new: &'a ResultFile,
        threshold: f64,
        estimator: Estimator,
    ) -> Result<Self> {
        let (old_rows, new_rows) = (Vec::from_iter(&old.rows), Vec::from_iter(&new.rows));
        let partners = partner::across_runs(&new_rows, &old_rows, &LOOSE);
        if partners.is_empty() {
            let causes = [mismatch(old, new)].into_iter().chain(format_warning(old, new));
            bail!("no results match: {}", Vec::from_iter(causes).join("; "));
        }
        let taken: HashSet<_> = partners.values().map(|row| row.identity()).collect();
        Ok(Self {
            only_old: group::matching(&old_rows, |row| !taken.contains(&row.identity())),
            only_new: group::matching(&new_rows, |row| !partners.contains_key(&row.identity())),
            ..Self::of_partners(old, new, &partners, threshold, estimator)
        })
    }

    /// Sets each row beside the earliest file's that has all the same settings.
    pub(super) fn side_by_side(files: &'a [ResultFile]) -> Vec<Self> {
        // Most of many files share no load, which is quicker to see.
        let loads = |file: &'a ResultFile| file.rows.iter().map(|it| it.keys(&LOAD[2..])).collect();
        let loads: Vec<HashSet<_>> = files.iter().map(loads).collect();
        let mut diffs = Vec::new();
        for (index, new) in files.iter().enumerate() {
            let mut waiting = Vec::from_iter(&new.rows);
            for (old, its_loads) in files[..index].iter().zip(&loads) {
                if waiting.is_empty() || its_loads.is_disjoint(&loads[index]) {
                    continue;
                }
                let partners = partner::across_runs(&waiting, &Vec::from_iter(&old.rows), &[]);
                waiting.retain(|row| !partners.contains_key(&row.identity()));
                if !partners.is_empty() {
                    diffs.push(Self::of_partners(old, new, &partners, NEAR, &Ratio::unpaired));
                }
            }
        }
        diffs
    }

    fn of_partners(
        old: &'a ResultFile,
        new: &'a ResultFile,
        partners: &Partners<'a>,
        threshold: f64,
        estimator: Estimator,
    ) -> Self {
        let times_compare = old.format == new.format;
        let pair = |new: &'a Row| {
            let old = *partners.get(&new.identity())?;
            let ratio = estimator(&new.times(), &old.times()).filter(|_| times_compare);
            let change = ratio.map_or(Change::Inconclusive, |ratio| ratio.change(threshold));
            Some(Pair { old, new, ratio, change })
        };
        let pairs = new.rows.iter().filter_map(pair).collect();
        Self { old, new, threshold, pairs, only_old: Vec::new(), only_new: Vec::new() }
    }

    pub fn times_compare(&self) -> bool {
        self.old.format == self.new.format
    }

    /// Whether a pair is slower, or any new row lost entries.
    pub fn regressed(&self) -> bool {
        self.count(Change::Slower) > 0 || self.losses() > 0
    }

    /// The pairs with no verdict, other than those whose new row lost entries.
    pub fn inconclusive(&self) -> usize {
        let is_open = |pair: &&Pair| pair.change == Change::Inconclusive && !pair.new.failed();
        self.pairs.iter().filter(is_open).count()
    }

    /// Whether the outcome hangs on a pair that has times but no verdict.
    pub fn needs_more_rounds(&self) -> bool {
        let is_open = |pair: &Pair| pair.ratio.is_some() && pair.change == Change::Inconclusive;
        !self.regressed() && self.pairs.iter().any(is_open)
    }

    /// Reasons to doubt the verdicts.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.disparities();
        warnings.extend(cautions::merged(&[self.old, self.new]));
        let mut warn_of = |concerns: &dyn Fn(&Pair) -> bool, problem: &str| {
            let count = self.pairs.iter().filter(|pair| concerns(pair)).count();
            if count > 0 {
                warnings.push(format!("{} {problem}", text::counted(count, "pair", "pairs")));
            }
        };
        warn_of(
            &|pair| pair.old.key("stores") != pair.new.key("stores"),
            "ran different numbers of stores, which changes the cost of each; set --stores",
        );
        warn_of(
            &|pair| {
                let threads = pair.old.facts.pause_threads.zip(pair.new.facts.pause_threads);
                threads.is_some_and(|(old, new)| old != new)
            },
            "had different pause threads, if the file that does not record them used every core",
        );
        warn_of(
            &|pair| pair.ratio.is_some_and(|ratio| ratio.interval.is_none()),
            &format!("had too few rounds for a verdict; use --rounds {FEWEST_SAMPLES} or more"),
        );
        warn_of(
            &|it| {
                self.times_compare() && it.ratio.is_none() && !it.old.failed() && !it.new.failed()
            },
            "had no time to compare",
        );
        warn_of(
            &|pair| [pair.old, pair.new].into_iter().any(strays_from_its_samples),
            "had a wall time outside the range of its samples; the verdict uses the samples",
        );
        warn_of(
            &|pair| pair.old.failed(),
            "cannot be compared, since the old run lost or added entries",
        );
        warnings
    }

    /// What differed between the runs although the rows' settings are the same.
    fn disparities(&self) -> Vec<String> {
        let warnings =
            [format_warning(self.old, self.new), self.machine_warning(), self.program_warning()];
        warnings.into_iter().flatten().collect()
    }

    fn machine_warning(&self) -> Option<String> {
        let (old, new) = (&self.old.machine, &self.new.machine);
        let keys = old.keys().chain(new.keys().filter(|key| !old.contains_key(*key)));
        let show = |value: Option<&Value>| value.map_or("unknown".to_owned(), text::plain);
        let differences: Vec<String> = keys
            .filter(|key| !INCIDENTAL_KEYS.contains(&key.as_str()))
            .filter(|key| old.get(*key) != new.get(*key))
            .map(|key| format!("{key} was {} and is {}", show(old.get(key)), show(new.get(key))))
            .collect();
        let differences = text::printable(&differences.join("; "));
        (!differences.is_empty())
            .then(|| format!("the results come from different machines or builds: {differences}"))
    }

    fn count(&self, change: Change) -> usize {
        self.pairs.iter().filter(|pair| pair.change == change).count()
    }

    fn losses(&self) -> usize {
        self.new.rows.iter().filter(|row| row.failed()).count()
    }
}

/// Why no rows match.
fn mismatch(old: &ResultFile, new: &ResultFile) -> String {
    if let Some(empty) = [old, new].into_iter().find(|file| file.rows.is_empty()) {
        return format!("{} holds none", empty.name);
    }
    let first = &new.rows[0];
    let differences = |row: &Row| {
        let overlooked = partner::overlooked_across_runs(&[first], &[row]).concat();
        let counts = |it: &&str| !overlooked.contains(it) && !LOOSE.concat().contains(it);
        let all = Vec::from_iter(SETTINGS.into_iter().filter(|it| row.key(it) != first.key(it)));
        let firm = Vec::from_iter(all.iter().copied().filter(counts));
        if firm.is_empty() { all } else { firm }
    };
    let fewest = old.rows.iter().map(differences).min_by_key(Vec::len).unwrap_or_default();
    let (old, new) = (&old.name, &new.name);
    format!("the first in {new} differs from the closest in {old} in {}", fewest.join(", "))
}

fn format_warning(old: &ResultFile, new: &ResultFile) -> Option<String> {
    (old.format != new.format).then(|| {
        let (first, second) = if old.format < new.format { (old, new) } else { (new, old) };
        format!(
            "times do not compare across formats: {} is of format 1, which timed drains, and {} \
             is of format 2, which times root scans",
            first.name, second.name
        )
    })
}

fn strays_from_its_samples(row: &Row) -> bool {
    let times = row.times();
    row.time().is_some_and(|median| {
        times.iter().all(|&time| time < median) || times.iter().all(|&time| time > median)
    })
}
