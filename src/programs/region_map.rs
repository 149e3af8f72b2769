//! Which regions point into which, in a square of bounded size.

use itertools::Itertools;
use serde::Serialize;

/// Regions that are not in use have no row or column.
#[derive(Serialize)]
pub(crate) struct RegionMap {
    pub regions_per_cell: usize,
    /// The first region of each row, and so of each column.
    pub regions: Vec<u64>,
    /// By source, then by target.
    pub entries: Vec<Vec<u64>>,
}

impl RegionMap {
    /// `pairs` has a source's and a target's index in `places`, and a count.
    pub fn new(
        places: &[u64],
        most_cells: usize,
        pairs: impl Iterator<Item = (usize, usize, u64)>,
    ) -> Self {
        let regions_per_cell = places.len().div_ceil(most_cells).max(1);
        let regions = places.iter().copied().step_by(regions_per_cell).collect_vec();
        let mut entries = vec![vec![0; regions.len()]; regions.len()];
        for (source, target, count) in pairs {
            entries[source / regions_per_cell][target / regions_per_cell] += count;
        }
        Self { regions_per_cell, regions, entries }
    }

    /// The same from the regions' own numbers, of which those in no pair are left out.
    pub fn of_pairs(
        most_cells: usize,
        pairs: impl Iterator<Item = (usize, usize, u64)> + Clone,
    ) -> Self {
        let ends = pairs.clone().flat_map(|(source, target, _)| [source as u64, target as u64]);
        let places = ends.unique().sorted_unstable().collect_vec();
        let index = |region: usize| places.partition_point(|&place| place < region as u64);
        let pairs = pairs.map(|(source, target, count)| (index(source), index(target), count));
        Self::new(&places, most_cells, pairs)
    }
}
