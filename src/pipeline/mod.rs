//! A heap, a barrier, refinement workers and remembered sets, put together.

mod mutator;
mod pause;
mod running;
mod state;

use std::marker::PhantomData;
use std::sync::Arc;

pub use mutator::Mutator;
pub use pause::Pause;
pub use running::Running;

use crate::barrier::{Barrier, Fenceless, Properties};
use crate::error::require;
use crate::heap::Heap;
use crate::invariant::Invariant;
use crate::protocol::{Refinement, Role, Schedule};
use crate::refine::{Options, Refiner, Refinery, Statistics};
use crate::remset::RemSet;
use crate::sync::Ordering::Relaxed;
use crate::sync::thread::{self, JoinHandle};
use crate::{Error, Result};

/// The whole pipeline behind barrier `B`. The crate's front page has an example.
pub struct Pipeline<B: Barrier = Fenceless> {
    pub(crate) shared: Arc<Shared>,
    workers: Vec<JoinHandle<()>>,
    barrier: Invariant<B>,
}

/// What outlives the pipeline for as long as a mutator's handle does.
pub(crate) struct Shared {
    pub(crate) refinery: Refinery,
    buffer_size: usize,
    /// Set before the mutator parks and read in a pause, so the safepoint's lock orders it.
    mutator_panicked: std::sync::atomic::AtomicBool,
}

impl<B: Barrier> Pipeline<B> {
    /// Starts the workers on `heap`, with empty sets.
    ///
    /// # Errors
    /// If an option is out of range, or the system refuses address space or a thread.
    pub fn new(heap: Heap, options: &Options) -> Result<Self> {
        let sets = options.build_sets(heap.geometry())?;
        Self::with_sets(heap, sets, options)
    }

    pub(crate) fn with_sets(heap: Heap, sets: Box<dyn RemSet>, options: &Options) -> Result<Self> {
        options.check()?;
        require!(
            !B::YOUNG_ONLY || !heap.tracks_old,
            "barrier {} remembers only references to young objects, so it needs a heap that tracks \
             young regions alone",
            B::NAME
        );
        let protocol = Box::new(B::Protocol::new(&heap)?);
        let shared = Arc::new(Shared {
            refinery: Refinery::new(heap, protocol, Properties::of::<B>(), sets, options)?,
            buffer_size: options.buffer,
            mutator_panicked: false.into(),
        });
        let mut pipeline = Self { shared, workers: Vec::new(), barrier: PhantomData };
        for _ in 0..options.refiners {
            pipeline.add_worker()?;
        }
        Ok(pipeline)
    }

    /// Starts one more worker, if the barrier has any use for one.
    pub(crate) fn add_worker(&mut self) -> Result<()> {
        if Properties::of::<B>().is_concurrent {
            // loom has no clock, so there mutators count.
            let is_watched = B::Protocol::IS_WATCHED
                && B::Protocol::CARDS.is_some()
                && B::Protocol::SCHEDULE == Schedule::Swapped;
            let watches = is_watched && self.workers.is_empty() && !cfg!(cardmark_loom);
            if watches {
                self.shared.refinery.backlog.begin_watching();
            }
            self.workers.push(start_worker(self.workers.len(), watches, Arc::clone(&self.shared))?);
            self.shared.refinery.has_workers.store(true, Relaxed);
        }
        Ok(())
    }

    /// The heap, which issues slots and references.
    pub fn heap(&self) -> &Heap {
        &self.shared.refinery.heap
    }

    /// A new mutator, parked. Its handle can be sent to any thread.
    pub fn mutator(&self) -> Mutator<B> {
        // SAFETY: `with_sets` built the refinery with the protocol of `B`.
        unsafe { Mutator::new(Arc::clone(&self.shared)) }
    }

    /// Stops every mutator and worker, until the returned pause is dropped. All that is pending
    /// stays so, for [`Pause::scan_roots`] or [`Pause::drain`].
    ///
    /// # Errors
    /// [`Error::Reentered`] from inside a mutator's scope (see [`Running::blocking`]) or another
    /// pause. [`Error::MutatorPanicked`] once after a scope ends in a panic.
    /// [`Error::RefinementPanicked`] ever after a panic in a remembered set.
    pub fn pause(&self) -> Result<Pause<'_>> {
        let pause = Pause::begin(&self.shared.refinery)?;
        if self.shared.mutator_panicked.swap(false, Relaxed) {
            return Err(Error::MutatorPanicked);
        }
        Ok(pause)
    }

    /// Pauses, and completes the sets.
    ///
    /// # Errors
    /// As for [`Pipeline::pause`].
    pub fn drain(&self) -> Result<Pause<'_>> {
        let mut pause = self.pause()?;
        pause.drain()?;
        Ok(pause)
    }

    /// What refinement has done so far.
    pub fn statistics(&self) -> Statistics {
        self.shared.refinery.statistics()
    }

    /// Lets a model take refinement's steps on a thread of its own.
    #[cfg(cardmark_loom)]
    pub(crate) fn modelled_refinery(&self) -> &Refinery {
        &self.shared.refinery
    }

    pub(crate) fn stop_workers(&mut self) {
        self.shared.refinery.backlog.close();
        self.shared.refinery.safepoint.close();
        for worker in self.workers.drain(..) {
            // A worker contains its panics, and a pause has reported them.
            let _ = worker.join();
        }
    }
}

fn start_worker(index: usize, watches: bool, shared: Arc<Shared>) -> Result<JoinHandle<()>> {
    let work = move || Refiner::new(Role::Worker).work(&shared.refinery, watches);
    thread::Builder::new().name(format!("refiner-{index}")).spawn(work).map_err(Error::no_thread)
}

impl<B: Barrier> Drop for Pipeline<B> {
    fn drop(&mut self) {
        self.stop_workers();
    }
}
