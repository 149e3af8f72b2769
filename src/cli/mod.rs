//! The command line. Each command has a file of its own.

mod output;

use std::process::ExitCode;

use clap::Parser;

/// Measures and verifies write barriers, card refinement and remembered sets.
#[derive(Parser)]
#[command(name = "cardmark", version)]
struct Arguments {}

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

fn dispatch(_arguments: Arguments) -> anyhow::Result<Verdict> {
    Ok(Verdict::Passed)
}
