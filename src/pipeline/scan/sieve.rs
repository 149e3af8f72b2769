//! A test, in a few vector instructions, of whether a reference may point into some regions.

use crate::heap::Geometry;

const GRANULES: usize = 256;

/// A bit for each of 256 equal granules, from the lowest of the regions to past the highest. It
/// lets through every reference into them, and those into regions that share a granule with one.
#[derive(Clone, Copy, Default)]
#[cfg_attr(
    any(cardmark_loom, not(any(target_arch = "x86_64", target_arch = "aarch64"))),
    allow(dead_code)
)]
pub(crate) struct Sieve {
    /// A reference's granule is its distance above `lowest`, shifted right.
    pub(crate) lowest: u32,
    pub(crate) shift: u32,
    /// Granule `g` is in word `g % 8`, at `g / 8` bits below the top. So one permutation and one
    /// shift left bring it to a lane's sign, and a granule out of range shifts everything out.
    pub(crate) bits: [u32; 8],
}

impl Sieve {
    /// For the regions whose `flags` have any of `wanted`. The first flags are null's.
    pub(crate) fn new(geometry: Geometry, flags: &[u8], wanted: u8) -> Self {
        let is_wanted = |flags: &u8| flags & wanted != 0;
        let Some(first) = flags.iter().position(is_wanted) else { return Self::default() };
        let span = flags.iter().rposition(is_wanted).unwrap_or(first) + 1 - first;
        let coarseness = span.div_ceil(GRANULES).next_power_of_two().ilog2();
        let mut bits = [0; 8];
        for (granule, flags) in flags[first..first + span].chunks(1 << coarseness).enumerate() {
            bits[granule % 8] |= u32::from(flags.iter().any(is_wanted)) << (31 - granule / 8);
        }
        let lowest = (first << geometry.region_shift) as u32;
        Self { lowest, shift: geometry.region_shift + coarseness, bits }
    }
}
