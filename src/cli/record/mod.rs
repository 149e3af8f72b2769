//! `cardmark record`: a recording or a write log from a JVM program.

mod log;
mod recording;

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::output::{self, OutputFile};
use super::{Verdict, signals, units};
use crate::file_kind::FileKind;
use crate::record::{Jdk, Program, START_UP_STORES, Signals, Sink};

/// They stand for every class that is not the JDK's own, and every one that is.
const GROUPS: [&str; 2] = ["@app", "@jdk"];
const LINE_EVERY: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(after_help = "\
Needs JDK 24 or later. A jar that was built for an older one runs there too.

Examples:
  cardmark record --out app.cmr -- java -jar app.jar
  cardmark record --out db.cmr --after 30s --collections 5 --stop -- java -jar db.jar
  cardmark record --out db.json.gz --skip 30M --count 1M --stop -- java -Xmn1g -jar db.jar
  cardmark run --trace app.cmr")]
pub(super) struct Arguments {
    /// A recording if its name ends in .cmr; otherwise a write log, gzipped for .gz
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// For a recording: whole intervals, each from one collection to the next [default: 3]
    #[arg(long, value_name = "N", value_parser = units::count)]
    collections: Option<u64>,

    /// For a recording: time to let pass first, such as 30s
    #[arg(long, value_name = "DURATION", value_parser = units::duration, conflicts_with = "skip")]
    after: Option<Duration>,

    /// Stores to let pass first; for a write log, the heap is aged halfway [default: 1M]
    #[arg(long, value_name = "N", value_parser = units::count)]
    skip: Option<u64>,

    /// The most stores to record [default: 200k for a write log, 1G for a recording]
    #[arg(long, value_name = "N", value_parser = units::count)]
    count: Option<u64>,

    /// Record stores made by these packages or classes; @app is all code outside the JDK, and @jdk
    /// the rest [default: @app,java.util for a write log, @app,@jdk for a recording]
    #[arg(long, value_name = "LIST", value_parser = package, value_delimiter = ',')]
    packages: Vec<String>,

    /// End the program once the file is written, rather than wait for it
    #[arg(long)]
    stop: bool,

    /// The java launcher and its arguments
    #[arg(last = true, required = true, value_name = "JAVA")]
    command: Vec<OsString>,
}

impl Arguments {
    fn packages_or(&self, default: &[&str]) -> Vec<String> {
        if self.packages.is_empty() {
            return default.iter().map(|name| name.to_string()).collect();
        }
        self.packages.clone()
    }
}

pub(super) fn run(arguments: Arguments) -> Result<Verdict> {
    let is_recording = arguments.out.extension().is_some_and(|it| it.eq_ignore_ascii_case("cmr"));
    let plan = if is_recording { recording::plan(&arguments) } else { log::plan(&arguments) }?;
    let words: Vec<PathBuf> = arguments.command.iter().map(PathBuf::from).collect();
    let kind = if is_recording { FileKind::Recording } else { FileKind::WriteLog };
    let file = OutputFile::sparing(&arguments.out, kind, &words)?;
    let jdk = Jdk::find(&arguments.command[0])?;
    let Some(mut program) =
        Program::start(&jdk, &arguments.command[1..], &plan, Signals::new(signals::catch()?)?)?
    else {
        output::note("interrupted before the program started");
        return Ok(Verdict::Interrupted);
    };
    let record = if is_recording { recording::record } else { log::record };
    // A failure of ours is no reason to abandon the program, so it waits its turn.
    let recorded = record(&mut program, &file, &arguments);
    if let Err(error) = &recorded {
        if program.signals.have_come() && !program.feed.has_started() {
            program.wait()?;
            output::note("interrupted before the program started");
            return Ok(Verdict::Interrupted);
        }
        if !arguments.stop && program.is_running()? {
            warn(format!("recording has stopped: {error:#}"));
        }
    }
    finish(program, arguments.stop)?;
    recorded.map(|()| Verdict::Passed)
}

/// Feeds `sink` and shows its progress. Fails if what it got cannot be worth a file.
fn feed(program: &mut Program, sink: &mut impl Sink, arguments: &Arguments) -> Result<()> {
    // Lines rather than a bar, since the program shares the terminal.
    let mut last_line = Instant::now();
    program.record(sink, |sink, feed| {
        if last_line.elapsed() >= LINE_EVERY && feed.has_started() && !sink.has_enough() {
            output::note(format_args!(
                "progress: {} stores seen; {}",
                feed.seen(),
                sink.progress()
            ));
            last_line = Instant::now();
        }
    })?;
    let problems = program.feed.problems()?;
    if !program.feed.has_started() {
        let status = program.status()?.map(|status| format!(" ({status})")).unwrap_or_default();
        match problems {
            Some((_, reason)) => bail!("the recorder could not start: {reason}"),
            None => bail!(
                "java ended{status} before the recorder started; check its flags, \
                 and drop any that choose a collector other than G1"
            ),
        }
    }
    if let Some((classes, last)) = problems {
        warn(format!("the stores of some classes ({classes} in all) are missing: {last}"));
    }
    if sink.has_enough() || program.signals.have_come() {
        return Ok(());
    }
    let Some(status) = program.status()?.filter(|status| !status.success()) else { return Ok(()) };
    let (seen, out) = (program.feed.seen(), arguments.out.display());
    let is_early = seen <= arguments.skip.unwrap_or(START_UP_STORES);
    ensure!(
        !(is_early && arguments.out.exists()),
        "the program failed ({status}) before the window; {out} is unchanged"
    );
    // A mistyped class name leaves only the launcher's stores.
    let is_launchers = program.feed.has_only_jdk_stores() && seen <= START_UP_STORES;
    ensure!(!is_launchers, "the program failed ({status}) before any store of its own");
    Ok(())
}

fn finish(mut program: Program, stop: bool) -> Result<()> {
    let running = program.is_running()?;
    if stop {
        program.stop()?;
    } else if running && !program.signals.have_come() {
        output::note(
            "waiting for the program to end; Ctrl-C is safe now, and --stop does not wait",
        );
    }
    let is_ours_to_end = (stop || program.signals.have_come()) && running;
    match program.wait()? {
        None => warn(format!("the program, process {}, is still shutting down", program.id())),
        Some(status) if status.success() || is_ours_to_end => {}
        Some(status) => warn(format!("the program ended with {status}")),
    }
    Ok(())
}

fn warn(text: impl Display) {
    output::note(format_args!("warning: {text}"));
}

fn package(text: &str) -> Result<String> {
    let name = text.trim().trim_end_matches(".*");
    let is_letter = |letter: char| letter.is_alphanumeric() || "_$".contains(letter);
    let is_identifier = |part: &str| !part.is_empty() && part.chars().all(is_letter);
    ensure!(
        GROUPS.contains(&name) || name.split('.').all(is_identifier),
        "expected a name such as com.example, or @app"
    );
    Ok(name.to_owned())
}
