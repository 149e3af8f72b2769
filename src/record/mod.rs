//! Records a JVM program's reference stores.
//!
//! [`Jdk`] compiles the Java agent in `agent/`, and a [`Program`] runs with it. The agent puts
//! events in shared memory, and a feed passes them to a [`Sink`]: [`Windows`] for a write log, or
//! [`Intervals`] for a recording. The agent reports only stores and region kinds. What else the
//! heap holds is read from outside the JVM, where no misreading can crash it.

mod feed;
mod gc_log;
mod intervals;
mod jdk;
mod layout;
mod objects;
mod program;
mod ring;
mod signals;
mod snapshot;
mod take;
mod vm;
mod windows;
mod write_log;

pub(crate) use feed::Sink;
pub(crate) use intervals::{Goal, Intervals, START_UP_STORES};
pub(crate) use jdk::Jdk;
pub(crate) use program::{Plan, Program, Start};
pub(crate) use signals::Signals;
pub(crate) use take::{Summary, Take};
pub(crate) use windows::{Window, Windows};
pub(crate) use write_log::WriteLog;

/// Why a temporary file could not be made or written, for a user who never asked for one.
fn temporary_trouble() -> String {
    let folder = std::env::temp_dir();
    format!("cannot write in the temporary directory {}; TMPDIR names another", folder.display())
}

#[cfg(test)]
mod tests;
