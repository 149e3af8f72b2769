//! The stopped world after a drain, in which the sets are complete.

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
        let world = refinery.safepoint.stop_the_world()?;
        refinery.drain(&world)?;
        Ok(Self { refinery, _world: world })
    }

    /// The remembered set of `target`, ascending.
    pub fn cards(&self, target: Region) -> Vec<Card> {
        let mut cards = Vec::new();
        self.read([target], |entry| cards.push(entry.card));
        cards.sort_unstable();
        cards
    }

    /// Visits each entry in the sets of `targets` once, in no particular order.
    pub fn read(&self, targets: impl IntoIterator<Item = Region>, mut visit: impl FnMut(Entry)) {
        self.refinery.sets.read().read(&self.region_set(targets), &mut visit);
    }

    /// Empties the sets of `targets`, as a collector does once it has evacuated them.
    pub fn clear(&mut self, targets: impl IntoIterator<Item = Region>) {
        self.refinery.sets.write().clear(&self.region_set(targets));
    }

    /// The memory that the sets take, directories included.
    pub fn remset_bytes(&self) -> usize {
        self.refinery.sets.read().bytes()
    }

    fn region_set(&self, regions: impl IntoIterator<Item = Region>) -> RegionSet {
        RegionSet::new(self.refinery.heap.geometry(), regions)
    }
}
