//! `cardmark record`: a write log from a JVM program.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::output::{self, OutputFile};
use super::{Verdict, units};
use crate::record::{Jdk, Journal, Plan, Program, Recording};
use crate::workload::log::is_gzipped;

const DEFAULT_SKIP: u64 = 1_000_000;
/// A write log's limit.
const MAX_COUNT: u64 = crate::workload::log::MAX_WRITES as u64;
/// Stands for every class that is not the JDK's own.
const APPLICATION: &str = "@app";

#[derive(clap::Args)]
#[command(after_help = "\
Needs JDK 24 or later.

Examples:
  cardmark record --out app.json.gz -- java -jar app.jar
  cardmark record --out db.json.gz --skip 30M --count 1M --stop -- java -Xmn1g -jar db.jar
  cardmark run --trace app.json.gz")]
pub(super) struct Arguments {
    /// The write log to make, gzipped if its name ends in .gz
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// Stores to let pass first; the heap is aged halfway through them [default: 1M]
    #[arg(long, value_name = "N", value_parser = units::count)]
    skip: Option<u64>,

    /// Stores to record
    #[arg(long, value_name = "N", value_parser = units::count, default_value = "200k")]
    count: u64,

    /// Record stores made by these packages or classes; @app is all code outside the JDK
    #[arg(long, value_name = "LIST", value_parser = package, value_delimiter = ',')]
    #[arg(default_value = "@app,java.util")]
    packages: Vec<String>,

    /// End the program once the log is written, rather than wait for it
    #[arg(long)]
    stop: bool,

    /// The java launcher and its arguments
    #[arg(last = true, required = true, value_name = "JAVA")]
    command: Vec<OsString>,
}

pub(super) fn run(arguments: Arguments) -> Result<Verdict> {
    ensure!((1..=MAX_COUNT).contains(&arguments.count), "--count must be from 1 to 100M");
    let plan = Plan {
        packages: arguments.packages.clone(),
        // Java's integers are signed. No program gets as far as either bound.
        skip: arguments.skip.unwrap_or(DEFAULT_SKIP).min(i64::MAX as u64),
        count: arguments.count,
        keep_skipped: arguments.skip.is_none(),
    };
    let words: Vec<PathBuf> = arguments.command.iter().map(PathBuf::from).collect();
    let file = OutputFile::sparing(&arguments.out, &words)?;
    let jdk = Jdk::find(&arguments.command[0])?;
    let mut program = Program::start(&jdk, &arguments.command[1..], &plan)?;

    let Some(journal) = program.wait_for_window()? else {
        let status = program.wait()?;
        match program.problems().last() {
            Some(reason) => bail!("the recorder could not start: {reason}"),
            None => bail!(
                "java ended ({status}) before the recorder started; check its flags, \
                 and drop any that choose a collector other than G1"
            ),
        }
    };
    warn_of_unrewritten_classes(&program.problems());
    // A mistyped class name leaves only the launcher's stores, which are not worth an older log.
    if journal.seen <= plan.skip && arguments.out.exists() {
        let (status, out) = (program.wait()?, arguments.out.display());
        ensure!(
            status.success(),
            "the program failed ({status}) before the window; {out} is unchanged"
        );
    }
    // A failure to save is no reason to abandon the program, so it waits its turn.
    let saved = save(&journal, &plan, &file, &arguments);
    finish(program, arguments.stop)?;
    saved.map(|()| Verdict::Passed)
}

fn save(journal: &Journal, plan: &Plan, file: &OutputFile, arguments: &Arguments) -> Result<()> {
    ensure!(
        journal.length > 0,
        "nothing was recorded: the program ended after {} stores in {}, and --skip is {}",
        journal.seen,
        plan.packages.join(","),
        plan.skip
    );
    let recording = Recording::new(journal)?;
    file.replace(|writer| {
        if !is_gzipped(&arguments.out) {
            return recording.write(writer);
        }
        let mut compressed = GzEncoder::new(writer, Compression::default());
        recording.write(&mut compressed)?;
        Ok(compressed.try_finish()?)
    })?;
    warn_of_shortfalls(journal, plan, &recording);
    output::note(format_args!(
        "wrote {} (stores: {}, into old slots: {}, threads: {})",
        arguments.out.display(),
        journal.length,
        recording.old_slots,
        recording.threads()
    ));
    Ok(())
}

fn finish(mut program: Program, stop: bool) -> Result<()> {
    let running = program.is_running()?;
    if stop {
        program.stop()?;
    } else if running {
        output::note(
            "waiting for the program to end; Ctrl-C is safe now, and --stop does not wait",
        );
    }
    let status = program.wait()?;
    let stopped = stop && running;
    if !status.success() && !stopped {
        warn(format!("the program ended with {status}"));
    }
    Ok(())
}

fn warn_of_shortfalls(journal: &Journal, plan: &Plan, recording: &Recording) {
    let Journal { seen, length, restarts, .. } = journal;
    if *seen <= plan.skip {
        warn(format!(
            "the program ended early, after {seen} stores, so the log holds some that are \
             normally skipped; try --skip {}",
            seen / 2
        ));
    } else if !journal.finished {
        warn(format!("the program ended early; the log holds {length} of {} stores", plan.count));
    }
    if *restarts > 0 && *length < plan.count {
        warn(format!(
            "collections fell in the window ({restarts} in all), so the log holds the longest \
             stretch without one; a larger -Xmn makes them rarer"
        ));
    }
    if recording.old_slots == 0 {
        warn("every slot is young, so this log adds nothing to any remembered set".to_owned());
    }
    if recording.is_packed() {
        warn(
            "the heap is too large for a write log, so the log holds only the regions that the \
             window touched, renumbered; -Xmx15g or less keeps G1's own numbers"
                .to_owned(),
        );
    }
}

fn warn_of_unrewritten_classes(problems: &[String]) {
    if let Some(first) = problems.first() {
        let classes = problems.len();
        warn(format!("the stores of some classes ({classes} in all) are missing: {first}"));
    }
}

fn warn(text: String) {
    output::note(format_args!("warning: {text}"));
}

fn package(text: &str) -> Result<String> {
    let name = text.trim().trim_end_matches(".*");
    let is_letter = |letter: char| letter.is_alphanumeric() || "_$".contains(letter);
    let is_identifier = |part: &str| !part.is_empty() && part.chars().all(is_letter);
    ensure!(
        name == APPLICATION || name.split('.').all(is_identifier),
        "expected a name such as com.example, or {APPLICATION}"
    );
    Ok(name.to_owned())
}
