//! When marking is worth beginning. A region is *occupied* unless it is young or free.

/// Marking begins only once this many hundredths of the heap are occupied.
const THRESHOLD: usize = 45;

/// A marking that finds under this many hundredths of the heap to be garbage was for nothing.
const WORTHWHILE: usize = 5;

/// The collections that pass after such a marking. They double with each one in a row.
const SHORTEST_WAIT: usize = 8;
const LONGEST_WAIT: usize = 64;

/// Neither a wait nor mixed collections hold marking off once this fraction of the room is gone.
const GROWTH_FRACTION: usize = 4;

pub(in crate::collect) struct Trigger {
    regions: usize,
    /// The fewest occupied regions since the heap was last traced.
    least: usize,
    wait: usize,
    waited: usize,
}

impl Trigger {
    pub(super) fn new(regions: usize) -> Self {
        Self { regions, least: 0, wait: 0, waited: 0 }
    }

    /// Hears that a marking has `found` so many regions of garbage.
    pub(in crate::collect) fn add_marking(&mut self, occupied: usize, found: usize) {
        let longer = (2 * self.wait).clamp(SHORTEST_WAIT, LONGEST_WAIT);
        let wait = if found * 100 >= self.regions * WORTHWHILE { 0 } else { longer };
        *self = Self { least: occupied, wait, waited: 0, ..*self };
    }

    pub(in crate::collect) fn add_full_collection(&mut self, occupied: usize) {
        *self = Self { least: occupied, ..Self::new(self.regions) };
    }

    pub(in crate::collect) fn add_evacuation(&mut self, occupied: usize) {
        self.least = self.least.min(occupied);
        self.waited += 1;
    }

    pub(in crate::collect) fn has_grown(&self, occupied: usize) -> bool {
        occupied > self.least
    }

    /// `mixed` is the regions of garbage that mixed collections have yet to free, if any are due.
    /// A marking gives those up, so it must have more than that to look at.
    pub(in crate::collect) fn is_due(&self, occupied: usize, mixed: Option<usize>) -> bool {
        let growth = ((self.regions - self.least) / GROWTH_FRACTION).max(mixed.unwrap_or(0));
        let has_waited = mixed.is_none() && self.waited >= self.wait;
        occupied * 100 >= self.regions * THRESHOLD && (has_waited || occupied > self.least + growth)
    }
}
