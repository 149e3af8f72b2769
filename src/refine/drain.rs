//! Refining all that is pending, while the world is stopped.

use std::time::{Duration, Instant};

use super::pacing::{Drained, Phase, nanoseconds};
use super::{PIECE, Refiner, Refinery, Role, order};
use crate::protocol::Schedule;
use crate::queue::{Unit, Work};
use crate::safepoint::Stopped;
use crate::{Error, Result};

/// The smallest shares. Less is done sooner than another thread wakes up.
const FEWEST_UNITS: usize = 4 * PIECE;
const FEWEST_PAIRS: usize = 32 * PIECE;

/// Shares for each thread, so that one which starts late or gets full cards holds nobody up.
const SHARES_PER_THREAD: usize = 16;

impl Refinery {
    /// The pause stands in for every fence and handshake: it has ordered all stores before this.
    /// It was called for at `start`.
    pub(crate) fn drain(&self, _world: &Stopped<'_>, start: Instant) -> Result<()> {
        let stopping = start.elapsed();
        self.contain_panic(|| {
            let ((mut units, pairs), gathering) = timed(|| {
                let Work { units, pairs } = self.clean_all();
                (order::units(units), pairs)
            });
            let gathered = units.len() + pairs.len();
            let mut pair_phase = self.in_parallel(&pairs, FEWEST_PAIRS, |refiner, pairs| {
                refiner.refine(self, &[], &order::pairs(pairs, self.heap.geometry()));
            });
            self.sweep_all(&mut units);
            let mut unit_phase = self.in_parallel(&units, FEWEST_UNITS, |refiner, units| {
                refiner.refine(self, units, &[]);
            });
            self.sets.write().settle();
            let of_pairs = pairs.len() as f64 / gathered.max(1) as f64;
            pair_phase.wall += nanoseconds(gathering) * of_pairs;
            unit_phase.wall += nanoseconds(gathering) * (1.0 - of_pairs);
            let time = start.elapsed();
            let drained = Drained { stopping, units: unit_phase, pairs: pair_phase, time };
            self.pace(|pacer| pacer.add_drain(drained));
            self.counters.late_drains.add(self.goal.is_some_and(|goal| time > goal).into());
        });
        self.backlog.wake_watcher();
        if self.counters.panics.get() > 0 {
            return Err(Error::RefinementPanicked);
        }
        Ok(())
    }

    /// Cleans and returns all that is queued, cleaned or deferred.
    fn clean_all(&self) -> Work {
        let pending = self.backlog.take_all();
        fault!(DrainLeavesDirty => return pending.into_work());
        self.protocol.drain(pending)
    }

    /// Cleans and appends every mark that is in no queue.
    fn sweep_all(&self, units: &mut Vec<Unit>) {
        let sides = match self.schedule {
            Schedule::Never | Schedule::Queued => return,
            Schedule::AtDrain => 1,
            // The pause may have come during a swap or a sweep.
            Schedule::Swapped => 2,
        };
        self.backlog.take_marks();
        let has_sources = |regions: &_| self.heap.sources(Clone::clone(regions)).next().is_some();
        let sweeps: Vec<_> = self.sweeps().filter(has_sources).collect();
        for side in 0..sides {
            fault!(DrainSkipsOtherTable => if side != self.sides.active() { continue });
            units.extend(self.pool.map(&sweeps, |part| self.sweep(side, part.clone())).concat());
        }
    }

    fn in_parallel<T: Sync>(
        &self,
        items: &[T],
        fewest: usize,
        refine: impl Fn(&mut Refiner, &[T]) + Sync,
    ) -> Phase {
        let share = items.len().div_ceil(self.pool.threads() * SHARES_PER_THREAD);
        let shares: Vec<_> = items.chunks(share.max(fewest)).collect();
        let (times, wall) = timed(|| {
            self.pool.map(&shares, |share| {
                let spare = self.spare_refiners.lock().pop();
                let mut refiner = spare.unwrap_or_else(|| Refiner::new(Role::Drain));
                let ((), time) = timed(|| refine(&mut refiner, share));
                self.spare_refiners.lock().push(refiner);
                time
            })
        });
        let busy = nanoseconds(times.into_iter().sum());
        Phase { count: items.len(), wall: nanoseconds(wall), busy }
    }
}

fn timed<R>(work: impl FnOnce() -> R) -> (R, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}
