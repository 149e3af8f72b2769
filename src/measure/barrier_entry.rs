//! The measuring code that is compiled once for each barrier.

use anyhow::Result;

use super::plan::Trial;
use super::replay::{self, Replay, Replayed};
use super::round::{self, Pass, Round};
use crate::barrier::{Barrier, Properties};

/// A barrier with its type erased, and the instrument compiled for it.
#[derive(Clone, Copy)]
pub(crate) struct BarrierEntry {
    pub name: &'static str,
    pub description: &'static str,
    pub properties: Properties,
    pub round: fn(&Trial, Pass) -> Result<Round>,
    pub replay: fn(&Replay<'_>) -> Result<Replayed>,
}

impl BarrierEntry {
    pub fn of<B: Barrier>() -> Self {
        Self {
            name: B::NAME,
            description: B::DESCRIPTION,
            properties: Properties::of::<B>(),
            round: round::run::<B>,
            replay: replay::run::<B>,
        }
    }
}
