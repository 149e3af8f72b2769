//! Records a window of a JVM program's reference stores.
//!
//! [`Jdk`] compiles the Java agent in `agent/`. A [`Program`] runs with it, and the agent fills a
//! [`Journal`], which a [`Recording`] turns into a write log.

mod jdk;
mod journal;
mod layout;
mod program;
mod recording;

pub(crate) use jdk::Jdk;
pub(crate) use journal::Journal;
pub(crate) use program::{Plan, Program};
pub(crate) use recording::Recording;
