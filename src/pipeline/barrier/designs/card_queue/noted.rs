//! What one mutator has noted since the last pause, so that it need not note it again.
//!
//! A note's entry is pending or in its set until a pause clears that set.

use std::cell::{Cell, OnceCell};

use crate::protocol::{Pair, Unit};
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

type Keys = [Cell<u32>; 1 << PLACE_BITS];

pub(super) const TABLE_BYTES: usize = size_of::<Keys>();

#[derive(Default)]
pub(super) struct NotedCards {
    /// For each place, the key of its last note. It is made once between two pauses, if at all.
    keys: OnceCell<Box<Keys>>,
    /// How far a value is shifted right to give its region, or 0 while this is not in use.
    region_shift: Cell<u32>,
    marks: Cell<usize>,
    hits: Cell<usize>,
}

/// Where a note's key belongs.
pub(super) struct Place<'a> {
    last: &'a Cell<u32>,
    key: u32,
}

impl Place<'_> {
    /// Whether the last note of this card was of a value in the same region.
    #[inline(always)]
    pub(super) fn is_noted(&self) -> bool {
        self.last.get() == self.key
    }

    /// Follows the queueing of the note.
    #[inline(always)]
    pub(super) fn take(self) {
        self.last.set(self.key);
    }
}

impl NotedCards {
    /// Only null, which needs no entry, can have an unused place's key.
    #[inline(always)]
    pub(super) fn place(&self, note: Pair, card: Unit) -> Option<Place<'_>> {
        let shift = Some(self.region_shift.get()).filter(|&shift| shift > 0)?;
        let key = (note.second() >> shift) << REGION_BIT | card >> PLACE_BITS;
        Some(Place { last: &self.keys.get()?[card as usize % (1 << PLACE_BITS)], key })
    }

    /// Tries a store whose turn it is to mark. Counting every hit would cost as much as a note.
    #[inline(always)]
    pub(super) fn sample(&self, note: Pair, card: Unit) {
        if self.place(note, card).is_some_and(|place| place.is_noted()) {
            self.hits.update(|hits| hits + 1);
        }
    }

    /// Counts a mark among notes. It comes into use if those `repeat`, and gives up if it spares
    /// too few, as when each card points into many regions.
    pub(super) fn consider(&self, repeat: bool, region_shift: u32) {
        self.marks.update(|marks| marks + 1);
        if !self.has_table() {
            if self.marks.get() > FIRST_MARKS && repeat {
                let keys = vec![Cell::new(0); 1 << PLACE_BITS].try_into();
                self.keys.get_or_init(|| keys.expect("it has that length"));
                self.region_shift.set(region_shift);
                self.marks.set(0);
            }
        } else if self.marks.get() >= SAMPLES {
            self.marks.set(0);
            if self.hits.take() < FEWEST_HITS {
                self.region_shift.set(0);
            }
        }
    }

    pub(super) fn has_table(&self) -> bool {
        self.keys.get().is_some()
    }

    /// Follows a pause.
    pub(super) fn expire(&mut self) {
        fault!(NotedOutlivesPause => return);
        if self.has_table() {
            *self = Self::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REGION_SHIFT: u32 = 9;

    /// Counts `marks`, and says whether `note` is then kept.
    fn keeps(noted: &NotedCards, marks: usize, note: Pair) -> bool {
        (0..marks).for_each(|_| noted.consider(true, REGION_SHIFT));
        noted.place(note, note.first()).map(Place::take).is_some()
    }

    #[test]
    fn only_the_same_card_and_region_are_taken_for_noted() {
        let (noted, last_card, last_region) = (NotedCards::default(), 1 << 25, 1 << 16);
        let note = |card: u32, region: u32| Pair::new(card, region << REGION_SHIFT);
        let has = |note: Pair| noted.place(note, note.first()).unwrap().is_noted();
        assert!(keeps(&noted, FIRST_MARKS + 1, note(last_card, last_region)));
        assert!(has(Pair::new(last_card, (last_region << REGION_SHIFT) + 511)));
        assert!((0..26).all(|bit| !has(note(last_card ^ 1 << bit, last_region))));
        assert!((0..17).all(|bit| !has(note(last_card, last_region ^ 1 << bit))));
    }

    #[test]
    fn it_gives_up_until_a_pause_if_it_spares_too_few() {
        let note = Pair::new(512, 1024);
        for (hits, goes_on) in [(FEWEST_HITS, true), (FEWEST_HITS - 1, false)] {
            let mut noted = NotedCards::default();
            assert!(!keeps(&noted, FIRST_MARKS, note) && keeps(&noted, 1, note));
            (0..hits).for_each(|_| noted.sample(note, 512));
            assert_eq!(keeps(&noted, SAMPLES + FIRST_MARKS + 1, note), goes_on);
            noted.expire();
            assert!(!keeps(&noted, 0, note) && keeps(&noted, FIRST_MARKS + 1, note));
        }
    }
}
