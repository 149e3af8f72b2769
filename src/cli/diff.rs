//! `cardmark diff`: did anything get slower between two result files?

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::{Verdict, output};
use crate::report::diff::Diff;
use crate::report::results::ResultFile;
use crate::support::statistics::Ratio;
use crate::support::text;

#[derive(clap::Args)]
pub struct Arguments {
    /// The result file to compare against
    old: PathBuf,
    /// The result file to judge
    new: PathBuf,
    #[command(flatten)]
    judging: Judging,
}

/// The flags that `compare` has too.
#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Judging {
    /// How much slower a result must be to count as a regression
    #[arg(long, value_name = "PERCENT", default_value = "10%", value_parser = parse_threshold)]
    pub threshold: f64,
    /// Also exit 1 if a pair is inconclusive, and so might be slower
    #[arg(long)]
    fail_inconclusive: bool,
    /// Also show how each pair's other times and counts changed
    #[arg(long, conflicts_with = "json")]
    explain: bool,
    /// Print the comparison as JSON
    #[arg(long)]
    json: bool,
    #[arg(long, hide = true, value_name = "NAME", value_parser = refuse_baseline)]
    baseline: Option<String>,
}

pub fn run(Arguments { old, new, judging }: Arguments) -> Result<Verdict> {
    let (old, new) = (ResultFile::read(&old)?, ResultFile::read(&new)?);
    let diff = Diff::new(&old, &new, judging.threshold, &Ratio::unpaired)?;
    let verdict = judging.judge(&diff);
    judging.print(&diff)?;
    Ok(verdict)
}

impl Judging {
    /// Gives the verdict, and on stderr the reasons to doubt it.
    pub fn judge(&self, diff: &Diff) -> Verdict {
        for warning in diff.warnings() {
            output::note(format_args!("warning: {warning}"));
        }
        let is_undecided = self.fail_inconclusive && diff.inconclusive() > 0;
        if is_undecided {
            let pairs = text::counted(diff.inconclusive(), "pair is", "pairs are");
            let remedy = if diff.times_compare() {
                "run more --rounds"
            } else {
                "measure both in one format"
            };
            output::note(format_args!("error: {pairs} inconclusive; {remedy}"));
        }
        if diff.regressed() || is_undecided { Verdict::Failed } else { Verdict::Passed }
    }

    pub fn print(&self, diff: &Diff) -> Result<()> {
        if self.json {
            output::print(format_args!("{:#}", diff.to_json()))
        } else if self.explain {
            output::print(format_args!("{}\n\n{diff}", diff.explanation()))
        } else {
            output::print(diff)
        }
    }
}

fn refuse_baseline(_: &str) -> Result<String> {
    bail!(
        "each row's baseline here is its partner in OLD, since a ratio to another barrier would \
         hide a slowdown of both; `cardmark run --baseline` compares barriers or sets"
    )
}

/// Reads `5%` or `5` as 0.05.
fn parse_threshold(text: &str) -> Result<f64> {
    let digits = text.strip_suffix('%').unwrap_or(text);
    let percent = digits.trim().parse().ok().filter(|percent| (0.0..f64::MAX).contains(percent));
    let percent = percent.context("expected a percentage, such as 5%")?;
    let maybe_a_share = digits == text && 0.0 < percent && percent < 1.0;
    ensure!(!maybe_a_share, "write {text}% or {}%", (100.0 * percent) as f32);
    Ok(percent / 100.0)
}
