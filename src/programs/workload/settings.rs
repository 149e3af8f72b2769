//! What an outside workload is told.

use super::Shape;

/// What the command line says to a workload.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The number of mutators, which share a round's stores evenly.
    pub mutators: usize,
    /// For whatever is random.
    pub seed: u64,
    /// The bytes in a region.
    pub region_size: u64,
}

impl Settings {
    pub(super) fn of(shape: &Shape) -> Self {
        Self { mutators: shape.mutators, seed: shape.seed, region_size: shape.region }
    }
}
