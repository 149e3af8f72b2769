//! Young and mixed collections: copying the live objects out of a collection set, then freeing it.
//!
//! References into it are found through the mutators' roots and the root scan alone.

mod plab;
mod plan;
mod share;
mod worker;

use std::sync::atomic::AtomicBool;

use plan::{Fate, Plan, Supply};
use share::Shares;
use worker::{Findings, Worker};

use super::engine::World;
use crate::Scanned;
use crate::heap::{Region, Slot};
use crate::pipeline::refine::RootScan;
use crate::sync::Mutex;
use crate::sync::Ordering::Relaxed;

/// The pausing thread does this many slots alone, since that takes less than waking the others.
const SOLO_SLOTS: usize = 4096;

/// Each thread copies into regions of its own, so a heap with few to spare gets few threads.
const FREE_REGIONS_PER_THREAD: usize = 8;

/// Survivors may take this fraction of the young size. The rest are promoted.
const SURVIVOR_FRACTION: usize = 8;

/// Which young objects are promoted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tenure {
    /// Those that have survived a collection before.
    Survivors,
    All,
}

/// How the copying went.
struct Copied {
    /// As in [`Plan`].
    reached: Vec<AtomicBool>,
    /// It ran out of room. Some references then still lead to objects that have been copied, which
    /// a full collection puts right.
    has_failed: bool,
    was_parallel: bool,
    /// The slots outside young regions that now point to survivors.
    to_survivors: Vec<Slot>,
}

impl World<'_> {
    /// Evacuates the young regions and `old`, and tries to reclaim up to `most_humongous` objects.
    /// It falls back on a full collection for want of room.
    pub(super) fn evacuate(&mut self, old: &[Region], tenure: Tenure, most_humongous: usize) {
        if old.is_empty() {
            self.space.totals.young += 1;
        } else {
            self.space.totals.mixed += 1;
        }
        let was_parallel = self.empty_collection_set(old, tenure, most_humongous);
        self.space.totals.parallel += u64::from(was_parallel);
    }

    /// Adds to the evacuation that has just ended, so that nothing is young.
    pub(super) fn promote_survivors(&mut self) {
        if !self.space.survivors.is_empty() {
            self.empty_collection_set(&[], Tenure::All, 0);
        }
    }

    /// Says whether threads shared the work.
    fn empty_collection_set(
        &mut self,
        old: &[Region],
        tenure: Tenure,
        most_humongous: usize,
    ) -> bool {
        let humongous = self.space.humongous.len().min(most_humongous);
        let fates = self.fates(old, tenure, humongous);
        let collection_set = [&self.space.eden, &self.space.survivors, old].concat();
        let scan = self.pause.merge(&collection_set);
        if self.space.checks_roots {
            self.check_roots(&scan, &collection_set);
        }
        self.engine.refinery().groups.iter().for_each(|groups| groups.close(&collection_set));
        self.space.unfilled.retain(|region| !fates[region.index() + 1].moves());
        let Copied { reached, has_failed, was_parallel, to_survivors } =
            self.copy_live_objects(fates, &scan);
        if has_failed {
            self.space.totals.rescues += 1;
            self.compact();
        } else {
            self.free(&collection_set);
            self.reclaim_eagerly(humongous, |region| reached[region.index() + 1].load(Relaxed));
            // Only now, since nothing may be pending for a humongous object that has been freed.
            self.pause.remember_young(&to_survivors);
            self.space.renew_allowances();
        }
        was_parallel
    }

    fn check_roots(&self, scan: &RootScan<'_>, collection_set: &[Region]) {
        let found = Mutex::new(std::collections::HashSet::<Slot>::new());
        scan.scan_all(self.engine.refinery(), &|_, roots| found.lock().extend(roots));
        let found = found.lock();
        let missed =
            self.pause.roots(collection_set).iter().filter(|it| !found.contains(it)).count();
        assert!(missed == 0, "a collection's root scan missed {missed} roots");
    }

    /// Evacuates the young regions and `old`, which the caller chose.
    #[cfg(any(feature = "whitebox", cardmark_loom))]
    pub(crate) fn evacuate_chosen(&mut self, old: &[Region]) -> crate::Result<()> {
        let old = std::collections::BTreeSet::from_iter(old.iter().copied());
        for &region in &old {
            crate::ground::error::require!(
                region.index() < self.heap.geometry().regions()
                    && self.heap.kind(region) == crate::heap::RegionKind::Old,
                "region {region} is not old"
            );
        }
        if !old.is_empty() {
            // The marker holds references into old regions.
            self.abandon_marking();
        }
        self.marking.take_candidates(&old);
        self.evacuate(&Vec::from_iter(old), Tenure::Survivors, usize::MAX);
        Ok(())
    }

    fn fates(&self, old: &[Region], tenure: Tenure, humongous: usize) -> Vec<Fate> {
        let mut fates = vec![Fate::Stay; self.heap.geometry().regions() + 1];
        let mut set = |region: &Region, fate| fates[region.index() + 1] = fate;
        let of_eden = if tenure == Tenure::All { Fate::Promote } else { Fate::Survive };
        self.space.eden.iter().for_each(|region| set(region, of_eden));
        self.space.survivors.iter().chain(old).for_each(|region| set(region, Fate::Promote));
        self.space.humongous.range(..humongous).for_each(|it| set(&it.start, Fate::Humongous));
        fates
    }

    fn copy_live_objects(&mut self, fates: Vec<Fate>, scan: &RootScan<'_>) -> Copied {
        let merging = self.pause.elapsed();
        let refinery = self.engine.refinery();
        let threads =
            refinery.pool.threads().min(self.space.free.regions() / FREE_REGIONS_PER_THREAD);
        let survivor_regions = self.space.young_regions.div_ceil(SURVIVOR_FRACTION);
        let plan = Plan {
            refinery,
            reached: fates.iter().map(|_| AtomicBool::new(false)).collect(),
            fates,
            scan,
            supply: Mutex::new(Supply { space: &mut self.space, survivor_regions }),
            has_failed: AtomicBool::new(false),
        };
        let mut solo = Worker::<true>::new(&plan);
        self.engine.roots.update(|object| solo.visit_root(object));
        let next_piece = solo.work_alone(if threads > 1 { SOLO_SLOTS } else { usize::MAX });
        let (slots, mut found) = solo.finish();
        let was_parallel = !slots.is_empty() || next_piece < scan.pieces();
        if was_parallel {
            let shares = Shares::new(slots, next_piece..scan.pieces(), threads);
            let work = |_: &()| Worker::<false>::new(&plan).work(&shares);
            found.add_side_by_side(refinery.pool.map(&vec![(); threads], work));
        }
        let Findings { mut finder, to_survivors, repeats, scanning } = found;
        let (reached, has_failed) = (plan.reached, plan.has_failed.into_inner());
        let time = merging + scanning;
        self.scanned.get_or_insert(Scanned {
            roots: finder.roots - repeats,
            cards: scan.cards(),
            time,
        });
        self.pause.end_scan(scan, time);
        self.pause.put_off.append(&mut finder.put_off);
        Copied { reached, has_failed, was_parallel, to_survivors }
    }
}
