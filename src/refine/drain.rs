//! Refining all that is pending, while the world is stopped.

use std::mem;

use super::{PIECE, Refiner, Refinery, Role, order};
use crate::barrier::Protocol;
use crate::queue::{Pending, Unit};
use crate::safepoint::Stopped;
use crate::{Error, Result};

/// The smallest shares. Less is done sooner than another thread wakes up.
const FEWEST_UNITS: usize = 4 * PIECE;
const FEWEST_NOTES: usize = 32 * PIECE;

/// Shares for each thread, so that one which starts late or gets full cards holds nobody up.
const SHARES_PER_THREAD: usize = 16;

impl Refinery {
    /// The pause stands in for every fence and handshake: it has ordered all stores before this.
    pub(crate) fn drain(&self, _world: &Stopped<'_>) -> Result<()> {
        self.contain_panic(|| {
            let mut pending = self.backlog.take_all();
            self.in_parallel(&mem::take(&mut pending.notes), FEWEST_NOTES, |refiner, notes| {
                refiner.insert_notes(self, notes);
            });
            self.in_parallel(&self.clean_all(pending), FEWEST_UNITS, |refiner, units| {
                units.chunks(PIECE).for_each(|piece| refiner.scan(self, piece));
            });
            self.sets.write().settle();
        });
        if self.counters.panics.get() > 0 {
            return Err(Error::RefinementPanicked);
        }
        Ok(())
    }

    /// Cleans and returns every pending unit.
    fn clean_all(&self, Pending { mut dirty, cleaned, deferred, .. }: Pending) -> Vec<Unit> {
        fault!(DrainLeavesDirty => return [dirty, cleaned, deferred].concat());
        self.marks.reset(&deferred);
        self.marks.clean(&mut dirty);
        dirty.extend(cleaned);
        dirty.extend(deferred);
        let mut units = order::units(dirty);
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

    fn in_parallel<T: Sync>(
        &self,
        items: &[T],
        fewest: usize,
        refine: impl Fn(&mut Refiner, &[T]) + Sync,
    ) {
        let share = items.len().div_ceil(self.pool.threads() * SHARES_PER_THREAD);
        let shares: Vec<_> = items.chunks(share.max(fewest)).collect();
        self.pool.map(&shares, |share| {
            let spare = self.spare_refiners.lock().pop();
            let mut refiner = spare.unwrap_or_else(|| Refiner::new(Role::Drain));
            refine(&mut refiner, share);
            self.spare_refiners.lock().push(refiner);
        });
    }
}
