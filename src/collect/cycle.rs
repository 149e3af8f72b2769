//! The concurrent marking cycle.
//!
//! It begins in a pause that promotes every young object, so all that it traces is old or
//! humongous, and later young collections move none of it. It goes on in short steps, which any
//! thread may take. The remark pause traces what mutators have logged, frees what is dead and
//! chooses the candidates for mixed collections. More steps then build the sets that those lack.

use std::cmp::Reverse;
use std::sync::Arc;

use super::config::Track;
use super::engine::{Engine, Path, World};
use super::evacuate::Tenure;
use super::mark::{Candidate, Marking, Phase, Price, Rebuild};
use crate::heap::{RegionKind, Tracking};
use crate::sync::capacity;
use crate::sync::thread::{self, JoinHandle};
use crate::{Error, Result};

/// Objects and slots that one step traces. A pause waits for at most one.
const STEP: usize = capacity(4096, 64);

/// An old region is worth evacuating while under this many hundredths of it are live.
const CANDIDATE_THRESHOLD: usize = 65;

/// Starts the thread that advances marking. A loom model spends none on it, and takes the steps.
pub(super) fn start_thread(engine: &Arc<Engine>) -> Result<Option<JoinHandle<()>>> {
    if cfg!(cardmark_loom) {
        return Ok(None);
    }
    let engine = Arc::clone(engine);
    // Whatever stops it here, mutators hear of from their next collection.
    let work = move || while engine.wait_for_marking() && engine.advance_marking().is_ok() {};
    thread::Builder::new().name("marker".to_owned()).spawn(work).map(Some).map_err(Error::no_thread)
}

impl Engine {
    /// Finishes any marking that is under way, then runs one from its beginning.
    pub(super) fn mark_once(&self) -> Result<()> {
        if self.marking.lock().hold != Phase::Idle {
            return Err(Error::Blocked("marking, which is held at a phase,"));
        }
        self.advance_marking()?;
        self.start_marking()?;
        self.advance_marking()
    }

    /// Brings marking to `phase`, through a new beginning if need be, and holds it there.
    #[cfg(any(feature = "whitebox", cardmark_loom))]
    pub(crate) fn run_marking_to(&self, phase: Phase) -> Result<()> {
        // Refuses a caller inside a scope or a pause before anything has changed.
        drop(self.refinery().safepoint.hold_off_pauses()?);
        let earlier = std::mem::replace(&mut self.marking.lock().hold, phase);
        let outcome = self.reach_hold(phase);
        let mut marking = self.marking.lock();
        if outcome.is_err() && marking.hold == phase {
            marking.hold = earlier;
        }
        self.marking_is_due.notify_one();
        outcome
    }

    #[cfg(any(feature = "whitebox", cardmark_loom))]
    fn reach_hold(&self, phase: Phase) -> Result<()> {
        loop {
            self.advance_marking()?;
            let marking = self.marking.lock();
            if marking.phase == phase || marking.hold != phase || phase == Phase::Idle {
                return Ok(());
            }
            drop(marking);
            self.start_marking()?;
        }
    }

    pub(super) fn close_marking(&self) {
        self.marking.lock().is_closed = true;
        self.marking_is_due.notify_one();
    }

    fn start_marking(&self) -> Result<()> {
        self.pause(|world| {
            if self.is_blocked(Path::Marking) {
                return Err(Error::Blocked("marking"));
            }
            if !world.marking.is_under_way() {
                world.evacuate(&[], Tenure::All, usize::MAX);
                world.begin_marking();
            }
            Ok(())
        })
    }

    /// Returns false once the collector is closed.
    fn wait_for_marking(&self) -> bool {
        let mut marking = self.marking.lock();
        while !marking.may_advance() && !marking.is_closed {
            self.marking_is_due.wait(&mut marking);
        }
        !marking.is_closed
    }

    /// Takes steps until the present marking has ended or is held.
    pub(super) fn advance_marking(&self) -> Result<()> {
        let mut cycle = None;
        loop {
            let unpaused = self.refinery().safepoint.hold_off_pauses()?;
            let marking = self.marking.lock();
            if !marking.may_advance() || *cycle.get_or_insert(marking.cycle) != marking.cycle {
                return Ok(());
            }
            if marking.phase == Phase::Traced {
                drop((marking, unpaused));
                self.pause(|world| {
                    if world.marking.phase == Phase::Traced && world.marking.may_advance() {
                        world.remark();
                    }
                    Ok(())
                })?;
                continue;
            }
            self.work_on(marking, |marking| match marking.phase {
                Phase::Rebuilding => self.rebuild_a_step(marking),
                _ => self.trace_a_step(marking),
            })?;
        }
    }

    fn trace_a_step(&self, marking: &mut Marking) {
        marking.tracer.mark_queued(self.heap(), &self.snapshot);
        let is_done = marking.tracer.trace(self.heap(), &self.snapshot, STEP);
        let is_traced = is_done && marking.phase == Phase::Tracing;
        marking.phase = if is_traced { Phase::Traced } else { Phase::Tracing };
    }

    /// The last step needs no pause: refinement treats both states of a set alike, and whatever
    /// tells them apart runs in a later pause.
    fn rebuild_a_step(&self, marking: &mut Marking) {
        if marking.rebuild.as_mut().is_some_and(|rebuild| rebuild.step(self.refinery())) {
            return;
        }
        if marking.rebuild.take().is_some() {
            for candidate in &marking.candidates {
                self.heap().set_tracking(candidate.region, Tracking::Complete);
            }
        }
        marking.phase = Phase::Idle;
    }
}

impl World<'_> {
    /// Follows an evacuation.
    pub(super) fn begin_marking(&mut self) {
        self.drop_candidates();
        self.promote_survivors();
        self.take_snapshot();
        self.marking.phase = Phase::Started;
        self.marking.cycle += 1;
    }

    /// Every mutator has handed its SATB buffer on, as it stopped.
    fn remark(&mut self) {
        if self.engine.is_blocked(Path::Marking) {
            return self.abandon_marking();
        }
        // Regions are about to be freed and tracked, and slots hidden, so nothing may be pending.
        self.pause.complete_sets();
        let snapshot = &self.engine.snapshot;
        self.marking.tracer.mark_queued(self.heap, snapshot);
        self.marking.tracer.trace(self.heap, snapshot, usize::MAX);
        let before = self.space.occupied();
        self.free_unmarked_humongous();
        self.sweep_old_regions();
        let occupied = self.space.occupied();
        let found = before - occupied + self.candidates_garbage();
        self.marking.trigger.add_marking(occupied, found);
        self.marking.tracer.reset(snapshot);
        self.space.totals.markings += 1;
        self.begin_rebuilding();
    }

    /// Frees the empty ones, scrubs the others, and ranks those that are mostly dead.
    fn sweep_old_regions(&mut self) {
        let (heap, snapshot) = (self.heap, &self.engine.snapshot);
        let threshold = (CANDIDATE_THRESHOLD << heap.geometry().region_shift) / 100;
        let mut empty = Vec::new();
        for region in heap.geometry().all_regions() {
            if heap.kind(region) != RegionKind::Old {
                continue;
            }
            let dead = snapshot.top(region) - self.marking.tracer.live_words(region);
            let live_words = self.space.used(region).len() - dead;
            if live_words == 0 {
                empty.push(region);
            } else if dead > 0 {
                self.marking.tracer.scrub(heap, snapshot, region);
                if live_words < threshold {
                    let Marking { tracer, candidates, popular, .. } = &mut *self.marking;
                    let price = Price { live_words, referrers: tracer.referrers(region) };
                    let list = if price.is_popular(heap.geometry()) { popular } else { candidates };
                    list.push(Candidate { region, price });
                }
            }
        }
        self.marking.candidates.sort_unstable_by_key(|candidate| Reverse(candidate.price.words()));
        self.free(&empty);
    }

    fn begin_rebuilding(&mut self) {
        let (heap, marking) = (self.heap, &mut *self.marking);
        marking.phase = Phase::Rebuilding;
        if self.engine.track == Track::Candidates && !marking.candidates.is_empty() {
            for candidate in &marking.candidates {
                heap.set_tracking(candidate.region, Tracking::Rebuilding);
            }
            let sources = heap.sources(0..heap.geometry().regions());
            marking.rebuild = Some(Rebuild::new(heap, sources, Tracking::Rebuilding));
        }
    }
}
