//! `cardmark stress`: look for lost entries on real threads.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::selection::{Selection, choose};
use super::values::Switch;
use super::{Registry, Verdict, output, signals, units};
use crate::instrument::measure::machine::cores;
use crate::instrument::measure::plan::Trial;
use crate::instrument::stress::{Failure, Findings, Matrix, NamedLoad, StressTest, Tally};
use crate::support::text;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// How long to run
    #[arg(long, default_value = "10", value_parser = seconds)]
    seconds: Duration,
    /// The seed of the settings and the stores
    #[arg(long, default_value = "1", value_parser = units::count)]
    seed: u64,
    /// Seconds without progress that count as a stall
    #[arg(long, value_name = "SECONDS", default_value = "20", value_parser = seconds)]
    patience: Duration,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// Plant this fault
    #[cfg(cardmark_faults)]
    #[arg(long, value_name = "NAME")]
    fault: Option<crate::faults::Fault>,
    #[command(flatten)]
    selection: Selection,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().or_else(|| Some(units::count(text).ok()? as f64));
    let seconds = seconds.filter(|seconds| (0.001..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| "it must be from 0.001 to 1G".to_owned())
}

pub fn run(arguments: Arguments, registry: &Registry) -> Result<Verdict> {
    let Arguments { seconds: duration, seed, patience, .. } = arguments;
    let matrix = matrix(&arguments.selection, registry, seed)?;
    matrix.check()?;
    warn_of_unheeded(&arguments.selection, &matrix);
    let (combinations, barriers) = (matrix.combinations().len(), matrix.barriers.clone());
    let counted = text::counted(combinations, "combination", "combinations");
    let mut signals = signals::catch()?;
    output::note(format_args!("stressing {counted} for {duration:?}, with seed {seed}"));

    #[cfg(cardmark_faults)]
    let _planted = arguments.fault.map(crate::faults::Fault::plant);
    let start = Instant::now();
    let mut findings = StressTest { matrix, seed, duration, patience }
        .run(|| signals.pending().next().is_some())?;
    let seconds = start.elapsed().as_secs_f64();
    let rank = |name: &str| barriers.iter().position(|barrier| barrier.name == name);
    findings.by_barrier.sort_by_cached_key(|name, _| rank(name));

    let summary = Summary { arguments: &arguments, findings: &findings, combinations, seconds };
    output::print(if arguments.json { summary.document().to_string() } else { summary.table() })?;
    if let Some(failure) = &findings.failure {
        output::note(summary.complaint(failure));
        return Ok(Verdict::Failed);
    }
    if findings.is_interrupted {
        return Ok(Verdict::Interrupted);
    }
    if findings.covered < combinations {
        output::note("warning: some combinations had no turn; give more --seconds");
    }
    Ok(Verdict::Passed)
}

fn matrix(selection: &Selection, registry: &Registry, seed: u64) -> Result<Matrix> {
    // A barrier that keeps no sets runs only when it is named, and is then shown to lose.
    let with_sets = registry.remembering();
    let or_all =
        |names: &[String]| if names.is_empty() { vec!["all".to_owned()] } else { names.to_vec() };
    let barriers = choose(&or_all(&selection.barrier), &[], &with_sets, |name| {
        Ok(registry.barrier(name)?.design)
    })?;
    let remsets =
        choose(&or_all(&selection.remset), &[], &registry.remsets, |name| registry.remset(name))?;
    anyhow::ensure!(
        !barriers.is_empty() && !remsets.is_empty(),
        "no barrier or no set is registered"
    );
    let is_chosen = |switch: &Switch| {
        selection.defer_young.is_empty() || selection.defer_young.contains(switch)
    };
    let switches = [Switch::Off, Switch::On].into_iter().filter(is_chosen);
    let names = (barriers[0].name, remsets[0].name());
    Ok(Matrix {
        loads: loads(selection, registry, names, seed)?,
        barriers: barriers.into_iter().unique_by(|barrier| barrier.name).collect(),
        remsets: remsets.into_iter().unique_by(|remset| remset.name()).collect(),
        defer_young: switches.map(|switch| switch == Switch::On).collect(),
        mutators: selection.mutators.clone(),
        refiners: selection.refiners.clone(),
        pause_threads: selection.pause_threads.clone(),
        shards: selection.shards.clone(),
        backlog: selection.backlog.iter().map(|backlog| backlog.0).collect(),
        pause_goal: selection.pause_goal.clone(),
        buffer: selection.buffer.clone(),
        remset_budget: selection.remset_budget.clone(),
        group: selection.group.clone(),
        region: selection.region.clone(),
        card: selection.card.clone(),
        sources: selection.sources.clone(),
        targets: selection.targets.clone(),
        work: selection.work.clone(),
        track: selection.track.clone(),
    })
}

/// The named workloads and traces, in each shape, as `run` builds them for any barrier and set.
fn loads(
    selection: &Selection,
    registry: &Registry,
    (barrier, remset): (&str, &str),
    seed: u64,
) -> Result<Vec<NamedLoad>> {
    let mut unnamed = Selection {
        barrier: vec![barrier.to_owned()],
        remset: vec![remset.to_owned()],
        workload: Vec::new(),
        trace: Vec::new(),
        needs_stores: true,
        studies_sets: true,
        ..selection.clone()
    };
    if unnamed.mutators.is_empty() {
        unnamed.mutators = vec![1, (cores() + 1).min(256)];
    }
    let build = |named: Selection| {
        let trials = named.trials(registry, None, seed)?.into_iter();
        anyhow::Ok(trials.unique_by(|trial| Arc::as_ptr(&trial.load.workload)))
    };
    let name = |flag, Trial { load, .. }| NamedLoad { flag, workload: Arc::clone(&load.workload) };
    let mut loads = Vec::new();
    if !selection.workload.is_empty() {
        let trials = build(Selection { workload: selection.workload.clone(), ..unnamed.clone() })?;
        loads.extend(trials.map(|trial| name(("workload", trial.load.name.clone()), trial)));
    }
    for path in &selection.trace {
        let trials = build(Selection { trace: vec![path.clone()], ..unnamed.clone() })?;
        loads.extend(trials.map(|trial| name(("trace", path.display().to_string()), trial)));
    }
    // Reading a long recording during the test would look like a stall.
    for playback in loads.iter().filter_map(|load| load.workload.recorded()) {
        playback.samples()?;
    }
    Ok(loads)
}

fn warn_of_unheeded(selection: &Selection, matrix: &Matrix) {
    let is_skewed = matrix.loads.iter().any(|load| load.workload.shape.skew.is_some());
    let allocates = matrix.loads.iter().any(|load| load.workload.allocating().is_some());
    let flags = [
        ("--heap", selection.heap.is_empty() || allocates),
        ("--young", selection.young.is_empty() || allocates),
        ("--skew", selection.skew.is_empty() || is_skewed),
        ("--rate", selection.rate.is_empty()),
        ("--pin", selection.pin.is_empty()),
    ];
    for (flag, _) in flags.into_iter().filter(|(_, is_heeded)| !is_heeded) {
        output::note(format_args!("warning: {flag} has no effect on this stress run"));
    }
}

/// A test that has ended, as the user sees it.
struct Summary<'a> {
    arguments: &'a Arguments,
    findings: &'a Findings,
    combinations: usize,
    seconds: f64,
}

impl Summary<'_> {
    fn table(&self) -> String {
        let Self { findings, combinations, seconds, .. } = self;
        let width = findings.by_barrier.keys().map(|name| name.len()).fold(7, usize::max);
        let line = |name: &str, cells: [String; 7]| {
            format!("{name:width$}{:>13}\n", cells.iter().format(""))
        };
        let row = |name, Tally { stores, epochs, pauses, root_scans, races, collections, lost }| {
            line(
                name,
                [stores, epochs, pauses, root_scans, races, collections, lost]
                    .map(|count| count.to_string()),
            )
        };
        let headings =
            ["stores", "epochs", "pauses", "root scans", "races", "collections", "losses"]
                .map(String::from);
        let mut table = line("barrier", headings);
        table.extend(findings.by_barrier.iter().map(|(name, &tally)| row(name, tally)));
        table += &row("total", findings.total());
        let verdict = match findings.failure {
            Some(_) => "FAILED",
            None if findings.is_interrupted => "interrupted, with no loss until then",
            None => "no loss",
        };
        let covered = findings.covered;
        format!("{table}\n{covered} of {combinations} combinations in {seconds:.2} s: {verdict}")
    }

    fn document(&self) -> Value {
        let findings = self.findings;
        let with_tally = |mut object: Value, tally: Tally| {
            for (key, count) in json!(tally).as_object().into_iter().flatten() {
                object[key] = count.clone();
            }
            object
        };
        let barriers = findings.by_barrier.iter();
        let rows = barriers.map(|(name, &tally)| with_tally(json!({"barrier": name}), tally));
        let document = json!({
            "seed": self.arguments.seed,
            "seconds": self.seconds,
            "combinations": self.combinations,
            "covered": findings.covered,
            "interrupted": findings.is_interrupted,
            "barriers": rows.collect::<Value>(),
            "failure": findings.failure.as_ref().map(|failure| self.describe(failure)),
        });
        with_tally(document, findings.total())
    }

    fn describe(&self, failure: &Failure) -> Value {
        let setting = |(flag, value): &(&str, String)| {
            (
                flag.replace('-', "_"),
                value.parse::<u64>().map_or_else(|_| json!(value), Value::from),
            )
        };
        json!({
            "kind": failure.kind(),
            "message": failure.to_string(),
            "settings": self.findings.flags.iter().map(setting).collect::<Map<_, _>>(),
            "arguments": self.arguments_again(),
        })
    }

    fn complaint(&self, failure: &Failure) -> String {
        let (kind, seed) = (failure.kind(), self.arguments.seed);
        let program = std::env::args_os().next().unwrap_or_default();
        let words =
            [program.to_string_lossy().into_owned()].into_iter().chain(self.arguments_again());
        let command = words.map(|word| quoted(&word)).join(" ");
        format!(
            "error: {kind} with seed {seed}: {failure}\nto run that combination again:\n  {command}"
        )
    }

    /// The arguments that go on with the last run's settings alone.
    fn arguments_again(&self) -> Vec<String> {
        let mut flags = vec![("seed", self.arguments.seed.to_string())];
        #[cfg(cardmark_faults)]
        flags.extend(self.arguments.fault.map(|fault| ("fault", fault.to_string())));
        flags.extend(self.findings.flags.iter().cloned());
        let words = flags.into_iter().flat_map(|(flag, value)| [format!("--{flag}"), value]);
        ["stress".to_owned()].into_iter().chain(words).collect()
    }
}

/// `word` as a shell reads it back.
fn quoted(word: &str) -> String {
    if word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", text::printable(word).replace('\'', r"'\''"))
}
