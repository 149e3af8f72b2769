//! One piece of a root scan, in a heap whose slots only a runtime can find.

use std::borrow::Cow;

use super::{COLLECTED, Finder, RootScan, Search, TRACKED};
use crate::heap::{Outside, Ref, References, Slot, Sought};
use crate::pipeline::queue::Pair;
use crate::remset::Entry;

const _: () = assert!(COLLECTED == 1, "it is the flag that is sought");

/// Roots are kept until there are this many, so that a visitor can prefetch what they point to.
const BATCH: usize = 1024;

/// Is given roots by their addresses, since a shared word's index does not tell its slots apart.
pub(super) type VisitAddresses<'a> = &'a mut dyn FnMut(&[usize]);

impl RootScan<'_> {
    /// As [`RootScan::scan`], for a heap that is outside.
    pub(crate) fn scan_addresses(
        &self,
        piece: usize,
        finder: &mut Finder,
        visit: VisitAddresses<'_>,
    ) {
        let no_slots = &mut |_: &[Slot]| unreachable!("its roots go as addresses");
        self.search(
            piece,
            Search { finder, scan: self, visit: no_slots, visit_addresses: Some(visit) },
        );
    }
}

impl Search<'_> {
    pub(super) fn walk_cards(mut self, outside: &Outside, cards: &[u32]) {
        let cards = cards.iter().map(|card| card >> 1);
        outside.read_cards(self.scan.heap, cards, &mut References::default(), |_, found| {
            self.sort_out(outside, found);
        });
        self.hand_over(outside, 1);
    }

    pub(super) fn walk_runs(mut self, outside: &Outside, runs: &[Pair]) {
        let (scan, mut found) = (self.scan, References::default());
        outside.find_slots(scan.heap, runs.iter().map(|run| run.words()), &mut found.slots);
        let word = |slot| outside.addresses.word(slot) as usize;
        found.slots.retain(|&slot| word(slot) < scan.end_of(word(slot)));
        outside.load(scan.heap, &mut found);
        self.sort_out(outside, &found);
        self.hand_over(outside, 1);
    }

    /// Repeats stay, since a sort would cost more than loading them again.
    pub(super) fn load_lists(mut self, outside: &Outside, lists: &[impl AsRef<[u32]>]) {
        let scan = self.scan;
        let slots = match lists {
            [list] => Cow::Borrowed(list.as_ref()),
            _ => Vec::from_iter(lists.iter().map(AsRef::as_ref)).concat().into(),
        };
        let read = |slots: &[u32]| {
            let may_be_root = |&slot: &u32| (slot as usize) < scan.end_of(slot as usize);
            let mut found = References::default();
            outside.read_slots(scan.heap, slots.iter().copied().filter(may_be_root), &mut found);
            found
        };
        if outside.addresses.shares_words() {
            slots.chunks(BATCH).for_each(|batch| self.sort_out(outside, &read(batch)));
        } else {
            let sought = Sought { ends: &scan.ends, flags: &scan.targets };
            outside.sift(scan.heap, &slots, sought, |batch, roots, flags| {
                if flags & TRACKED != 0 {
                    self.put_off_among(outside, &read(batch));
                }
                self.finder.addresses.extend_from_slice(roots);
                self.hand_over(outside, BATCH);
            });
        }
        self.hand_over(outside, 1);
    }

    /// Keeps the roots among `found`, with no branch on which they are.
    fn sort_out(&mut self, outside: &Outside, found: &References) {
        let (scan, shift) = (self.scan, self.scan.heap.geometry().region_shift);
        let (targets, mut values, mut all_flags) = (&scan.targets[..], found.values.iter(), 0);
        extend_if(&mut self.finder.addresses, &found.slots, |_| {
            let flags = values.next().map_or(0, |value| targets[(value.0 >> shift) as usize]);
            all_flags |= flags;
            flags & COLLECTED != 0
        });
        if all_flags & TRACKED != 0 {
            self.put_off_among(outside, found);
        }
        self.hand_over(outside, BATCH);
    }

    /// Visits the roots that have been kept, if there are at least `fewest`.
    fn hand_over(&mut self, outside: &Outside, fewest: usize) {
        let Finder { roots, addresses, .. } = self.finder;
        if addresses.len() < fewest {
            return;
        }
        *roots += addresses.len() as u64;
        let slots = addresses.iter().map(|&slot| Slot(outside.addresses.word(slot)));
        match &mut self.visit_addresses {
            Some(visit) => visit(addresses),
            None => (self.visit)(&Vec::from_iter(slots)),
        }
        addresses.clear();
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
