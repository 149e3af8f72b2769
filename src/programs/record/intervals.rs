//! Chooses a recording's intervals: the first whole ones past the program's start-up.
//!
//! Nobody knows how long the program will run. So what comes earlier is recorded too, and stands in
//! if nothing better follows.

use std::rc::Rc;

use anyhow::Result;

use super::feed::{Feed, Sink, Store};
use super::gc_log::Pauses;
use super::ring::Word;
use super::snapshot::Snapshot;
use super::take::Interval;
use super::{Signals, Take};
use crate::heap::RegionKind;

/// Unless the user says when to begin, start-up lasts for this many stores or collections.
pub(crate) const START_UP_STORES: u64 = 1_000_000;
const START_UP_COLLECTIONS: u64 = 16;
/// Snapshots in a row that a collection may spoil before the interval goes without.
const MOST_SPOILED: u32 = 3;

pub(crate) struct Goal {
    pub collections: u64,
    pub most_stores: u64,
    pub skips_start_up: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    BeforeCollection,
    StartUp,
    Wanted,
}

pub(crate) struct Intervals {
    goal: Goal,
    signals: Rc<Signals>,
    stage: Stage,
    take: Option<Take>,
    /// The best take of an earlier stage.
    stand_in: Option<Take>,
    interval: Option<Interval>,
    /// Its regions' kinds, once a collection has closed it.
    closed: Option<Vec<RegionKind>>,
    openings: u64,
    spoiled: u32,
}

impl Intervals {
    pub fn new(goal: Goal, signals: Rc<Signals>) -> Self {
        Self {
            goal,
            signals,
            stage: Stage::BeforeCollection,
            take: None,
            stand_in: None,
            interval: None,
            closed: None,
            openings: 0,
            spoiled: 0,
        }
    }

    /// The best take, if any has a store.
    pub fn finish(mut self, feed: &mut Feed) -> Result<Option<Take>> {
        // After a signal the program runs on, unrecorded, to the collection that the log gives.
        let pauses =
            if self.signals.have_come() { Pauses::default() } else { feed.gc_log.read(0)? };
        self.end_interval(pauses, feed)?;
        if self.has_enough() {
            return Ok(self.take);
        }
        self.end_take();
        Ok(self.stand_in)
    }

    /// How far it has come, in words.
    pub fn progress(&self) -> String {
        match (&self.take, self.stage) {
            (Some(take), Stage::Wanted) => format!(
                "{} recorded, now in interval {} of {}",
                take.stores,
                take.intervals.len() + 1,
                self.goal.collections
            ),
            (None, _) | (_, Stage::StartUp) => "waiting to begin".to_owned(),
            _ => "waiting for a collection".to_owned(),
        }
    }

    fn is_full(&self) -> bool {
        self.take.as_ref().is_some_and(|take| {
            take.intervals.len() as u64 >= self.goal.collections
                || take.stores >= self.goal.most_stores
        })
    }

    /// Whether only the end of marking has closed the interval, and left its young regions.
    fn goes_on(&self, pauses: &Pauses, feed: &Feed) -> bool {
        let is_kept = |(was, is)| was == is || was != &RegionKind::Young;
        let mut kinds = self.closed.iter().flatten().zip(&feed.kinds);
        // With no store yet, it is better begun again: marking has changed the heap as it was read.
        let has_begun = self.interval.as_ref().is_some_and(|interval| interval.stores > 0);
        pauses.any_cleanup && !pauses.any && has_begun && kinds.all(is_kept)
    }

    fn end_interval(&mut self, mut pauses: Pauses, feed: &Feed) -> Result<()> {
        let closed = self.closed.take();
        pauses.any |= closed.is_some();
        let (Some(interval), Some(take)) = (self.interval.take(), &mut self.take) else {
            return Ok(());
        };
        self.spoiled = if interval.stores == 0 { self.spoiled + 1 } else { 0 };
        if interval.stores == 0 {
            return Ok(());
        }
        take.end(interval, closed.unwrap_or_else(|| feed.kinds.clone()), &pauses, feed)
    }

    /// A later take is better if it has a whole interval, or if neither has and it is longer.
    fn end_take(&mut self) {
        let Some(take) = self.take.take().filter(|take| take.stores > 0) else { return };
        let beats = |earlier: &Take| earlier.whole_intervals() == 0 && take.stores > earlier.stores;
        if take.whole_intervals() > 0 || self.stand_in.as_ref().is_none_or(beats) {
            self.stand_in = Some(take);
        }
    }

    fn next_stage(&self, feed: &Feed) -> Stage {
        let is_early = feed.seen() < START_UP_STORES && self.openings < START_UP_COLLECTIONS;
        match self.openings {
            0 => Stage::BeforeCollection,
            _ if self.goal.skips_start_up && is_early => Stage::StartUp,
            _ => Stage::Wanted,
        }
    }
}

impl Sink for Intervals {
    fn open(&mut self, pauses: Pauses, feed: &Feed) -> Result<()> {
        if self.goes_on(&pauses, feed) {
            self.closed = None;
            return Ok(());
        }
        self.end_interval(pauses, feed)?;
        let stage = self.next_stage(feed);
        self.openings += 1;
        if self.take.is_none() || stage != self.stage {
            self.end_take();
            (self.stage, self.take) = (stage, Some(Take::new(feed)?));
        }
        if self.is_full() {
            return Ok(());
        }
        let snapshot = if self.spoiled < MOST_SPOILED {
            Snapshot::take(feed.ring.get(Word::Pid), &feed.vm, &feed.kinds, &self.signals)?
        } else {
            Snapshot::empty(Some("collections came faster than the heap could be read".to_owned()))?
        };
        self.interval = Some(Interval::new(feed, snapshot, stage != Stage::BeforeCollection));
        Ok(())
    }

    #[inline]
    fn store(&mut self, store: Store, feed: &Feed) -> Result<()> {
        let (Some(interval), Some(take)) = (&mut self.interval, &mut self.take) else {
            return Ok(());
        };
        take.add(store, interval, feed)?;
        if take.stores == self.goal.most_stores {
            self.end_interval(Pauses::default(), feed)?;
        }
        Ok(())
    }

    fn caller(&mut self, site: u32, caller: Option<&str>, weight: u32) {
        self.take.iter_mut().for_each(|take| take.add_caller(site, caller, weight));
    }

    fn close(&mut self, feed: &Feed) -> Result<()> {
        self.closed.get_or_insert_with(|| feed.kinds.clone());
        Ok(())
    }

    #[inline]
    fn has_enough(&self) -> bool {
        self.stage == Stage::Wanted && self.is_full()
    }
}
