//! What is run. `record` and `import` make a `recording`, and that, a `dump` or a generator is a
//! `workload`.

pub(crate) mod dump;
pub(crate) mod import;
pub(crate) mod record;
pub(crate) mod recording;
pub(crate) mod region_map;
pub mod workload;
