//! When to collect, and what.

use super::engine::{Engine, Era, Path, World};
use super::evacuate::Tenure;
use super::space::Space;
use super::totals::Collection;
use crate::heap::{Region, RegionKind, WORD};
use crate::{Error, Result};

/// Marking begins once old and humongous regions are this many hundredths of the heap.
const MARKING_THRESHOLD: usize = 45;

/// A pause that allocation starts tries to reclaim the new humongous objects, and this many of the
/// others in turn. It then does not grow with their number.
const OLDER_HUMONGOUS: usize = 256;

impl Engine {
    pub(crate) fn collect(&self, kind: Collection) -> Result<()> {
        if kind == Collection::Marking {
            return self.mark_once();
        }
        self.pause(|world| {
            match kind {
                Collection::Full if self.is_blocked(Path::Full) => {
                    return Err(Error::Blocked("full collection"));
                }
                Collection::Full => world.compact(),
                Collection::Mixed => {
                    let old = world.next_candidates();
                    world.evacuate(&old, Tenure::Survivors, usize::MAX);
                }
                _ => world.evacuate(&[], Tenure::Survivors, usize::MAX),
            }
            Ok(())
        })
    }

    /// Collects for a parked mutator that found no room for `words` during `era`. It then tries
    /// again, and may find that others were quicker.
    pub(super) fn make_room(&self, words: usize, era: Era) -> Result<()> {
        let _gate = self.gate.lock();
        if self.era() != era || self.await_reservations(Space::is_eden_all_reserved) {
            return Ok(());
        }
        let mut is_rationed = false;
        let outcome = self.pause(|world| {
            let outcome = world.make_room(words);
            is_rationed = outcome.is_err() && world.space.has_reservations();
            world.space.is_rationed = is_rationed;
            outcome
        });
        if !is_rationed {
            return outcome;
        }
        // No collection can move or free what is still being zeroed. Others begin nothing new
        // meanwhile, so the second verdict is final.
        self.await_reservations(Space::has_reservations);
        self.pause(|world| {
            world.space.is_rationed = false;
            world.make_room(words)
        })
    }
}

impl World<'_> {
    fn make_room(&mut self, words: usize) -> Result<()> {
        let full_collections = self.space.totals.full;
        let old = self.next_candidates();
        let may_mark = old.is_empty()
            && !self.marking.is_under_way()
            && !self.engine.is_blocked(Path::Marking);
        // This pause cannot free those, so marking is certain, and survivors need only one copy.
        let must_mark = may_mark && self.calls_for_marking(self.space.old_regions);
        let tenure = if must_mark { Tenure::All } else { Tenure::Survivors };
        self.evacuate(&old, tenure, self.space.young_regions + OLDER_HUMONGOUS);
        let is_compact = self.space.totals.full > full_collections;
        let young_or_free = self.space.survivors.len() + self.space.free.regions();
        let occupied = self.heap.geometry().regions() - young_or_free;
        if may_mark && !is_compact && self.calls_for_marking(occupied) {
            self.begin_marking();
        }
        if !self.space.has_room_for(words) && !is_compact && !self.engine.is_blocked(Path::Full) {
            self.compact();
        }
        if !self.space.has_room_for(words) {
            return Err(Error::OutOfMemory { bytes: words as u64 * WORD });
        }
        Ok(())
    }

    fn calls_for_marking(&self, regions: usize) -> bool {
        regions * 100 >= self.heap.geometry().regions() * MARKING_THRESHOLD
    }

    /// The emptiest candidates with their groups, up to half the young size in live words and at
    /// least one. There are none until marking has ended, and their sets are complete.
    fn next_candidates(&mut self) -> Vec<Region> {
        let regions = self.space.young_regions.min(self.space.free.regions() / 2);
        let mut budget = (regions << self.heap.geometry().region_shift) / 2;
        let mut chosen = Vec::new();
        while !self.marking.is_under_way()
            && let Some(emptiest) = self.marking.candidates.last()
        {
            let group = self.group_of(emptiest.region);
            let live_words = group.iter().map(|&region| self.live_words(region)).sum();
            if live_words > budget && !chosen.is_empty() {
                break;
            }
            budget = budget.saturating_sub(live_words);
            for region in &group {
                let candidates = &mut self.marking.candidates;
                candidates
                    .iter()
                    .rposition(|it| it.region == *region)
                    .map(|it| candidates.remove(it));
            }
            chosen.extend(group);
        }
        chosen
    }

    /// The old regions that share a set with `region`, and so are evacuated with it.
    fn group_of(&self, region: Region) -> Vec<Region> {
        let has_set = |it| self.heap.kind(it) == RegionKind::Old && self.heap.is_tracked(it);
        match &self.engine.refinery().groups {
            Some(groups) if has_set(region) => {
                groups.old_group(region).filter(|&it| has_set(it)).collect()
            }
            _ => vec![region],
        }
    }

    /// All that a region holds counts as live, unless it is a candidate.
    fn live_words(&self, region: Region) -> usize {
        let candidate = self.marking.candidates.iter().rfind(|it| it.region == region);
        candidate.map_or_else(|| self.space.used(region).len(), |it| it.live_words)
    }
}
