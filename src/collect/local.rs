//! What a mutator keeps to itself while it runs, and how that gets across a pause.
//!
//! A stopped mutator holds nothing that a collection needs. So no pause visits the mutators, and
//! one that exits has nothing to hand on.

use std::panic::{self, AssertUnwindSafe};

use super::engine::{Engine, Era};
use super::satb::SatbBuffer;
use super::tlab::Tlab;
use crate::Running;
use crate::barrier::{AnyBarrier, Barrier};

#[derive(Default)]
pub(super) struct Local {
    pub(super) tlab: Tlab,
    /// A pause ends the era, and with it the TLAB.
    pub(super) era: Era,
    pub(super) satb: SatbBuffer,
}

impl Local {
    /// Must precede everything that can let a pause in, which may walk the heap or end marking.
    #[inline(always)]
    pub(super) fn prepare_to_stop(&self, engine: &Engine) {
        self.tlab.make_parsable(engine.heap());
        fault!(SatbKeptAtSafepoint => return);
        if self.era.is_tracing() {
            self.satb.flush(engine);
        }
    }

    /// Must follow everything that can wait out a pause.
    #[inline(always)]
    pub(super) fn catch_up(&mut self, engine: &Engine) {
        let era = engine.era();
        if era != self.era {
            self.tlab.retire(era.pauses_since(self.era));
            self.era = era;
        }
    }

    #[inline(always)]
    pub(super) fn poll<B: Barrier>(&mut self, running: &mut Running<'_, B>, engine: &Engine) {
        if running.is_poll_due() {
            self.attend(running.erased(), engine);
        }
    }

    #[cold]
    #[inline(never)]
    fn attend(&mut self, running: &mut Running<'_, AnyBarrier>, engine: &Engine) {
        self.prepare_to_stop(engine);
        running.attend();
        self.catch_up(engine);
    }

    /// Parks the mutator while `wait` runs.
    pub(super) fn blocking<R>(
        &mut self,
        running: &mut Running<'_, AnyBarrier>,
        engine: &Engine,
        wait: impl FnOnce() -> R,
    ) -> R {
        self.prepare_to_stop(engine);
        // The caller may catch a panic and go on, and then must not have the old TLAB.
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| running.blocking(wait)));
        self.catch_up(engine);
        outcome.unwrap_or_else(|panic| panic::resume_unwind(panic))
    }
}
