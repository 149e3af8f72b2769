//! `cardmark record`. The tests outside `mock` need a real JDK, and `.ci/record` runs them.
#![cfg(feature = "cli")]

#[path = "record/commands.rs"]
mod commands;
#[path = "record/jdk.rs"]
mod jdk;
#[path = "record/mock.rs"]
mod mock;
#[path = "record/recordings.rs"]
mod recordings;
#[path = "record/run.rs"]
mod run;
#[path = "record/software.rs"]
mod software;
