//! The command line. Each command has a file of its own.

mod diff;
mod output;
mod record;
mod report;
mod units;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Measures and verifies write barriers, card refinement and remembered sets.
#[derive(Parser)]
#[command(name = "cardmark", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Turn result files into a page, a figure or a table
    Report(report::Arguments),
    /// Compare two result files, and exit 1 on a regression
    Diff(diff::Arguments),
    /// Record a write log from a JVM program
    Record(record::Arguments),
}

/// How a command ended, given that its input was good.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Verdict {
    Passed,
    /// A lost entry, a failed check or a regression.
    Failed,
}

/// Runs the command with this process's arguments, and returns its exit status.
pub fn main() -> ExitCode {
    match dispatch(Arguments::parse()) {
        Ok(Verdict::Passed) => ExitCode::SUCCESS,
        Ok(Verdict::Failed) => ExitCode::from(1),
        Err(error) => {
            output::note(format_args!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}

fn dispatch(arguments: Arguments) -> anyhow::Result<Verdict> {
    match arguments.command {
        Command::Report(arguments) => report::run(arguments),
        Command::Diff(arguments) => diff::run(arguments),
        Command::Record(arguments) => record::run(arguments),
    }
}
