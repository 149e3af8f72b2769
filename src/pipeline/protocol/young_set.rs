//! One remembered set for all young regions, of exact slots.
//!
//! It is sharded by the slots' addresses. A shard is a list, so that an insert is an append and a
//! root scan can prefetch. Repeats stay, since finding one costs more than reading it again. Once a
//! list would cost more than the cards under it, the shard keeps those instead. They are marked as
//! deferred, and barriers then pass them by.

use std::mem;
use std::sync::atomic::AtomicUsize;

use super::{CardTable, Unit};
use crate::ground::bits;
use crate::heap::{CardState, Heap, Slot};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, Mutex, capacity};

/// The words under one shard: few enough pages for a TLB.
const SHARD_WORDS: usize = 1 << 18;

/// The longest list: a slot for each cache line, by when a scan reads most of the lines anyway.
const MOST_SLOTS: usize = capacity(SHARD_WORDS / 16, 2);

/// The same in an array, whose cards no VM has to parse. By now its notes have cost as much as a
/// scan of all of them would.
const MOST_IN_AN_ARRAY: usize = capacity(SHARD_WORDS / 64, 2);

/// A new list has room for so many.
const FIRST_ROOM: usize = 512;

/// A shard is taken for an array if most words are slots, round so many of those that it lists.
const SAMPLES: usize = 8;

/// The slots, and the cards, that may point into young regions. Between pauses it only grows, to at
/// most an eighth of the memory that it covers.
pub(crate) struct YoungSet {
    shards: Box<[Mutex<Shard>]>,
    /// A bit for each shard that holds anything.
    occupied: Box<[AtomicU64]>,
    /// The most that a pause has found in the shards. Only pauses use it.
    most_bytes: AtomicUsize,
    /// [`MOST_SLOTS`], or more where a card would have to be walked.
    most_slots: usize,
}

#[derive(Default)]
#[repr(align(64))]
struct Shard {
    slots: Vec<Unit>,
    cards: Vec<Unit>,
    /// The slots that it has been given, with all the words of each card. Past [`MOST_SLOTS`] it
    /// keeps only cards.
    load: usize,
}

/// What a pause takes from a [`YoungSet`].
#[derive(Default)]
pub(crate) struct Taken {
    /// None is empty.
    pub(crate) lists: Vec<Vec<Unit>>,
    pub(crate) cards: Vec<Unit>,
}

impl YoungSet {
    pub(crate) fn new(heap: &Heap) -> Self {
        let shards = heap.geometry().words().div_ceil(SHARD_WORDS);
        Self {
            shards: (0..shards).map(|_| Mutex::default()).collect(),
            occupied: (0..shards.div_ceil(64)).map(|_| AtomicU64::new(0)).collect(),
            most_bytes: 0.into(),
            most_slots: MOST_SLOTS * if heap.outside().is_some() { capacity(4, 1) } else { 1 },
        }
    }

    /// Its directory, and the most that a pause has found in it.
    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&*self.shards) + size_of_val(&*self.occupied) + self.most_bytes.load(Relaxed)
    }
}

/// A young set, with the heap and the card table that it covers.
#[derive(Clone, Copy)]
pub(crate) struct Young<'a> {
    pub(crate) set: &'a YoungSet,
    pub(crate) heap: &'a Heap,
    pub(crate) table: &'a CardTable,
}

impl Young<'_> {
    /// Adds `slots`, under one lock for each of their shards.
    pub(crate) fn insert(self, slots: &[Unit]) {
        let Some(&first) = slots.first() else { return };
        let widen = |(low, high): (Unit, Unit), &slot: &Unit| (low.min(slot), high.max(slot));
        let (low, high) = slots.iter().fold((first, first), widen);
        let place = |slot| shard_of(slot) - shard_of(low);
        let (mut next, mut sorted) = (vec![0u32; place(high) + 1], vec![0; slots.len()]);
        slots.iter().for_each(|&slot| next[place(slot)] += 1);
        next.iter_mut().fold(0, |start, count| start + mem::replace(count, start));
        for &slot in slots {
            sorted[next[place(slot)] as usize] = slot;
            next[place(slot)] += 1;
        }
        let mut start = 0;
        for end in next {
            if let run @ [first, ..] = &sorted[mem::replace(&mut start, end) as usize..end as usize]
            {
                self.add(*first, run.len(), |shard| match shard.load <= self.set.most_slots {
                    true => shard.append(run),
                    false => self.keep_cards_of(shard, run),
                });
            }
        }
    }

    /// Adds a card that has too many such slots to list.
    pub(crate) fn insert_card(self, card: Unit) {
        let shift = self.heap.geometry().card_shift;
        self.add(card << shift, 1 << shift, |shard| self.keep_card(shard, card));
    }

    /// Moves those of the marked `cards` into the set whose shards keep only cards. A refiner would
    /// gain the pause nothing by scanning them.
    pub(crate) fn absorb(self, cards: &mut Vec<Unit>) {
        let (shift, mut others) = (self.heap.geometry().card_shift, Vec::new());
        for run in cards.chunk_by(|a, b| shard_of(a << shift) == shard_of(b << shift)) {
            let mut shard = self.set.shards[shard_of(run[0] << shift)].lock();
            if shard.load > self.set.most_slots {
                fault!(AbsorbDropsCards => continue);
                run.iter().for_each(|&card| self.keep_card(&mut shard, card));
            } else {
                others.extend_from_slice(run);
            }
        }
        *cards = others;
    }

    /// Empties the set and cleans its cards, in a pause.
    pub(crate) fn take(self) -> Taken {
        let (mut taken, mut bytes) = (Taken::default(), 0);
        for (index, word) in self.set.occupied.iter().enumerate() {
            for bit in bits::ones(word.swap(0, Relaxed)) {
                let shard = mem::take(&mut *self.set.shards[index * 64 + bit].lock());
                bytes += (shard.slots.capacity() + shard.cards.capacity()) * size_of::<Unit>();
                taken.cards.extend(shard.cards);
                taken.lists.extend((!shard.slots.is_empty()).then_some(shard.slots));
            }
        }
        self.set.most_bytes.fetch_max(bytes, Relaxed);
        fault!(YoungSetStrandsCards => return taken);
        taken.cards.iter().for_each(|&card| self.table.set(card, CardState::CLEAN));
        taken
    }

    /// Raises the load of the shard over `word`, and has it `keep` what brought that.
    fn add(self, word: Unit, load: usize, keep: impl FnOnce(&mut Shard)) {
        let index = shard_of(word);
        let mut shard = self.set.shards[index].lock();
        let before = shard.load;
        if before == 0 {
            self.set.occupied[index / 64].fetch_or(1 << (index % 64), Relaxed);
        }
        shard.load += load;
        if (before..shard.load).contains(&MOST_IN_AN_ARRAY) && self.is_array(word, &shard.slots) {
            shard.load += self.set.most_slots;
        }
        if shard.load > self.set.most_slots {
            fault!(OverflowDropsSlots => shard.slots.clear());
            let slots = mem::take(&mut shard.slots);
            self.keep_cards_of(&mut shard, &slots);
        }
        keep(&mut shard);
    }

    fn is_array(self, word: Unit, listed: &[Unit]) -> bool {
        let samples = listed.iter().chain([&word]).step_by(listed.len() / SAMPLES + 1);
        let groups = samples.map(|&slot| slot as usize / 64 * 64);
        groups
            .map(|first| self.heap.declared(first..first + 64).count() as isize - 32)
            .sum::<isize>()
            > 0
    }

    fn keep_cards_of(self, shard: &mut Shard, slots: &[Unit]) {
        slots.iter().for_each(|&slot| self.keep_card(shard, self.table.card_of(Slot(slot))));
    }

    /// The list decides what is scanned, and the mark only spares barriers and repeats. So it does
    /// no harm if a barrier's mark or a refiner's clean overwrites this one.
    #[inline]
    fn keep_card(self, shard: &mut Shard, card: Unit) {
        if !self.table.get(card).is_settled() {
            self.table.set(card, CardState::DEFERRED);
            shard.cards.push(card);
        }
    }
}

impl Shard {
    /// Grows by powers of two, so that no list has room for more than the longest.
    fn append(&mut self, slots: &[Unit]) {
        let len = self.slots.len() + slots.len();
        self.slots.reserve_exact(len.next_power_of_two().max(FIRST_ROOM) - self.slots.len());
        self.slots.extend_from_slice(slots);
    }
}

fn shard_of(word: Unit) -> usize {
    word as usize / SHARD_WORDS
}
