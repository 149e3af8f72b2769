//! Freeing humongous objects, and finding in a young pause those that nothing refers to.

use std::collections::BTreeMap;

use super::engine::{Path, World};
use super::space::Humongous;
use crate::heap::{Region, RegionKind};
use crate::remset::Entry;

impl World<'_> {
    /// Frees those of the snapshot that tracing has not reached.
    pub(super) fn free_unmarked_humongous(&mut self) {
        let (snapshot, tracer) = (&self.engine.snapshot, &self.marking.tracer);
        let is_dead =
            |it: &Humongous| snapshot.top(it.start) > 0 && tracer.live_words(it.start) == 0;
        let dead: Vec<_> = self.space.humongous.iter().copied().filter(is_dead).collect();
        self.space.humongous.retain(|object| !is_dead(object));
        self.free_humongous(&dead);
    }

    fn free_humongous(&mut self, objects: &[Humongous]) {
        let regions: Vec<_> = objects.iter().flat_map(|it| self.regions_from(it.start)).collect();
        self.free(&regions);
    }

    /// The regions of the humongous object that starts in `start`.
    pub(super) fn regions_from(&self, start: Region) -> impl Iterator<Item = Region> {
        let rest = (start.0 + 1..self.heap.geometry().regions() as u32).map(Region);
        let continues = |&region: &Region| self.heap.kind(region) == RegionKind::Continuation;
        std::iter::once(start).chain(rest.take_while(continues))
    }

    /// Ends an evacuation, by looking at the first `count` objects. Roots and young objects refer
    /// only to those that it `reached`, and every other reference to one is under a card in its set.
    pub(super) fn reclaim_eagerly(&mut self, count: usize, reached: impl Fn(Region) -> bool) {
        if self.engine.is_blocked(Path::EagerReclaim) {
            return;
        }
        let objects: Vec<_> = self.space.humongous.drain(..count).collect();
        let (spared, doubtful): (Vec<_>, Vec<_>) = objects.into_iter().partition(|object| {
            reached(object.start)
                || self.is_needed_by_marking(object.start)
                || self.has_witness(object)
        });
        self.space.humongous.extend(spared);
        if doubtful.is_empty() {
            return;
        }
        let heap = self.heap;
        let is_humongous = |entry: &mut Entry| heap.kind(entry.target) == RegionKind::Humongous;
        let put_off = Vec::from_iter(self.pause.put_off.extract_if(.., is_humongous));
        self.engine.refinery().enter(&put_off);
        let mut witnesses = BTreeMap::new();
        self.pause.read(doubtful.iter().map(|object| object.start), |entry| {
            if !witnesses.contains_key(&entry.target) && self.is_reference_from_outside(entry) {
                witnesses.insert(entry.target, entry.card);
            }
        });
        let dead: Vec<_> =
            doubtful.into_iter().filter(|object| !witnesses.contains_key(&object.start)).collect();
        let found =
            witnesses.into_iter().map(|(start, card)| Humongous { start, witness: Some(card) });
        self.space.humongous.extend(found);
        self.space.totals.eagerly_reclaimed += dead.len() as u64;
        self.free_humongous(&dead);
    }

    /// Whether the card that spared the object before still does. Reading its whole set instead
    /// would make young pauses grow with the old data that refers to it.
    fn has_witness(&self, &Humongous { start: target, witness }: &Humongous) -> bool {
        witness.is_some_and(|card| self.is_reference_from_outside(Entry { card, target }))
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
