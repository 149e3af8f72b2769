//! One thread's part in a root scan: the loops over cards, slots and runs.
//!
//! Cards and runs are sifted for *candidates*, and a batch of those is then looked up exactly. Where
//! a card's roots are cannot be predicted, so neither step branches on it.

use std::ops::Range;

use super::outside::VisitAddresses;
use super::{COLLECTED, RootScan, TRACKED};
use crate::ground::bits;
use crate::heap::{Slot, WordView};
use crate::pipeline::queue::Pair;
use crate::pipeline::scan::{Kernel, LINE_WORDS, Loop, ScanPath, Sieve, prefetch_words};
use crate::remset::Entry;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, prefetch};

/// Candidates are looked up once there are this many, while their cache lines are near.
const BATCH: usize = 64;

/// A batch, and the 64 slots of one more group.
const ROOM: usize = 2 * BATCH;

/// The candidates of a group that are written out whether or not it has so many.
const USUAL: usize = 3;

/// How far ahead the heap is prefetched, to cover a miss to memory: in lines of cards, and in
/// runs. Slots are prefetched a whole [`ROOM`] ahead.
const LINES_AHEAD: usize = 96;
const RUNS_AHEAD: usize = 64;

/// The lines of a list of slots that are prefetched as its piece begins.
const LIST_LINES: usize = 24;

/// What one thread has found, beside the roots that it has handed over.
pub(crate) struct Finder {
    path: ScanPath,
    pub(crate) roots: u64,
    pub(crate) put_off: Vec<Entry>,
    /// For each target, the last card that was put off for it. Empty until there is one.
    last_cards: Vec<u32>,
    /// The roots in a runtime's heap that have yet to be handed over.
    pub(super) addresses: Vec<usize>,
}

impl Default for Finder {
    fn default() -> Self {
        let (roots, put_off, last_cards, addresses) = Default::default();
        Self { path: ScanPath::fastest(), roots, put_off, last_cards, addresses }
    }
}

/// A finder at work on one piece.
pub(super) struct Search<'a> {
    pub(super) finder: &'a mut Finder,
    pub(super) scan: &'a RootScan<'a>,
    pub(super) visit: &'a mut dyn FnMut(&[Slot]),
    /// It takes the place of `visit`, if present.
    pub(super) visit_addresses: Option<VisitAddresses<'a>>,
}

impl<'a> Search<'a> {
    pub(super) fn cards(self, cards: &'a [u32]) {
        if let Some(outside) = self.scan.heap.card_walker() {
            return self.walk_cards(outside, cards);
        }
        self.finder.path.run(Cards(self, cards));
    }

    pub(super) fn runs(self, runs: &'a [Pair]) {
        if let Some(outside) = self.scan.heap.outside() {
            return self.walk_runs(outside, runs);
        }
        self.finder.path.run(Runs(self, runs));
    }

    /// Looks each batch up while the next is prefetched, from one list on into the next.
    pub(super) fn slots(mut self, lists: &[impl AsRef<[u32]>]) {
        if let Some(outside) = self.scan.heap.outside() {
            return self.load_lists(outside, lists);
        }
        let (scan, words) = (self.scan, self.scan.heap.view());
        let (ends, shift) = (&scan.ends[..], scan.heap.geometry().region_shift);
        let lists = lists.iter().map(AsRef::as_ref);
        // Another core wrote them, and a short one ends before the hardware has caught on.
        let lines = lists.clone().flat_map(|list| list.iter().step_by(LINE_WORDS).take(LIST_LINES));
        lines.for_each(|line| prefetch(line));
        // A short batch would not give the next the time to arrive.
        let evenly = |len: usize| (len / len.div_ceil(ROOM).max(1) + 1).min(ROOM);
        let mut batches = lists.flat_map(|list| list.chunks(evenly(list.len()))).peekable();
        let (fetch, mut fetched) = (|&slot: &u32| prefetch(words.word(Slot(slot))), 0);
        while let Some(batch) = batches.next() {
            batch.iter().skip(fetched).for_each(fetch);
            let upcoming = batches.peek().copied().unwrap_or_default();
            self.look_up(batch, |index, slot| {
                upcoming.get(index).map(fetch);
                ends.get((slot >> shift) as usize).is_some_and(|&end| (slot as usize) < end)
            });
            fetched = batch.len();
        }
    }

    #[inline(never)]
    fn look_up_sifted(&mut self, candidates: &[u32]) {
        self.look_up(candidates, |_, _| true);
    }

    /// Hands over the roots among `candidates`, and puts off their references to other regions.
    #[inline(always)]
    fn look_up(&mut self, candidates: &[u32], may_be_root: impl Fn(usize, u32) -> bool) {
        let (scan, words) = (self.scan, self.scan.heap.view());
        let (targets, shift) = (&scan.targets[..], scan.heap.geometry().region_shift);
        let (mut roots, mut count, mut all_flags) = ([Slot(0); ROOM], 0, 0);
        for (index, &slot) in candidates.iter().enumerate() {
            if may_be_root(index, slot) {
                let flags = targets[(words.word(Slot(slot)).load(Relaxed) >> shift) as usize];
                roots[count % ROOM] = Slot(slot);
                count += usize::from(flags & COLLECTED);
                all_flags |= flags;
            }
        }
        if all_flags & TRACKED != 0 {
            self.put_off(candidates);
        }
        if count > 0 {
            self.finder.roots += count as u64;
            (self.visit)(&roots[..count]);
        }
    }

    #[inline(never)]
    fn put_off(&mut self, candidates: &[u32]) {
        fault!(ScanPutsNothingOff => return);
        let (scan, geometry) = (self.scan, self.scan.heap.geometry());
        let Finder { put_off, last_cards, .. } = self.finder;
        last_cards.resize(geometry.regions(), u32::MAX);
        for &slot in candidates {
            let value = scan.heap.load(Slot(slot)).0;
            let is_tracked = scan.targets[(value >> geometry.region_shift) as usize] == TRACKED;
            if is_tracked && (slot as usize) < scan.end_of(slot as usize) {
                let (card, target) = (geometry.card_at(slot), geometry.region_at(value));
                let is_new = std::mem::replace(&mut last_cards[target.index()], card.0) != card.0;
                if is_new && geometry.region_at(slot) != target {
                    put_off.push(Entry { card, target });
                }
            }
        }
    }
}

/// Gathers candidates.
struct Sifter<'a, K> {
    kernel: K,
    words: WordView<'a>,
    slot_bits: &'a [AtomicU64],
    candidates: &'a mut [u32; ROOM + USUAL],
    count: usize,
}

impl<'a, K: Kernel> Sifter<'a, K> {
    #[inline(always)]
    fn new(kernel: K, scan: &RootScan<'a>, candidates: &'a mut [u32; ROOM + USUAL]) -> Self {
        let (words, slot_bits) = (scan.heap.view(), scan.heap.slot_bits());
        Self { kernel, words, slot_bits, candidates, count: 0 }
    }

    /// Reads no cache line but those under `words`.
    #[inline(always)]
    fn sift(&mut self, search: &mut Search<'_>, words: Range<usize>, sieve: &Sieve) {
        if (words.start | words.end).is_multiple_of(64) {
            for group in words.start / 64..words.end / 64 {
                self.sift_group(search, group, u64::MAX, sieve);
            }
        } else {
            for (group, lanes) in bits::words(words) {
                self.sift_group(search, group, lanes, sieve);
            }
        }
    }

    #[inline(always)]
    fn sift_group(&mut self, search: &mut Search<'_>, group: usize, lanes: u64, sieve: &Sieve) {
        let slots = self.slot_bits[group].load(Relaxed) & lanes;
        let mut sifted = slots & self.kernel.sift(self.words, group, lanes, sieve);
        let (first, places) = ((group * 64) as u32, &mut self.candidates[self.count % BATCH..]);
        self.count += sifted.count_ones() as usize;
        for place in &mut places[..USUAL] {
            *place = first.wrapping_add(sifted.trailing_zeros());
            sifted &= sifted.wrapping_sub(1);
        }
        for (lane, place) in bits::ones(sifted).zip(&mut places[USUAL..]) {
            *place = first + lane as u32;
        }
        if self.count >= BATCH {
            self.finish(search);
        }
    }

    #[inline(always)]
    fn finish(&mut self, search: &mut Search<'_>) {
        search.look_up_sifted(&self.candidates[..std::mem::take(&mut self.count)]);
    }
}

struct Cards<'a>(Search<'a>, &'a [u32]);

impl Loop for Cards<'_> {
    #[inline(always)]
    fn run(self, kernel: impl Kernel) {
        let (Self(mut search, cards), mut candidates) = (self, [0; ROOM + USUAL]);
        let (scan, shift) = (search.scan, search.scan.heap.geometry().card_shift);
        let mut sifter = Sifter::new(kernel, scan, &mut candidates);
        let first_word = |card: u32| (card as usize >> 1) << shift;
        let ahead = (LINES_AHEAD / (1usize << shift).div_ceil(LINE_WORDS)).max(4);
        let fetch = |&card: &u32| prefetch_words(scan.heap, first_word(card), 1 << shift);
        cards.iter().take(ahead).for_each(fetch);
        for (index, &card) in cards.iter().enumerate() {
            cards.get(index + ahead).map(fetch);
            let first = first_word(card);
            let words = first..scan.end_of(first).min(first + (1 << shift));
            sifter.sift(&mut search, words, &scan.sieves[card as usize & 1]);
        }
        sifter.finish(&mut search);
    }
}

struct Runs<'a>(Search<'a>, &'a [Pair]);

impl Loop for Runs<'_> {
    #[inline(always)]
    fn run(self, kernel: impl Kernel) {
        let (Self(mut search, runs), mut candidates) = (self, [0; ROOM + USUAL]);
        let (scan, region_words) = (search.scan, 1 << search.scan.heap.geometry().region_shift);
        let mut sifter = Sifter::new(kernel, scan, &mut candidates);
        let fetch = |run: &Pair| {
            let first = run.first() as usize;
            prefetch_words(scan.heap, first, first % LINE_WORDS + run.second() as usize);
        };
        runs.iter().take(RUNS_AHEAD).for_each(fetch);
        for (index, run) in runs.iter().enumerate() {
            runs.get(index + RUNS_AHEAD).map(fetch);
            let mut first = run.first() as usize;
            let end = first + run.second() as usize;
            // A humongous object's run may go on into the next region.
            while first < end {
                let border = ((first | (region_words - 1)) + 1).min(end);
                sifter.sift(&mut search, first..border.min(scan.end_of(first)), &scan.sieves[0]);
                first = border;
            }
        }
        sifter.finish(&mut search);
    }
}
