//! The regions that a collector reads or clears together.

use crate::ground::bits;
use crate::heap::{Geometry, Region};

/// A set of a heap's regions.
#[derive(Clone, Debug)]
pub struct RegionSet {
    words: Vec<u64>,
    members: Vec<Region>,
}

impl RegionSet {
    /// Those of `regions` that a heap of `geometry` has.
    pub fn new(geometry: Geometry, regions: impl IntoIterator<Item = Region>) -> Self {
        let mut words = vec![0; geometry.regions().div_ceil(64)];
        for region in regions.into_iter().filter(|region| region.index() < geometry.regions()) {
            words[region.index() / 64] |= 1 << (region.0 % 64);
        }
        let members = (0..words.len())
            .flat_map(|index| {
                bits::ones(words[index]).map(move |bit| Region((index * 64 + bit) as u32))
            })
            .collect();
        Self { words, members }
    }

    /// Whether `region` is a member.
    #[inline]
    pub fn contains(&self, region: Region) -> bool {
        self.words.get(region.index() / 64).is_some_and(|word| word >> (region.0 % 64) & 1 == 1)
    }

    /// The members, ascending.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Region> {
        self.members.iter().copied()
    }
}
