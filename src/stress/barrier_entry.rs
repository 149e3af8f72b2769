//! The stress code that is compiled once for each barrier.

use std::ops::Deref;

use anyhow::Result;

use super::collections::{self, Collecting};
use super::execute;
use crate::barrier::Barrier;
use crate::measure::BarrierEntry;

/// A barrier with its type erased, ready to be stressed.
#[derive(Clone, Copy)]
pub(crate) struct StressedBarrier {
    entry: BarrierEntry,
    pub(super) open: execute::Open,
    pub(super) run_collector: fn(Collecting<'_>) -> Result<()>,
}

impl StressedBarrier {
    pub fn of<B: Barrier>() -> Self {
        Self {
            entry: BarrierEntry::of::<B>(),
            open: execute::open::<B>,
            run_collector: collections::play::<B>,
        }
    }
}

impl Deref for StressedBarrier {
    type Target = BarrierEntry;

    fn deref(&self) -> &BarrierEntry {
        &self.entry
    }
}
