//! A generational, region-based collector that trusts the remembered sets.
//!
//! Threads allocate and store through a [`Scope`]. An [`Object`] borrows its scope, and whatever
//! may move objects takes the scope mutably, so no reference outlives a collection. What must
//! outlive one goes into a [`Root`].
//!
//! ```
//! use cardmark::barrier::Fenceless;
//! use cardmark::collect::{Collection, Collector, Config, Shape};
//!
//! let collector = Collector::<Fenceless>::new(&Config::default())?;
//! let root = collector.root();
//! let mut mutator = collector.mutator();
//! mutator.enter(|scope| {
//!     let (object, scope) = scope.allocate(Shape::new(1, 4))?;
//!     scope.write(object, 0, 42);
//!     root.set(scope, Some(object));
//!     Ok(())
//! })?;
//!
//! collector.collect(Collection::Young)?;
//! let value = mutator.enter(|scope| Ok(root.get(scope).map(|object| scope.read(object, 0))))?;
//! assert_eq!(value, Some(42));
//! collector.verify()?;
//! # Ok::<(), cardmark::Error>(())
//! ```

// Each group uses only itself and those above it, and no two files use each other.

// Data.
mod config;
mod free_list;
mod layout;
pub(crate) mod mark;
mod nesting;
mod object;
mod roots;
mod space;
mod tlab;
mod totals;
mod worklist;

// All that is shared, and the pause.
pub(crate) mod engine;

// Collections, and when they run.
mod check;
mod compact;
mod cycle;
mod evacuate;
mod humongous;
mod mixed;
mod policy;
mod reservation;

// A mutator's side.
mod allocate;
#[cfg(feature = "cli")]
mod instrumented;
mod local;
mod mutator;
mod satb;
mod scope;

use std::sync::Arc;

pub use config::{Config, Track};
pub(crate) use engine::Engine;
pub use layout::Shape;
pub use mutator::Mutator;
use mutator::Owner;
pub use object::Object;
pub use roots::Root;
pub use scope::Scope;
#[cfg(any(feature = "whitebox", cardmark_loom))]
pub(crate) use space::Space;
#[cfg(feature = "cli")]
pub(crate) use totals::PauseTimes;
pub use totals::{Collection, Totals};

use crate::barrier::{Barrier, Fenceless, Properties};
use crate::error::require;
use crate::heap::{Heap, RegionKind};
use crate::{Pipeline, Result, Statistics};

/// A collected heap, behind barrier `B`. The module's page has an example.
pub struct Collector<B: Barrier = Fenceless>(Arc<Owner<B>>);

impl<B: Barrier> Collector<B> {
    /// An empty heap, with its refiners and its marking thread started.
    ///
    /// # Errors
    /// If a size or an option is out of range, `B` remembers nothing, or the system refuses
    /// address space or a thread.
    pub fn new(config: &Config) -> Result<Self> {
        Self::with_pipeline(config, |heap| Pipeline::new(heap, &config.pipeline))
    }

    pub(crate) fn with_pipeline(
        config: &Config,
        start: impl FnOnce(Heap) -> Result<Pipeline<B>>,
    ) -> Result<Self> {
        require!(
            Properties::of::<B>().remembers,
            "barrier {} remembers nothing, so a collector cannot use it",
            B::NAME
        );
        require!(
            !Properties::of::<B>().young_only || config.track == Track::Young,
            "barrier {} remembers only references to young objects, so it needs track young",
            B::NAME
        );
        let geometry = config.geometry()?;
        let mut heap = Heap::new(geometry, &vec![RegionKind::Free; geometry.regions()])?;
        if config.track != Track::All {
            heap = heap.tracking_young_only();
        }
        heap.prefer_huge_pages();
        let pipeline = start(heap)?;
        let engine = Arc::new(Engine::new(Arc::clone(&pipeline.shared), config)?);
        let marker = cycle::start_thread(&engine)?;
        Ok(Self(Arc::new(Owner { engine, marker, pipeline })))
    }

    /// A new mutator, parked. Its handle can be sent to any thread.
    pub fn mutator(&self) -> Mutator<B> {
        Mutator::new(Arc::clone(&self.0))
    }

    /// A new root, which holds null.
    pub fn root(&self) -> Root {
        self.0.engine.roots.add()
    }

    /// Runs a collection, and returns when it has ended.
    ///
    /// # Errors
    /// [`Error::Reentered`](crate::Error::Reentered) from inside a scope (see
    /// [`Scope::blocking`]) or a pause, and [`Error::Blocked`](crate::Error::Blocked) if the
    /// white-box API blocks that kind.
    pub fn collect(&self, kind: Collection) -> Result<()> {
        self.0.engine.collect(kind)
    }

    /// Stops the world, and checks every object and reference, and the sets against them.
    ///
    /// # Errors
    /// [`Error::Corrupt`](crate::Error::Corrupt) with the first fault found, or
    /// [`Error::Reentered`](crate::Error::Reentered) from inside a scope or a pause.
    pub fn verify(&self) -> Result<()> {
        self.0.engine.stop()?.check()
    }

    /// What the collector has done so far.
    pub fn totals(&self) -> Totals {
        self.0.engine.space.lock().totals
    }

    /// What refinement has done so far.
    pub fn statistics(&self) -> Statistics {
        self.0.pipeline.statistics()
    }

    #[cfg(any(feature = "whitebox", cardmark_loom))]
    pub(crate) fn engine(&self) -> &Engine {
        &self.0.engine
    }
}
