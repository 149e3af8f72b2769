//! `cardmark run`: measure each combination of settings.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde_json::{Value, json};

use super::inspect::portrait;
use super::output::{self, OutputFile};
use super::selection::Selection;
use super::sweep::{self, Ending, Rounds};
use super::{Registry, Verdict, is_failed_check, stand_ins, study, units, values, warnings};
use crate::instrument::measure::results::{self, FORMAT, Outcome};
use crate::instrument::measure::{footprint, machine};
use crate::report::baseline::Baseline;
use crate::report::collection::Collection;
use crate::report::results::ResultFile;
use crate::report::{cautions, export, page, terminal};
use crate::support::input::FileKind;
use crate::support::text;

/// `compare` sets this variable for its processes, since it has no use for the programs' portraits.
pub const ROWS_ONLY: &str = "CARDMARK_ROWS_ONLY";

const ROUNDS: usize = 7;

/// The built-in programs' rounds are short, and this many of them take about half a minute.
const ROUNDS_OF_PROGRAMS: usize = 12;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Timed rounds of each combination, after one to warm up [default: 7; 12 for the default programs; or to suit a study]
    #[arg(long, value_name = "COUNT", value_parser = values::rounds)]
    rounds: Option<usize>,
    /// The barrier or set that times are divided by [default: g1, or the first of those compared]
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,
    /// Also show where stores left the barrier and what refinement did
    #[arg(long)]
    explain: bool,
    /// Print the result file instead of tables
    #[arg(long)]
    json: bool,
    /// Also write the result file, a table (.csv, .md) or a page (.html), which with --trace runs the study that suits the file; may be repeated
    #[arg(long, value_name = "FILE")]
    out: Vec<PathBuf>,
    #[command(flatten)]
    experiment: Experiment,
}

/// The flags that say what runs, which `compare` passes on.
#[derive(clap::Args)]
#[group(skip)]
pub struct Experiment {
    /// Stores in each round, all mutators together [default: sized to the workload]
    #[arg(long, value_name = "COUNT", value_parser = values::stores)]
    stores: Option<u64>,
    /// The seed of the synthetic workloads
    #[arg(long, default_value = "1", value_parser = units::count)]
    seed: u64,
    /// Also record operation latency, refinement lag and pauses, in rounds of their own
    #[arg(long)]
    pub latency: bool,
    /// Study how the sets scale: all of them, under 1, 2, 4… mutators that do their own refining
    #[arg(long)]
    scaling: bool,
    #[command(flatten)]
    pub selection: Selection,
}

pub fn run(mut arguments: Arguments, registry: &Registry) -> Result<Verdict> {
    if arguments.experiment.scaling {
        arguments.experiment.selection.default_to_scaling();
    }
    let Experiment { stores, seed, latency, ref selection, .. } = arguments.experiment;
    let open = |path: &PathBuf| open(path, &selection.trace);
    let outs: Vec<OutputFile> = arguments.out.iter().map(open).try_collect()?;
    let is_study = !selection.trace.is_empty()
        && !arguments.experiment.scaling
        && arguments.out.iter().any(|path| kind_of(path) == FileKind::Page);
    let study = is_study.then(|| study::select(selection));
    let mut trials = study.as_ref().unwrap_or(selection).trials(registry, stores, seed)?;
    stand_ins::add(&mut trials, selection, is_study);
    let clock = is_study.then(|| study::Clock::start(latency));
    let cut = clock.filter(|_| stores.is_none()).and_then(|clock| clock.shorten(&mut trials));
    let rounds = arguments.rounds.map(Rounds::Exactly).or(clock.map(Rounds::ByTheClock));
    let is_default = selection.workload.is_empty() && selection.trace.is_empty();
    let usual = if is_default && !selection.compares_sets() { ROUNDS_OF_PROGRAMS } else { ROUNDS };
    let rounds = rounds.unwrap_or(Rounds::Exactly(usual));
    if (stores.is_some() || latency) && trials.iter().any(|it| it.load.workload.dumped().is_some())
    {
        output::note("warning: --stores and --latency have no effect on a heap dump");
    }
    footprint::check_all(&trials)?;
    let barriers = trials.iter().map(|trial| trial.barrier.name).unique().collect_vec();
    let sets = trials.iter().map(|trial| trial.options.remset.name()).unique().collect_vec();
    let baseline = Baseline::of_run(arguments.baseline.as_deref(), &barriers, &sets)?;
    let mut warnings = warn(warnings::before(selection, &trials).into_iter().chain(cut).collect());
    let is_rows_only = std::env::var_os(ROWS_ONLY).is_some();
    let programs = if is_rows_only { Vec::new() } else { portrait::all(&trials)? };

    let (outcomes, ending) = sweep::measure(trials, rounds, latency)?;
    let rows = results::rows(&outcomes);
    let rounds = rows.iter().filter_map(|row| Some(row["samples"].as_array()?.len())).max();
    let machine = provenance(&arguments.experiment, rounds.unwrap_or(0));
    let mut document = json!({
        "format": FORMAT,
        "machine": machine,
        "warnings": warnings,
        "interrupted": !matches!(ending, Ending::Finished),
        "results": rows,
    });
    if !programs.is_empty() {
        document["programs"] = programs.into();
    }
    let mut file = ResultFile::from_value("run", document.clone())?;
    if let Some(baseline) = baseline {
        baseline.record(&mut file.rows, &mut document["results"]);
    }
    warnings.extend(warn(cautions::of_rows(&file.rows.iter().collect_vec())));
    document["warnings"] = warnings.into();
    let has_rows = !file.rows.is_empty();
    let verdict = match judge(&outcomes, ending, file.rows.len()) {
        Err(error) if !is_failed_check(&error) => return Err(error),
        verdict => verdict,
    };
    let mut failures = Vec::new();
    if verdict.is_ok() && !outs.iter().any(OutputFile::is_stdout) {
        if arguments.json {
            failures.extend(output::print(&document).err());
        } else if has_rows {
            failures.extend(output::print(terminal::render(&file, arguments.explain)).err());
        }
    }
    // A run with nothing to show replaces nothing. One output's failure costs none of the others.
    let results = Collection::new(vec![file]);
    for (out, path) in outs.iter().zip(&arguments.out) {
        if has_rows || !path.exists() {
            failures.extend(save(out, path, &document, &results).err());
        }
    }
    ensure!(failures.is_empty(), "{:#}", failures.iter().format("\nerror: "));
    verdict
}

fn open(path: &Path, traces: &[PathBuf]) -> Result<OutputFile> {
    let file = OutputFile::sparing(path, kind_of(path), traces)?;
    ensure!(
        !matches!(&*extension(path), "svg" | "pdf" | "gz" | "cmr" | "hprof"),
        "--out writes .json, .html, .csv or .md; `cardmark report` makes figures from the first"
    );
    Ok(file)
}

fn kind_of(path: &Path) -> FileKind {
    match &*extension(path) {
        "html" | "htm" => FileKind::Page,
        "csv" => FileKind::Csv,
        "md" => FileKind::Markdown,
        _ => FileKind::Results,
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

fn provenance(experiment: &Experiment, rounds: usize) -> Value {
    let Experiment { seed, selection, .. } = experiment;
    let pins = selection.pin.iter().map(|pin| &pin.name).join("; ");
    let mut machine = machine::describe();
    machine["placement"] = json!(if pins.is_empty() { "unpinned" } else { &pins });
    machine["seed"] = json!(seed);
    machine["rounds"] = json!(rounds);
    machine
}

fn warn(warnings: Vec<String>) -> Vec<String> {
    warnings.iter().for_each(|warning| output::note(format_args!("warning: {warning}")));
    warnings
}

fn save(out: &OutputFile, path: &Path, document: &Value, results: &Collection) -> Result<()> {
    let text = match kind_of(path) {
        FileKind::Page => page::render(results),
        FileKind::Csv => export::csv(&results.rows())?,
        FileKind::Markdown => export::markdown(&results.rows()),
        _ => text::escaped(&format!("{document}\n")),
    };
    out.replace(|writer| Ok(writer.write_all(text.as_bytes())?))
}

/// Reports each failed check, and an early end.
fn judge(outcomes: &[Outcome], ending: Ending, rows: usize) -> Result<Verdict> {
    let mut verdict = Verdict::Passed;
    if matches!(ending, Ending::Interrupted) {
        let all = outcomes.len();
        output::note(format_args!("interrupted: {rows} of {all} combinations have a result"));
        verdict = Verdict::Interrupted;
    }
    for Outcome { trial, failure, .. } in outcomes {
        if let Some(failure) = failure {
            output::note(format_args!("error: {}: {failure}", trial.label()));
            verdict = Verdict::Failed;
        }
    }
    match ending {
        Ending::Broken(error) => Err(error),
        Ending::Finished | Ending::Interrupted => Ok(verdict),
    }
}
