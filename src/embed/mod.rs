//! The pipeline in a runtime's own heap. `docs/embedding.md` walks through it, and [`c`] has the same
//! for C and for JITs.
//!
//! ```
//! use std::ops::Range;
//! use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
//!
//! use cardmark::Options;
//! use cardmark::embed::{Layout, Pipeline, Runtime};
//! use cardmark::heap::{Region, RegionKind};
//!
//! /// Two regions of 4 KiB, in which each word is a slot that holds an address.
//! #[repr(align(512))]
//! struct Words([AtomicUsize; 1024]);
//! static WORDS: Words = Words([const { AtomicUsize::new(0) }; 1024]);
//!
//! impl Runtime for &'static Words {
//!     fn walk(&self, card: Range<usize>, slots: &mut Vec<usize>) -> bool {
//!         slots.extend(card.step_by(8));
//!         true
//!     }
//!
//!     fn load(&self, slot: usize) -> usize {
//!         self.0[(slot - self.0.as_ptr().addr()) / 8].load(Relaxed)
//!     }
//! }
//!
//! let base = WORDS.0.as_ptr().addr();
//! let mut layout = Layout::new(base..base + 8192);
//! layout.region_size = 4096;
//! let pipeline: Pipeline = Pipeline::new(&layout, &WORDS, &Options::default())?;
//! pipeline.allocate(0..1, RegionKind::Old)?;
//! pipeline.allocate(1..2, RegionKind::Young)?;
//!
//! let mut thread = pipeline.attach()?;
//! let (slot, young_object) = (base + 8, base + 4096);
//! WORDS.0[1].store(young_object, Relaxed);
//! thread.after_store(slot, young_object)?;
//! thread.poll()?;
//! thread.park()?;
//!
//! let mut pause = pipeline.pause()?;
//! let scanned = pause.scan_roots(&[Region(1)], |_thread, roots| assert_eq!(roots, [slot]))?;
//! assert_eq!(scanned.roots, 1);
//! // The object stays where it is, so the next collection must find this root again.
//! pipeline.remember(&[slot])?;
//! assert!(pause.verify()?.is_clean());
//! pause.resume()?;
//! # Ok::<(), cardmark::Error>(())
//! ```

#[cfg(not(cardmark_loom))]
pub mod c;
mod pause;
mod regions;
mod scan;
mod thread;

use std::ops::Range;

pub use pause::Pause;
use regions::Regions;
pub use scan::Scan;
pub use thread::Thread;

use crate::barrier::{Barrier, Design, Fenceless};
use crate::ground::error::require;
use crate::heap::{Heap, RegionKind};
pub use crate::heap::{Layout, Runtime};
use crate::{Options, Result, Statistics};

/// The whole pipeline behind barrier `B`, over a runtime's heap.
pub struct Pipeline<B: Barrier = Fenceless> {
    pub(crate) inner: crate::Pipeline<B>,
    regions: Regions,
}

impl<B: Barrier> Pipeline<B> {
    /// Starts the workers, with every region free.
    ///
    /// # Errors
    /// If the layout or an option breaks a rule, the barrier reads old values, or the system refuses
    /// address space or a thread.
    pub fn new(layout: &Layout, runtime: impl Runtime, options: &Options) -> Result<Self> {
        Self::start(Design::of::<B>(), Heap::of_runtime(layout, runtime)?, options)
    }

    pub(crate) fn start(design: Design, heap: Heap, options: &Options) -> Result<Self> {
        require!(
            !design.properties.reads_old_value,
            "barrier {} must see each store before it is made, so it cannot be embedded",
            design.name
        );
        let sets = options.build_sets(heap.geometry())?;
        let inner = crate::Pipeline::start(design, heap, sets, options)?;
        Ok(Self { regions: Regions::of(&inner), inner })
    }

    /// Makes free regions young, old, or one humongous object's, before anything is stored into
    /// them or points to them. Any thread may call it, in a pause or not.
    ///
    /// # Errors
    /// If a region is not free or not in the heap, or `kind` is none of those three.
    pub fn allocate(&self, regions: Range<u32>, kind: RegionKind) -> Result<()> {
        self.regions.allocate(regions, kind)
    }

    /// Makes this thread a mutator, once any pause has ended. Dropping the handle detaches it.
    ///
    /// # Errors
    /// [`Error::Reentered`](crate::Error) if this thread is running already, or holds a pause.
    pub fn attach(&self) -> Result<Thread<B>> {
        Thread::attach(&self.inner)
    }

    /// Stands in for the barrier on what a collection stores, and on the roots that it leaves as
    /// they are. Any thread may call it. The slots are read by the next root scan at the latest, and
    /// those that need no remembering by then are passed over.
    ///
    /// # Errors
    /// If an address is unaligned, outside the heap or in a free region. None is remembered then.
    pub fn remember(&self, slots: &[usize]) -> Result<()> {
        self.regions.remember(slots)
    }

    /// Stops every worker, and waits for each running thread to poll or park.
    ///
    /// # Errors
    /// [`Error::Reentered`](crate::Error) unless this thread is parked or unattached, and holds no
    /// pause. [`Error::Invalid`](crate::Error) while a card cannot be parsed, and ever after a walk
    /// that gave a wrong slot. [`Error::RefinementPanicked`](crate::Error) ever after a panic.
    pub fn pause(&self) -> Result<Pause<'_>> {
        Ok(Pause::new(self.inner.pause()?, &self.regions))
    }

    /// What refinement has done so far.
    pub fn statistics(&self) -> Statistics {
        self.inner.statistics()
    }
}
