//! `cardmark run`: measure each combination of settings.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::output::{self, OutputFile};
use super::selection::Selection;
use super::{Registry, Verdict, units, values};
use crate::measure::machine;
use crate::measure::plan::Trial;
use crate::measure::results::{FORMAT, Outcome};
use crate::measure::round::Pass;
use crate::report::results::ResultFile;
use crate::report::{terminal, text};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Stores in each round, all mutators together [default: sized to the workload]
    #[arg(long, value_name = "COUNT", value_parser = values::stores)]
    stores: Option<u64>,
    /// Timed rounds of each combination, after one to warm up
    #[arg(long, value_name = "COUNT", default_value = "7", value_parser = values::rounds)]
    rounds: usize,
    /// The seed of the synthetic workloads
    #[arg(long, default_value = "1", value_parser = units::count)]
    seed: u64,
    /// Also show where stores left the barrier and what refinement did
    #[arg(long)]
    explain: bool,
    /// Print the result file instead of tables
    #[arg(long)]
    json: bool,
    /// Also write the result file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(arguments: Arguments, registry: &Registry) -> Result<Verdict> {
    let out = arguments.out.as_deref().map(OutputFile::new).transpose()?;
    let trials = arguments.selection.trials(registry, arguments.stores, arguments.seed)?;
    let warnings = warnings(&arguments.selection, &trials);
    warnings.iter().for_each(|warning| output::note(format_args!("warning: {warning}")));

    let outcomes = measure(trials, arguments.rounds)?;
    let rows: Vec<Value> = outcomes.iter().filter_map(Outcome::row).collect();
    let document = json!({
        "format": FORMAT,
        "machine": machine::describe(),
        "warnings": warnings,
        "results": rows,
    });
    if let Some(out) = out {
        out.replace(|writer| Ok(writeln!(writer, "{document}")?))?;
    }
    if arguments.json {
        output::print(&document)?;
    } else {
        output::print(terminal::render(
            &ResultFile::from_value("run", document)?,
            arguments.explain,
        ))?;
    }

    let mut verdict = Verdict::Passed;
    for Outcome { trial, failure, .. } in &outcomes {
        if let Some(failure) = failure {
            output::note(format_args!("error: {}: {failure}", label(trial)));
            verdict = Verdict::Failed;
        }
    }
    Ok(verdict)
}

/// Gives every trial a round before any has its next, so that drift falls on all alike.
fn measure(trials: Vec<Trial>, rounds: usize) -> Result<Vec<Outcome>> {
    let combinations = text::counted(trials.len(), "combination", "combinations");
    output::note(format_args!(
        "measuring {combinations}: a warm-up and {}",
        text::counted(rounds, "round", "rounds")
    ));
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left  {wide_msg}")?;
    let progress = ProgressBar::new((trials.len() * (rounds + 1)) as u64).with_style(style);
    let mut outcomes: Vec<Outcome> = trials.into_iter().map(Outcome::new).collect();
    for pass in std::iter::once(Pass::Counting).chain(std::iter::repeat_n(Pass::Timed, rounds)) {
        for outcome in &mut outcomes {
            let trial = &outcome.trial;
            progress.set_message(label(trial));
            let round = (trial.barrier.round)(trial, pass).with_context(|| label(trial))?;
            outcome.add(pass, round);
            progress.inc(1);
        }
        // Whoever went first goes last, so that no trial always inherits the same one's caches.
        outcomes.reverse();
    }
    if rounds.is_multiple_of(2) {
        outcomes.reverse();
    }
    progress.finish_and_clear();
    Ok(outcomes)
}

fn label(trial: &Trial) -> String {
    let workload = text::printable(&trial.load.name);
    format!("{} with {} on {workload}", trial.barrier.name, trial.options.remset.name())
}

fn warnings(selection: &Selection, trials: &[Trial]) -> Vec<String> {
    let mut warnings = Vec::new();
    for flag in selection.unheeded(trials) {
        warnings.push(format!("{flag} has no effect on the chosen workloads and sets"));
    }
    if cfg!(debug_assertions) {
        warnings.push("this is a debug build, so its times mean little; use --release".to_owned());
    }
    let threads = |trial: &Trial| trial.load.workload.shape.mutators + trial.options.refiners;
    let (most, cores) = (trials.iter().map(threads).max().unwrap_or(0), machine::cores());
    if most > cores {
        warnings.push(format!(
            "up to {most} threads share {cores} cores, so those times include waits for the \
             scheduler and do not show scaling"
        ));
    }
    warnings
}
