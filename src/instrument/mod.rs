//! The instrument: it times a workload behind a barrier, or tries to make one lose an entry.

pub mod conformance;
#[cfg(fuzzing)]
pub mod fuzzing;
pub(crate) mod measure;
pub(crate) mod registry;
pub(crate) mod stress;
