//! The full collection: mark everything, slide the live objects down, and rebuild the sets.
//!
//! It needs no free region and trusts no set, so it can also finish an evacuation that ran out of
//! room. Humongous objects stay where they are.

use super::engine::{Path, World};
use super::layout::Tag;
use crate::heap::{Card, Region, RegionKind, Slots};
use crate::refine::{ScanPath, Scanner};

/// Cards that are scanned and inserted together.
const BATCH: usize = 256;

/// A live object, whose header holds its new place until it is moved.
struct Move {
    object: u32,
    tag: Tag,
}

impl World<'_> {
    pub(super) fn compact(&mut self) {
        self.space.totals.full += 1;
        self.mark_everything();
        self.free_unmarked_humongous();
        let is_movable = |&region: &Region| {
            !matches!(self.heap.kind(region), RegionKind::Humongous | RegionKind::Continuation)
        };
        let regions: Vec<_> = self.heap.geometry().all_regions().filter(is_movable).collect();
        let moves = self.choose_places(&regions);
        self.update_references(&moves);
        self.marking.tracer.reset(&self.engine.snapshot);
        self.space.release(self.heap, &regions);
        self.move_objects(&moves);
        self.rebuild_sets();
        self.space.renew_allowances();
    }

    fn mark_everything(&mut self) {
        self.abandon_marking();
        self.take_snapshot();
        // A rescue runs even while full collections are blocked, but then frees none of these.
        if self.engine.is_blocked(Path::Full) {
            let objects = self.humongous_objects().into_iter().map(|object| object as u32);
            self.marking.tracer.add(objects);
        }
        self.marking.tracer.trace(self.heap, &self.engine.snapshot, usize::MAX);
    }

    fn humongous_objects(&self) -> Vec<usize> {
        self.space.humongous.iter().map(|&start| self.space.used(start).start).collect()
    }

    /// Packs the marked objects of `regions` into the first of them, in order. No object's new
    /// place is above its old one.
    fn choose_places(&self, regions: &[Region]) -> Vec<Move> {
        let mut destinations = regions.iter().map(|&region| self.heap.geometry().words_of(region));
        let (mut room, mut moves) = (0..0, Vec::new());
        for &region in regions {
            let mut rest = self.space.used(region);
            while let Some(object) = self.marking.tracer.first_marked(rest.clone()) {
                let (tag, words) = (self.memory.tag(object), self.memory.shape(object).words());
                if words > room.len() {
                    room = destinations.next().expect("objects fit where they came from");
                }
                self.memory.set_tag(object, Tag::forwarding_to(room.start));
                moves.push(Move { object: object as u32, tag });
                room.start += words;
                rest.start = object + words;
            }
        }
        moves
    }

    fn update_references(&self, moves: &[Move]) {
        let (memory, tracer) = (&self.memory, &self.marking.tracer);
        let follow = |object| memory.tag(object).forwarded().unwrap_or(object);
        // An unmarked object here was copied by a failed evacuation, and its copy is marked.
        let new_place =
            |object| follow(if tracer.is_marked(object) { object } else { follow(object) });
        self.engine.roots.update(new_place);
        let humongous =
            self.humongous_objects().into_iter().map(|object| (object, memory.tag(object)));
        for (object, tag) in moves.iter().map(|it| (it.object as usize, it.tag)).chain(humongous) {
            for slot in memory.shape_with(object, tag).slots(object) {
                if memory.get(slot) != 0 {
                    memory.set(slot, new_place(memory.get(slot)));
                }
            }
        }
    }

    /// Moves objects into regions that have been released, and makes those old.
    fn move_objects(&mut self, moves: &[Move]) {
        let refinery = self.engine.refinery();
        let mut last_region = None;
        for &Move { object, tag } in moves {
            let object = object as usize;
            let place = self.memory.tag(object).forwarded().expect("it was given a place");
            let shape = self.memory.shape_with(object, tag);
            let region = self.heap.geometry().region_at(place as u32);
            if last_region.replace(region) != Some(region) {
                self.space.claim(refinery, region, RegionKind::Old, region);
            }
            self.memory.copy(object, place, shape);
            self.space.fill_to(region, place + shape.words());
            let slots = shape.slots(place);
            self.heap.declare(Slots { first: slots.start as u32, len: slots.len() as u32 });
        }
        self.space.unfilled.extend(last_region);
    }

    fn rebuild_sets(&mut self) {
        let (heap, geometry) = (self.heap, self.heap.geometry());
        self.pause.clear(geometry.all_regions());
        let refinery = self.engine.refinery();
        let sources: Vec<_> = heap.sources(0..geometry.regions()).collect();
        refinery.pool.map(&sources, |&source| {
            let words = heap.used_words(source).step_by(1 << geometry.card_shift);
            let cards: Vec<Card> = words.map(|word| geometry.card_at(word as u32)).collect();
            let mut scanner = Scanner::new(ScanPath::fastest());
            for batch in cards.chunks(BATCH) {
                let mut entries = scanner.scan(heap, batch).to_vec();
                entries.retain(|entry| heap.is_tracked(entry.target));
                refinery.sets.read().insert(&entries);
            }
        });
        refinery.sets.write().settle();
    }
}
