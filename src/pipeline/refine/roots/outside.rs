//! One piece of a root scan, in a heap whose slots only a runtime can find.

use super::{COLLECTED, Finder, RootScan, Search, TRACKED};
use crate::heap::{Outside, Ref, References, Slot};
use crate::pipeline::queue::{Pair, order};
use crate::remset::Entry;

/// The slots that are loaded together. Prefetching starts afresh with each batch.
const BATCH: usize = 4096;

/// Lists of a young set that are this long are sorted, which also drops their repeats.
const SORTED: usize = 1024;

/// Is given roots by their addresses, since a shared word's index does not tell its slots apart.
type Visit<'a> = &'a mut dyn FnMut(&[usize]);

impl RootScan<'_> {
    /// As [`RootScan::scan`], for a heap that is outside.
    pub(crate) fn scan_addresses(&self, piece: usize, finder: &mut Finder, visit: Visit<'_>) {
        finder.keeps_addresses = true;
        self.scan(piece, finder, &mut |_| unreachable!("its roots are kept as addresses"));
        if !finder.addresses.is_empty() {
            visit(&finder.addresses);
            finder.addresses.clear();
        }
    }
}

impl Search<'_> {
    pub(super) fn walk_cards(mut self, outside: &Outside, cards: &[u32]) {
        let cards = cards.iter().map(|card| card >> 1);
        outside.read_cards(self.scan.heap, cards, &mut References::default(), |_, found| {
            self.sort_out(outside, found);
        });
    }

    pub(super) fn walk_runs(mut self, outside: &Outside, runs: &[Pair]) {
        let (scan, mut found) = (self.scan, References::default());
        outside.find_slots(scan.heap, runs.iter().map(|run| run.words()), &mut found.slots);
        let word = |slot| outside.addresses.word(slot) as usize;
        found.slots.retain(|&slot| word(slot) < scan.end_of(word(slot)));
        outside.load(scan.heap, &mut found);
        self.sort_out(outside, &found);
    }

    pub(super) fn load_lists(self, outside: &Outside, lists: &[impl AsRef<[u32]>]) {
        let mut slots = lists.iter().map(AsRef::as_ref).collect::<Vec<_>>().concat();
        if slots.len() >= SORTED * lists.len() {
            order::exactly(&mut slots);
        }
        self.load_slots(outside, &slots);
    }

    fn load_slots(mut self, outside: &Outside, slots: &[u32]) {
        let (scan, mut found) = (self.scan, References::default());
        for batch in slots.chunks(BATCH) {
            let may_be_root = |&slot: &u32| (slot as usize) < scan.end_of(slot as usize);
            outside.read_slots(scan.heap, batch.iter().copied().filter(may_be_root), &mut found);
            self.sort_out(outside, &found);
        }
    }

    /// Hands over the roots among `found`, with no branch on which they are.
    fn sort_out(&mut self, outside: &Outside, found: &References) {
        let (scan, shift) = (self.scan, self.scan.heap.geometry().region_shift);
        let (roots, targets) = (&mut self.finder.addresses, &scan.targets[..]);
        let (before, mut values, mut all_flags) = (roots.len(), found.values.iter(), 0);
        extend_if(roots, &found.slots, |_| {
            let flags = values.next().map_or(0, |value| targets[(value.0 >> shift) as usize]);
            all_flags |= flags;
            flags & COLLECTED != 0
        });
        let count = roots.len() - before;
        self.finder.roots += count as u64;
        if !self.finder.keeps_addresses && count > 0 {
            let slots = roots.drain(..).map(|slot| Slot(outside.addresses.word(slot)));
            (self.visit)(&Vec::from_iter(slots));
        }
        if all_flags & TRACKED != 0 {
            self.put_off_among(outside, found);
        }
    }

    /// Puts off the references into other tracked regions.
    fn put_off_among(&mut self, outside: &Outside, found: &References) {
        fault!(ScanPutsNothingOff => return);
        let (geometry, put_off) = (self.scan.heap.geometry(), &mut self.finder.put_off);
        for (slot, Ref(value)) in found.iter() {
            if self.scan.targets[(value >> geometry.region_shift) as usize] == TRACKED {
                let (word, target) = (outside.addresses.word(slot), geometry.region_at(value));
                let entry = Entry { card: geometry.card_at(word), target };
                if target != geometry.region_at(word) && put_off.last() != Some(&entry) {
                    put_off.push(entry);
                }
            }
        }
    }
}

/// Appends those of `items` that are `wanted`, with no branch on which they are.
#[inline(always)]
fn extend_if<T: Copy>(list: &mut Vec<T>, items: &[T], mut wanted: impl FnMut(T) -> bool) {
    let (before, mut count) = (list.len(), 0);
    list.extend_from_slice(items);
    let places = &mut list[before..];
    for &item in items {
        places[count] = item;
        count += usize::from(wanted(item));
    }
    list.truncate(before + count);
}
