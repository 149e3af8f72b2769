//! Turning marked cards into remembered-set entries: clean, order against the mutators, scan,
//! insert. Workers, assisting mutators and the drain all run this code.

mod census;
mod drain;
mod marks;
mod order;
mod refiner;
mod scan;
mod statistics;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use marks::Marks;
pub(crate) use refiner::{Refiner, Role, Step};
pub use scan::{ScanPath, Scanner};
pub use statistics::Statistics;

use crate::barrier::Protocol;
use crate::heap::{CardState, Heap, Region, RegionKind};
use crate::queue::Backlog;
use crate::remset::RemSet;
use crate::safepoint::Safepoint;
use crate::sync::{Mutex, Pool, RwLock, capacity};
use crate::{Options, Result};

/// Units or notes whose entries go to the sets together. A pause or a poll waits for at most one
/// step, which scans one piece of units.
const PIECE: usize = capacity(256, 1);

/// Cards of the table that one sweep covers, so that refiners can share a large table.
const SWEEP_CARDS: usize = capacity(1 << 20, 4);

/// All that mutators and refiners share.
pub(crate) struct Refinery {
    pub(crate) heap: Heap,
    pub(crate) protocol: Protocol,
    pub(crate) marks: Marks,
    pub(crate) backlog: Arc<Backlog>,
    pub(crate) safepoint: Safepoint,
    /// Refiners share the lock; a pause takes it whole, to settle or clear the sets.
    pub(crate) sets: RwLock<Box<dyn RemSet>>,
    pub(crate) pool: Pool,
    /// Kept between drains, since a scanner's tables grow with the heap.
    spare_refiners: Mutex<Vec<Refiner>>,
    pub(crate) defer_young: bool,
    pub(crate) counters: statistics::Counters,
}

impl Refinery {
    pub(crate) fn new(
        heap: Heap,
        protocol: Protocol,
        sets: Box<dyn RemSet>,
        options: &Options,
    ) -> Result<Self> {
        Ok(Self {
            marks: Marks::new(&heap, protocol)?,
            heap,
            protocol,
            backlog: Arc::new(Backlog::new(options.backlog)),
            safepoint: Safepoint::default(),
            sets: RwLock::new(sets),
            pool: Pool::new(options.pause_thread_count())?,
            spare_refiners: Mutex::default(),
            defer_young: options.defer_young,
            counters: statistics::Counters::default(),
        })
    }

    /// Rewrites whatever the barrier reads about `region`, which is about to become `kind`. Nothing
    /// may be pending for the region: it is free, or this is a pause.
    pub(crate) fn reset_marks(&self, region: Region, kind: RegionKind) {
        let is_young = kind == RegionKind::Young;
        fault!(YoungMarkOutlivesYouth => if !is_young { return });
        let geometry = self.heap.geometry();
        let words = geometry.words_of(region);
        let state = if is_young { CardState::YOUNG } else { CardState::CLEAN };
        for table in self.marks.tables() {
            table.fill(geometry.marks_over(words.clone()), state);
        }
        if self.protocol == Protocol::SlotLog {
            self.marks.log.fill(words, is_young);
        }
    }

    /// The heap's regions, divided into sweeps.
    fn sweeps(&self) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
        let geometry = self.heap.geometry();
        let step = SWEEP_CARDS.div_ceil(geometry.cards_per_region());
        let regions = geometry.regions();
        (0..regions).step_by(step).map(move |first| first..regions.min(first + step))
    }
}
