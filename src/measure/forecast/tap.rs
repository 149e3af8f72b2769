//! Keeping the batches that a round inserts.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use crate::measure::plan::Trial;
use crate::measure::round::{Check, Pass};
use crate::remset::{Entry, RegionSet, RemSet, Tally};

/// Past this many entries, only every second batch is kept, then every fourth, and so on.
const MOST_ENTRIES: usize = 3 << 20;

/// A longer batch is a set-up's, not a refiner's. It is cut up.
const LONGEST_BATCH: usize = 1 << 15;

/// A load's means to listen in on its next round. It is closed unless that is wanted.
#[derive(Default)]
pub(crate) struct Tap(Mutex<Option<Arc<Mutex<Batches>>>>);

pub(super) struct Batches {
    pub list: Vec<Vec<Entry>>,
    /// One batch in so many is kept.
    pub stride: usize,
    seen: usize,
    entries: usize,
}

impl Tap {
    /// `sets`, which report their inserts if the tap is open.
    pub fn on(&self, sets: Box<dyn RemSet>) -> Box<dyn RemSet> {
        let Some(batches) = self.0.lock().clone() else { return sets };
        Box::new(Tapped { sets, batches })
    }

    /// Runs one more round of `trial`, which is checked like any other.
    pub(super) fn batches_of(trial: &Trial) -> Result<(Batches, Check)> {
        let (tap, batches) = (&trial.load.tap, Arc::new(Mutex::new(Batches::new())));
        *tap.0.lock() = Some(Arc::clone(&batches));
        let round = trial.round(Pass::Timed);
        *tap.0.lock() = None;
        round.map(|round| (std::mem::replace(&mut *batches.lock(), Batches::new()), round.check))
    }
}

impl Batches {
    fn new() -> Self {
        Self { list: Vec::new(), stride: 1, seen: 0, entries: 0 }
    }

    fn add(&mut self, batch: &[Entry]) {
        if self.seen.is_multiple_of(self.stride) {
            self.list.push(batch.to_vec());
            self.entries += batch.len();
        }
        self.seen += 1;
        while self.entries > MOST_ENTRIES {
            self.list = self.list.drain(..).step_by(2).collect();
            self.entries = self.list.iter().map(Vec::len).sum();
            self.stride *= 2;
        }
    }
}

struct Tapped {
    sets: Box<dyn RemSet>,
    batches: Arc<Mutex<Batches>>,
}

impl RemSet for Tapped {
    fn insert(&self, entries: &[Entry]) -> Tally {
        entries.chunks(LONGEST_BATCH).for_each(|batch| self.batches.lock().add(batch));
        self.sets.insert(entries)
    }

    fn settle(&mut self) {
        self.sets.settle();
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        self.sets.read(targets, visit);
    }

    fn clear(&mut self, targets: &RegionSet) {
        self.sets.clear(targets);
    }

    fn bytes(&self) -> usize {
        self.sets.bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::{Card, Region};

    #[test]
    fn a_long_round_is_sampled_evenly() {
        let mut batches = Batches::new();
        for card in (0..300).map(Card) {
            batches.add(&vec![Entry { card, target: Region(0) }; LONGEST_BATCH]);
        }
        assert_eq!(batches.stride, 4);
        assert!(batches.list.iter().map(|batch| batch[0].card.0).eq((0..300).step_by(4)));
    }
}
