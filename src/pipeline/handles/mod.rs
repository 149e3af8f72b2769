//! A heap, a barrier, refinement workers and remembered sets, put together.

mod attached;
mod mutator;
mod pause;
mod running;
#[cfg(feature = "cli")]
mod staging;
mod state;

use std::marker::PhantomData;
use std::sync::Arc;

pub(crate) use attached::Attached;
pub use mutator::Mutator;
pub use pause::Pause;
pub use running::Running;

use crate::barrier::{AnyBarrier, Barrier, Design, Fenceless};
use crate::ground::error::require;
use crate::ground::invariant::Invariant;
use crate::heap::Heap;
use crate::pipeline::refine::{Options, Refiner, Refinery, Statistics};
use crate::protocol::Role;
use crate::remset::RemSet;
use crate::sync::Ordering::Relaxed;
use crate::sync::thread::{self, JoinHandle};
use crate::{Error, Result};

/// The whole pipeline behind barrier `B`. The crate's front page has an example.
pub struct Pipeline<B: Barrier = Fenceless> {
    pub(crate) core: Core,
    barrier: Invariant<B>,
}

/// The part of a pipeline that is compiled once for all barriers.
pub(crate) struct Core {
    pub(crate) shared: Arc<Shared>,
    workers: Vec<JoinHandle<()>>,
}

/// What outlives the pipeline for as long as a mutator's handle does.
pub(crate) struct Shared {
    /// It runs the protocol of `design`.
    pub(crate) refinery: Refinery,
    design: Design,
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
        Self::start(Design::of::<B>(), heap, sets, options)
    }

    /// A pipeline behind `design`, which is `B` unless that is [`AnyBarrier`].
    pub(crate) fn start(
        design: Design,
        heap: Heap,
        sets: Box<dyn RemSet>,
        options: &Options,
    ) -> Result<Self> {
        Ok(Self { core: Core::start(design, heap, sets, options)?, barrier: PhantomData })
    }

    /// The heap, which issues slots and references.
    pub fn heap(&self) -> &Heap {
        &self.core.shared.refinery.heap
    }

    /// A new mutator, parked. Its handle can be sent to any thread.
    pub fn mutator(&self) -> Mutator<B> {
        Mutator::new(&self.core.shared)
    }

    /// Stops every mutator and worker, until the returned pause is dropped. All that is pending
    /// stays so, for [`Pause::scan_roots`] or [`Pause::drain`].
    ///
    /// # Errors
    /// [`Error::Reentered`] from inside a mutator's scope (see [`Running::blocking`]) or another
    /// pause. [`Error::MutatorPanicked`] once after a scope ends in a panic.
    /// [`Error::RefinementPanicked`] ever after a panic in a remembered set.
    pub fn pause(&self) -> Result<Pause<'_>> {
        self.core.pause()
    }

    /// Pauses, and completes the sets.
    ///
    /// # Errors
    /// As for [`Pipeline::pause`].
    pub fn drain(&self) -> Result<Pause<'_>> {
        self.core.drain()
    }

    /// What refinement has done so far.
    pub fn statistics(&self) -> Statistics {
        self.core.shared.refinery.statistics()
    }

    /// Starts one more worker, if the barrier has any use for one. It runs where the caller may.
    #[cfg(any(feature = "cli", cardmark_loom))]
    pub(crate) fn add_worker(&mut self) -> Result<()> {
        self.core.add_worker()
    }
}

/// A pipeline whose barrier is chosen at run time.
pub(crate) type AnyPipeline = Pipeline<AnyBarrier>;

impl Core {
    fn start(design: Design, heap: Heap, sets: Box<dyn RemSet>, options: &Options) -> Result<Self> {
        options.check()?;
        require!(
            !design.properties.young_only || !heap.tracks_old,
            "barrier {} remembers only references to young objects, so it needs a heap that tracks \
             young regions alone",
            design.name
        );
        let protocol = (design.new_protocol)(&heap)?;
        let shared = Arc::new(Shared {
            refinery: Refinery::new(heap, protocol, design.properties, sets, options)?,
            design,
            buffer_size: options.buffer,
            mutator_panicked: false.into(),
        });
        let mut core = Self { shared, workers: Vec::new() };
        (0..options.refiners).try_for_each(|_| core.add_worker())?;
        Ok(core)
    }

    fn add_worker(&mut self) -> Result<()> {
        if self.shared.design.properties.is_concurrent {
            let (shared, watches) = (Arc::clone(&self.shared), self.shared.refinery.add_worker());
            let work = move || Refiner::new(Role::Worker).work(&shared.refinery, watches);
            let builder = thread::Builder::new().name(format!("refiner-{}", self.workers.len()));
            self.workers.push(builder.spawn(work).map_err(Error::no_thread)?);
        }
        Ok(())
    }

    fn pause(&self) -> Result<Pause<'_>> {
        let pause = Pause::begin(&self.shared.refinery)?;
        if self.shared.mutator_panicked.swap(false, Relaxed) {
            return Err(Error::MutatorPanicked);
        }
        Ok(pause)
    }

    fn drain(&self) -> Result<Pause<'_>> {
        let mut pause = self.pause()?;
        pause.drain()?;
        Ok(pause)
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

impl Drop for Core {
    fn drop(&mut self) {
        self.stop_workers();
    }
}
