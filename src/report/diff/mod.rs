//! Matches the rows of two result files by their settings, and judges each pair's wall time.

mod explain;
mod partners;
mod print;

use std::collections::HashSet;

use anyhow::{Result, bail};
use serde_json::Value;

pub(crate) use self::explain::EXPLAINING;
use self::partners::{Matcher, OVERLOOKED, pause_threads};
pub(super) use self::print::HEADINGS;
use super::results::{ResultFile, Row};
use super::{cautions, text};
use crate::measure::statistics::{Change, FEWEST_SAMPLES, Ratio};

/// Keys of `machine` that are expected to differ between two runs on one machine.
const INCIDENTAL_KEYS: [&str; 5] = ["commit", "version", "clock_ns", "seed", "rounds"];

/// The change that counts in a page, as it does for `diff` by default.
const THRESHOLD: f64 = 0.1;

/// Two result files, row by row. It prints as a table.
pub(crate) struct Diff<'a> {
    pub old: &'a ResultFile,
    pub new: &'a ResultFile,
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
        estimator: impl Fn(&[f64], &[f64]) -> Option<Ratio>,
    ) -> Result<Self> {
        let matcher = Matcher::new(old, new);
        let pairs = matcher.pairs(&OVERLOOKED);
        if pairs.is_empty() {
            bail!("no results match: {}", matcher.explain_mismatch());
        }
        Ok(Self::of_pairs(old, new, &pairs, threshold, estimator))
    }

    /// Sets each row beside the earliest file's that has all the same settings.
    pub(super) fn side_by_side(files: &'a [ResultFile]) -> Vec<Self> {
        let mut diffs = Vec::new();
        for (index, new) in files.iter().enumerate() {
            let mut paired = HashSet::new();
            for old in &files[..index] {
                if paired.len() == new.rows.len() {
                    break;
                }
                let mut pairs = Matcher::new(old, new).pairs(&OVERLOOKED[..1]);
                pairs.retain(|(row, _)| !paired.contains(row));
                paired.extend(pairs.iter().map(|&(row, _)| row));
                if !pairs.is_empty() {
                    let diff = Self::of_pairs(old, new, &pairs, THRESHOLD, Ratio::unpaired);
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
        let pair = |&(in_new, in_old): &(usize, usize)| {
            let (old, new) = (&old.rows[in_old], &new.rows[in_new]);
            let ratio = estimator(&new.times(), &old.times());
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
        let mut warnings = Vec::from_iter(self.machine_warning());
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
                let threads =
                    pause_threads(self.old, pair.old).zip(pause_threads(self.new, pair.new));
                threads.is_some_and(|(old, new)| old != new)
            },
            "had different pause threads, if the file that does not record them used every core",
        );
        warn_of(
            &|pair| pair.ratio.is_some_and(|ratio| ratio.interval.is_none()),
            &format!("had too few rounds for a verdict; use --rounds {FEWEST_SAMPLES} or more"),
        );
        warn_of(
            &|pair| pair.ratio.is_none() && !pair.old.failed() && !pair.new.failed(),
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

    pub(super) fn machine_warning(&self) -> Option<String> {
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

fn strays_from_its_samples(row: &Row) -> bool {
    let times = row.times();
    row.time().is_some_and(|median| {
        times.iter().all(|&time| time < median) || times.iter().all(|&time| time > median)
    })
}
