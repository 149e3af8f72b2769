//! A root scan in the middle of a script, held against a walk of the heap.

use anyhow::Result;
use parking_lot::Mutex;

use super::Failure;
use super::rng::Rng;
use crate::Pause;
use crate::heap::{Heap, Region, RegionKind, Slot};

/// The young regions, or those and some old ones, or some of both.
pub(super) fn draw_collection_set(heap: &Heap, rng: &mut Rng) -> Vec<Region> {
    let (young_in_8, old_in_8) = rng.pick(&[(8, 0), (8, 0), (8, 1), (4, 4)]);
    let is_drawn = |&region: &Region| match heap.kind(region) {
        RegionKind::Young => rng.below(8) < young_in_8,
        RegionKind::Old => rng.below(8) < old_in_8,
        _ => false,
    };
    heap.geometry().all_regions().filter(is_drawn).collect()
}

/// Scans and checks the roots. It ends as a collection would whose objects all stayed in place.
pub(super) fn check(pause: &mut Pause<'_>, collection_set: &[Region]) -> Result<()> {
    let (heap, found) = (pause.heap(), Mutex::new(Vec::new()));
    pause.scan_roots(collection_set, |_, roots| found.lock().extend_from_slice(roots))?;
    let (mut found, roots) = (found.into_inner(), pause.roots(collection_set));
    found.sort_unstable();
    found.dedup();
    let describe = |slot: Slot| {
        let value = heap.address(heap.load(slot)).map_or("null".to_owned(), |it| it.to_string());
        format!("slot {}, which points to {value}", heap.geometry().address_of(slot.index()))
    };
    if let Some(&slot) = found.iter().find(|slot| roots.binary_search(slot).is_err()) {
        return Err(Failure::FalseRoot(describe(slot)).into());
    }
    pause.remember(&found);
    let Some(&slot) = roots.iter().find(|slot| found.binary_search(slot).is_err()) else {
        return Ok(());
    };
    pause.drain()?;
    let (count, first, report) = (roots.len() - found.len(), describe(slot), pause.verify());
    Err(Failure::MissedRoots { count, first, report }.into())
}
