//! What one mutator has noted since the last pause, so that it need not note it again.
//!
//! A note's entry is pending or in its set until a pause clears that set.

use crate::heap::Geometry;
use crate::queue::Pair;
use crate::sync::capacity;

/// Cards that differ only above these bits share a place. The table takes 1 MiB.
const PLACE_BITS: usize = capacity(18, 1);

/// A key holds the rest of the card below this bit, and the value's region from it up.
const REGION_BIT: u32 = 15;

/// The marks among its notes after which a mutator may begin. Those notes pay for zeroing the
/// table, and a mutator that seldom stores never has one.
const FIRST_MARKS: usize = capacity(256, 0);

/// It is worth its loads and stores while it would have spared so many of these marks.
const SAMPLES: usize = 2048;
const FEWEST_HITS: usize = SAMPLES / 6;

pub(super) struct NotedCards {
    /// For each place, the key of its last note. Empty while this is not in use.
    keys: Vec<u32>,
    region_shift: u32,
    marks: usize,
    hits: usize,
    /// The pauses that there had been when it came into use.
    since: Option<usize>,
}

impl NotedCards {
    pub(super) fn new(geometry: Geometry) -> Self {
        Self {
            keys: Vec::new(),
            region_shift: geometry.region_shift,
            marks: 0,
            hits: 0,
            since: None,
        }
    }

    /// Says whether the last note of this card was of a value in the same region. If not, the
    /// caller must queue `note`.
    #[inline(always)]
    pub(super) fn has_or_add(&mut self, note: Pair, card_shift: u32) -> bool {
        let Some((last, key)) = self.place(note, card_shift) else { return false };
        // Even a store of the same key would wait behind the heap's.
        let is_repeat = *last == key;
        if !is_repeat {
            *last = key;
        }
        is_repeat
    }

    /// Tries a store whose turn it is to mark. Counting every hit would cost as much as a note.
    #[inline(always)]
    pub(super) fn sample(&mut self, note: Pair, card_shift: u32) {
        if self.has(note, card_shift) {
            self.hits += 1;
        }
    }

    /// Counts a mark among notes. It comes into use if those `repeat`, and gives up if it spares
    /// too few, as when each card points into many regions.
    pub(super) fn consider(&mut self, repeat: bool, pauses: impl FnOnce() -> usize) {
        self.marks += 1;
        if self.since.is_none() && self.marks > FIRST_MARKS && repeat {
            self.keys.resize(1 << PLACE_BITS, 0);
            (self.since, self.marks, self.hits) = (Some(pauses()), 0, 0);
        } else if self.since.is_some() && self.marks >= SAMPLES {
            if self.hits < FEWEST_HITS {
                self.keys.clear();
            }
            (self.marks, self.hits) = (0, 0);
        }
    }

    /// Starts afresh if there has been a pause.
    pub(super) fn expire(&mut self, pauses: impl FnOnce() -> usize) {
        fault!(NotedOutlivesPause => return);
        if self.since.is_some_and(|since| since != pauses()) {
            self.keys.clear();
            (self.since, self.marks) = (None, 0);
        }
    }

    #[inline(always)]
    fn has(&mut self, note: Pair, card_shift: u32) -> bool {
        self.place(note, card_shift).is_some_and(|(last, key)| *last == key)
    }

    /// The note's place and its key. Only null, which needs no entry, can have an unused place's.
    #[inline(always)]
    fn place(&mut self, note: Pair, card_shift: u32) -> Option<(&mut u32, u32)> {
        let keys: &mut [u32; 1 << PLACE_BITS] = self.keys.first_chunk_mut()?;
        let (card, region) = (note.first() >> card_shift, note.second() >> self.region_shift);
        Some((
            &mut keys[card as usize % (1 << PLACE_BITS)],
            region << REGION_BIT | card >> PLACE_BITS,
        ))
    }
}

#[test]
fn only_the_same_card_and_region_are_taken_for_noted() {
    let geometry = Geometry::new(2048, 4, Geometry::MAX_REGIONS).unwrap();
    let mut noted = NotedCards::new(geometry);
    (0..=FIRST_MARKS).for_each(|_| noted.consider(true, || 0));
    let (last_card, last_region) = (1 << 25, 1 << 16);
    let note = |card: u32, region: u32| Pair::new(card, region << geometry.region_shift);
    noted.has_or_add(note(last_card, last_region), 0);
    assert!(noted.has(Pair::new(last_card, (last_region << geometry.region_shift) + 511), 0));
    assert!((0..26).all(|bit| !noted.has(note(last_card ^ 1 << bit, last_region), 0)));
    assert!((0..17).all(|bit| !noted.has(note(last_card, last_region ^ 1 << bit), 0)));
}

#[test]
fn it_gives_up_until_a_pause_if_it_spares_too_few() {
    let (geometry, note) = (Geometry::new(2048, 4, 2).unwrap(), Pair::new(512, 1024));
    for (hits, goes_on) in [(FEWEST_HITS, true), (FEWEST_HITS - 1, false)] {
        let mut noted = NotedCards::new(geometry);
        let marks = |noted: &mut NotedCards, count| {
            (0..count).for_each(|_| noted.consider(true, || 0));
            noted.has_or_add(note, 0);
            noted.has(note, 0)
        };
        assert!(!marks(&mut noted, FIRST_MARKS) && marks(&mut noted, 1));
        (0..hits).for_each(|_| noted.sample(note, 0));
        assert_eq!(marks(&mut noted, SAMPLES + FIRST_MARKS + 1), goes_on);
        noted.expire(|| 1);
        assert!(!noted.has(note, 0) && marks(&mut noted, FIRST_MARKS + 1));
    }
}
