//! `cardmark inspect`: what a recording or a write log is made of.

mod log;
mod recording;

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::{Verdict, output, values};
use crate::input::Input;
use crate::recording::Survey;
use crate::workload::log::WriteLog;

#[derive(clap::Args)]
pub struct Arguments {
    /// A recording or a write log, gzipped or not; - is stdin
    file: PathBuf,
    /// Count a recording's cards as if they had this size [default: its own]
    #[arg(long, value_name = "SIZE", value_parser = values::power_of_two)]
    card: Option<u64>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { file, card, json }: Arguments) -> Result<Verdict> {
    let describe = |input: Input| {
        if crate::recording::starts(input.head()) {
            let survey = Survey::of(input, card)?;
            return Ok(if json {
                recording::as_json(&survey)
            } else {
                recording::in_words(&survey)
            });
        }
        let summary = WriteLog::read(input)?.summary();
        if card.is_some_and(|size| size != summary.card) {
            output::note("warning: --card has no effect on a write log, which keeps its own");
        }
        Ok(if json { serde_json::to_string(&summary)? } else { log::in_words(&summary) })
    };
    output::print(Input::with(&file, describe)?)?;
    Ok(Verdict::Passed)
}

fn shares(title: &str, counts: &[(String, usize)], whole: usize) -> Option<String> {
    let line = |(name, count): &(String, usize)| {
        format!("  {name:26} {count:>10} {:>6.1}%", 100.0 * *count as f64 / whole as f64)
    };
    (whole > 0).then(|| format!("{title}\n{}", counts.iter().map(line).join("\n")))
}
