//! Measures and verifies a garbage collector's concurrent remembered-set pipeline.
//!
//! Mutators store references into a [`heap`] through a [`barrier`], which marks cards. Workers
//! refine the marked cards into a [`remset`] for each region. A [`Pause`] stops the world. It
//! scans for the roots of a collection set, or drains what is pending into the sets, and [`verify`]
//! checks either against a walk of the heap. [`embed`] runs all of it in a runtime's own heap.
//!
//! ```
//! use cardmark::barrier::Fenceless;
//! use cardmark::heap::{Card, Geometry, Heap, Region, RegionKind::*};
//! use cardmark::{Options, Pipeline};
//!
//! let heap = Heap::new(Geometry::new(1 << 20, 512, 2)?, &[Old, Young])?;
//! let (slot, young_object) = (heap.slot(1024)?, heap.reference(1 << 20)?);
//! let pipeline = Pipeline::<Fenceless>::new(heap, &Options::default())?;
//!
//! let mut mutator = pipeline.mutator();
//! mutator.enter(|m| {
//!     m.store(slot, young_object);
//!     m.poll();
//! })?;
//!
//! let mut pause = pipeline.pause()?;
//! let roots = std::sync::Mutex::new(Vec::new());
//! pause.scan_roots(&[Region(1)], |_thread, slots| roots.lock().unwrap().extend_from_slice(slots))?;
//! let roots = roots.into_inner().unwrap();
//! assert_eq!(roots, [slot]);
//! // The object has survived, so the next collection must find this root again.
//! pause.remember(&roots);
//!
//! pause.drain()?;
//! assert_eq!(pause.cards(Region(1)), [Card(2)]);
//! assert!(pause.verify().is_clean());
//! # Ok::<(), cardmark::Error>(())
//! ```

/// Marks where a checking build can plant a fault. Here it is nothing.
#[cfg(not(cardmark_faults))]
macro_rules! fault {
    ($($ignored:tt)+) => {};
}

// The layers. Each uses only those before it, as `tests/architecture.rs` checks.
#[macro_use]
mod ground;

mod pipeline;

pub mod embed;

pub mod collect;

#[cfg(cardmark_loom)]
pub mod models;

// The rest needs real threads, clocks and files, so loom has none of it.
#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod support;

#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod programs;

#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod instrument;

#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod report;

#[cfg(all(feature = "cli", not(cardmark_loom)))]
pub mod cli;

#[cfg(any(feature = "whitebox", cardmark_loom))]
pub use collect::whitebox;
pub use ground::error::{Error, Result};
#[cfg(cardmark_faults)]
pub use ground::faults;
pub use ground::{heap, sync};
#[cfg(all(feature = "cli", not(cardmark_loom)))]
pub use instrument::conformance;
#[cfg(all(feature = "cli", fuzzing))]
pub use instrument::fuzzing;
pub use pipeline::handles::{Mutator, Pause, Pipeline, Running};
pub use pipeline::refine::{Options, Scanned, Statistics};
#[doc(hidden)]
pub use pipeline::scan::{ScanPath, Scanner};
pub use pipeline::{barrier, protocol, remset, verify};
#[cfg(all(feature = "cli", not(cardmark_loom)))]
pub use programs::workload;
