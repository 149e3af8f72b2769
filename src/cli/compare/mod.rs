//! `cardmark compare`: is one cardmark binary slower than another?

mod children;

use std::ffi::OsString;
use std::io::{Read, Seek, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, FromArgMatches};
use serde_json::{Map, Value, json};

use self::children::Children;
use super::diff::Judging;
use super::output::OutputFile;
use super::progress::Progress;
use super::run::Experiment;
use super::{Verdict, output, values};
use crate::report::diff::{Diff, EXPLAINING};
use crate::report::fields::{SETTINGS, WALL_TIME};
use crate::report::results::{ResultFile, Row};
use crate::support::input;
use crate::support::input::FileKind;
use crate::support::statistics::{Ratio, median};
use crate::support::text;

/// By default there is one lap of rounds, and more while a verdict is open and time is short.
const LAP: usize = 50;
const MOST_ROUNDS: usize = 200;
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Arguments {
    /// The cardmark binary to compare against
    old: PathBuf,
    /// The cardmark binary to judge
    new: PathBuf,
    /// Timed rounds of each binary, each in a fresh process [default: 50, and up to 200 while inconclusive]
    #[arg(long, value_name = "COUNT", value_parser = values::rounds)]
    rounds: Option<usize>,
    #[command(flatten)]
    judging: Judging,
    /// Also write the comparison as JSON
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    passed_on: PassedOn,
}

pub fn run(arguments: Arguments) -> Result<Verdict> {
    let Arguments { old, new, rounds, judging, out, passed_on } = arguments;
    let traces = &passed_on.experiment.selection.trace;
    ensure!(
        !traces.iter().any(|trace| is_read_once(trace)),
        "every process reads the trace anew, so --trace must be a file, not stdin or a pipe"
    );
    if passed_on.experiment.latency {
        output::note("warning: only wall time is compared; leave out --latency to save time");
    }
    let inputs = [traces, &[old.clone(), new.clone()][..]].concat();
    let out =
        out.map(|path| OutputFile::sparing(&path, FileKind::Comparison, &inputs)).transpose()?;

    let children = Children::new()?;
    // Each look at the rounds so far is another chance of a false alarm.
    let looks = if rounds.is_some() { 1 } else { MOST_ROUNDS / LAP };
    let (start, mut runs) = (Instant::now(), [Vec::new(), Vec::new()]);
    loop {
        alternate(&children, [&old, &new], &passed_on.flags, rounds.unwrap_or(LAP), &mut runs)?;
        let (old, new) = (merge(&runs[0])?, merge(&runs[1])?);
        let comparisons = looks * old.rows.len().min(new.rows.len());
        let estimator = |new: &[f64], old: &[f64]| Ratio::paired_among(comparisons, new, old);
        let comparison = Diff::new(&old, &new, judging.threshold, &estimator)?;
        let may_go_on =
            rounds.is_none() && runs[0].len() < MOST_ROUNDS && start.elapsed() < PATIENCE;
        if may_go_on && comparison.needs_more_rounds() {
            continue;
        }
        let verdict = judging.judge(&comparison);
        let is_printed = !out.as_ref().is_some_and(OutputFile::is_stdout);
        let printed = if is_printed { judging.print(&comparison) } else { Ok(()) };
        if let Some(out) = out {
            let json = text::escaped(&format!("{:#}", comparison.to_json()));
            out.replace(|writer| Ok(writeln!(writer, "{json}")?))?;
        }
        return printed.map(|()| verdict);
    }
}

fn is_read_once(trace: &Path) -> bool {
    input::is_stdin(trace) || trace.metadata().is_ok_and(|it| it.file_type().is_fifo())
}

/// Runs old, new, new, old and so on, so that neither gains from drift or from going first.
fn alternate(
    children: &Children,
    binaries: [&Path; 2],
    flags: &[OsString],
    rounds: usize,
    runs: &mut [Vec<ResultFile>; 2],
) -> Result<()> {
    let each = text::counted(rounds, "process", "processes");
    output::note(format_args!("comparing {each} of each binary, in alternation"));
    let mut progress = Progress::new(2 * rounds, "processes");
    for side in [0, 1, 1, 0].into_iter().cycle().take(2 * rounds) {
        let name = text::printable(&binaries[side].display().to_string());
        let file = progress.step(name.clone(), || run_once(children, binaries[side], &name, flags));
        runs[side].push(file.with_context(|| format!("cannot run {name}"))?);
        // No number of rounds makes times of two formats compare.
        if runs[0].first().zip(runs[1].first()).is_some_and(|(old, new)| old.format != new.format) {
            break;
        }
    }
    Ok(())
}

/// One process: a warm-up and one timed round of each combination.
fn run_once(
    children: &Children,
    binary: &Path,
    name: &str,
    flags: &[OsString],
) -> Result<ResultFile> {
    // A bare name means the file in this folder if there is one, and is otherwise found on PATH.
    let program = if binary.is_file() { path::absolute(binary)? } else { binary.to_owned() };
    let mut stderr = tempfile::tempfile()?;
    let mut command = Command::new(program);
    command.args(["run", "--json", "--rounds", "1"]).args(flags);
    let (stdout, status) = children.run(command.stderr(stderr.try_clone()?))?;

    let document = serde_json::from_slice(&stdout).map_err(anyhow::Error::from);
    match (document.and_then(|document| ResultFile::from_value(name, document)), status.code()) {
        (file, Some(0)) => file.context("it did not print a result file"),
        (Ok(file), Some(1)) if file.rows.iter().any(Row::failed) => Ok(file),
        _ => {
            let mut complaint = Vec::new();
            stderr.rewind()?;
            stderr.take(4096).read_to_end(&mut complaint)?;
            let complaint = String::from_utf8_lossy(&complaint);
            let lines = complaint.lines().map(|line| format!("\n  {}", text::printable(line)));
            bail!("it ended with {status}{}", lines.collect::<String>())
        }
    }
}

/// One binary's processes as one result file, with a sample from each.
fn merge(runs: &[ResultFile]) -> Result<ResultFile> {
    let first = &runs[0];
    let settings = |run: &'_ ResultFile| Vec::from_iter(run.rows.iter().map(settings_of));
    let expected = settings(first);
    ensure!(
        runs.iter().all(|run| settings(run) == expected),
        "{} did not run the same combinations every time; was it replaced meanwhile?",
        first.name
    );
    let merge_row = |(index, mut merged): (usize, Map<String, Value>)| {
        let rows = || runs.iter().map(|run| &run.rows[index]);
        for field in ["lost", "spurious"] {
            let counts = rows().filter_map(|row| row.number(field));
            merged.insert(field.to_owned(), json!(counts.reduce(|a, b| a + b).map(|n| n as u64)));
        }
        for figure in EXPLAINING {
            let values = Vec::from_iter(rows().filter_map(|row| row.number(figure)));
            let (field, part) =
                figure.split_once('.').map_or((figure, None), |(a, b)| (a, Some(b)));
            let field = merged.entry(field).or_insert(Value::Null);
            *match part {
                Some(part) => &mut field[part],
                None => field,
            } = json!(median(&values));
        }
        // A time from only some processes could not be paired with the other binary's.
        let times = rows().map(Row::time).collect::<Option<Vec<f64>>>().unwrap_or_default();
        merged.insert(WALL_TIME.to_owned(), json!(median(&times)));
        let samples = times.iter().map(|time| json!({WALL_TIME: time}));
        merged.insert("samples".to_owned(), samples.collect());
        merged
    };
    let rows: Vec<_> = expected.into_iter().enumerate().map(merge_row).collect();
    let ResultFile { name, format, machine, warnings, .. } = first;
    let document =
        json!({"format": format, "machine": machine, "warnings": warnings, "results": rows});
    ResultFile::from_value(name, document)
}

fn settings_of(row: &Row) -> Map<String, Value> {
    SETTINGS.into_iter().map(|name| (name.to_owned(), row.get(name).clone())).collect()
}

/// `run`'s flags, checked here and also kept as they were typed. Those that were not typed are
/// left to each binary, so an older one works as long as it knows those that were.
struct PassedOn {
    experiment: Experiment,
    flags: Vec<OsString>,
}

impl FromArgMatches for PassedOn {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Vec::new();
        for argument in Experiment::augment_args(clap::Command::new("run")).get_arguments() {
            let id = argument.get_id().as_str();
            if matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            let flag = OsString::from(format!("--{}", argument.get_long().unwrap_or(id)));
            if !argument.get_action().takes_values() {
                flags.push(flag);
                continue;
            }
            for values in matches.get_raw_occurrences(id).into_iter().flatten() {
                let value = values.collect::<Vec<_>>().join(",".as_ref());
                // Only `=` keeps a value that starts with a dash from reading as a flag.
                if value.as_encoded_bytes().starts_with(b"-") {
                    flags.push([flag.clone(), value].join("=".as_ref()));
                } else {
                    flags.extend([flag.clone(), value]);
                }
            }
        }
        Ok(Self { experiment: Experiment::from_arg_matches(matches)?, flags })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}

impl Args for PassedOn {
    fn augment_args(command: clap::Command) -> clap::Command {
        Experiment::augment_args(command)
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Experiment::augment_args_for_update(command)
    }
}
