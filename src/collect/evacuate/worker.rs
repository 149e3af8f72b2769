//! One thread's part in an evacuation.
//!
//! Its work is slots that point into the collection set. Threads meet at headers, and the one that
//! forwards an object copies and scans it. The others need nothing but its new place, so all of this
//! is Relaxed. Two that are given the same root write the same value into it.

use std::time::{Duration, Instant};

use super::plab::Plab;
use super::plan::{Fate, Plan};
use super::share::{Shares, Work};
use crate::collect::layout::{Memory, Shape, Tag};
use crate::collect::worklist::Worklist;
use crate::heap::{Geometry, Heap, RegionKind, Slot};
use crate::pipeline::refine::Finder;
use crate::remset::Entry;
use crate::sync::Ordering::Relaxed;
use crate::sync::prefetch_for_store;

/// Slots between two looks for an idle thread.
const STRETCH: usize = 256;

/// A piece of the root scan takes about as long as this many slots.
const SLOTS_PER_PIECE: usize = 2048;

/// How far ahead a PLAB is fetched, in words.
const ROOM_AHEAD: usize = 256;

/// What is left to do once the copying has ended.
#[derive(Default)]
pub(super) struct Findings {
    /// Its entries include those that the copies call for.
    pub(super) finder: Finder,
    pub(super) to_survivors: Vec<Slot>,
    /// The time in the root scan.
    pub(super) scanning: Duration,
}

impl Findings {
    /// Adds those of threads that worked at the same time.
    pub(super) fn add_side_by_side(&mut self, others: Vec<Self>) {
        self.scanning += others.iter().map(|other| other.scanning).max().unwrap_or_default();
        for mut other in others {
            self.finder.roots += other.finder.roots;
            self.finder.put_off.append(&mut other.finder.put_off);
            self.to_survivors.append(&mut other.to_survivors);
        }
    }
}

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
    found: Findings,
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
            found: Findings::default(),
        }
    }

    /// Returns where a root's object is from now on.
    pub(super) fn visit_root(&mut self, object: usize) -> usize {
        if self.visit(object).moves() { self.forward(object) } else { object }
    }

    /// Works through about `budget` slots, and returns the first piece that it left.
    pub(super) fn work_alone(&mut self, mut budget: usize) -> usize {
        for piece in 0..self.plan.scan.pieces() {
            if !self.drain(budget) || budget == 0 {
                return piece;
            }
            self.scan_piece(piece);
            budget = budget.saturating_sub(SLOTS_PER_PIECE.max(self.slots.stack.len()));
        }
        self.drain(budget);
        self.plan.scan.pieces()
    }

    /// Works with the other threads until all is done.
    pub(super) fn work(mut self, shares: &Shares) -> Findings {
        while let Some((work, _busy)) = shares.take() {
            match work {
                Work::Slots(slots) => {
                    self.slots.stack.extend(slots);
                    self.drain_sharing(shares);
                }
                Work::Pieces(pieces) => {
                    for piece in pieces {
                        self.scan_piece(piece);
                        if self.slots.stack.len() >= STRETCH {
                            self.drain_sharing(shares);
                        }
                    }
                    self.drain_sharing(shares);
                }
            }
        }
        self.finish().1
    }

    /// Hands in its regions, and returns the slots that it has not done.
    pub(super) fn finish(mut self) -> (Vec<u32>, Findings) {
        self.survivors.finish(self.plan);
        self.promoted.finish(self.plan);
        (self.slots.take_all(), self.found)
    }

    fn drain_sharing(&mut self, shares: &Shares) {
        while !self.drain(STRETCH) {
            shares.offer(&mut self.slots.stack);
        }
    }

    fn scan_piece(&mut self, piece: usize) {
        let (start, stack) = (Instant::now(), &mut self.slots.stack);
        self.plan.scan.scan(piece, &mut self.found.finder, &mut |roots| {
            stack.extend(roots.iter().map(|root| root.index()));
        });
        self.found.scanning += start.elapsed();
    }

    /// Updates up to `budget` slots, and says whether that was all of them.
    fn drain(&mut self, budget: usize) -> bool {
        let memory = Memory::new(self.heap);
        let fetch = |slot| {
            prefetch_for_store(memory.word(slot));
            prefetch_for_store(memory.word(memory.get(slot)));
            memory.prefetch(memory.get(slot));
        };
        for _ in 0..budget {
            let Some(slot) = self.slots.pop(fetch) else {
                return true;
            };
            // A root that has come twice may have been updated already.
            let object = memory.get(slot);
            if self.fate(object).moves() {
                let object = self.forward(object);
                memory.set(slot, object);
                self.remember(slot, object);
            }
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
        // The next claim's locked instruction waits for this copy's stores.
        prefetch_for_store(std::ptr::from_ref(self.memory.word(copy)).wrapping_add(ROOM_AHEAD));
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

    /// Does for a slot what the barrier would have done after a store.
    #[inline(always)]
    fn remember(&mut self, slot: usize, object: usize) {
        if (slot ^ object) >> self.geometry.region_shift != 0 {
            self.remember_crossing(slot as u32, object as u32);
        }
    }

    #[inline(never)]
    fn remember_crossing(&mut self, slot: u32, object: u32) {
        let (source, target) = (self.geometry.region_at(slot), self.geometry.region_at(object));
        if !self.heap.kind(source).is_source() {
            return;
        }
        let Findings { finder, to_survivors, .. } = &mut self.found;
        let entry = Entry { card: self.geometry.card_at(slot), target };
        if self.heap.kind(target) == RegionKind::Young {
            to_survivors.push(Slot(slot));
        } else if self.heap.is_tracked(target) && finder.put_off.last() != Some(&entry) {
            finder.put_off.push(entry);
        }
    }
}
