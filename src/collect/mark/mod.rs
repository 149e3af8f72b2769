//! Concurrent marking.
//!
//! It begins in a pause that promotes every young object, so all that it traces is old or
//! humongous, and later young collections move none of it. It goes on in short steps, which any
//! thread may take. A last pause traces what mutators have logged, and frees what is dead.

mod snapshot;
mod tracer;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

pub(super) use snapshot::{Log, Snapshot};
use tracer::Tracer;

use super::engine::{Engine, Path, World, broken};
use super::evacuate::Tenure;
use crate::heap::{Geometry, Region, RegionKind};
use crate::sync::capacity;
use crate::sync::thread::{self, JoinHandle};
use crate::{Error, Result};

/// Objects and slots in one step. A pause waits for at most one.
const STEP: usize = capacity(4096, 64);

/// An old region is worth evacuating while under this many hundredths of it are live.
const CANDIDATE_THRESHOLD: usize = 65;

/// How far concurrent marking has come.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Phase {
    /// No marking is under way.
    Idle,
    /// The snapshot is taken and stores are being logged, but nothing has been traced.
    Started,
    /// Tracing has taken at least one step.
    Tracing,
    /// Tracing has run out of work, and the last pause is yet to come.
    Traced,
}

pub(crate) struct Marking {
    pub(super) tracer: Tracer,
    pub(crate) phase: Phase,
    /// The phase that marking does not leave by itself.
    hold: Phase,
    /// Counts the markings that have begun.
    cycle: u64,
    is_closed: bool,
}

impl Marking {
    pub(super) fn new(geometry: Geometry) -> Result<Self> {
        let tracer = Tracer::new(geometry)?;
        Ok(Self { tracer, phase: Phase::Idle, hold: Phase::Idle, cycle: 0, is_closed: false })
    }

    pub(super) fn is_under_way(&self) -> bool {
        self.phase != Phase::Idle
    }

    fn may_advance(&self) -> bool {
        self.is_under_way() && self.phase != self.hold && !self.is_closed
    }
}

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
    fn advance_marking(&self) -> Result<()> {
        let mut cycle = None;
        loop {
            let unpaused = self.refinery().safepoint.hold_off_pauses()?;
            let mut marking = self.marking.lock();
            if !marking.may_advance() || *cycle.get_or_insert(marking.cycle) != marking.cycle {
                return Ok(());
            }
            if marking.phase == Phase::Traced {
                drop((marking, unpaused));
                self.pause(|world| {
                    if world.marking.phase == Phase::Traced && world.marking.may_advance() {
                        world.end_marking();
                    }
                    Ok(())
                })?;
                continue;
            }
            if panic::catch_unwind(AssertUnwindSafe(|| self.take_step(&mut marking))).is_err() {
                drop(marking);
                // Pauses are still held off, so none can trust the marks that the step left.
                self.space.lock().is_broken = true;
                return Err(broken());
            }
        }
    }

    fn take_step(&self, marking: &mut Marking) {
        let logged = self.snapshot.take_handed_on();
        let budget = STEP + logged.len().min(STEP);
        marking.tracer.add(logged);
        let is_done = marking.tracer.trace(self.heap(), &self.snapshot, budget);
        let is_traced = is_done && marking.phase == Phase::Tracing;
        marking.phase = if is_traced { Phase::Traced } else { Phase::Tracing };
    }
}

impl World<'_> {
    pub(super) fn begin_marking(&mut self) {
        self.evacuate(&[], Tenure::All);
        self.space.candidates.clear();
        self.take_snapshot();
        self.marking.phase = Phase::Started;
        self.marking.cycle += 1;
    }

    /// Puts every object into the snapshot, and gives the tracer the roots.
    pub(super) fn take_snapshot(&mut self) {
        for region in self.heap.geometry().all_regions() {
            self.engine.snapshot.set_top(region, self.space.used(region).len());
        }
        self.marking.tracer.add(self.engine.roots.objects().into_iter().map(|root| root as u32));
    }

    /// Stops any marking that is under way, and frees nothing.
    pub(super) fn abandon_marking(&mut self) {
        if self.marking.is_under_way() {
            self.engine.snapshot.take_all();
            self.marking.tracer.reset(&self.engine.snapshot);
            self.marking.phase = Phase::Idle;
        }
    }

    fn end_marking(&mut self) {
        if !self.engine.is_blocked(Path::Marking) {
            let snapshot = &self.engine.snapshot;
            self.marking.tracer.add(snapshot.take_all());
            self.marking.tracer.trace(self.heap, snapshot, usize::MAX);
            self.free_unmarked_humongous();
            self.sweep_old_regions();
            self.space.totals.markings += 1;
        }
        self.abandon_marking();
    }

    pub(super) fn free_unmarked_humongous(&mut self) {
        let is_dead = |&start: &Region| {
            self.engine.snapshot.top(start) > 0 && self.marking.tracer.live_words(start) == 0
        };
        let dead: Vec<_> = self.space.humongous.iter().copied().filter(is_dead).collect();
        self.free_humongous(&dead);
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
            let live = self.space.used(region).len() - dead;
            if live == 0 {
                empty.push(region);
            } else if dead > 0 {
                self.marking.tracer.scrub(heap, snapshot, region);
                if live < threshold {
                    self.space.candidates.push((region, live));
                }
            }
        }
        self.space.candidates.sort_unstable_by_key(|&(_, live)| std::cmp::Reverse(live));
        self.free(&empty);
    }
}
