//! The stopped world, in which roots are scanned or the sets completed.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::Result;
use crate::ground::safepoint::Stopped;
use crate::heap::{Card, Heap, Region, RegionKind, Slot};
use crate::pipeline::refine::{Refinery, RootScan, Scanned, Statistics};
use crate::protocol::entry_for;
use crate::remset::{Entry, RegionSet};

/// No mutator or worker runs until this is dropped. The sets are complete only after a
/// [drain](Pause::drain).
pub struct Pause<'a> {
    pub(crate) refinery: &'a Refinery,
    requested: Instant,
    /// How long the world took to stop, until a root scan or a drain has accounted for it.
    stopping: Option<Duration>,
    /// Entries that have been found in this pause, and that workers will insert after it.
    pub(crate) put_off: Vec<Entry>,
    /// Whether a root scan has taken every mark, and none has been made since.
    is_unmarked: bool,
    /// For a barrier that trusts old values: the regions that have been scanned for, and the slots
    /// that have been remembered since.
    scanned_for: Vec<Region>,
    remembered: Vec<Slot>,
    _world: Stopped<'a>,
}

/// What a collection does.
impl<'a> Pause<'a> {
    pub(crate) fn begin(refinery: &'a Refinery) -> Result<Self> {
        let requested = Instant::now();
        let world = refinery.safepoint.stop_the_world()?;
        let stopping = Some(requested.elapsed());
        refinery.contain_panic(|| refinery.sets.write().settle());
        refinery.check()?;
        Ok(Self {
            refinery,
            requested,
            stopping,
            put_off: refinery.read_unparsed()?,
            is_unmarked: false,
            scanned_for: Vec::new(),
            remembered: Vec::new(),
            _world: world,
        })
    }

    /// Finds the *roots* of `collection_set`: the slots that point into it from regions that are
    /// outside it and not young. It works as the barrier's design does, and builds no set.
    ///
    /// `visit` is given a thread's number, under [`Pause::threads`], and a batch of roots. A root
    /// that a protocol lists twice may come twice. It cannot enter a mutator, or pause.
    ///
    /// The scan takes their marks, as a collector is about to move what they point to. So end it
    /// by [remembering](Pause::remember) each root that still matters. A barrier that
    /// [reads old values](crate::barrier::Barrier::READS_OLD_VALUE) relies on all of them, so for
    /// one of those the end of the pause walks the heap, and remembers the rest.
    ///
    /// # Errors
    /// [`Error::RefinementPanicked`](crate::Error) if a protocol, a set or `visit` panics.
    pub fn scan_roots(
        &mut self,
        collection_set: &[Region],
        visit: impl Fn(usize, &[Slot]) + Sync,
    ) -> Result<Scanned> {
        self.contained(|pause| {
            let scan = pause.merge(collection_set);
            let scanned = pause.scan_all(&scan, &visit);
            pause.end_scan(&scan, scanned.time);
            pause.remember(&scan.slots_inside());
            if pause.refinery.trusts_old_values {
                pause.scanned_for.extend(collection_set);
                pause.remembered.clear();
            }
            scanned
        })
    }

    /// As [`Pause::scan_roots`], among `slots` alone, and with no mark taken. Given the roots in
    /// order, that is the least that any design could do.
    ///
    /// # Errors
    /// As for [`Pause::scan_roots`].
    pub fn scan_listed(
        &mut self,
        collection_set: &[Region],
        slots: Vec<Slot>,
        visit: impl Fn(usize, &[Slot]) + Sync,
    ) -> Result<Scanned> {
        let regions = self.region_set(collection_set.iter().copied());
        let scan = RootScan::listed(&self.refinery.heap, &regions, slots);
        self.contained(|pause| pause.scan_all(&scan, &visit))
    }

    /// Remembers what `slots` hold now, as the barrier's design does for a reference to a survivor:
    /// by a mark on its card, say.
    ///
    /// # Panics
    /// If a slot is outside the heap, or the protocol or a set panics. Every later pause then fails.
    pub fn remember(&mut self, slots: &[Slot]) {
        let refinery = self.refinery;
        refinery.contain_panic(|| self.remember_each(slots)).expect("roots may have been lost");
    }

    fn remember_each(&mut self, slots: &[Slot]) {
        if !self.scanned_for.is_empty() {
            self.remembered.extend(slots);
        }
        let (heap, mut young) = (&self.refinery.heap, Vec::new());
        for &slot in slots {
            match entry_for(heap, slot, heap.load(slot)) {
                Some(entry) if heap.kind(entry.target) == RegionKind::Young => young.push(slot),
                Some(entry) if self.put_off.last() != Some(&entry) => self.put_off.push(entry),
                _ => {}
            }
        }
        self.remember_young(&young);
    }

    /// The same, for slots that are known to point into young regions.
    pub(crate) fn remember_young(&mut self, slots: &[Slot]) {
        self.is_unmarked &= slots.is_empty();
        self.refinery.remember_young(slots);
    }

    /// The heap.
    pub fn heap(&self) -> &'a Heap {
        &self.refinery.heap
    }

    /// What refinement has done so far.
    pub fn statistics(&self) -> Statistics {
        self.refinery.statistics()
    }

    /// The most threads that a root scan or a drain runs on.
    pub fn threads(&self) -> usize {
        self.refinery.pool.threads()
    }

    /// The memory of the protocol's tables, and the most that a pause has found in its queues.
    pub fn barrier_bytes(&self) -> usize {
        self.refinery.protocol.bytes() + self.refinery.backlog.most_bytes.load(Relaxed) as usize
    }

    pub(crate) fn merge(&mut self, collection_set: &[Region]) -> RootScan<'a> {
        let regions = self.region_set(collection_set.iter().copied());
        self.is_unmarked = true;
        RootScan::merge(self.refinery, &regions, &mut self.put_off)
    }

    /// The time since the world was asked to stop.
    pub(crate) fn elapsed(&self) -> Duration {
        self.requested.elapsed()
    }

    /// Holds a scan that took `time` to the pause goal, if the pause began with it.
    pub(crate) fn end_scan(&mut self, scan: &RootScan<'_>, time: Duration) {
        self.stopping.take().inspect(|&stopping| scan.report(self.refinery, stopping, time));
    }

    /// Leaves what has been put off to the workers, as the pause ends.
    pub(crate) fn hand_on(&mut self) {
        let entries = std::mem::take(&mut self.put_off);
        if !entries.is_empty() {
            self.refinery.contain_panic(|| self.refinery.hand_on(&entries));
        }
    }

    fn scan_all(
        &mut self,
        scan: &RootScan<'_>,
        visit: &(dyn Fn(usize, &[Slot]) + Sync),
    ) -> Scanned {
        let finders = scan.scan_all(self.refinery, visit);
        let mut scanned = Scanned { roots: 0, cards: scan.cards(), time: self.elapsed() };
        for mut finder in finders {
            scanned.roots += finder.roots;
            self.put_off.append(&mut finder.put_off);
        }
        scanned
    }

    pub(crate) fn contained<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> Result<R> {
        let refinery = self.refinery;
        refinery.check()?;
        let outcome = refinery.contain_panic(|| work(self));
        refinery.check_walks()?;
        outcome.ok_or(crate::Error::RefinementPanicked)
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        if !self.scanned_for.is_empty() {
            let _ = self.contained(|pause| {
                let mut slots = pause.slots_into(&pause.region_set(pause.scanned_for.clone()));
                pause.remembered.sort_unstable();
                slots.retain(|slot| pause.remembered.binary_search(slot).is_err());
                pause.remember_each(&slots);
            });
        }
        self.hand_on();
        if self.refinery.is_watched() {
            self.refinery.backlog.wake_watcher();
        }
    }
}

/// The sets.
impl Pause<'_> {
    /// Refines all that is pending, so that the sets are complete, but for any roots that a scan has
    /// taken and nobody has remembered.
    ///
    /// # Errors
    /// [`Error::RefinementPanicked`](crate::Error) if a protocol or a set panics.
    pub fn drain(&mut self) -> Result<()> {
        self.contained(Self::complete_sets)
    }

    /// A drain that lets a panic through.
    pub(crate) fn complete_sets(&mut self) {
        // A second sweep would be charged to the designs that have tables.
        if self.is_unmarked {
            return self.refinery.enter(&std::mem::take(&mut self.put_off));
        }
        let request = self.stopping.take().map(|stopping| (self.requested, stopping));
        self.refinery.drain(std::mem::take(&mut self.put_off), request);
    }

    /// The remembered set of `target`, ascending.
    pub fn cards(&self, target: Region) -> Vec<Card> {
        let mut cards = Vec::new();
        self.read([target], |entry| cards.push(entry.card));
        cards.sort_unstable();
        cards
    }

    /// Visits each entry in the sets of `targets` once, in no particular order. A set that
    /// several of them [share](crate::Options::group) is read once, as the first one's.
    pub fn read(&self, targets: impl IntoIterator<Item = Region>, mut visit: impl FnMut(Entry)) {
        self.refinery.sets.read().read(&self.region_set(targets), &mut visit);
    }

    /// Empties the sets of `targets`, as a collector does once it has evacuated them. A shared
    /// set is kept until each region that has entries in it has been cleared.
    ///
    /// A barrier that [reads old values](crate::barrier::Barrier::READS_OLD_VALUE) takes them to
    /// be remembered. So for one of those, the heap is walked, and slots that still point into
    /// `targets` are [remembered](Pause::remember) again.
    pub fn clear(&mut self, targets: impl IntoIterator<Item = Region>) {
        let targets = self.region_set(targets);
        self.clear_evacuated(targets.iter());
        if self.refinery.trusts_old_values {
            self.remember(&self.slots_into(&targets));
        }
    }

    /// [`Pause::clear`], for regions that no slot points into, or will before it is remembered.
    pub(crate) fn clear_evacuated(&mut self, targets: impl IntoIterator<Item = Region>) {
        let targets = self.region_set(targets);
        self.remembered.retain(|&slot| {
            let heap = &self.refinery.heap;
            entry_for(heap, slot, heap.load(slot)).is_none_or(|it| !targets.contains(it.target))
        });
        self.put_off.retain(|entry| !targets.contains(entry.target));
        self.refinery.sets.write().clear(&targets);
    }

    /// The memory that the sets take, directories included.
    pub fn remset_bytes(&self) -> usize {
        self.refinery.sets.read().bytes()
    }

    /// For each region, the target that its entries have when all sets are read.
    pub(crate) fn set_names(&self) -> Vec<Region> {
        let own = || self.refinery.heap.geometry().all_regions().collect();
        self.refinery.groups.as_ref().map_or_else(own, |groups| groups.names())
    }

    pub(crate) fn region_set(&self, regions: impl IntoIterator<Item = Region>) -> RegionSet {
        RegionSet::new(self.refinery.heap.geometry(), regions)
    }
}
