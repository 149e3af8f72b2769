//! When to collect, and what.

use super::engine::{Collection, Engine, Era, Path, World};
use super::evacuate::Tenure;
use crate::heap::{Region, WORD};
use crate::{Error, Result};

/// Marking begins once old and humongous regions are this many hundredths of the heap.
const MARKING_THRESHOLD: usize = 45;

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
                    world.evacuate(&old, Tenure::Survivors);
                }
                _ => world.evacuate(&[], Tenure::Survivors),
            }
            Ok(())
        })
    }

    /// Collects for a parked mutator that found no room for `words` during `era`. It then tries
    /// again, and may find that others were quicker.
    pub(super) fn make_room(&self, words: usize, era: Era) -> Result<()> {
        let _gate = self.gate.lock();
        if self.era() != era {
            return Ok(());
        }
        self.pause(|world| world.make_room(words))
    }
}

impl World<'_> {
    fn make_room(&mut self, words: usize) -> Result<()> {
        let full_collections = self.space.totals.full;
        if self.should_mark() {
            self.begin_marking();
        } else {
            let old = self.next_candidates();
            self.evacuate(&old, Tenure::Survivors);
        }
        let is_compact = self.space.totals.full > full_collections;
        if !self.space.has_room_for(words) && !is_compact && !self.engine.is_blocked(Path::Full) {
            self.compact();
        }
        if !self.space.has_room_for(words) {
            return Err(Error::OutOfMemory { bytes: words as u64 * WORD });
        }
        Ok(())
    }

    fn should_mark(&self) -> bool {
        let (space, regions) = (&self.space, self.heap.geometry().regions());
        let old = regions - space.free.len() - space.eden.len() - space.survivors.len();
        old * 100 >= regions * MARKING_THRESHOLD
            && space.candidates.is_empty()
            && !self.marking.is_under_way()
            && !self.engine.is_blocked(Path::Marking)
    }

    /// The emptiest candidates, up to half the young size in live words and at least one.
    fn next_candidates(&mut self) -> Vec<Region> {
        let regions = self.space.young_regions.min(self.space.free.len() / 2);
        let mut budget = (regions << self.heap.geometry().region_shift) / 2;
        let mut chosen = Vec::new();
        while let Some((region, live)) =
            self.space.candidates.pop_if(|&mut (_, live)| live <= budget || chosen.is_empty())
        {
            budget = budget.saturating_sub(live);
            chosen.push(region);
        }
        chosen
    }
}
