//! Where results go: stdout, stderr, and files. Whatever is printed is escaped here, so that no
//! name in a file or a flag can steer the terminal.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};

pub use super::output_file::OutputFile;
use crate::support::text::escaped;

/// Prints a result and a newline. A reader that has left is no error, and changes no exit status.
pub fn print(text: impl Display) -> Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match writeln!(stdout, "{}", escaped(&text.to_string())).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

/// Prints a line of progress, a warning or an error.
pub fn note(text: impl Display) {
    // With stderr closed there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{}", escaped(&text.to_string()));
}
