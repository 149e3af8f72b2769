//! `cardmark record`: a recording from a JVM program.

mod cue;
mod doubts;
mod own_time;

use std::ffi::OsString;
use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

use self::cue::Cue;
use super::output::{self, OutputFile};
use super::{Verdict, signals, units};
use crate::programs::record::{
    Feed, Goal, Intervals, Launch, Program, START_UP_STORES, Signals, Sink, Start, Summary,
};
use crate::programs::recording::{Roots, roots_in};
use crate::support::input::FileKind;
use crate::support::text::printable;

/// They stand for every class that is not the JDK's own, and every one that is.
const GROUPS: [&str; 2] = ["@app", "@jdk"];
/// Within the format's limit for one interval.
const MOST_STORES: u64 = 1_000_000_000;
const LINE_EVERY: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(after_help = "\
Needs JDK 24 or later. A jar that was built for an older one runs there too.

Examples:
  cardmark record --out app.cmr -- java -jar app.jar
  cardmark record --out db.cmr --after 30s --collections 5 --stop -- ./start.sh
  cardmark record --out busy.cmr --on enter -- clojure app.clj
  cardmark record --out tests.cmr --jvm surefire -- mvn test
  cardmark run --trace app.cmr")]
pub(super) struct Arguments {
    /// The recording to write, such as app.cmr
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// Whole intervals to record, each from one collection to the next
    #[arg(long, value_name = "N", value_parser = units::count, default_value = "3")]
    collections: u64,

    /// Time to let pass first, such as 30s
    #[arg(long, value_name = "DURATION", value_parser = units::duration, conflicts_with = "skip")]
    after: Option<Duration>,

    /// Begin when you say so
    #[arg(long, value_name = "CUE", conflicts_with_all = ["after", "skip"])]
    on: Option<Cue>,

    /// Stores to let pass first [default: 1M, or 16 collections if those come sooner]
    #[arg(long, value_name = "N", value_parser = units::count)]
    skip: Option<u64>,

    /// The most stores to record
    #[arg(long, value_name = "N", value_parser = units::count, default_value = "1G")]
    count: u64,

    /// Record stores made by these packages or classes; @app is all code outside the JDK, and @jdk
    /// the rest
    #[arg(long, value_name = "LIST", value_parser = package, value_delimiter = ',')]
    #[arg(default_value = "@app,@jdk")]
    packages: Vec<String>,

    /// Your packages or classes, whose lines are named as a library's callers [default: the main
    /// jar, and code in no jar]
    #[arg(long, value_name = "LIST", value_parser = package, value_delimiter = ',')]
    own: Vec<String>,

    /// The longest to spend on timing the program after it has been recorded; 0s skips that
    #[arg(long, value_name = "DURATION", value_parser = units::duration, default_value = "30s")]
    time_alone: Duration,

    /// Of several JVMs, record the first whose main class or jar has this in its name
    #[arg(long, value_name = "NAME")]
    jvm: Option<String>,

    /// End the program once the file is written, rather than wait for it
    #[arg(long)]
    stop: bool,

    /// java and its arguments, or any command that starts a JVM
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Arguments {
    fn check(&self) -> Result<()> {
        ensure!(self.collections > 0, "--collections must be at least 1");
        ensure!((1..=MOST_STORES).contains(&self.count), "--count must be from 1 to 1G");
        ensure!(!self.jvm.iter().any(|name| name.contains('"')), "--jvm cannot hold a quote");
        Ok(())
    }

    fn goal(&self) -> Goal {
        let skips_start_up = self.skip.is_none() && self.after.is_none() && self.on.is_none();
        Goal { collections: self.collections, most_stores: self.count, skips_start_up }
    }
}

pub(super) fn run(arguments: Arguments) -> Result<Verdict> {
    arguments.check()?;
    let words: Vec<PathBuf> = arguments.command.iter().map(PathBuf::from).collect();
    let file = OutputFile::sparing(&arguments.out, FileKind::Recording, &words)?;
    let launch = Launch {
        words: arguments.command.clone(),
        jvm: arguments.jvm.clone(),
        packages: arguments.packages.clone(),
        own: arguments.own.clone(),
    };
    let start = match (arguments.on, arguments.after) {
        (Some(cue), _) => Start::On(cue.listen()?),
        (_, Some(delay)) => Start::After(delay),
        _ => Start::AtStore(arguments.skip.unwrap_or(0)),
    };
    let (jdk, signals) = (launch.jdk()?, Signals::new(signals::catch()?)?);
    let Some(mut program) = Program::start(&jdk, &launch, start, signals)? else {
        output::note("interrupted before the program started");
        return Ok(Verdict::Interrupted);
    };
    if let Some(cue) = arguments.on {
        output::note(format_args!("{} begins the recording", cue.deed()));
    }
    // A failure of ours is no reason to abandon the program, so it waits its turn.
    let recorded = feed(&mut program, &launch, &arguments)
        .and_then(|intervals| write(intervals, &mut program, &file, &arguments));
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

/// Records, and shows its progress. Fails if what it got cannot be worth a file.
fn feed(program: &mut Program, launch: &Launch, arguments: &Arguments) -> Result<Intervals> {
    let mut intervals = Intervals::new(arguments.goal(), program.signals.clone());
    // Lines rather than a bar, since the program shares the terminal.
    let mut last_line = Instant::now();
    let mut is_named = launch.is_direct();
    program.record(&mut intervals, |intervals, feed| {
        if !is_named && feed.has_started() {
            let name = feed.notes().unwrap_or_default().program;
            let hint = if launch.jvm.is_none() { "; --jvm NAME takes a later one" } else { "" };
            output::note(format_args!("took the JVM of {}{hint}", printable(&name)));
            is_named = true;
        }
        // They would scroll away the line that says how to begin.
        let awaits_cue = arguments.on.is_some() && feed.is_skipping();
        if last_line.elapsed() >= LINE_EVERY && !intervals.has_enough() && !awaits_cue {
            output::note(format_args!("progress: {}", printable(&progress(intervals, feed))));
            last_line = Instant::now();
        }
    })?;
    if !program.feed.has_started() {
        let cause = doubts::no_jvm(launch, &program.feed.notes()?, program.status());
        return Err(anyhow!("{}", printable(&cause)));
    }
    if intervals.has_enough() || program.signals.have_come() {
        return Ok(intervals);
    }
    let Some(status) = program.status().filter(|it| !it.success()) else { return Ok(intervals) };
    let (seen, out) = (program.feed.seen(), arguments.out.display());
    let is_early = seen <= arguments.skip.unwrap_or(START_UP_STORES);
    ensure!(
        !(is_early && arguments.out.exists()),
        "the program failed ({status}) within the skip; {out} is unchanged"
    );
    // A mistyped class name leaves only the launcher's stores.
    let is_launchers = program.feed.has_only_jdk_stores() && seen <= START_UP_STORES;
    ensure!(!is_launchers, "the program failed ({status}) before any store of its own");
    Ok(intervals)
}

fn progress(intervals: &Intervals, feed: &Feed) -> String {
    if feed.has_started() {
        return format!("{} stores seen; {}", feed.seen(), intervals.progress());
    }
    let refusal = feed.notes().unwrap_or_default().refusals.pop();
    let refusal = refusal.map(|refusal| format!("; cannot record {refusal}")).unwrap_or_default();
    format!("waiting for a JVM{refusal}")
}

fn write(
    intervals: Intervals,
    program: &mut Program,
    file: &OutputFile,
    arguments: &Arguments,
) -> Result<()> {
    let notes = program.feed.notes()?;
    doubts::of_agent(&notes, &program.feed).for_each(warn);
    let take = intervals.finish(&mut program.feed)?.with_context(|| {
        let start = match (arguments.after, arguments.skip, arguments.on) {
            (Some(after), ..) => format!(", and --after is {after:?}"),
            (_, Some(skip), _) => format!(", and --skip is {skip}"),
            (.., Some(cue)) => format!(", with none after {}", cue.deed()),
            _ => String::new(),
        };
        let (seen, packages) = (program.feed.seen(), arguments.packages.join(","));
        format!("nothing was recorded: the program ended after {seen} stores in {packages}{start}")
    })?;
    let doubts = doubts::of_take(&take, &arguments.goal(), program.signals.have_come());
    let (stores, threads) = (take.stores, take.threads());

    let jvm = own_time::measure(program, &take.intervals, arguments.time_alone)?;
    let (mut recording, summaries) = take.finish(Some(jvm))?;
    file.replace(|writer| Ok(io::copy(&mut recording, writer).map(drop)?))?;
    let roots = roots_in(recording)?;
    summaries.iter().zip(&roots).zip(1..).map(describe).for_each(output::note);
    doubts.into_iter().chain(doubts::of_roots(&roots)).for_each(warn);
    output::note(format_args!(
        "wrote {} from {} (intervals: {}, stores: {stores}, threads: {threads})",
        arguments.out.display(),
        printable(&notes.program),
        summaries.len()
    ));
    Ok(())
}

fn describe(((interval, roots), number): ((&Summary, &Roots), u32)) -> String {
    let Summary { stores, cards, vm_cards, is_whole, .. } = *interval;
    let part = if is_whole { "" } else { " (in part)" };
    let beside =
        |count: Option<u64>| count.map(|it| format!(" (HotSpot: {it})")).unwrap_or_default();
    format!(
        "interval {number}{part}: {stores} stores dirty {cards} cards{} and leave {} roots{}",
        beside(vm_cards),
        roots.roots,
        beside(roots.vm_roots)
    )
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
    if let Some(process) = program.wait()? {
        warn(format!("the program, process {}, is still shutting down", process.as_raw_nonzero()));
    } else if let Some(status) = program.status().filter(|it| !it.success() && !is_ours_to_end) {
        warn(format!("the program ended with {status}"));
    }
    if program.feed.has_started() {
        doubts::of_choice(&program.feed.notes()?).into_iter().for_each(warn);
    }
    Ok(())
}

fn warn(text: impl Display) {
    output::note(format_args!("warning: {}", printable(&text.to_string())));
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
