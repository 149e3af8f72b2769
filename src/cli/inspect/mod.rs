//! `cardmark inspect`: what a recording, a heap dump or a write log is made of.

mod dump;
mod log;
pub mod portrait;
mod recording;
mod sites;

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::{Verdict, output, values};
use crate::programs::dump::summary::Summary;
use crate::programs::dump::{Dump, Grid};
use crate::programs::recording::Recording;
use crate::support::input::{FileKind, Input, is_dump, is_recording};
use crate::workload::Shape;
use crate::workload::log::WriteLog;

#[derive(clap::Args)]
pub struct Arguments {
    /// A recording, a heap dump or a write log, gzipped or not; - is stdin
    file: PathBuf,
    /// The size of a heap dump's regions [default: as its addresses show, or 1MiB]
    #[arg(long, value_name = "SIZE", value_parser = values::power_of_two)]
    region: Option<u64>,
    /// Count cards as if they had this size [default: a recording's own, or 512]
    #[arg(long, value_name = "SIZE", value_parser = values::power_of_two)]
    card: Option<u64>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { file, region, card, json }: Arguments) -> Result<Verdict> {
    let describe = |input: Input| {
        if is_dump(input.head()) {
            let grid = Grid { region, card: card.unwrap_or(Shape::DEFAULT.card) };
            let dumps = Dump::read(input, &[grid])?;
            let summary = Summary::of(&dumps[0])?;
            return Ok(if json {
                serde_json::to_string(&summary)?
            } else {
                dump::in_words(&summary)
            });
        }
        if region.is_some() {
            output::note("warning: --region has an effect only on a heap dump");
        }
        if is_recording(input.head()) {
            let file = Recording::with_cards(input, card)?;
            let roots = file.roots()?;
            return Ok(if json {
                recording::as_json(&file.survey, &roots)
            } else {
                recording::in_words(&file.survey, &roots)
            });
        }
        let summary = WriteLog::read(input)?.summary();
        if card.is_some_and(|size| size != summary.card) {
            output::note("warning: --card has no effect on a write log, which keeps its own");
        }
        Ok(if json { serde_json::to_string(&summary)? } else { log::in_words(&summary) })
    };
    output::print(Input::with(&file, FileKind::TRACES, describe)?)?;
    Ok(Verdict::Passed)
}

fn shares<T: Display>(
    title: &str,
    counts: impl IntoIterator<Item = (T, u64)>,
    whole: u64,
) -> Option<String> {
    let line = |(name, count)| format!("  {name:26} {count:>10}  {}", percent(count, whole));
    (whole > 0).then(|| format!("{title}\n{}", counts.into_iter().map(line).join("\n")))
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:>5.1}%", 100.0 * part as f64 / whole as f64)
}
