//! Refining all that is pending, while the world is stopped.

use super::{PIECE, Refiner, Refinery, Role, in_address_order};
use crate::barrier::Protocol;
use crate::queue::{Pending, Unit};
use crate::safepoint::Stopped;
use crate::{Error, Result};

/// Less than this is scanned sooner than another thread wakes up.
const SMALLEST_SHARE: usize = 4 * PIECE;

/// Shares for each thread, so that one which starts late or gets full cards holds nobody up.
const SHARES_PER_THREAD: usize = 16;

impl Refinery {
    /// The pause stands in for every fence and handshake: it has ordered all stores before this.
    pub(crate) fn drain(&self, _world: &Stopped<'_>) -> Result<()> {
        self.contain_panic(|| {
            self.scan_in_parallel(&self.take_pending());
            self.sets.write().settle();
        });
        if self.counters.panics.get() > 0 {
            return Err(Error::RefinementPanicked);
        }
        Ok(())
    }

    /// Cleans and returns every pending unit.
    fn take_pending(&self) -> Vec<Unit> {
        let Pending { mut dirty, cleaned, deferred } = self.backlog.take_all();
        fault!(DrainLeavesDirty => return [dirty, cleaned, deferred].concat());
        self.marks.reset(&deferred);
        self.marks.clean(&mut dirty);
        let mut units = in_address_order([dirty, cleaned, deferred].concat());
        if matches!(self.protocol, Protocol::SweptAtDrain | Protocol::SwappedTables) {
            self.backlog.take_marks();
            let sweeps: Vec<_> = self
                .sweeps()
                .filter(|regions| self.heap.sources(regions.clone()).next().is_some())
                .collect();
            // Both tables, since the pause may have come during a swap or a sweep.
            for table in 0..self.marks.tables().len() {
                fault!(DrainSkipsOtherTable => if table != self.marks.active_table() { continue });
                let sweep =
                    |regions: &_| self.marks.sweep(&self.heap, table, Clone::clone(regions));
                units.extend(self.pool.map(&sweeps, sweep).concat());
            }
        }
        units
    }

    fn scan_in_parallel(&self, units: &[Unit]) {
        let share = units.len().div_ceil(self.pool.threads() * SHARES_PER_THREAD);
        let shares: Vec<_> = units.chunks(share.max(SMALLEST_SHARE)).collect();
        self.pool.map(&shares, |share| {
            let spare = self.spare_refiners.lock().pop();
            let mut refiner = spare.unwrap_or_else(|| Refiner::new(Role::Drain));
            share.chunks(PIECE).for_each(|piece| refiner.scan(self, piece));
            self.spare_refiners.lock().push(refiner);
        });
    }
}
