//! The state of marking: the snapshot, its tracer, and the candidates that it finds.

mod rebuild;
mod snapshot;
mod tracer;

pub(super) use rebuild::Rebuild;
pub(super) use snapshot::Snapshot;
use tracer::Tracer;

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

/// An old region that is worth evacuating.
pub(super) struct Candidate {
    pub(super) region: Region,
    pub(super) live_words: usize,
}

pub(crate) struct Marking {
    pub(super) tracer: Tracer,
    pub(crate) phase: Phase,
    /// The phase that marking does not leave by itself.
    pub(super) hold: Phase,
    /// Counts the markings that have begun.
    pub(super) cycle: u64,
    pub(super) is_closed: bool,
    /// The emptiest last. They may be evacuated once marking is idle.
    pub(super) candidates: Vec<Candidate>,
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
            candidates: Vec::new(),
            rebuild: None,
        }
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
