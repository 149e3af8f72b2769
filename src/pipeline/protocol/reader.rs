//! Reading cards, slots, notes and objects, and inserting the entries that they call for.

use std::cell::RefCell;
use std::iter::once;

use super::{Counters, Places, Role, Sides};
use crate::heap::{Geometry, Heap, Ref, Region, RegionKind, Slot};
use crate::pipeline::queue::{Backlog, Pair, Unit, Work};
use crate::pipeline::scan::{Found, Scanner};
use crate::remset::{Entry, RemSet, Tally};
use crate::sync::{RwLock, RwLockReadGuard, prefetch};

/// How far ahead slots are prefetched, to cover a miss to memory.
const SLOTS_AHEAD: usize = 24;

/// How a protocol defers something that points into a young region, if it can. The function marks
/// it so that barriers pass it by, and returns false if it was pending already. Otherwise it is
/// listed, and comes back in [`Pending::deferred`](crate::protocol::Pending::deferred).
///
/// It is never called in a pause. For a card, it is called only under
/// [`Options::defer_young`](crate::Options) or a pause goal. For a slot or a run it always is, since
/// a set would round those to cards for the root scan.
pub type Defer<'a, T = Unit> = Option<&'a dyn Fn(T) -> bool>;

/// One thread's means to turn a piece of work into entries of the sets.
///
/// Each way of reading applies the contract's filters, and may panic at an index outside the heap,
/// which fails every later pause. In a root scan it inserts nothing: the cards, slots and runs that
/// it is given are searched for roots instead.
pub struct Reader<'a> {
    around: Surroundings<'a>,
    scanner: &'a mut Scanner,
    role: Role,
    /// This and the next three are kept until it is dropped, so that no piece takes a shared lock.
    sets: Option<RwLockReadGuard<'a, Box<dyn RemSet>>>,
    deferred: RefCell<Work>,
    tally: Tally,
    counts: Counts,
    /// Present in a root scan.
    pub(crate) places: Option<&'a mut Places>,
}

#[derive(Default)]
struct Counts {
    refined: usize,
    noted: usize,
    inserts: usize,
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        let Surroundings { backlog, counters, .. } = self.around;
        if !self.deferred.get_mut().is_empty() {
            backlog.defer(self.deferred.get_mut());
        }
        counters.refined[self.role as usize].add(self.counts.refined);
        counters.noted.add(self.counts.noted);
        counters.inserts.add(self.counts.inserts);
        counters.duplicates.add(self.tally.duplicates);
        counters.contended.add(self.tally.contended);
    }
}

/// The parts of a pipeline that reading touches.
pub(crate) struct Surroundings<'a> {
    pub(crate) heap: &'a Heap,
    pub(crate) backlog: &'a Backlog,
    pub(crate) sets: &'a RwLock<Box<dyn RemSet>>,
    pub(crate) sides: &'a Sides,
    pub(crate) counters: &'a Counters,
    /// How many more cards may be deferred.
    pub(crate) deferrals: usize,
    /// Whether there is a pause goal.
    pub(crate) is_paced: bool,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(around: Surroundings<'a>, scanner: &'a mut Scanner, role: Role) -> Self {
        let (deferred, tally, counts) = Default::default();
        Self { around, scanner, role, sets: None, deferred, tally, counts, places: None }
    }

    /// Scans every slot of `cards`, which are [card indices](crate::barrier::Marker::card_index).
    pub fn scan_cards(&mut self, cards: &[Unit], defer: Defer<'_>) {
        if self.list(cards.len(), |places| places.add_pending(cards)) {
            return;
        }
        let defers = self.defers(defer) && self.defers_cards();
        self.scanner.scan_units(self.around.heap, cards, defers);
        self.remember(cards.len(), defer, None);
    }

    /// Reads the slots that have these indices.
    pub fn read_slots(&mut self, slots: &[Unit], defer: Defer<'_>) {
        if self.list(slots.len(), |places| places.slots.extend_from_slice(slots)) {
            return;
        }
        let defers = self.defers(defer);
        let (heap, found) = self.start();
        if let Some(outside) = heap.outside() {
            found.add_slots(heap, outside, slots, defers);
            return self.remember(slots.len(), defer, None);
        }
        for slot in prefetching(slots, |slot| prefetch(heap.view().word(Slot(slot)))) {
            if let Some(Entry { card, target }) = new_entry(heap, Slot(slot), &found.entries) {
                found.add(heap, slot, card, once(target), defers);
            }
        }
        self.remember(slots.len(), defer, None);
    }

    /// Enters [notes](Pair::note), without reading the heap. What it defers is a note's card.
    pub fn read_notes(&mut self, notes: &[Pair], defer: Defer<'_>) {
        // A pacer would not trade a note for a scan.
        let defers = self.defers(defer) && self.defers_cards() && !self.around.is_paced;
        let (heap, found) = self.start();
        let geometry = heap.geometry();
        // Notes come in runs from one region, whose kind is then looked up once.
        for run in notes.chunk_by(|a, b| (a.first() ^ b.first()) >> geometry.region_shift == 0) {
            let source = geometry.region_at(run[0].first());
            if !heap.kind(source).is_source() {
                continue;
            }
            // A barrier has filtered its notes as a rule, and these two loops compile to vectors.
            let is_plain = |note: &Pair| {
                let target = (note.second() >> geometry.region_shift).wrapping_sub(1);
                (target < geometry.regions() as u32) & (target != source.0)
            };
            if !defers && run.iter().fold(true, |are_plain, note| are_plain & is_plain(note)) {
                found.entries.extend(run.iter().map(|note| Entry {
                    target: geometry.region_at(note.second()),
                    card: geometry.card_at(note.first()),
                }));
                continue;
            }
            let entries = run.iter().filter_map(|note| {
                let entry = entry_from(geometry, source, Slot(note.first()), Ref(note.second()));
                entry.map(|entry| (note.first() >> geometry.card_shift, entry))
            });
            if defers {
                entries
                    .for_each(|(unit, it)| found.add(heap, unit, it.card, once(it.target), true));
            } else {
                found.entries.extend(entries.map(|(_, entry)| entry));
            }
        }
        self.remember(notes.len(), defer, None);
        self.counts.noted += notes.len();
    }

    /// Reads the slots of [runs](Pair::run) one by one, passing over words that are no slots.
    pub fn read_runs(&mut self, runs: &[Pair], defer: Defer<'_, Pair>) {
        if self.list(runs.len(), |places| places.runs.extend_from_slice(runs)) {
            return;
        }
        let defers = self.defers(defer);
        let (heap, found) = self.start();
        if let Some(outside) = heap.outside() {
            found.add_runs(heap, outside, runs);
            return self.remember(runs.len(), None, None);
        }
        let fetch = |run: Pair| {
            prefetch(heap.view().word(Slot(run.first())));
            prefetch(heap.slot_bits().as_ptr().wrapping_add(run.first() as usize / 64));
        };
        for run in prefetching(runs, fetch) {
            let (first, start) = (run.first() as usize, found.entries.len());
            for word in heap.declared(first..first + run.second() as usize) {
                found.entries.extend(new_entry(heap, Slot(word as u32), &found.entries));
            }
            let is_young = |entry: &Entry| heap.kind(entry.target) == RegionKind::Young;
            if defers && found.entries[start..].iter().any(is_young) {
                found.entries.truncate(start);
                found.deferred.pairs.push(run);
            }
        }
        self.remember(runs.len(), None, defer);
    }

    /// The reference in the slot that has this index.
    pub fn load(&self, slot: Unit) -> Ref {
        self.around.heap.load(Slot(slot))
    }

    /// Inserts the entry that each value calls for in the slot of that index, if any.
    pub fn insert(&mut self, references: impl IntoIterator<Item = (Unit, Ref)>) {
        let (heap, found) = self.start();
        let mut count = 0;
        for (slot, value) in references {
            found.entries.extend(entry_for(heap, Slot(slot), value));
            count += 1;
        }
        self.remember(count, None, None);
    }

    /// Lists units and pairs for the next pause, which finds them in
    /// [`Pending::deferred`](crate::protocol::Pending::deferred).
    ///
    /// # Panics
    /// In a root scan, which would miss them.
    pub fn defer(
        &self,
        units: impl IntoIterator<Item = Unit>,
        pairs: impl IntoIterator<Item = Pair>,
    ) {
        let work = Work { units: Vec::from_iter(units), pairs: Vec::from_iter(pairs) };
        assert!(work.is_empty() || self.places.is_none(), "nothing can be deferred in a root scan");
        self.deferred.borrow_mut().extend(&work);
    }

    /// The side that mutators are marking.
    pub fn side(&self) -> usize {
        self.around.sides.active()
    }

    /// Queues `units`, as a barrier does under [`Schedule::Queued`](crate::protocol::Schedule).
    ///
    /// # Panics
    /// In a root scan, which would miss them.
    pub fn enqueue(&self, units: impl IntoIterator<Item = Unit>) {
        assert!(self.places.is_none(), "nothing can be queued in a root scan");
        self.around.backlog.enqueue_units(Vec::from_iter(units));
    }

    /// The most units that can stay marked for long. Past that, each store is likely to cost a read.
    pub fn room(&self) -> usize {
        self.around.backlog.room()
    }

    /// How many of the entries that it has found were in the sets already.
    pub fn duplicates(&self) -> usize {
        self.tally.duplicates
    }

    pub(crate) fn inserts(&self) -> usize {
        self.counts.inserts
    }

    fn defers_cards(&self) -> bool {
        self.deferred.borrow().units.len() < self.around.deferrals
    }

    fn defers<T>(&self, defer: Defer<'_, T>) -> bool {
        defer.is_some() && self.role != Role::Drain
    }

    /// In a root scan, lists `count` units or pairs for it. Otherwise it returns false.
    fn list(&mut self, count: usize, add: impl FnOnce(&mut Places)) -> bool {
        let Some(places) = &mut self.places else { return false };
        add(places);
        places.pending += count;
        self.counts.refined += count;
        true
    }

    pub(crate) fn enter(&mut self, entries: &[Entry]) {
        self.start().1.entries.extend_from_slice(entries);
        self.remember(0, None, None);
    }

    fn start(&mut self) -> (&Heap, &mut Found) {
        self.scanner.found.clear();
        (self.around.heap, &mut self.scanner.found)
    }

    /// Inserts or defers what has been found in `count` units or pairs.
    fn remember(&mut self, count: usize, defer_unit: Defer<'_>, defer_pair: Defer<'_, Pair>) {
        let Surroundings { heap, sets, .. } = self.around;
        let Found { entries, deferred } = &mut self.scanner.found;
        if !deferred.is_empty() {
            deferred.units.retain(|&unit| defer_unit.is_some_and(|defer| defer(unit)));
            deferred.pairs.retain(|&pair| defer_pair.is_some_and(|defer| defer(pair)));
            self.deferred.get_mut().extend(deferred);
        }
        if !heap.tracks_old {
            entries.retain(|entry| heap.is_tracked(entry.target));
        }
        if let Some(places) = &mut self.places {
            places.entries.append(entries);
            places.pending += count;
        } else if !entries.is_empty() {
            let tally = self.sets.get_or_insert_with(|| sets.read()).insert(entries);
            self.counts.inserts += entries.len();
            self.tally.duplicates += tally.duplicates;
            self.tally.contended += tally.contended;
        }
        self.counts.refined += count;
    }
}

/// Yields `items`, and calls `fetch` on each well before its turn.
#[inline(always)]
fn prefetching<T: Copy>(items: &[T], fetch: impl Fn(T)) -> impl Iterator<Item = T> {
    items.iter().take(SLOTS_AHEAD).for_each(|&item| fetch(item));
    items.iter().enumerate().map(move |(index, &item)| {
        items.get(index + SLOTS_AHEAD).inspect(|&&upcoming| fetch(upcoming));
        item
    })
}

/// The entry that `slot` calls for now, unless it is the last one found, as neighbours' often are.
#[inline(always)]
fn new_entry(heap: &Heap, slot: Slot, found: &[Entry]) -> Option<Entry> {
    entry_for(heap, slot, heap.load(slot)).filter(|entry| found.last() != Some(entry))
}

/// The entry that `value` in `slot` calls for.
#[inline(always)]
pub(crate) fn entry_for(heap: &Heap, slot: Slot, value: Ref) -> Option<Entry> {
    let source = heap.geometry().region_at(slot.0);
    heap.kind(source).is_source().then(|| entry_from(heap.geometry(), source, slot, value))?
}

/// The same, for a slot that is known to be in `source`, and remembered.
#[inline(always)]
fn entry_from(geometry: Geometry, source: Region, slot: Slot, value: Ref) -> Option<Entry> {
    if value.is_null() {
        return None;
    }
    let target = geometry.region_at(value.0);
    assert!(target.index() < geometry.regions(), "a reference is outside the heap");
    (target != source).then_some(Entry { target, card: geometry.card_at(slot.0) })
}
