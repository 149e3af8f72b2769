//! One thread's part in an evacuation.
//!
//! Its work is slots that point into the collection set. Each has one finder, which alone updates
//! it. Threads meet only at headers, and the one that forwards an object copies and scans it. The
//! others need nothing but its new place, so all of this is Relaxed.

use std::ops::Range;

use super::plab::Plab;
use super::plan::{Fate, Plan};
use super::share::{Shares, Work};
use crate::bits;
use crate::collect::layout::{Memory, Shape, Tag};
use crate::collect::worklist::Worklist;
use crate::heap::{Geometry, Heap, RegionKind};
use crate::remset::Entry;
use crate::sync::Ordering::Relaxed;

/// Slots between two looks for an idle thread.
const STRETCH: usize = 256;

/// Entries that go into the sets together.
const BATCH: usize = 1024;

/// While `ALONE`, no other thread runs, and an object is claimed with a plain store.
pub(super) struct Worker<'a, 'p, const ALONE: bool> {
    plan: &'a Plan<'p>,
    heap: &'a Heap,
    memory: Memory<'a>,
    geometry: Geometry,
    fates: &'a [Fate],
    slots: Worklist,
    survivors: Plab,
    promoted: Plab,
    entries: Vec<Entry>,
    /// The last card and target that were remembered, as shifted words.
    remembered: (usize, usize),
}

impl<'a, 'p, const ALONE: bool> Worker<'a, 'p, ALONE> {
    pub(super) fn new(plan: &'a Plan<'p>) -> Self {
        let heap = &plan.refinery.heap;
        Self {
            plan,
            heap,
            memory: Memory::new(heap),
            geometry: heap.geometry(),
            fates: &plan.fates,
            slots: Worklist::default(),
            survivors: Plab::new(RegionKind::Young),
            promoted: Plab::new(RegionKind::Old),
            entries: Vec::new(),
            remembered: (0, 0),
        }
    }

    /// Returns where a root's object is from now on.
    pub(super) fn visit_root(&mut self, object: usize) -> usize {
        if self.visit(object).moves() { self.forward(object) } else { object }
    }

    /// Works through about `budget` slots, and returns the first piece that it left.
    pub(super) fn work_alone(&mut self, mut budget: usize) -> usize {
        for (index, piece) in self.plan.pieces.iter().enumerate() {
            if !self.drain(budget) || budget == 0 {
                return index;
            }
            budget = budget.saturating_sub(piece.len());
            self.scan_piece(piece.clone());
        }
        self.drain(budget);
        self.plan.pieces.len()
    }

    /// Works with the other threads until all is done.
    pub(super) fn work(mut self, shares: &Shares) {
        while let Some((work, _busy)) = shares.take() {
            match work {
                Work::Slots(slots) => {
                    self.slots.stack.extend(slots);
                    self.drain_sharing(shares);
                }
                Work::Pieces(indices) => {
                    for piece in &self.plan.pieces[indices] {
                        self.scan_piece(piece.clone());
                        if self.slots.stack.len() >= STRETCH {
                            self.drain_sharing(shares);
                        }
                    }
                    self.drain_sharing(shares);
                }
            }
        }
        self.finish();
    }

    /// Hands in its regions and entries, and returns the slots that it has not done.
    pub(super) fn finish(mut self) -> Vec<u32> {
        self.survivors.finish(self.plan);
        self.promoted.finish(self.plan);
        self.insert_entries();
        self.slots.take_all()
    }

    fn drain_sharing(&mut self, shares: &Shares) {
        while !self.drain(STRETCH) {
            shares.offer(&mut self.slots.stack);
        }
    }

    /// Finds the slots among `words` that point into the collection set.
    fn scan_piece(&mut self, words: Range<usize>) {
        let mut found = [0; 64];
        for (group, mask) in bits::words(words) {
            let mut count = 0;
            for lane in bits::ones(self.heap.slot_bits()[group].load(Relaxed) & mask) {
                // No branch here, since it could not be predicted.
                let slot = group * 64 + lane;
                found[count % 64] = slot as u32;
                count += usize::from(self.fate(self.memory.get(slot)).moves());
            }
            self.slots.stack.extend_from_slice(&found[..count]);
        }
    }

    /// Updates up to `budget` slots, and says whether that was all of them.
    fn drain(&mut self, budget: usize) -> bool {
        let memory = Memory::new(self.heap);
        for _ in 0..budget {
            let Some(slot) = self.slots.pop(|slot| memory.prefetch(memory.get(slot))) else {
                return true;
            };
            let object = self.forward(memory.get(slot));
            memory.set(slot, object);
            self.remember(slot, object);
        }
        false
    }

    #[inline(always)]
    fn fate(&self, object: usize) -> Fate {
        self.fates[object >> self.geometry.region_shift]
    }

    /// The fate of an object that is known to be referred to.
    #[inline(always)]
    fn visit(&self, object: usize) -> Fate {
        let fate = self.fate(object);
        if fate == Fate::Humongous {
            let reached = &self.plan.reached[object >> self.geometry.region_shift];
            if !reached.load(Relaxed) {
                reached.store(true, Relaxed);
            }
        }
        fate
    }

    /// Copies `object` unless that has been done, and returns its new place.
    #[inline(always)]
    fn forward(&mut self, object: usize) -> usize {
        let tag = self.memory.tag(object);
        if let Some(copy) = tag.forwarded() {
            return copy;
        }
        let shape = self.memory.shape_with(object, tag);
        let words = shape.words();
        let survives =
            self.fate(object) == Fate::Survive && self.survivors.make_room(self.plan, words);
        if !survives && !self.promoted.make_room(self.plan, words) {
            self.plan.has_failed.store(true, Relaxed);
            return object;
        }
        let room = if survives { &mut self.survivors.room } else { &mut self.promoted.room };
        let copy = room.start;
        let forwarding = Tag::forwarding_to(copy);
        if ALONE {
            self.memory.set_tag(object, forwarding);
        } else if let Err(winner) =
            self.memory.word(object).compare_exchange(tag.0, forwarding.0, Relaxed, Relaxed)
        {
            return Tag(winner).forwarded().expect("only forwarding changes a header");
        }
        room.start += words;
        self.memory.copy(object, copy, shape);
        if shape.references() > 0 {
            self.scan_copy(copy, shape, survives);
        }
        copy
    }

    #[inline(always)]
    fn scan_copy(&mut self, copy: usize, shape: Shape, is_young: bool) {
        let slots = shape.slots(copy);
        // Young regions are never scanned by card, so they go without side bits.
        if !is_young {
            self.heap.declare_owned(slots.clone());
            self.promoted.last_slot = Some(slots.end - 1);
        }
        for slot in slots {
            let object = self.memory.get(slot);
            if self.visit(object).moves() {
                self.slots.push(slot);
            } else if !is_young && object != 0 {
                self.remember(slot, object);
            }
        }
    }

    /// Does for a slot what the barrier and refinement would have done after a store.
    #[inline(always)]
    fn remember(&mut self, slot: usize, object: usize) {
        let Geometry { region_shift, card_shift, .. } = self.geometry;
        let key = (slot >> card_shift, object >> region_shift);
        if key != self.remembered && slot >> region_shift != key.1 {
            self.remembered = key;
            self.add_entry(slot as u32, object as u32);
        }
    }

    #[inline(never)]
    fn add_entry(&mut self, slot: u32, object: u32) {
        let (source, target) = (self.geometry.region_at(slot), self.geometry.region_at(object));
        if self.heap.kind(source).is_source() && self.heap.is_tracked(target) {
            self.entries.push(Entry { card: self.geometry.card_at(slot), target });
            if self.entries.len() == BATCH {
                self.insert_entries();
            }
        }
    }

    fn insert_entries(&mut self) {
        if !self.entries.is_empty() {
            self.plan.refinery.sets.read().insert(&self.entries);
            self.entries.clear();
        }
    }
}
