//! What a runtime's collector does with the world stopped.

use std::ops::Range;

use super::Scan;
use super::regions::{Regions, outside};
use crate::ground::error::require;
use crate::heap::RegionKind::{self, Continuation, Free, Old, Young};
use crate::heap::{References, Region, Slot};
use crate::pipeline::refine::PIECES_PER_THREAD;
use crate::pipeline::scan::Found;
use crate::remset::Entry;
use crate::verify::{Loss, Report};
use crate::{Result, Scanned};

/// No mutator or worker runs until this is resumed or dropped.
///
/// Each call may fail as [`Pipeline::pause`](super::Pipeline::pause) does, for a wrong walk or a
/// panic.
pub struct Pause<'a> {
    inner: crate::Pause<'a>,
    regions: &'a Regions,
    /// Whether there may be marks or queued work, which no region may have as its kind changes.
    has_pending: bool,
    /// Regions whose references have yet to be remembered.
    promoted: Vec<Region>,
}

impl<'a> Pause<'a> {
    pub(super) fn new(inner: crate::Pause<'a>, regions: &'a Regions) -> Self {
        Self { inner, regions, has_pending: true, promoted: Vec::new() }
    }

    /// Finds the *roots* of `collection_set`: the slots that point into it from regions that are
    /// outside it and not young. `visit` is given a thread's number, under
    /// [`Options::pause_threads`](crate::Options), and is otherwise as for [`Scan::work`].
    ///
    /// The scan forgets the roots, so [remember](super::Pipeline::remember) those that still matter.
    ///
    /// # Errors
    /// If a region is free, or not in the heap.
    pub fn scan_roots(
        &mut self,
        collection_set: &[Region],
        visit: impl Fn(usize, &[usize]) + Sync,
    ) -> Result<Scanned> {
        let pool = &self.inner.refinery.pool;
        self.share_roots(collection_set, |scan| {
            // A failure is found again as the scan ends.
            let work = |thread| _ = scan.work(|roots| visit(thread, roots));
            pool.share(scan.roots.pieces() / PIECES_PER_THREAD, &work);
        })
    }

    /// As [`Pause::scan_roots`], on the runtime's threads. `run` has them [work](Scan::work).
    ///
    /// # Errors
    /// As for that, and if `run` leaves any root unvisited. Those stay remembered.
    pub fn share_roots(
        &mut self,
        collection_set: &[Region],
        run: impl FnOnce(&Scan<'_>),
    ) -> Result<Scanned> {
        let numbers = collection_set.iter().map(|region| region.0);
        self.regions.expect(numbers, "collected", |kind| kind != Free)?;
        self.settle()?;
        let (refinery, regions) = (self.inner.refinery, self.regions);
        let mut unvisited = Vec::new();
        refinery.groups.iter().for_each(|groups| groups.close(collection_set));
        self.has_pending = false;
        let scanned = self.inner.contained(|pause| {
            let scan = Scan::new(refinery, pause.merge(collection_set));
            // They are found now, before the collector can make their objects unparsable.
            regions.remembered.lock().extend(scan.roots.slots_inside());
            run(&scan);
            let time = pause.elapsed();
            let _ = scan.work(|roots| unvisited.extend_from_slice(roots));
            pause.end_scan(&scan.roots, time);
            let mut roots = 0;
            for finder in &mut *scan.finders.lock() {
                roots += finder.roots;
                pause.put_off.append(&mut finder.put_off);
            }
            Scanned { roots, cards: scan.roots.cards(), time }
        });
        regions.remember(&unvisited)?;
        refinery.check()?;
        require!(unvisited.is_empty(), "no thread worked on the scan, so no root was visited");
        scanned
    }

    /// Makes regions free, and empties their sets. Nothing may point into them any longer.
    ///
    /// # Errors
    /// If a region is free already or not in the heap, or they are only part of a humongous object.
    pub fn free(&mut self, regions: Range<u32>) -> Result<()> {
        let heap = self.inner.heap();
        self.regions.expect(regions.clone(), "freed", |kind| kind != Free)?;
        for border in [regions.start, regions.end].map(Region) {
            require!(
                regions.is_empty()
                    || border.index() == heap.geometry().regions()
                    || heap.kind(border) != Continuation,
                "region {border} continues a humongous object, which is freed only whole"
            );
        }
        if regions.clone().any(|region| heap.kind(Region(region)).is_source()) {
            let region_of = |slot: Slot| heap.geometry().region_at(slot.0);
            self.regions.remembered.lock().retain(|&slot| !regions.contains(&region_of(slot).0));
            self.promoted.retain(|region| !regions.contains(&region.0));
        }
        self.change(regions, Free)
    }

    /// Makes young regions old, where they are. As the pause ends they are walked, and their
    /// references are remembered.
    ///
    /// # Errors
    /// If a region is not young, or not in the heap.
    pub fn promote(&mut self, regions: Range<u32>) -> Result<()> {
        self.regions.expect(regions.clone(), "promoted", |kind| kind == Young)?;
        self.promoted.extend(regions.clone().map(Region));
        self.change(regions, Old)
    }

    /// Completes the sets, and checks them against a walk of the whole heap. A reference that is
    /// reported lost was stored with no barrier, or was not remembered by a collection.
    ///
    /// # Errors
    /// As every call may.
    pub fn verify(&mut self) -> Result<Report> {
        self.settle()?;
        self.drain()?;
        let mut report = self.inner.contained(|pause| pause.verify())?;
        report.losses.iter_mut().for_each(|loss| self.give_addresses(loss));
        Ok(report)
    }

    /// Ends the pause.
    ///
    /// # Errors
    /// As every call may. Dropping it instead leaves those errors to the next pause.
    pub fn resume(mut self) -> Result<()> {
        self.settle()
    }

    fn drain(&mut self) -> Result<()> {
        self.has_pending = false;
        self.inner.drain()
    }

    fn change(&mut self, regions: Range<u32>, kind: RegionKind) -> Result<()> {
        if self.has_pending {
            self.drain()?;
        }
        let _changing = self.regions.changing.lock();
        self.inner.contained(|pause| {
            // A promoted region leaves any set that it shares, and takes its entries along.
            let mut kept = Vec::new();
            if kind == Old && pause.heap().tracks_old {
                let is_kept = |entry: &&Entry| regions.contains(&entry.target.0);
                kept.extend(pause.put_off.iter().filter(is_kept));
                regions.clone().for_each(|it| pause.read([Region(it)], |entry| kept.push(entry)));
            }
            pause.clear_evacuated(regions.clone().map(Region));
            pause.put_off.append(&mut kept);
            regions.map(Region).for_each(|region| self.regions.set_kind(region, kind, region));
        })
    }

    /// Takes in the slots that were to be remembered, and the regions that have been promoted.
    fn settle(&mut self) -> Result<()> {
        let slots = std::mem::take(&mut *self.regions.remembered.lock());
        if slots.is_empty() && self.promoted.is_empty() {
            return Ok(());
        }
        let (heap, mut references) = (self.inner.heap(), References::default());
        let (geometry, outside) = (heap.geometry(), outside(heap));
        self.has_pending = true;
        self.inner.contained(|pause| {
            let mut found = Found::default();
            // Whoever empties a young set loads its slots, and enters what is not young.
            match pause.refinery.young() {
                Some(_) => pause.remember_young(&slots),
                None => {
                    let slots = Vec::from_iter(slots.into_iter().map(Slot::index));
                    found.add_slots(heap, outside, &slots, true);
                }
            }
            for region in self.promoted.drain(..) {
                outside.read_words(heap, [geometry.words_of(region)], &mut references);
                found.add_references(heap, outside, &references, true);
            }
            found.entries.retain(|entry| heap.is_tracked(entry.target));
            found.entries.dedup();
            pause.put_off.append(&mut found.entries);
            pause.remember_young(&Vec::from_iter(found.deferred.units.into_iter().map(Slot)));
        })
    }

    /// The verifier names words of the scaled heap.
    fn give_addresses(&self, loss: &mut Loss) {
        let (heap, mut found) = (self.inner.heap(), References::default());
        let (geometry, outside) = (heap.geometry(), outside(heap));
        outside.read_slots(heap, [geometry.word_at(loss.slot)].into_iter(), &mut found);
        let value = geometry.word_at(loss.value);
        if let Some((slot, _)) = found.iter().find(|(_, held)| held.0 == value) {
            (loss.slot, loss.value) = (slot as u64, outside.target_of(heap, slot) as u64);
        }
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let _ = self.settle();
    }
}
