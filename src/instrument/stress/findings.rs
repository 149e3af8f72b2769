//! What a test did, and what it caught.

use std::ops::AddAssign;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Serialize;

use super::run::StressRun;
use crate::Error;
use crate::remset::Entry;
use crate::verify::Report;

#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Tally {
    /// Each copied reference counts as one.
    pub stores: u64,
    pub epochs: u64,
    /// Drains that were verified in the middle of an epoch.
    pub pauses: u64,
    /// Those that were held against a walk of the heap. A collection's own is not.
    pub root_scans: u64,
    /// Races that ended because a refiner took the card.
    pub races: u64,
    pub collections: u64,
    /// Missing entries and roots, and stranded cards.
    pub lost: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.stores += other.stores;
        self.epochs += other.epochs;
        self.pauses += other.pauses;
        self.root_scans += other.root_scans;
        self.races += other.races;
        self.collections += other.collections;
        self.lost += other.lost;
    }
}

/// Why a test stopped early.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    Loss(Report),
    #[error("a root scan missed {count} roots, such as {first}\nthen a drain gave {report}")]
    MissedRoots { count: usize, first: String, report: Report },
    #[error("a root scan gave {0}, and is no root")]
    FalseRoot(String),
    /// A collected heap, or the data in it, failed a check.
    #[error("{0}")]
    Damage(String),
    #[error("card {} is in the set of region {} more often than stores called for", .0.card, .0.target)]
    Spurious(Entry),
    #[error("{0}")]
    Panic(String),
    #[error("no thread made progress for {0:?}")]
    Stall(Duration),
}

impl Failure {
    /// Gives back an error that is no fault of the pipeline, such as a refused thread.
    pub(super) fn from_error(error: anyhow::Error) -> anyhow::Result<Self> {
        match error.downcast_ref() {
            Some(Error::MutatorPanicked | Error::RefinementPanicked) => {
                Ok(Self::Panic(error.to_string()))
            }
            Some(Error::Corrupt(_)) => Ok(Self::Damage(error.to_string())),
            _ => error.downcast(),
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Loss(_) | Self::MissedRoots { .. } | Self::Damage(_) => "loss",
            Self::Spurious(_) | Self::FalseRoot(_) => "spurious",
            Self::Panic(_) => "panic",
            Self::Stall(_) => "stall",
        }
    }
}

#[derive(Default)]
pub(crate) struct Findings {
    pub by_barrier: IndexMap<&'static str, Tally>,
    /// The combinations that have had a run.
    pub covered: usize,
    /// The settings of the last run, as flags and their values.
    pub flags: Vec<(&'static str, String)>,
    pub failure: Option<Failure>,
    pub is_interrupted: bool,
    barrier: &'static str,
}

impl Findings {
    pub(super) fn begin(&mut self, run: &StressRun, combination: usize) {
        self.covered = self.covered.max(combination + 1);
        self.flags = run.flags();
        self.barrier = run.barrier.name;
    }

    pub(super) fn add(&mut self, tally: Tally) {
        *self.by_barrier.entry(self.barrier).or_default() += tally;
    }

    pub(super) fn fail(&mut self, failure: Failure) {
        let lost = match &failure {
            Failure::Loss(report) => (report.lost + report.stranded) as u64,
            Failure::MissedRoots { count, .. } => *count as u64,
            Failure::Damage(_) => 1,
            _ => 0,
        };
        self.add(Tally { lost, ..Tally::default() });
        self.failure = Some(failure);
    }

    pub fn total(&self) -> Tally {
        let mut total = Tally::default();
        self.by_barrier.values().for_each(|&tally| total += tally);
        total
    }
}
