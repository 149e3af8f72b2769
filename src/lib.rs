//! Measures and verifies a garbage collector's concurrent remembered-set pipeline.

#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "cli")]
mod measure;
#[cfg(feature = "cli")]
mod record;
#[cfg(feature = "cli")]
mod report;
