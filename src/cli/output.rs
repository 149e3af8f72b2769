//! Where results go: stdout, stderr, and files.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};

pub use super::output_file::OutputFile;

/// Prints a result and a newline. A reader that has left is no error, and changes no exit status.
pub fn print(text: impl Display) -> Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match writeln!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

/// Prints a line of progress, a warning or an error.
pub fn note(text: impl Display) {
    // With stderr closed there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{text}");
}
