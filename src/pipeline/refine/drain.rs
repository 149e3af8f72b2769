//! What a pause does with pending work: taking it, draining it into the sets, and handing it back.
//!
//! The pause stands in for every fence and handshake, since it has ordered all stores before it.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::pacing::{Drained, Phase, nanoseconds};
use super::{PIECE, Refiner, Refinery};
use crate::heap::Slot;
use crate::pipeline::queue::{Job, Task, Work, order};
use crate::pipeline::scan::{ScanPath, Scanner};
use crate::protocol::{Role, Schedule, Taken, Young};
use crate::remset::Entry;
use crate::{Error, Result};

/// The smallest shares. Less is done sooner than another thread wakes up.
const FEWEST_UNITS: usize = 4 * PIECE;
const FEWEST_PAIRS: usize = 32 * PIECE;

/// Shares for each thread, so that one which starts late or gets full cards holds nobody up.
const SHARES_PER_THREAD: usize = 16;

impl Refinery {
    /// Completes the sets. If this is what the world was stopped for, `request` says when that was
    /// asked for, and how long it took.
    pub(crate) fn drain(&self, mut put_off: Vec<Entry>, request: Option<(Instant, Duration)>) {
        let ((mut units, pairs), gathering) = timed(|| {
            let Work { units, pairs } = self.clean_all(&mut put_off);
            (order::units(units), pairs)
        });
        let gathered = units.len() + pairs.len();
        let mut pair_phase = self.in_parallel(&pairs, FEWEST_PAIRS, |refiner, pairs| {
            refiner.refine(self, &[], &order::pairs(pairs, self.heap.geometry()));
        });
        let sweep = |(side, regions): &(usize, Range<usize>)| self.sweep(*side, regions.clone());
        units.extend(self.pool.map(&self.sweeps_in_pause(), sweep).concat());
        let mut unit_phase = self.in_parallel(&units, FEWEST_UNITS, |refiner, units| {
            refiner.refine(self, units, &[]);
        });
        let Taken { lists, cards } = self.young().map(Young::take).unwrap_or_default();
        let pieces = cards.chunks(PIECE).map(|cards| (cards, &[][..]));
        let slots = lists.iter().flat_map(|list| list.chunks(FEWEST_UNITS));
        let pieces = Vec::from_iter(pieces.chain(slots.map(|slots| (&[][..], slots))));
        let young = self.in_parallel(&pieces, FEWEST_UNITS / PIECE, |refiner, pieces| {
            let mut reader = refiner.reader(self);
            pieces.iter().for_each(|(cards, slots)| reader.enter_young(cards, slots));
        });
        self.enter(&put_off);
        let Some((start, stopping)) = request else { return };
        let of_pairs = pairs.len() as f64 / gathered.max(1) as f64;
        pair_phase.wall += nanoseconds(gathering) * of_pairs;
        unit_phase.wall += nanoseconds(gathering) * (1.0 - of_pairs);
        // A young set is not pending work, so no goal covers it.
        let time = start.elapsed().saturating_sub(Duration::from_nanos(young.wall as u64));
        let time = time.max(stopping);
        self.learn(Drained { stopping, units: unit_phase, pairs: pair_phase, time }, time);
    }

    /// Fails ever after a panic in refinement, which may have lost entries.
    pub(crate) fn check(&self) -> Result<()> {
        if self.counters.panics.get() > 0 {
            return Err(Error::RefinementPanicked);
        }
        Ok(())
    }

    /// As a pause begins, the entries of the cards that a runtime could not parse before it.
    pub(crate) fn read_unparsed(&self) -> Result<Vec<Entry>> {
        let Some(outside) = self.heap.outside() else { return Ok(Vec::new()) };
        let (cards, mut scanner) = (outside.take_unparsed(), Scanner::new(ScanPath::fastest()));
        if !cards.is_empty() {
            self.contain_panic(|| _ = scanner.scan_units(&self.heap, &cards, false));
        }
        // A pause that fails must leave them to the next.
        self.check().and(self.check_walks()).inspect_err(|_| self.enter(&scanner.found.entries))?;
        Ok(scanner.found.entries)
    }

    /// In a pause, fails if a runtime's walk has let a scan down.
    pub(crate) fn check_walks(&self) -> Result<()> {
        self.heap.outside().map_or(Ok(()), |outside| outside.check(&self.heap))
    }

    /// Inserts `entries` on the pause's threads, and leaves the sets ready to be read.
    pub(crate) fn enter(&self, entries: &[Entry]) {
        self.in_parallel(entries, FEWEST_PAIRS, |refiner, entries| refiner.enter(self, entries));
        self.sets.write().settle();
    }

    /// Leaves `entries` to the workers, as a pause ends. If there are none, it inserts them.
    pub(crate) fn hand_on(&self, entries: &[Entry]) {
        if !self.has_workers.load(Relaxed) {
            return self.enter(entries);
        }
        let task = |entries: &[Entry]| Task { job: Job::Enter(entries.to_vec()), ticket: None };
        self.backlog.post(entries.chunks(FEWEST_PAIRS).map(task).collect());
    }

    /// Has the protocol keep `slots`, which point into young regions. It passes over any that is
    /// itself in a young or a free one.
    pub(crate) fn remember_young(&self, slots: &[Slot]) {
        let (heap, geometry) = (&self.heap, self.heap.geometry());
        let is_source = |slot: &Slot| heap.kind(geometry.region_at(slot.index())).is_source();
        fault!(SurvivorsForgotten => return);
        self.in_parallel(slots, FEWEST_PAIRS, |refiner, slots| {
            for piece in slots.chunks(FEWEST_UNITS) {
                let piece = Vec::from_iter(piece.iter().copied().filter(is_source));
                match self.young() {
                    Some(young) => {
                        young.insert(&Vec::from_iter(piece.into_iter().map(Slot::index)))
                    }
                    None => self.protocol.remember(&mut refiner.reader(self), &piece),
                }
            }
        });
        self.sets.write().settle();
    }

    /// Cleans and returns all that is queued, cleaned or deferred. Entries that an earlier pause
    /// put off, and that no worker has reached, join `put_off`.
    pub(super) fn clean_all(&self, put_off: &mut Vec<Entry>) -> Work {
        let pending = self.backlog.take_all(put_off);
        fault!(DrainLeavesDirty => return pending.into_work());
        self.protocol.drain(pending)
    }

    /// The sides and regions that may hold marks which are in no queue.
    pub(super) fn sweeps_in_pause(&self) -> Vec<(usize, Range<usize>)> {
        let sides = match self.schedule {
            Schedule::Never | Schedule::Queued => return Vec::new(),
            Schedule::AtDrain => 0..1,
            Schedule::Swapped if self.backlog.was_sweeping.load(Relaxed) => 0..2,
            Schedule::Swapped => self.sides.active()..self.sides.active() + 1,
        };
        fault!(DrainSkipsOtherTable => let sides = self.sides.active()..self.sides.active() + 1);
        self.backlog.take_marks();
        let has_sources = |regions: &_| self.heap.sources(Clone::clone(regions)).next().is_some();
        let of_side = |side| self.sweeps().filter(has_sources).map(move |regions| (side, regions));
        sides.flat_map(of_side).collect()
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
