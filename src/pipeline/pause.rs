//! The stopped world after a drain, in which the sets are complete.

use std::time::Instant;

use crate::Result;
use crate::heap::{Card, Region};
use crate::refine::Refinery;
use crate::remset::{Entry, RegionSet};
use crate::safepoint::Stopped;

/// No mutator or worker runs, and nothing is pending, until this is dropped.
pub struct Pause<'a> {
    pub(crate) refinery: &'a Refinery,
    _world: Stopped<'a>,
}

impl<'a> Pause<'a> {
    pub(crate) fn begin(refinery: &'a Refinery) -> Result<Self> {
        let start = Instant::now();
        let world = refinery.safepoint.stop_the_world()?;
        refinery.drain(&world, start)?;
        Ok(Self { refinery, _world: world })
    }

    /// The remembered set of `target`, ascending.
    pub fn cards(&self, target: Region) -> Vec<Card> {
        let mut cards = Vec::new();
        self.read([target], |entry| cards.push(entry.card));
        cards.sort_unstable();
        cards
    }

    /// Visits each entry in the sets of `targets` once, in no particular order. A set that
    /// several of them [share](crate::Options::group) is read once, as the first one's.
    pub fn read(&self, targets: impl IntoIterator<Item = Region>, mut visit: impl FnMut(Entry)) {
        self.refinery.sets.read().read(&self.region_set(targets), &mut visit);
    }

    /// Empties the sets of `targets`, as a collector does once it has evacuated them. A shared
    /// set is kept until each region that has entries in it has been cleared.
    pub fn clear(&mut self, targets: impl IntoIterator<Item = Region>) {
        self.refinery.sets.write().clear(&self.region_set(targets));
    }

    /// The memory that the sets take, directories included.
    pub fn remset_bytes(&self) -> usize {
        self.refinery.sets.read().bytes()
    }

    /// For each region, the target that its entries have when all sets are read.
    pub(crate) fn set_names(&self) -> Vec<Region> {
        let own = || self.refinery.heap.geometry().all_regions().collect();
        self.refinery.groups.as_ref().map_or_else(own, |groups| groups.names())
    }

    /// Sorted `entries`, as they are when all sets are read.
    #[cfg(feature = "cli")]
    pub(crate) fn as_grouped<'e>(&self, entries: &'e [Entry]) -> std::borrow::Cow<'e, [Entry]> {
        if self.refinery.groups.is_none() {
            return entries.into();
        }
        let names = self.set_names();
        let named = entries.iter().map(|&it| Entry { target: names[it.target.index()], ..it });
        let mut named = Vec::from_iter(named);
        named.chunk_by_mut(|a, b| a.card == b.card).for_each(<[Entry]>::sort_unstable);
        named.dedup();
        named.into()
    }

    /// Empties the sets of `targets`, whoever shares them.
    #[cfg(feature = "cli")]
    pub(crate) fn clear_groups(&mut self, targets: &[Region]) {
        let names = self.set_names();
        let sets = self.region_set(targets.iter().map(|target| names[target.index()]));
        let regions = self.refinery.heap.geometry().all_regions();
        self.clear(regions.filter(|region| sets.contains(names[region.index()])));
    }

    fn region_set(&self, regions: impl IntoIterator<Item = Region>) -> RegionSet {
        RegionSet::new(self.refinery.heap.geometry(), regions)
    }
}
