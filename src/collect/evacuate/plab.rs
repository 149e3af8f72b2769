//! A promotion-local allocation buffer (PLAB): what is left of a region that objects are copied
//! into. It has one owner at a time, which bumps its pointer and sets its side bits with plain stores.

use std::ops::Range;

use super::plan::Plan;
use crate::collect::space::Space;
use crate::heap::{Region, RegionKind, Slots};

/// One thread's region for survivors, or for promoted objects.
pub(super) struct Plab {
    kind: RegionKind,
    region: Option<Region>,
    pub(super) room: Range<usize>,
    /// The last slot that was copied here, if any.
    pub(super) last_slot: Option<usize>,
    is_exhausted: bool,
}

impl Plab {
    pub(super) fn new(kind: RegionKind) -> Self {
        Self { kind, region: None, room: 0..0, last_slot: None, is_exhausted: false }
    }

    /// Whether `words` fit, after moving to another region if need be.
    #[inline(always)]
    pub(super) fn make_room(&mut self, plan: &Plan<'_>, words: usize) -> bool {
        self.room.start + words <= self.room.end || !self.is_exhausted && self.move_on(plan, words)
    }

    #[cold]
    #[inline(never)]
    fn move_on(&mut self, plan: &Plan<'_>, words: usize) -> bool {
        let mut supply = plan.supply.lock();
        let Some(region) = supply.open(plan.refinery, self.kind, words) else {
            self.is_exhausted = true;
            return false;
        };
        self.record(plan, supply.space);
        (self.region, self.room) = (Some(region), supply.space.unused(region));
        true
    }

    /// Leaves what room there is to another thread, or to the next evacuation.
    pub(super) fn finish(&mut self, plan: &Plan<'_>) {
        if let Some(region) = self.region {
            let mut supply = plan.supply.lock();
            self.record(plan, supply.space);
            supply.space.unfilled.push(region);
        }
    }

    fn record(&mut self, plan: &Plan<'_>, space: &mut Space) {
        if let Some(region) = self.region {
            space.fill_to(region, self.room.start);
        }
        if let Some(slot) = self.last_slot.take() {
            plan.refinery.heap.declare(Slots { first: slot as u32, len: 1 });
        }
    }
}
