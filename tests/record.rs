//! `cardmark record`. The tests in `jdk` and `recordings` need a real JDK, and `.ci/record` runs them.
#![cfg(feature = "cli")]

#[path = "record/jdk.rs"]
mod jdk;
#[path = "record/mock.rs"]
mod mock;
#[path = "record/recordings.rs"]
mod recordings;
#[path = "record/run.rs"]
mod run;
