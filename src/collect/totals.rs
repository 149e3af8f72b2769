//! The kinds of collection, and the count of each.

use std::time::Duration;

/// A kind of collection.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Collection {
    /// Evacuates the young regions, and frees humongous objects that nothing refers to.
    Young,
    /// The same, and evacuates the emptiest old regions that the last marking found.
    Mixed,
    /// Traces the heap while mutators run, then frees dead humongous objects and empty regions.
    Marking,
    /// Traces and compacts the whole heap in one pause.
    Full,
}

/// What a collector has done since it started.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Totals {
    /// Evacuations of young regions alone, including the one with which each marking begins.
    pub young: u64,
    /// Evacuations that took old regions too.
    pub mixed: u64,
    /// The part of `young` and `mixed` that was large enough to be shared among threads.
    pub parallel: u64,
    /// Markings that ran to their end.
    pub markings: u64,
    /// Full collections.
    pub full: u64,
    /// The part of `full` that rescued an evacuation which ran out of room.
    pub rescues: u64,
    /// Humongous objects that evacuations freed.
    pub eagerly_reclaimed: u64,
    /// Times that the world was stopped for any of the above.
    pub pauses: u64,
    /// Their length in all, from each request to stop.
    pub pause_time: Duration,
}

impl Totals {
    /// The collections of every kind.
    pub fn collections(&self) -> u64 {
        self.young + self.mixed + self.markings + self.full
    }
}

/// One pause, from the request to stop.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) struct PauseTimes {
    /// Its root scan, without the copying that went on meanwhile. Only an evacuation has one.
    pub(crate) scanned: Option<crate::Scanned>,
    pub(crate) length: Duration,
}
