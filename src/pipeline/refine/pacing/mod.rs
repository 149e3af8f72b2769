//! Meeting a pause goal with the least work.
//!
//! A card that stays marked absorbs every later store to it, so the least work leaves as much to
//! the pause as the goal allows. The pacer turns the goal into a budget of time, prices what waits
//! by what it has learnt, and sets the backlog's limits after each step and each pause.
//! Here a *drain* is whatever a pause does with the pending work, which is mostly its part of a root
//! scan.

mod costs;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub(crate) use costs::{Costs, Phase};

use super::PIECE;
use crate::heap::Geometry;
use crate::pipeline::queue::{BATCH, Limit, Limits, MOST_PAIRS};
use crate::protocol::Schedule;

/// The part of the goal that is planned for. The rest covers what no prediction can.
const PLANNED: f64 = 0.8;

/// The budget where a drain's fixed cost leaves less. A goal is missed then, whatever waits.
const LEAST_BUDGET: f64 = 0.05;

/// The part of the budget at which a worker wakes. Mutators refine at the whole of it. A swap is
/// slower to bring relief than a batch.
const WAKE_QUEUED: f64 = 0.85;
const WAKE_SWAPPED: f64 = 0.7;

/// The most of the budget that deferred work may take.
const DEFERRED: f64 = 0.6;

/// A batch of notes takes at most this part of the budget, and stays in a core's own cache.
const NOTE_BATCH: f64 = 0.35;
const MOST_NOTES: usize = 1 << 15;

/// A batch of marked work is this part of what waits, oldest first. The rest stays marked.
const BATCHES: usize = 4;

/// As many as any heap has cards. Only a barrier that queues one again and again reaches it.
const MOST_UNITS: usize = Geometry::MAX_CARDS as usize;

/// Until a cost is known, a batch is refined to learn it as soon as this many wait.
const PROBE: usize = 4 * PIECE;

/// Weights are in this many parts of a nanosecond.
const WEIGHT_PER_NS: f64 = 16.0;

/// What one step of concurrent refinement did.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stepped {
    pub(crate) units: usize,
    pub(crate) pairs: usize,
    /// Whether the pairs left no mark.
    pub(crate) are_notes: bool,
    pub(crate) time: Duration,
    pub(crate) inserts: usize,
    pub(crate) duplicates: usize,
}

/// What one drain did, once the world had stopped.
#[derive(Clone, Copy, Default)]
pub(crate) struct Drained {
    pub(crate) stopping: Duration,
    pub(crate) units: Phase,
    pub(crate) pairs: Phase,
    /// All of it, from the call to stop the world.
    pub(crate) time: Duration,
}

/// What waits, beyond the queues.
#[derive(Clone, Copy, Default)]
pub(crate) struct Outlook {
    pub(crate) deferred_units: usize,
    pub(crate) deferred_pairs: usize,
    pub(crate) has_pairs: bool,
}

pub(crate) struct Plan {
    pub(crate) limits: Limits,
    /// How many more cards may be deferred.
    pub(crate) deferrals: usize,
}

pub(crate) struct Pacer {
    goal: Duration,
    pub(crate) costs: Costs,
    schedule: Schedule,
    ships_deferring: bool,
    /// Since the last drain, the entries that concurrent scans have found new, less those that
    /// they have found again.
    news: isize,
    /// Whether any notes have been read since the last drain.
    has_read_notes: bool,
}

impl Pacer {
    pub(crate) fn new(goal: Duration, schedule: Schedule, ships_deferring: bool) -> Self {
        Self {
            goal,
            costs: Costs::default(),
            schedule,
            ships_deferring,
            news: 0,
            has_read_notes: false,
        }
    }

    pub(crate) fn add_step(&mut self, step: Stepped) {
        let time = nanoseconds(step.time);
        if step.units > 0 {
            self.costs.units.add_step(step.units, time);
        } else if step.pairs > 0 {
            self.costs.pairs.add_step(step.pairs, time);
            self.costs.pairs_are_notes = step.are_notes;
        }
        self.has_read_notes |= step.are_notes;
        if !step.are_notes {
            self.news += step.inserts as isize - 2 * step.duplicates as isize;
        }
    }

    pub(crate) fn add_drain(&mut self, Drained { stopping, units, pairs, time }: Drained) {
        (self.news, self.has_read_notes) = (0, false);
        if units.count + pairs.count == 0 {
            return;
        }
        let goal = nanoseconds(self.goal);
        self.costs.units.add_drain(units, goal / 8.0);
        self.costs.pairs.add_drain(pairs, goal / 8.0);
        // A smaller backlog would not hasten a mutator that is slow to stop.
        let rest = nanoseconds(time - stopping) - units.wall - pairs.wall;
        self.costs.fixed.add(nanoseconds(stopping).min(goal / 4.0) + rest.clamp(0.0, goal));
    }

    pub(crate) fn plan(&self, outlook: Outlook) -> Plan {
        let (Costs { units, pairs, pairs_are_notes, fixed }, goal) =
            (&self.costs, nanoseconds(self.goal));
        let (unit, pair) = (units.in_drain(), pairs.in_drain());
        let takes_notes = *pairs_are_notes && (self.has_read_notes || outlook.has_pairs);
        let budget = (PLANNED * goal - fixed.predict()).max(LEAST_BUDGET * goal);
        let deferred = outlook.deferred_units as f64 * unit + outlook.deferred_pairs as f64 * pair;
        let room = (budget - deferred).max(LEAST_BUDGET * goal);
        let wake =
            room * if self.schedule == Schedule::Swapped { WAKE_SWAPPED } else { WAKE_QUEUED };

        let (for_units, for_pairs) = if *pairs_are_notes {
            // One batch fills while the last is inserted.
            let batch = (NOTE_BATCH * room).min(MOST_NOTES as f64 * pair);
            (wake - if takes_notes { 2.0 * batch } else { 0.0 }, batch)
        } else if units.is_known() {
            (wake / 2.0, wake / 2.0)
        } else {
            (wake / 8.0, wake * 7.0 / 8.0)
        };
        let limit = |cost: &costs::Cost, time: f64, batches: usize, most: usize| {
            let most = if cost.is_known() { most } else { PROBE };
            let count = ((time / cost.in_drain()) as usize).min(most);
            Limit {
                count,
                batch: (count / batches).clamp(1, BATCH),
                weight: weight(cost.in_drain()),
            }
        };
        let pair_batches = if *pairs_are_notes { 1 } else { BATCHES };
        let limits = Limits {
            units: limit(units, for_units, BATCHES, MOST_UNITS),
            pairs: limit(pairs, for_pairs, pair_batches, MOST_PAIRS),
            hurry: weight((wake + room) / 2.0),
            ceiling: weight(room.min(4.0 * MOST_UNITS as f64 * unit)),
            // Once the cards in use outgrow the budget, a note spares a scan for each store.
            room: if units.is_known() && pairs.busy < units.busy { 0 } else { usize::MAX },
        };
        // Deferring a card costs one more scan, and pays only if it would be scanned yet again.
        let would_pay = self.ships_deferring || self.news < 0 && !takes_notes;
        let fitting = (((DEFERRED * budget - deferred) / unit) as usize).saturating_sub(PIECE);
        Plan { limits, deferrals: if would_pay { fitting } else { 0 } }
    }
}

fn weight(nanoseconds: f64) -> usize {
    (nanoseconds * WEIGHT_PER_NS).ceil() as usize
}

pub(super) fn nanoseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e9
}
