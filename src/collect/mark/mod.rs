//! The state of marking: the snapshot, its tracer, and the candidates that it finds.

mod candidate;
mod rebuild;
mod snapshot;
mod tracer;
mod trigger;

use std::collections::BTreeSet;

pub(super) use candidate::{Candidate, Price};
pub(super) use rebuild::Rebuild;
pub(super) use snapshot::Snapshot;
use tracer::Tracer;
use trigger::Trigger;

use crate::heap::{Geometry, Region};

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
    /// Tracing has run out of work, and the remark pause is yet to come.
    Traced,
    /// That pause has freed what was dead, and any sets that the candidates for mixed collections
    /// lack are being built.
    Rebuilding,
}

pub(crate) struct Marking {
    pub(super) tracer: Tracer,
    pub(crate) phase: Phase,
    /// The phase that marking does not leave by itself.
    pub(super) hold: Phase,
    /// Counts the markings that have begun.
    pub(super) cycle: u64,
    pub(super) is_closed: bool,
    pub(super) trigger: Trigger,
    /// The cheapest last. They may be evacuated once marking is idle.
    pub(super) candidates: Vec<Candidate>,
    /// Candidates that too much refers to. They get no set, and are a last resort.
    pub(super) popular: Vec<Candidate>,
    pub(super) rebuild: Option<Rebuild>,
}

impl Marking {
    pub(super) fn new(geometry: Geometry) -> Self {
        Self {
            tracer: Tracer::new(geometry),
            phase: Phase::Idle,
            hold: Phase::Idle,
            cycle: 0,
            is_closed: false,
            trigger: Trigger::new(geometry.regions()),
            candidates: Vec::new(),
            popular: Vec::new(),
            rebuild: None,
        }
    }

    /// Takes out the candidates among `regions`, popular or not.
    pub(super) fn take_candidates(&mut self, regions: &BTreeSet<Region>) -> Vec<Candidate> {
        let is_taken = |candidate: &mut Candidate| regions.contains(&candidate.region);
        let candidates = self.candidates.extract_if(.., is_taken);
        candidates.chain(self.popular.extract_if(.., is_taken)).collect()
    }

    pub(super) fn is_under_way(&self) -> bool {
        self.phase != Phase::Idle
    }

    /// Whether there is a snapshot, which the SATB barrier must preserve.
    pub(super) fn is_tracing(&self) -> bool {
        matches!(self.phase, Phase::Started | Phase::Tracing | Phase::Traced)
    }

    pub(super) fn may_advance(&self) -> bool {
        self.is_under_way() && self.phase != self.hold && !self.is_closed
    }
}
