//! Adding a card to a container, which grows when it is full.

use super::CardSets;
use super::container::{Container, Form};
use super::layout::{HEADER, Kind, LANES};
use crate::heap::Region;
use crate::remset::{Tally, lock_counting};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU64, prefetch, thread};

const LOCK: usize = 0;
const COUNT: usize = 1;

/// The lowest bit of each card in a word of an array.
const ONES: u64 = 0x0001_0001_0001_0001;

/// The percentage of its cards at which HotSpot replaces a bitmap or a howl by "every card".
const COARSENING_PERCENT: u64 = 90;

/// The word that holds a container.
#[derive(Clone, Copy)]
pub(super) struct Slot<'a> {
    pub(super) word: &'a AtomicU64,
    pub(super) target: Region,
    pub(super) is_bucket: bool,
}

impl Slot<'_> {
    /// Pairs with whichever store or exchange below published the container.
    #[inline]
    fn container(self) -> Container {
        Container(self.word.load(Acquire))
    }
}

impl CardSets {
    /// Starts loading the container in `slot`, or with `in_bucket` the one inside it for `card`.
    #[inline]
    pub(super) fn prefetch(&self, slot: Slot<'_>, card: u32, in_bucket: bool) {
        let mut container = slot.container();
        if in_bucket && let Form::Howl(howl) = container.form() {
            container = self.bucket(slot, howl, card).container();
        }
        if let Form::Array(place) | Form::Bitmap(place) | Form::Howl(place) = container.form() {
            prefetch(self.arena.words.as_ptr().wrapping_add(place + HEADER));
        }
    }

    /// Says whether `card`, an offset in the slot's card region, is new.
    #[inline]
    pub(super) fn add(&self, slot: Slot<'_>, card: u32, tally: &mut Tally) -> bool {
        let Form::Howl(howl) = slot.container().form() else {
            return self.add_directly(slot, card, tally);
        };
        let bucket = self.bucket(slot, howl, card);
        let is_new = self.add_directly(bucket, card, tally);
        if is_new {
            // A bucket that has just coarsened stands for the rest of its cards too.
            let has_coarsened = self.budget.is_some() && bucket.container() == Container::FULL;
            let rest = ((100 - COARSENING_PERCENT) << self.layout.bucket_bits) / 100;
            let cards = if has_coarsened { 1 + rest } else { 1 };
            self.count(slot, howl, self.layout.card_bits, cards);
        }
        is_new
    }

    fn add_directly(&self, slot: Slot<'_>, card: u32, tally: &mut Tally) -> bool {
        loop {
            let container = slot.container();
            let outcome = match container.form() {
                Form::Inline => self.add_inline(slot, container, card, tally),
                Form::Array(array) => self.add_to_array(slot, array, card, tally),
                Form::Bitmap(bitmap) => Some(self.add_to_bitmap(slot, bitmap, card)),
                Form::Howl(_) => Some(self.add(slot, card, tally)),
                Form::Full => Some(false),
            };
            match outcome {
                Some(is_new) => return is_new,
                None => tally.contended += 1,
            }
        }
    }

    #[inline]
    fn bucket(&self, slot: Slot<'_>, howl: usize, card: u32) -> Slot<'_> {
        let word = &self.arena.words[howl + HEADER + (card >> self.layout.bucket_bits) as usize];
        Slot { word, target: slot.target, is_bucket: true }
    }

    /// Gives nothing if another thread has changed the slot.
    #[inline]
    fn add_inline(
        &self,
        slot: Slot<'_>,
        old: Container,
        card: u32,
        tally: &mut Tally,
    ) -> Option<bool> {
        if old.inline_cards(self.layout).any(|held| held == card) {
            return Some(false);
        }
        let new = old.push_inline(card, self.layout).unwrap_or_else(|| {
            let array = self.allocate(slot, Kind::Array, tally);
            (0..).zip(old.inline_cards(self.layout).chain([card])).for_each(|(index, card)| {
                self.append(array, index, card);
            });
            Container::array(array)
        });
        // Pairs with `Slot::container`.
        let is_published = slot.word.compare_exchange(old.0, new.0, Release, Relaxed).is_ok();
        if !is_published && let Form::Array(array) = new.form() {
            self.free_array(slot, array, tally);
        }
        is_published.then_some(true)
    }

    /// Gives nothing if the array has been replaced. It may then be another slot's by now.
    #[inline]
    fn add_to_array(
        &self,
        slot: Slot<'_>,
        array: usize,
        card: u32,
        tally: &mut Tally,
    ) -> Option<bool> {
        let is_current = || {
            fault!(ReusedArrayTrusted => return true);
            slot.container() == Container::array(array)
        };
        let searched = self.array_len(array);
        if self.array_has(array, searched, card) {
            return is_current().then_some(false);
        }
        let lock = &self.arena.words[array + LOCK];
        // Pairs with the store that ends this function.
        while lock.compare_exchange(0, 1, Acquire, Relaxed).is_err() {
            tally.contended += 1;
            thread::yield_now();
        }
        let outcome = is_current().then(|| {
            let len = self.array_len(array);
            let is_new = len == searched || !self.array_has(array, len, card);
            if is_new && len < self.layout.array_cards {
                self.append(array, len, card);
            } else if is_new {
                self.outgrow(slot, array, card, tally);
            }
            is_new
        });
        lock.store(0, Release);
        outcome
    }

    #[inline]
    fn array_len(&self, array: usize) -> usize {
        // Pairs with `append`, so that the cards that are counted are seen.
        self.arena.words[array + COUNT].load(Acquire) as usize
    }

    /// Looks for a zero lane, four cards at a time.
    #[inline]
    fn array_has(&self, array: usize, len: usize, card: u32) -> bool {
        let words = &self.arena.words[array + HEADER..][..len.div_ceil(LANES)];
        let zeros = words.iter().fold(0, |zeros, word| {
            // Pairs with `append`: who sees a later owner's card also sees the array replaced.
            let differences = word.load(Acquire) ^ (u64::from(card) * ONES);
            zeros | differences.wrapping_sub(ONES) & !differences
        });
        zeros & ONES << 15 != 0
    }

    pub(super) fn array_cards(&self, array: usize) -> impl Iterator<Item = u32> {
        (0..self.array_len(array)).map(move |index| {
            let word = self.arena.words[array + HEADER + index / LANES].load(Relaxed);
            u32::from((word >> (index % LANES * 16)) as u16)
        })
    }

    /// Lanes that are not in use repeat their word's first card.
    #[inline]
    fn append(&self, array: usize, index: usize, card: u32) {
        let word = &self.arena.words[array + HEADER + index / LANES];
        let cards = match index % LANES * 16 {
            0 => u64::from(card) * ONES,
            shift => word.load(Relaxed) & !(0xffff << shift) | u64::from(card) << shift,
        };
        // These pair with `array_has` and `array_len`.
        word.store(cards, Release);
        self.arena.words[array + COUNT].store(index as u64 + 1, Release);
    }

    /// Replaces a full array, whose lock the caller holds.
    #[cold]
    fn outgrow(&self, slot: Slot<'_>, array: usize, card: u32, tally: &mut Tally) {
        let grown = if slot.is_bucket {
            Container::bitmap(self.allocate(slot, Kind::Bitmap, tally))
        } else {
            Container::howl(self.allocate(slot, Kind::Howl, tally))
        };
        // Others may add to it while the array's cards move. Pairs with `Slot::container`.
        slot.word.store(grown.0, Release);
        self.array_cards(array).chain([card]).for_each(|card| _ = self.add(slot, card, tally));
        self.free_array(slot, array, tally);
    }

    #[inline]
    fn add_to_bitmap(&self, slot: Slot<'_>, bitmap: usize, card: u32) -> bool {
        let offset = card as usize & ((1 << self.layout.bucket_bits) - 1);
        let (word, bit) = (&self.arena.words[bitmap + HEADER + offset / 64], 1 << (offset % 64));
        let is_new = word.load(Relaxed) & bit == 0 && word.fetch_or(bit, Relaxed) & bit == 0;
        if is_new {
            self.count(slot, bitmap, self.layout.bucket_bits, 1);
        }
        is_new
    }

    /// Counts new cards of a bitmap or a howl, and coarsens it when that is due. What it replaces
    /// stays until the set is emptied, so a thread that is still adding to it does no harm.
    #[inline]
    fn count(&self, slot: Slot<'_>, place: usize, card_bits: u32, added: u64) {
        let Some(budget) = self.budget else { return };
        let cards = self.arena.words[place + COUNT].fetch_add(added, Relaxed) + added;
        if cards * 100 > COARSENING_PERCENT << card_bits && self.arena.bytes() > budget {
            slot.word.store(Container::FULL.0, Relaxed);
        }
    }

    fn allocate(&self, slot: Slot<'_>, kind: Kind, tally: &mut Tally) -> usize {
        let mut pools = lock_counting(&self.pools[slot.target.index()], tally);
        pools.get_or_insert_default().allocate(kind, self.layout, &self.arena)
    }

    fn free_array(&self, slot: Slot<'_>, array: usize, tally: &mut Tally) {
        let mut pools = lock_counting(&self.pools[slot.target.index()], tally);
        pools.get_or_insert_default().free_array(array);
    }
}
