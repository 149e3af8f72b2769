//! The free regions, as runs of neighbours, so that no search walks the heap.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::heap::Region;

#[derive(Default)]
pub(crate) struct FreeList {
    /// Each run's end, by its start. No two runs touch.
    ends: BTreeMap<u32, u32>,
    /// Each run's length and start.
    by_length: BTreeSet<(u32, u32)>,
    regions: usize,
}

impl FreeList {
    pub(super) fn new(regions: usize) -> Self {
        let mut list = Self::default();
        list.add_run(0..regions as u32);
        list
    }

    pub(crate) fn regions(&self) -> usize {
        self.regions
    }

    pub(super) fn contains(&self, region: Region) -> bool {
        self.run_of(region.0).is_some()
    }

    pub(super) fn first(&self) -> Option<Region> {
        self.ends.first_key_value().map(|(&start, _)| Region(start))
    }

    pub(super) fn last(&self) -> Option<Region> {
        self.ends.last_key_value().map(|(_, &end)| Region(end - 1))
    }

    /// The first of the lowest `count` adjacent regions. It looks at one run of each length, and
    /// 65,536 regions have room for under 400 lengths.
    pub(super) fn find_run(&self, count: usize) -> Option<Region> {
        let shortest_from = |length: u32| self.by_length.range((length, 0)..).next();
        let runs = std::iter::successors(shortest_from(count as u32), |(length, _)| {
            shortest_from(length + 1)
        });
        runs.map(|&(_, start)| Region(start)).min()
    }

    /// Adds a region that is not free yet.
    pub(super) fn insert(&mut self, Region(region): Region) {
        let before = region.checked_sub(1).and_then(|before| self.take_run_of(before));
        let after = self.take_run_of(region + 1);
        self.add_run(
            before.map_or(region, |run| run.start)..after.map_or(region + 1, |run| run.end),
        );
    }

    /// Takes `count` adjacent free regions out.
    pub(super) fn remove(&mut self, Region(first): Region, count: usize) {
        let run = self.take_run_of(first).expect("only free regions are taken");
        self.add_run(run.start..first);
        self.add_run(first + count as u32..run.end);
    }

    fn run_of(&self, region: u32) -> Option<Range<u32>> {
        let (&start, &end) = self.ends.range(..=region).next_back()?;
        (region < end).then_some(start..end)
    }

    fn take_run_of(&mut self, region: u32) -> Option<Range<u32>> {
        let run = self.run_of(region)?;
        self.ends.remove(&run.start);
        self.by_length.remove(&(run.end - run.start, run.start));
        self.regions -= run.len();
        Some(run)
    }

    fn add_run(&mut self, run: Range<u32>) {
        if !run.is_empty() {
            self.ends.insert(run.start, run.end);
            self.by_length.insert((run.end - run.start, run.start));
            self.regions += run.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use rand_xoshiro::SplitMix64;
    use rand_xoshiro::rand_core::{RngCore, SeedableRng};

    use super::*;

    #[test]
    fn it_agrees_with_a_walk_of_the_regions() {
        const REGIONS: usize = 40;
        let (mut list, mut is_free) = (FreeList::new(REGIONS), [true; REGIONS]);
        let mut random = SplitMix64::seed_from_u64(1);
        let named = |index: usize| Region(index as u32);
        for _ in 0..5000 {
            let [region, count] = [REGIONS, 5].map(|bound| random.next_u32() as usize % bound);
            let count = count + 1;
            let run = is_free.windows(count).position(|run| !run.contains(&false));
            assert_eq!(list.find_run(count), run.map(named));
            assert_eq!(list.first(), is_free.iter().position(|&it| it).map(named));
            assert_eq!(list.last(), is_free.iter().rposition(|&it| it).map(named));
            assert_eq!(list.regions(), is_free.iter().filter(|&&it| it).count());
            assert_eq!(list.contains(named(region)), is_free[region]);
            if !is_free[region] {
                list.insert(named(region));
                is_free[region] = true;
            } else {
                let (first, count) =
                    run.filter(|_| region % 4 == 0).map_or((region, 1), |it| (it, count));
                list.remove(named(first), count);
                is_free[first..first + count].fill(false);
            }
        }
    }
}
