//! The size of a heap's regions, from where its objects start and end.
//!
//! In G1 and Shenandoah a region begins with an object, and no object crosses into the next
//! unless it starts a region itself. So objects cross the multiples of every smaller size, and
//! for every larger one some regions start halfway.

/// The sizes that are watched, as powers of two: from half of G1's least to its most.
const LEAST_SHIFT: u32 = 19;
const SIZES: usize = 11;

/// The starts of two spaces may be aligned by chance.
const FEWEST_REGIONS: u64 = 3;

/// Unless there is a gap before one, so many objects must start at odd multiples of a size. A few
/// do that by chance inside larger regions.
const CONVINCING_STARTS: u64 = 8;
const GAP: u64 = 4096;

#[derive(Clone, Copy, Default)]
struct Evidence {
    is_crossed: bool,
    /// The objects at multiples of this size.
    starts: u64,
    /// Those at odd multiples, and those of them that follow a gap.
    odd_starts: u64,
    odd_starts_after_gap: u64,
}

#[derive(Default)]
pub(super) struct Borders {
    sizes: [Evidence; SIZES],
    previous_end: u64,
}

impl Borders {
    /// Takes each object, which is known to reach `end` at least.
    #[inline]
    pub fn add(&mut self, start: u64, end: u64) {
        let previous_end = std::mem::replace(&mut self.previous_end, end);
        if (start - 1) >> LEAST_SHIFT == (end - 1) >> LEAST_SHIFT {
            return;
        }
        let follows_gap = start.abs_diff(previous_end) > GAP;
        for (shift, evidence) in (LEAST_SHIFT..).zip(&mut self.sizes) {
            if start.trailing_zeros() < shift {
                evidence.is_crossed |= start >> shift != (end - 1) >> shift;
            } else {
                let is_odd = start.trailing_zeros() == shift;
                evidence.starts += 1;
                evidence.odd_starts += u64::from(is_odd);
                evidence.odd_starts_after_gap += u64::from(is_odd && follows_gap);
            }
        }
    }

    /// The size that the addresses show, if they rule out both its half and its double.
    pub fn region_size(&self) -> Option<u64> {
        let is_shown = |&index: &usize| {
            let Evidence { is_crossed, starts, odd_starts, odd_starts_after_gap } =
                self.sizes[index];
            // ZGC has pages of several sizes, and the small ones start inside any larger grid.
            let strays: u64 = self.sizes[1..index].iter().map(|it| it.odd_starts_after_gap).sum();
            self.sizes[index - 1].is_crossed
                && !is_crossed
                && starts >= FEWEST_REGIONS.max(2 * strays)
                && (odd_starts >= CONVINCING_STARTS || odd_starts_after_gap > 0)
        };
        (1..SIZES).find(is_shown).map(|index| 1 << LEAST_SHIFT << index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    /// Fills each space, a start and a length, with objects of a thousandth of `MIB` or so.
    fn shown(spaces: impl IntoIterator<Item = (u64, u64)>) -> Option<u64> {
        let (mut borders, size) = (Borders::default(), 1000);
        for (start, length) in spaces {
            let starts = (0..length / size).map(|index| (1 << 32) + start + index * size);
            starts.for_each(|start| borders.add(start, start + size));
        }
        borders.region_size()
    }

    #[test]
    fn each_of_g1s_sizes_is_shown_by_a_few_regions() {
        for size in (0..10).map(|shift| MIB << shift) {
            assert_eq!(shown([(0, size), (size, size / 3), (7 * size, size / 100)]), Some(size));
        }
        assert_eq!(shown((0..16).map(|region| (region * 4 * MIB, 4 * MIB))), Some(4 * MIB));
    }

    #[test]
    fn a_heap_without_regions_shows_none() {
        assert_eq!(shown([(0, 300 * MIB)]), None);
        assert_eq!(shown([(0, 20 * MIB), (32 * MIB, 9 * MIB)]), None);
        assert_eq!(shown([(0, 90 * MIB), (171 * MIB, 60 * MIB), (240 * MIB, 5 * MIB)]), None);
        // ZGC's small pages, and a medium one whose objects end short of 16 MiB.
        assert_eq!(shown((16..48).map(|page| (page * 2 * MIB, MIB)).chain([(0, 9 * MIB)])), None);
        // Nor does one that is too empty to tell.
        assert_eq!(shown([(0, MIB), (8 * MIB, MIB), (24 * MIB, MIB)]), None);
    }
}
