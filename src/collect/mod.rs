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
mod class;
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
mod owner;
mod satb;
mod scope;

// A test's side.
#[cfg(any(feature = "whitebox", cardmark_loom))]
pub mod whitebox;

use std::marker::PhantomData;
use std::sync::Arc;

pub use class::{Class, Holder, Instance};
pub use config::{Config, Track};
#[cfg(any(feature = "whitebox", cardmark_loom))]
pub(crate) use engine::Engine;
pub use layout::Shape;
pub use mutator::Mutator;
pub use object::Object;
use owner::{Owner, Start};
pub use roots::Root;
pub use scope::Scope;
#[cfg(any(feature = "whitebox", cardmark_loom))]
pub(crate) use space::Space;
pub use totals::{Collection, Totals};

use crate::barrier::{Barrier, Design, Fenceless};
use crate::ground::invariant::Invariant;
use crate::heap::Heap;
use crate::pipeline::handles::AnyPipeline;
use crate::{Result, Statistics};

/// A collected heap, behind barrier `B`. The module's page has an example.
pub struct Collector<B: Barrier = Fenceless>(Arc<Owner>, Invariant<B>);

impl<B: Barrier> Collector<B> {
    /// An empty heap, with its refiners and its marking thread started.
    ///
    /// # Errors
    /// If a size or an option is out of range, `B` remembers nothing, or the system refuses
    /// address space or a thread.
    pub fn new(config: &Config) -> Result<Self> {
        Self::behind(Design::of::<B>(), config)
    }

    /// A collector behind `design`, which is `B` unless that is erased.
    pub(crate) fn behind(design: Design, config: &Config) -> Result<Self> {
        Self::with_pipeline(design, config, &mut |design, heap| {
            start_pipeline(design, heap, config)
        })
    }

    pub(crate) fn with_pipeline(design: Design, config: &Config, start: Start<'_>) -> Result<Self> {
        Ok(Self(Owner::new(design, config, start)?, PhantomData))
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

fn start_pipeline(design: Design, heap: Heap, config: &Config) -> Result<AnyPipeline> {
    let sets = config.pipeline.build_sets(heap.geometry())?;
    AnyPipeline::start(design, heap, sets, &config.pipeline)
}
