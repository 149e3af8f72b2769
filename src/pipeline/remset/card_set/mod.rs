//! The design of HotSpot's G1 since JDK 18, with its containers' sizes and its way to allocate them.
//!
//! Each set is a hash table of source regions, each with a container that grows: a few cards in
//! its own word, then an array, then a *howl*. A howl's buckets divide the region, and each grows
//! the same way, from inline cards through an array to a bitmap.
//!
//! It departs from HotSpot only where that makes it quicker. No container has a reference count:
//! whoever has read an array checks that its slot still holds it. Cards are counted only under a
//! budget. A batch's containers are prefetched.

mod container;
mod insert;
mod layout;
mod memory;
mod table;

use container::{Container, Form};
use insert::Slot;
use layout::{HEADER, Kind, Layout};
use memory::{Arena, Pools};

use super::{Config, Entry, RegionSet, RemSet, Strategy, Tally, visit_word};
use crate::Result;
use crate::heap::{Card, Region};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, Mutex, capacity};

/// `card-set`: HotSpot's containers, in a hash table for each target.
///
/// It is exact, until it is past a budget. A container that is nine tenths full then stands for
/// all its cards, as it always does in HotSpot.
pub const CARD_SET: Strategy =
    Strategy::new("card-set", "HotSpot's since JDK 18: inline cards, arrays and howls", build)
        .coarsening();

/// Entries whose cache misses are overlapped.
const WINDOW: usize = 32;

fn build(&Config { geometry, budget, .. }: &Config) -> Result<Box<dyn RemSet>> {
    let layout = Layout::new(geometry);
    let bucket = layout.words(Kind::Array) + layout.words(Kind::Bitmap);
    let node = layout.words(Kind::Node) + layout.words(Kind::Howl) + layout.words(Kind::Array);
    // Segments that double are at least a third used. Spare nodes cover the first of them.
    let nodes = (geometry.cards() >> layout.card_bits) + capacity(64, 0);
    let set = capacity(3, 1) * nodes * (node + layout.buckets() * bucket);
    Ok(Box::new(CardSets {
        layout,
        budget,
        arena: Arena::new(set.saturating_mul(geometry.regions()))?,
        tables: geometry.all_regions().map(|_| AtomicU64::new(0)).collect(),
        pools: geometry.all_regions().map(|_| Mutex::default()).collect(),
    }))
}

struct CardSets {
    layout: Layout,
    budget: Option<usize>,
    arena: Arena,
    /// For each target, its table's place and the logarithm of its length.
    tables: Box<[AtomicU64]>,
    /// Whoever allocates for a target, or adds to its table, holds its lock.
    pools: Box<[Mutex<Option<Box<Pools>>>]>,
}

impl RemSet for CardSets {
    fn insert(&self, entries: &[Entry]) -> Tally {
        let mut tally = Tally::default();
        let mut slots = Vec::with_capacity(WINDOW);
        for window in entries.chunks(WINDOW) {
            slots.extend(window.iter().map(|&Entry { card, target }| {
                let (card_region, card) = self.layout.split(card);
                let word = self.slot(target, card_region, &mut tally);
                (Slot { word, target, is_bucket: false }, card)
            }));
            // loom would explore each of these loads.
            if !cfg!(cardmark_loom) {
                slots.iter().for_each(|&(slot, card)| self.prefetch(slot, card, false));
                slots.iter().for_each(|&(slot, card)| self.prefetch(slot, card, true));
            }
            for (slot, card) in slots.drain(..) {
                tally.duplicates += usize::from(!self.add(slot, card, &mut tally));
            }
        }
        tally
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        for target in targets.iter() {
            for (card_region, slot) in self.slots(target) {
                let first = card_region << self.layout.card_bits;
                self.read_slot(slot, target, first, self.layout.card_bits, visit);
            }
        }
    }

    fn clear(&mut self, targets: &RegionSet) {
        for target in targets.iter() {
            if let Some(pools) = self.pools[target.index()].get_mut().take() {
                self.tables[target.index()].store(0, Relaxed);
                self.arena.release(*pools);
            }
        }
    }

    fn bytes(&self) -> usize {
        let pools = self.pools.iter().filter_map(|pools| pools.lock().as_deref().map(Pools::bytes));
        size_of_val(&*self.tables)
            + size_of_val(&*self.pools)
            + pools.sum::<usize>()
            + self.arena.bytes()
    }
}

impl CardSets {
    /// Reads a container that covers `1 << bits` cards from `first`.
    fn read_slot(
        &self,
        slot: &AtomicU64,
        target: Region,
        first: u32,
        bits: u32,
        visit: &mut dyn FnMut(Entry),
    ) {
        let (layout, container) = (self.layout, Container(slot.load(Relaxed)));
        let entry = |offset| Entry { target, card: Card(first | offset) };
        let body =
            |place: usize, kind| &self.arena.words[place + HEADER..place + layout.words(kind)];
        match container.form() {
            Form::Inline => container.inline_cards(layout).map(entry).for_each(visit),
            Form::Array(array) => self.array_cards(array).map(entry).for_each(visit),
            Form::Full => (0..1 << bits).map(entry).for_each(visit),
            Form::Bitmap(bitmap) => {
                for (offset, word) in (0..).step_by(64).zip(body(bitmap, Kind::Bitmap)) {
                    visit_word(target, Card(first | offset), word.load(Relaxed), visit);
                }
            }
            Form::Howl(howl) => {
                for (index, bucket) in (0..).zip(body(howl, Kind::Howl)) {
                    let first = first | index << layout.bucket_bits;
                    self.read_slot(bucket, target, first, layout.bucket_bits, visit);
                }
            }
        }
    }
}
