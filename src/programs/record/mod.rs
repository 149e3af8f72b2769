//! Records a JVM program's reference stores.
//!
//! A JDK compiles the Java agent in `agent/`, and a [`Program`] runs with it. The agent puts events
//! in shared memory, and a feed passes them to [`Intervals`]. The agent reports only stores and
//! region kinds. What else the heap holds is read from outside the JVM, where no misreading can
//! crash it.

mod alone;
mod feed;
mod gc_log;
mod intervals;
mod jdk;
mod launch;
mod notes;
mod objects;
mod processes;
mod program;
mod ring;
mod signals;
mod snapshot;
mod spool;
mod take;
mod vm;

pub(crate) use alone::Alone;
pub(crate) use feed::{Feed, Sink};
pub(crate) use intervals::{Goal, Intervals, START_UP_STORES};
pub(crate) use launch::Launch;
pub(crate) use notes::Notes;
pub(crate) use program::{Program, Start};
pub(crate) use signals::Signals;
pub(crate) use take::{Summary, Take};

/// Why a temporary file could not be made or written, for a user who never asked for one.
fn temporary_trouble() -> String {
    let folder = std::env::temp_dir();
    format!("cannot write in the temporary directory {}; TMPDIR names another", folder.display())
}

#[cfg(test)]
mod tests;
