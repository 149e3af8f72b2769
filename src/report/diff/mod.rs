//! Matches the rows of two result files by their settings, and judges each pair's wall time.

mod explain;
mod partners;
mod print;
mod programs;

use std::collections::HashSet;

use anyhow::{Result, bail};
use serde_json::Value;

pub(crate) use self::explain::EXPLAINING;
use self::partners::{Matcher, OVERLOOKED};
use super::cautions;
use super::gap::NEAR;
use super::results::{ResultFile, Row};
use crate::support::statistics::{Change, FEWEST_SAMPLES, Ratio};
use crate::support::text;

/// Keys of `machine` that are expected to differ between two runs on one machine.
const INCIDENTAL_KEYS: [&str; 5] = ["commit", "version", "clock_ns", "seed", "rounds"];

/// Two result files, row by row. It prints as a table.
pub(crate) struct Diff<'a> {
    pub old: &'a ResultFile,
    pub new: &'a ResultFile,
    threshold: f64,
    pairs: Vec<Pair<'a>>,
    only_old: Vec<&'a Row>,
    only_new: Vec<&'a Row>,
}

pub(super) struct Pair<'a> {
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
        estimator: impl Fn(&[f64], &[f64]) -> Option<Ratio>,
    ) -> Result<Self> {
        let matcher = Matcher::new(old, new);
        let pairs = matcher.pairs(&OVERLOOKED);
        if pairs.is_empty() {
            let causes = [matcher.explain_mismatch()].into_iter().chain(format_warning(old, new));
            bail!("no results match: {}", Vec::from_iter(causes).join("; "));
        }
        Ok(Self::of_pairs(old, new, &pairs, threshold, estimator))
    }

    /// Sets each row beside the earliest file's that has all the same settings.
    pub(super) fn side_by_side(files: &'a [ResultFile]) -> Vec<Self> {
        let mut diffs = Vec::new();
        let loads = Vec::from_iter(files.iter().map(partners::loads));
        for (index, new) in files.iter().enumerate() {
            let mut paired = HashSet::new();
            let shares_a_load = |&earlier: &usize| !loads[earlier].is_disjoint(&loads[index]);
            for old in (0..index).filter(shares_a_load).map(|earlier| &files[earlier]) {
                if paired.len() == new.rows.len() {
                    break;
                }
                let mut pairs = Matcher::new(old, new).pairs(&OVERLOOKED[..1]);
                pairs.retain(|(row, _)| !paired.contains(row));
                paired.extend(pairs.iter().map(|&(row, _)| row));
                if !pairs.is_empty() {
                    let diff = Self::of_pairs(old, new, &pairs, NEAR, Ratio::unpaired);
                    diffs.push(Self { only_old: Vec::new(), only_new: Vec::new(), ..diff });
                }
            }
        }
        diffs
    }

    fn of_pairs(
        old: &'a ResultFile,
        new: &'a ResultFile,
        indices: &[(usize, usize)],
        threshold: f64,
        estimator: impl Fn(&[f64], &[f64]) -> Option<Ratio>,
    ) -> Self {
        let times_compare = old.format == new.format;
        let pair = |&(in_new, in_old): &(usize, usize)| {
            let (old, new) = (&old.rows[in_old], &new.rows[in_new]);
            let ratio = estimator(&new.times(), &old.times()).filter(|_| times_compare);
            let change = ratio.map_or(Change::Inconclusive, |ratio| ratio.change(threshold));
            Pair { old, new, ratio, change }
        };
        let (in_new, in_old): (HashSet<usize>, HashSet<usize>) = indices.iter().copied().unzip();
        let others = |file: &'a ResultFile, paired: HashSet<usize>| {
            let rows = file.rows.iter().enumerate();
            rows.filter(|(index, _)| !paired.contains(index)).map(|(_, row)| row).collect()
        };
        let (only_old, only_new) = (others(old, in_old), others(new, in_new));
        Self { old, new, threshold, pairs: indices.iter().map(pair).collect(), only_old, only_new }
    }

    pub(super) fn matched(&self) -> usize {
        self.pairs.len()
    }

    fn times_compare(&self) -> bool {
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
            &|pair| {
                self.times_compare()
                    && pair.ratio.is_none()
                    && !pair.old.failed()
                    && !pair.new.failed()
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
    pub(super) fn disparities(&self) -> Vec<String> {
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
