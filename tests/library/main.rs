//! The library, as an embedder uses it.

#[allow(dead_code, reason = "tests/borders.rs uses the rest")]
mod any_pipeline;
mod bounds;
mod copies;
mod embedding;
mod families;
mod foreign;
mod groups;
mod heap;
mod holders;
mod mutators;
mod notes;
mod panics;
mod reentry;
mod root_scans;
mod sets;
mod thresholds;
mod young_set;

use cardmark::barrier::Barrier;
use cardmark::heap::{Geometry, Heap, RegionKind};

const REGION: u64 = 1 << 16;
const CARD: u64 = 512;

/// `old` old regions, followed by two young ones.
fn heap_with(old: usize) -> Heap {
    let mut kinds = vec![RegionKind::Old; old];
    kinds.extend([RegionKind::Young; 2]);
    Heap::new(Geometry::new(REGION, CARD, kinds.len()).unwrap(), &kinds).unwrap()
}

/// [`heap_with`], tracking as much as `B` can.
fn heap_for<B: Barrier>(old: usize) -> Heap {
    if B::YOUNG_ONLY { heap_with(old).tracking_young_only() } else { heap_with(old) }
}

/// As [`heap_for`], but the last two regions are humongous. No barrier defers a reference to those.
fn heap_with_humongous<B: Barrier>(old: usize) -> Heap {
    let mut kinds = vec![RegionKind::Old; old];
    kinds.extend([RegionKind::Humongous; 2]);
    let heap = Heap::new(Geometry::new(REGION, CARD, kinds.len()).unwrap(), &kinds).unwrap();
    if B::YOUNG_ONLY { heap.tracking_young_only() } else { heap }
}
