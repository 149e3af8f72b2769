//! `cardmark diff`: did anything get slower between two result files?

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::{Verdict, output};
use crate::measure::statistics::Ratio;
use crate::report::diff::Diff;
use crate::report::results::ResultFile;

#[derive(clap::Args)]
pub struct Arguments {
    /// The result file to compare against
    old: PathBuf,
    /// The result file to judge
    new: PathBuf,
    /// How much slower a result must be to count as a regression
    #[arg(long, value_name = "PERCENT", default_value = "10%", value_parser = parse_threshold)]
    threshold: f64,
    /// Print the comparison as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<Verdict> {
    let (old, new) = (ResultFile::read(&arguments.old)?, ResultFile::read(&arguments.new)?);
    print(&Diff::new(&old, &new, arguments.threshold, Ratio::unpaired)?, arguments.json)
}

pub(super) fn print(diff: &Diff, json: bool) -> Result<Verdict> {
    for warning in diff.warnings() {
        output::note(format_args!("warning: {warning}"));
    }
    if json {
        output::print(format_args!("{:#}", diff.to_json()))?;
    } else {
        output::print(diff)?;
    }
    Ok(if diff.regressed() { Verdict::Failed } else { Verdict::Passed })
}

/// Reads `5%` or `5` as 0.05.
pub(super) fn parse_threshold(text: &str) -> Result<f64> {
    let digits = text.strip_suffix('%').unwrap_or(text);
    let percent = digits.trim().parse().ok().filter(|percent| (0.0..f64::MAX).contains(percent));
    let percent = percent.context("expected a percentage, such as 5%")?;
    let maybe_a_share = digits == text && 0.0 < percent && percent < 1.0;
    ensure!(!maybe_a_share, "write {text}% or {}%", (100.0 * percent) as f32);
    Ok(percent / 100.0)
}
