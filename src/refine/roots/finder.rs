//! One thread's part in a root scan: the loops over cards, slots and runs.

use std::ops::Range;

use super::{COLLECTED, RootScan, Sieve, TRACKED};
use crate::bits;
use crate::heap::{Slot, WordView};
use crate::queue::Pair;
use crate::refine::ScanPath;
use crate::refine::scan::{Kernel, LINE_WORDS, Loop, prefetch_words};
use crate::remset::Entry;
use crate::sync::Ordering::Relaxed;
use crate::sync::prefetch;

/// Roots are handed over once there are this many, while their cache lines are near.
const BATCH: usize = 64;

/// A batch, and the 64 slots of one more group.
const ROOM: usize = 2 * BATCH;

/// How far ahead the heap is prefetched, to cover a miss to memory: in lines of cards, and in
/// slots or runs.
const LINES_AHEAD: usize = 48;
const SLOTS_AHEAD: usize = 32;

/// What one thread has found, beside the roots that it has handed over.
pub(crate) struct Finder {
    path: ScanPath,
    pub(crate) roots: u64,
    pub(crate) put_off: Vec<Entry>,
    /// For each target, the last card that was put off for it. Empty until there is one.
    last_cards: Vec<u32>,
}

impl Default for Finder {
    fn default() -> Self {
        Self { path: ScanPath::fastest(), roots: 0, put_off: Vec::new(), last_cards: Vec::new() }
    }
}

type Visit<'a> = &'a mut dyn FnMut(&[Slot]);

impl Finder {
    pub(super) fn scan_cards(&mut self, scan: &RootScan<'_>, part: Range<usize>, visit: Visit<'_>) {
        let path = self.path;
        path.run(Cards(Batch::new(self, scan, visit), part));
    }

    pub(super) fn scan_runs(&mut self, scan: &RootScan<'_>, part: Range<usize>, visit: Visit<'_>) {
        let path = self.path;
        path.run(Runs(Batch::new(self, scan, visit), part));
    }

    pub(super) fn scan_slots(&mut self, scan: &RootScan<'_>, part: Range<usize>, visit: Visit<'_>) {
        let (mut batch, mut roots) = (Batch::new(self, scan, visit), [Slot(0); ROOM]);
        let (words, ends, shift) = (batch.words, &scan.ends[..], batch.region_shift);
        let slots = &scan.places.slots[..part.end];
        slots[part.start..].iter().take(SLOTS_AHEAD).for_each(|&it| prefetch(words.word(Slot(it))));
        for first in part.step_by(BATCH) {
            let mut count = 0;
            for index in first..slots.len().min(first + BATCH) {
                prefetch(words.word(Slot(slots[(index + SLOTS_AHEAD).min(slots.len() - 1)])));
                let slot = slots[index];
                let is_source =
                    ends.get((slot >> shift) as usize).is_some_and(|&end| (slot as usize) < end);
                batch.consider(slot, u8::from(is_source) * u8::MAX, &mut roots, &mut count);
            }
            batch.hand_over(&roots, count);
        }
    }

    #[inline(never)]
    fn put_off(&mut self, scan: &RootScan<'_>, slot: u32, value: u32) {
        let geometry = scan.heap.geometry();
        let (card, target) = (geometry.card_at(slot), geometry.region_at(value));
        if self.last_cards.is_empty() {
            self.last_cards.resize(geometry.regions(), u32::MAX);
        }
        let is_new = std::mem::replace(&mut self.last_cards[target.index()], card.0) != card.0;
        fault!(ScanPutsNothingOff => return);
        if is_new && geometry.region_at(slot) != target {
            self.put_off.push(Entry { card, target });
        }
    }
}

/// What the loops keep in registers.
struct Batch<'a, 'v> {
    finder: &'a mut Finder,
    scan: &'a RootScan<'a>,
    visit: Visit<'v>,
    words: WordView<'a>,
    targets: &'a [u8],
    region_shift: u32,
}

impl<'a, 'v> Batch<'a, 'v> {
    #[inline(always)]
    fn new(finder: &'a mut Finder, scan: &'a RootScan<'a>, visit: Visit<'v>) -> Self {
        let (words, region_shift) = (scan.heap.view(), scan.heap.geometry().region_shift);
        Self { finder, scan, visit, words, targets: &scan.targets, region_shift }
    }

    /// Counts `slot` among the roots or puts it off, if its target has any of the `wanted` flags.
    #[inline(always)]
    fn consider(&mut self, slot: u32, wanted: u8, roots: &mut [Slot; ROOM], count: &mut usize) {
        let value = self.words.word(Slot(slot)).load(Relaxed);
        let flags = self.targets[(value >> self.region_shift) as usize] & wanted;
        // No branch here, since it could not be predicted.
        roots[*count % ROOM] = Slot(slot);
        *count += usize::from(flags & COLLECTED);
        if flags & TRACKED != 0 {
            self.finder.put_off(self.scan, slot, value);
        }
    }

    #[inline(always)]
    fn hand_over(&mut self, roots: &[Slot; ROOM], count: usize) {
        if count > 0 {
            self.finder.roots += count as u64;
            (self.visit)(&roots[..count]);
        }
    }

    /// Considers the slots among `words` that get through `sieve`, and reads no other cache line.
    #[inline(always)]
    fn scan_words(
        &mut self,
        kernel: impl Kernel,
        words: Range<usize>,
        (sieve, wanted): (&Sieve, u8),
        roots: &mut [Slot; ROOM],
        count: &mut usize,
    ) {
        let end = self.scan.ends.get(words.start >> self.region_shift).copied().unwrap_or(0);
        let heap = self.scan.heap;
        for (group, lanes) in bits::words(words.start..words.end.min(end)) {
            let slots = heap.slot_bits()[group].load(Relaxed) & lanes;
            for lane in bits::ones(slots & kernel.sift(self.words, group, lanes, sieve)) {
                self.consider((group * 64 + lane) as u32, wanted, roots, count);
            }
            if *count >= BATCH {
                self.hand_over(roots, std::mem::take(count));
            }
        }
    }
}

struct Cards<'a, 'v>(Batch<'a, 'v>, Range<usize>);

impl Loop for Cards<'_, '_> {
    #[inline(always)]
    fn run(self, kernel: impl Kernel) {
        let (Self(mut batch, part), mut roots, mut count) = (self, [Slot(0); ROOM], 0);
        let (scan, shift) = (batch.scan, batch.scan.heap.geometry().card_shift);
        let (cards, first_word) =
            (&scan.places.cards[part], |card: u32| (card as usize >> 1) << shift);
        let ahead = (LINES_AHEAD / (1usize << shift).div_ceil(LINE_WORDS)).clamp(4, SLOTS_AHEAD);
        let fetch = |&card: &u32| prefetch_words(scan.heap, first_word(card), 1 << shift);
        cards.iter().take(ahead).for_each(fetch);
        for (index, &card) in cards.iter().enumerate() {
            cards.get(index + ahead).map(fetch);
            let is_remembered = card as usize & 1;
            let test = (&scan.sieves[is_remembered], (COLLECTED | TRACKED) >> is_remembered);
            let words = first_word(card)..first_word(card) + (1 << shift);
            batch.scan_words(kernel, words, test, &mut roots, &mut count);
        }
        batch.hand_over(&roots, count);
    }
}

struct Runs<'a, 'v>(Batch<'a, 'v>, Range<usize>);

impl Loop for Runs<'_, '_> {
    #[inline(always)]
    fn run(self, kernel: impl Kernel) {
        let (Self(mut batch, part), mut roots, mut count) = (self, [Slot(0); ROOM], 0);
        let (scan, region_words) = (batch.scan, 1 << batch.region_shift);
        let runs = &scan.places.runs[part];
        let fetch = |run: &Pair| {
            let first = run.first() as usize;
            prefetch_words(scan.heap, first, first % LINE_WORDS + run.second() as usize);
        };
        runs.iter().take(SLOTS_AHEAD / 2).for_each(fetch);
        for (index, run) in runs.iter().enumerate() {
            runs.get(index + SLOTS_AHEAD / 2).map(fetch);
            let (mut first, end) =
                (run.first() as usize, run.first() as usize + run.second() as usize);
            // A humongous object's run may go on into the next region.
            while first < end {
                let border = (first + 1).next_multiple_of(region_words).min(end);
                let test = (&scan.sieves[0], COLLECTED | TRACKED);
                batch.scan_words(kernel, first..border, test, &mut roots, &mut count);
                first = border;
            }
        }
        batch.hand_over(&roots, count);
    }
}
