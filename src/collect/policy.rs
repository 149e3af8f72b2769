//! When to collect, and how hard to try for a mutator that has run out of room.

use super::engine::{Engine, Era, Path, World};
use super::evacuate::Tenure;
use super::mark::Phase;
use super::space::Space;
use super::totals::Collection;
use crate::heap::WORD;
use crate::{Error, Result};

/// A pause that allocation starts tries to reclaim the new humongous objects, and this many of the
/// others in turn. It then does not grow with their number.
const OLDER_HUMONGOUS: usize = 256;

/// An allocation that has failed, over the pauses that it takes to make room for it.
struct Request {
    words: usize,
    /// The markings that had begun before its first pause.
    earlier_cycles: Option<u64>,
    /// It waits for one that is under way, which keeps what has died since, and for one of its own.
    markings_left: usize,
}

/// What must end before a request's next pause. Other mutators take no region meanwhile.
enum Wait {
    /// No collection can move or free what is still being zeroed.
    Reservations,
    Marking,
}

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
        let mut request = Request { words, earlier_cycles: None, markings_left: 2 };
        loop {
            let mut wait = None;
            self.pause(|world| {
                world.space.is_rationed = false;
                wait = world.make_room(&mut request)?;
                world.space.is_rationed = wait.is_some();
                Ok(())
            })?;
            match wait {
                Some(Wait::Reservations) => _ = self.await_reservations(Space::has_reservations),
                Some(Wait::Marking) => self.advance_marking()?,
                None => return Ok(()),
            }
        }
    }
}

impl World<'_> {
    /// Tries each way to free memory, from the cheapest, until the object fits and leaves room to
    /// evacuate into. A full collection is only for an object that does not fit at all.
    fn make_room(&mut self, request: &mut Request) -> Result<Option<Wait>> {
        let (words, full_collections) = (request.words, self.space.totals.full);
        let is_compact = |world: &Self| world.space.totals.full > full_collections;
        let is_short = |world: &Self| !world.space.has_ample_room_for(words) && !is_compact(world);
        if request.earlier_cycles.is_none() {
            request.earlier_cycles = Some(self.marking.cycle);
            self.collect_in_turn();
        }
        if !self.space.has_ample_room_for(words) && self.space.has_reservations() {
            return Ok(Some(Wait::Reservations));
        }
        if is_short(self) {
            self.free_known_garbage(words);
        }
        if is_short(self) && self.mark_for(request) {
            return Ok(Some(Wait::Marking));
        }
        if !self.space.has_room_for(words)
            && !is_compact(self)
            && !self.engine.is_blocked(Path::Full)
        {
            self.compact();
        }
        if !self.space.has_room_for(words) {
            return Err(Error::OutOfMemory { bytes: words as u64 * WORD });
        }
        self.space.promise(words);
        Ok(None)
    }

    /// The young or mixed collection that is due, and the beginning of marking if that is.
    fn collect_in_turn(&mut self) {
        let full_collections = self.space.totals.full;
        let is_mixed = !self.marking.candidates.is_empty();
        let old = self.next_candidates();
        let mixed = is_mixed.then(|| self.candidates_garbage());
        let may_mark = !self.marking.is_under_way() && !self.engine.is_blocked(Path::Marking);
        // This pause cannot free those, so marking is certain, and survivors need only one copy.
        let must_mark =
            may_mark && self.marking.trigger.is_due(self.space.old_regions - old.len(), mixed);
        let tenure = if must_mark { Tenure::All } else { Tenure::Survivors };
        self.evacuate(&old, tenure, self.space.young_regions + OLDER_HUMONGOUS);
        let (occupied, is_compact) =
            (self.space.occupied(), self.space.totals.full > full_collections);
        self.marking.trigger.add_evacuation(occupied);
        if may_mark && !is_compact && self.marking.trigger.is_due(occupied, mixed) {
            self.begin_marking();
        }
    }

    /// Frees all that can be freed without marking. Survivors are promoted, and then need no room.
    fn free_known_garbage(&mut self, words: usize) {
        if self.space.young() > 0 || !self.space.humongous.is_empty() {
            self.evacuate(&[], Tenure::All, usize::MAX);
        }
        loop {
            let left = self.marking.candidates.len();
            let mut old = self.next_candidates();
            let is_stuck = self.marking.candidates.len() == left;
            if is_stuck && !self.space.has_ample_room_for(words) {
                old = self.next_popular_candidates();
            }
            if !old.is_empty() {
                self.evacuate(&old, Tenure::All, 0);
            } else if is_stuck {
                return;
            }
        }
    }

    /// Says whether `request` is to wait for a marking, and begins that unless it is under way.
    fn mark_for(&mut self, request: &mut Request) -> bool {
        let is_held = self.marking.hold != Phase::Idle;
        if request.markings_left == 0 || is_held || self.engine.is_blocked(Path::Marking) {
            return false;
        }
        if !self.marking.is_under_way() {
            // Eden in the last free region could be collected only by a full collection.
            let is_last_chance =
                !self.space.has_room_for(request.words) || self.space.free.regions() == 1;
            let may_pay = is_last_chance || self.marking.trigger.has_grown(self.space.occupied());
            if !may_pay || request.earlier_cycles != Some(self.marking.cycle) {
                return false;
            }
            self.begin_marking();
        }
        request.markings_left -= 1;
        true
    }
}
