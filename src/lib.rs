//! Measures and verifies a garbage collector's concurrent remembered-set pipeline.
//!
//! Mutators store references into a [`heap`] through a [`barrier`], which marks cards. Workers
//! refine the marked cards into a [`remset`] for each region. A [`Pause`] stops the world. It
//! scans for the roots of a collection set, or drains what is pending into the sets, and [`verify`]
//! checks either against a walk of the heap.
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

#[cfg(cardmark_faults)]
#[macro_use]
pub mod faults;

/// Marks where a checking build can plant a fault. Here it is nothing.
#[cfg(not(cardmark_faults))]
macro_rules! fault {
    ($($ignored:tt)+) => {};
}

// The ground.
mod bits;
mod buckets;
mod error;
pub mod heap;
mod invariant;
mod safepoint;
pub mod sync;

// The pipeline. A store travels through `barrier`, `queue`, `refine` and `remset`.
pub mod barrier;
mod pipeline;
pub mod protocol;
mod queue;
mod refine;
pub mod remset;
mod scan;

// What consumes the sets.
pub mod collect;
#[cfg(cardmark_loom)]
pub mod models;
pub mod verify;
#[cfg(any(feature = "whitebox", cardmark_loom))]
pub mod whitebox;

// The instrument. It needs real threads and clocks, so loom has none of it.
#[cfg(all(feature = "cli", not(cardmark_loom)))]
pub mod cli;
#[cfg(all(feature = "cli", not(cardmark_loom)))]
pub mod conformance;
#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod dump;
#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod file_kind;
#[cfg(all(feature = "cli", fuzzing))]
pub mod fuzzing;
#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod import;
#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod input;
#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod measure;
#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod memory;
#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod record;
#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod recording;
#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod region_map;
#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod registry;
#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod report;
#[cfg(all(feature = "cli", not(cardmark_loom)))]
mod stress;
#[cfg(all(feature = "cli", not(cardmark_loom)))]
pub mod workload;

pub use error::{Error, Result};
pub use pipeline::{Mutator, Pause, Pipeline, Running};
pub use refine::{Options, Scanned, Statistics};
#[doc(hidden)]
pub use scan::{ScanPath, Scanner};
