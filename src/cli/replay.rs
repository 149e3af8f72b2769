//! `cardmark replay`: a write log's remembered sets, by way of the real pipeline.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::{Registry, Verdict, output, values};
use crate::Options;
use crate::barrier::{Barrier, Fenceless};
use crate::instrument::measure::machine::cores;
use crate::instrument::measure::replay::{self, Replay, Replayed};
use crate::workload::log::WriteLog;

#[derive(clap::Args)]
pub struct Arguments {
    /// A write log, gzipped or not; - is stdin
    file: PathBuf,
    /// The barrier
    #[arg(long, value_name = "NAME", default_value = Fenceless::NAME)]
    barrier: String,
    /// The remembered sets
    #[arg(long, value_name = "NAME", default_value = Options::default().remset.name())]
    remset: String,
    /// Mutator threads [default: the cores that refiners leave]
    #[arg(long, value_name = "COUNT", value_parser = values::mutators)]
    mutators: Option<usize>,
    /// Refinement threads
    #[arg(long, value_name = "COUNT", default_value = "1", value_parser = values::refiners)]
    refiners: usize,
    /// Print the sets as one JSON object, by target region
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments, registry: &Registry) -> Result<Verdict> {
    let Arguments { refiners, .. } = arguments;
    let barrier = registry.barrier(&arguments.barrier)?;
    ensure!(
        !barrier.properties.young_only,
        "barrier {} remembers only young targets, so it cannot give a log's whole sets; \
         `run --trace` plays the log through it",
        barrier.name
    );
    let options =
        Options { refiners, remset: registry.remset(&arguments.remset)?, ..Options::default() };
    let mutators = arguments.mutators.unwrap_or(cores().saturating_sub(refiners).max(1));
    let log = WriteLog::open(&arguments.file)?;

    let Replayed { sets, failure } =
        replay::run(barrier, &Replay { log: &log, mutators, options })?;
    if let Some(report) = failure {
        output::note(format_args!("error: the pipeline lost entries: {report}"));
        return Ok(Verdict::Failed);
    }
    if arguments.json {
        output::print(serde_json::to_string(&sets)?)?;
    } else if sets.is_empty() {
        output::print("every set is empty")?;
    } else {
        output::print(sets.iter().format_with("\n", |(&region, cards), line| {
            let kind = log.kinds[region as usize];
            line(&format_args!("region {region} ({kind}): {}", cards.iter().format(" ")))
        }))?;
    }
    Ok(Verdict::Passed)
}
