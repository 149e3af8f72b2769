//! Freeing humongous objects, and finding in a young pause those that nothing refers to.

use super::engine::{Path, World};
use crate::heap::{Region, RegionKind};
use crate::remset::Entry;

impl World<'_> {
    /// Frees the humongous objects that start in `starts`.
    pub(super) fn free_humongous(&mut self, starts: &[Region]) {
        let regions: Vec<_> = starts.iter().flat_map(|&start| self.regions_from(start)).collect();
        self.free(&regions);
    }

    /// The regions of the humongous object that starts in `start`.
    pub(super) fn regions_from(&self, start: Region) -> impl Iterator<Item = Region> {
        let rest = (start.0 + 1..self.heap.geometry().regions() as u32).map(Region);
        let continues = |&region: &Region| self.heap.kind(region) == RegionKind::Continuation;
        std::iter::once(start).chain(rest.take_while(continues))
    }

    /// Ends an evacuation. Roots and young objects refer only to those that it `reached`, and every
    /// other reference to a humongous object is under a card in its set.
    pub(super) fn reclaim_eagerly(&mut self, reached: impl Fn(Region) -> bool) {
        if self.engine.is_blocked(Path::EagerReclaim) {
            return;
        }
        let is_doubtful = |&start: &Region| {
            !reached(start) && !self.is_needed_by_marking(start) && !self.has_witness(start)
        };
        let mut doubtful: Vec<_> =
            self.space.humongous.iter().copied().filter(is_doubtful).collect();
        if doubtful.is_empty() {
            return;
        }
        let mut witnesses = vec![None; self.heap.geometry().regions()];
        self.pause.read(doubtful.iter().copied(), |entry| {
            let witness = &mut witnesses[entry.target.index()];
            if witness.is_none() && self.is_reference_from_outside(entry) {
                *witness = Some(entry.card);
            }
        });
        let found = doubtful.iter().filter_map(|&start| Some((start, witnesses[start.index()]?)));
        self.space.witnesses.extend(found);
        doubtful.retain(|start| witnesses[start.index()].is_none());
        self.space.totals.eagerly_reclaimed += doubtful.len() as u64;
        self.free_humongous(&doubtful);
    }

    /// Whether the card that spared the object before still does. Reading its whole set instead
    /// would make young pauses grow with the old data that refers to it.
    fn has_witness(&self, target: Region) -> bool {
        let witness = self.space.witnesses.get(&target);
        witness.is_some_and(|&card| self.is_reference_from_outside(Entry { card, target }))
    }

    /// Marking traces the heap as it was, and this object may hold the only way to part of that.
    fn is_needed_by_marking(&self, start: Region) -> bool {
        fault!(ReclaimIgnoresMarking => return false);
        let object = self.heap.geometry().words_of(start).start;
        self.engine.snapshot.contains(object) && self.memory.tag(object).references() > 0
    }

    /// Whether the card still points to the target, from some other object.
    fn is_reference_from_outside(&self, Entry { card, target }: Entry) -> bool {
        let geometry = self.heap.geometry();
        let object = geometry.words_of(target).start;
        let own_words = object..object + self.memory.shape(object).words();
        let first = (card.0 as usize + geometry.cards_per_region()) << geometry.card_shift;
        !own_words.contains(&first)
            && self
                .heap
                .declared(first..first + (1 << geometry.card_shift))
                .any(|slot| self.memory.get(slot) == object)
    }
}
