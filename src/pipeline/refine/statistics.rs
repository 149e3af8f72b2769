//! What refinement did. It is counted by the batch, never in a barrier's fast path.

use std::time::Duration;

use super::Refinery;
use crate::sync::Counter;

/// Totals since a pipeline started. Under a barrier that logs slots or objects, read those for
/// cards.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Statistics {
    /// Cards and notes that mutators handed on or, with swapped tables, marks that they counted
    /// or that sweeps found.
    pub cards_enqueued: u64,
    /// Cards scanned or read from a note, by anyone.
    pub cards_refined: u64,
    /// The part of `cards_refined` that came as notes, and needed no scan.
    pub cards_noted: u64,
    /// The part of `cards_refined` that assisting mutators did.
    pub cards_assisted: u64,
    /// The part of `cards_refined` that was left to root scans and drains.
    pub cards_drained: u64,
    /// Handshakes that refiners started.
    pub handshakes: u64,
    /// The time that refiners had nothing to do but wait for a handshake, summed over them.
    pub handshake_wait: Duration,
    /// Entries offered to the sets.
    pub inserts: u64,
    /// The part of `inserts` that was there already.
    pub duplicate_inserts: u64,
    /// Times that an insert waited for a lock or lost a race.
    pub contended_inserts: u64,
    /// Root scans and drains that took longer than [the pause goal](crate::Options::pause_goal).
    pub late_drains: u64,
}

impl Refinery {
    pub(crate) fn statistics(&self) -> Statistics {
        let counters = &self.counters;
        let [by_workers, cards_assisted, cards_drained] =
            counters.refined.each_ref().map(Counter::get);
        Statistics {
            cards_enqueued: self.backlog.enqueued.get(),
            cards_refined: by_workers + cards_assisted + cards_drained,
            cards_noted: counters.noted.get(),
            cards_assisted,
            cards_drained,
            handshakes: counters.handshakes.get(),
            handshake_wait: Duration::from_nanos(counters.handshake_wait_ns.get()),
            inserts: counters.inserts.get(),
            duplicate_inserts: counters.duplicates.get(),
            contended_inserts: counters.contended.get(),
            late_drains: counters.late_drains.get(),
        }
    }
}
