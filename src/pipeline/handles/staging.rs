//! What a pause offers to whoever stands in for a collector, and measures it.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;

use super::Pause;
use crate::heap::{Region, RegionKind};
use crate::pipeline::refine::Costs;
use crate::remset::{Entry, RemSet};

impl Pause<'_> {
    /// Gives each region its kind anew, with no slots and no marks. Nothing may be pending.
    pub(crate) fn lay_out(&mut self, kinds: &[RegionKind]) {
        let (heap, mut start) = (self.heap(), Region(0));
        for (region, &kind) in heap.geometry().all_regions().zip(kinds) {
            start = if kind == RegionKind::Continuation { start } else { region };
            heap.erase_slots(region);
            if kind != RegionKind::Free || heap.kind(region) != RegionKind::Free {
                self.refinery.reset_marks(region, kind);
            }
            heap.set_kind(region, kind, start);
        }
        heap.uncommit_free_regions();
    }

    pub(crate) fn with_sets<R>(&mut self, work: impl FnOnce(&mut dyn RemSet) -> R) -> R {
        work(&mut **self.refinery.sets.write())
    }

    /// Sorted `entries`, as they are when all sets are read.
    pub(crate) fn as_grouped<'e>(&self, entries: &'e [Entry]) -> Cow<'e, [Entry]> {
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
    pub(crate) fn clear_groups(&mut self, targets: &[Region]) {
        let names = self.set_names();
        let sets = self.region_set(targets.iter().map(|target| names[target.index()]));
        let regions = self.refinery.heap.geometry().all_regions();
        self.clear_evacuated(regions.filter(|region| sets.contains(names[region.index()])));
    }

    /// What has been learnt under a pause goal.
    pub(crate) fn costs(&self) -> Option<Costs> {
        self.refinery.costs()
    }

    /// Goes on from what another pipeline has learnt of the same work.
    pub(crate) fn assume(&mut self, costs: Costs) {
        self.refinery.assume(costs);
    }

    /// Has [`Pause::barrier_bytes`] count the queues from now on.
    pub(crate) fn forget_queues(&mut self) {
        self.refinery.backlog.most_bytes.store(0, Relaxed);
    }

    pub(crate) fn on_each_thread(&self, job: impl Fn() + Sync) {
        self.refinery.pool.broadcast(&job);
    }
}
