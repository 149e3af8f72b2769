//! The full collection: mark everything, slide the live objects down, and rebuild the sets.
//!
//! It needs no free region and trusts no set, so it can also finish an evacuation that ran out of
//! room. Humongous objects stay where they are.

use super::engine::{Path, World};
use super::layout::Tag;
use super::mark::Rebuild;
use crate::heap::{Region, RegionKind, Slots, Tracking};

/// Shares of the rebuilding for each thread, so that one which gets the full regions holds nobody up.
const SHARES_PER_THREAD: usize = 16;

/// A live object, whose header holds its new place until it is moved.
struct Move {
    object: u32,
    tag: Tag,
}

impl World<'_> {
    pub(super) fn compact(&mut self) {
        self.pause.complete_sets();
        self.space.totals.full += 1;
        self.mark_everything();
        self.free_unmarked_humongous();
        let is_movable = |&region: &Region| {
            matches!(self.heap.kind(region), RegionKind::Young | RegionKind::Old)
        };
        let sources: Vec<_> = self.heap.geometry().all_regions().filter(is_movable).collect();
        let moves = self.choose_places(&sources);
        self.update_references(&moves);
        self.marking.tracer.reset(&self.engine.snapshot);
        self.space.release(self.heap, &sources);
        self.move_objects(&moves);
        self.rebuild_sets();
        self.space.renew_allowances();
        self.marking.trigger.add_full_collection(self.space.occupied());
    }

    fn mark_everything(&mut self) {
        self.abandon_marking();
        self.drop_candidates();
        self.take_snapshot();
        // A rescue runs even while full collections are blocked, but then frees none of these.
        if self.engine.is_blocked(Path::Full) {
            let objects = self.humongous_objects().into_iter().map(|object| object as u32);
            self.marking.tracer.add(objects);
        }
        self.marking.tracer.trace(self.heap, &self.engine.snapshot, usize::MAX);
    }

    fn humongous_objects(&self) -> Vec<usize> {
        self.space.humongous.iter().map(|it| self.space.used(it.start).start).collect()
    }

    /// Packs the marked objects of `regions`, in order, into the lowest of those and the free ones.
    /// No object's new place is above its old one.
    fn choose_places(&self, regions: &[Region]) -> Vec<Move> {
        let geometry = self.heap.geometry();
        let is_available = |region: &Region| {
            regions.binary_search(region).is_ok() || self.space.free.contains(*region)
        };
        let mut destinations =
            geometry.all_regions().filter(is_available).map(|region| geometry.words_of(region));
        let (mut room, mut moves) = (0..0, Vec::new());
        for &region in regions {
            let mut rest = self.space.used(region);
            while let Some(object) = self.engine.snapshot.first_marked(rest.clone()) {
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
        let (memory, snapshot) = (&self.memory, &self.engine.snapshot);
        let follow = |object| memory.tag(object).forwarded().unwrap_or(object);
        // An unmarked object here was copied by a failed evacuation, and its copy is marked.
        let new_place =
            |object| follow(if snapshot.is_marked(object) { object } else { follow(object) });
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
                self.space.claim(refinery, region, RegionKind::Old);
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
        self.pause.clear_evacuated(geometry.all_regions());
        let refinery = self.engine.refinery();
        let sources: Vec<_> = heap.sources(0..geometry.regions()).collect();
        // A scanner's tables grow with the heap, so each serves many regions.
        let share = sources.len().div_ceil(refinery.pool.threads() * SHARES_PER_THREAD);
        refinery.pool.map(&Vec::from_iter(sources.chunks(share.max(1))), |sources| {
            let mut rebuild = Rebuild::new(heap, sources.iter().copied(), Tracking::Complete);
            while rebuild.step(refinery) {}
        });
        refinery.sets.write().settle();
    }
}
