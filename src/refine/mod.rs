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

use crate::Result;
use crate::barrier::Protocol;
use crate::heap::Heap;
use crate::queue::Backlog;
use crate::remset::RemSet;
use crate::safepoint::Safepoint;
use crate::sync::{Mutex, Pool, RwLock, capacity};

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
        backlog: Backlog,
        defer_young: bool,
    ) -> Result<Self> {
        Ok(Self {
            marks: Marks::new(&heap, protocol)?,
            heap,
            protocol,
            backlog: Arc::new(backlog),
            safepoint: Safepoint::default(),
            sets: RwLock::new(sets),
            pool: Pool::new()?,
            spare_refiners: Mutex::default(),
            defer_young,
            counters: statistics::Counters::default(),
        })
    }

    /// The heap's regions, divided into sweeps.
    fn sweeps(&self) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
        let geometry = self.heap.geometry();
        let step = SWEEP_CARDS.div_ceil(geometry.cards_per_region());
        let regions = geometry.regions();
        (0..regions).step_by(step).map(move |first| first..regions.min(first + step))
    }
}
