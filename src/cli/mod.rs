//! The command line. Each command has a file of its own.

mod compare;
mod diff;
mod examples;
mod import;
mod inspect;
mod list;
mod output;
mod output_file;
mod progress;
mod record;
mod replay;
mod report;
mod run;
mod selection;
mod signals;
mod stand_ins;
mod stress;
mod study;
mod sweep;
mod units;
mod values;
mod warnings;

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use crate::Error;
pub use crate::instrument::registry::Registry;

/// Measures and verifies write barriers, card refinement and remembered sets.
///
/// With no command, it runs `run`.
#[derive(Parser)]
#[command(name = "cardmark", version, args_conflicts_with_subcommands = true)]
#[command(after_help = examples::ALL)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: run::Arguments,
}

#[derive(Subcommand)]
enum Command {
    /// Measure each combination of settings, and verify every round
    #[command(after_help = examples::RUN)]
    Run(Box<run::Arguments>),
    /// Send a write log through the pipeline, and print its remembered sets
    #[command(after_help = examples::REPLAY)]
    Replay(replay::Arguments),
    /// Look for lost entries on real threads
    #[command(after_help = examples::STRESS)]
    Stress(Box<stress::Arguments>),
    /// Name the barriers, remembered sets and workloads
    List(list::Arguments),
    /// Turn result files into a page, a figure or a table
    #[command(after_help = examples::REPORT)]
    Report(report::Arguments),
    /// Compare two result files, and exit 1 on a regression
    #[command(after_help = examples::DIFF)]
    Diff(diff::Arguments),
    /// Run two cardmark binaries in alternation, and exit 1 on a regression
    #[command(after_help = examples::COMPARE)]
    Compare(Box<compare::Arguments>),
    /// Record a JVM program's reference stores
    Record(record::Arguments),
    /// Turn any runtime's text log of raw addresses into a recording
    #[command(after_help = examples::IMPORT)]
    Import(import::Arguments),
    /// Describe a recording, a heap dump or a write log: which lines or classes cause the work
    #[command(after_help = examples::INSPECT)]
    Inspect(inspect::Arguments),
    /// Print a shell's completion script
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: Shell },
}

/// The exit status after a signal.
const INTERRUPTED: u8 = 130;

/// How a command ended, given that its input was good.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Verdict {
    Passed,
    /// A lost entry, a failed check or a regression.
    Failed,
    /// Stopped by a signal, with nothing failed until then.
    Interrupted,
}

/// Runs the command with this process's arguments, and returns its exit status.
pub fn main(registry: &Registry) -> ExitCode {
    let Arguments { command, run } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        // It quotes what was typed, which must be escaped.
        Err(error) if error.use_stderr() => {
            output::note(error.render().to_string().trim_end());
            return ExitCode::from(2);
        }
        Err(help) => help.exit(),
    };
    let command = command.unwrap_or(Command::Run(Box::new(run)));
    // A registered set can also panic on this thread, while it is read or cleared.
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| dispatch(command, registry)));
    match outcome.unwrap_or(Ok(Verdict::Failed)) {
        Ok(Verdict::Passed) => ExitCode::SUCCESS,
        Ok(Verdict::Failed) => ExitCode::from(1),
        Ok(Verdict::Interrupted) => ExitCode::from(INTERRUPTED),
        Err(error) => {
            output::note(format_args!("error: {error:#}"));
            ExitCode::from(if is_failed_check(&error) { 1 } else { 2 })
        }
    }
}

fn is_failed_check(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Error::MutatorPanicked | Error::RefinementPanicked))
}

fn dispatch(command: Command, registry: &Registry) -> anyhow::Result<Verdict> {
    match command {
        Command::Run(arguments) => run::run(*arguments, registry),
        Command::Replay(arguments) => replay::run(arguments, registry),
        Command::Stress(arguments) => stress::run(*arguments, registry),
        Command::List(arguments) => list::run(arguments, registry),
        Command::Report(arguments) => report::run(arguments),
        Command::Diff(arguments) => diff::run(arguments),
        Command::Compare(arguments) => compare::run(*arguments),
        Command::Record(arguments) => record::run(arguments),
        Command::Import(arguments) => import::run(arguments),
        Command::Inspect(arguments) => inspect::run(arguments),
        Command::Completions { shell } => print_completions(shell),
    }
}

fn print_completions(shell: Shell) -> anyhow::Result<Verdict> {
    // The generator panics if its writer fails, as a closed pipe would.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "cardmark", &mut script);
    output::print(String::from_utf8(script)?.trim_end())?;
    Ok(Verdict::Passed)
}
