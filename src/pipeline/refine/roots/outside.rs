//! One piece of a root scan, in a heap whose slots only a runtime can find.

use super::{COLLECTED, Finder, RootScan, Search, TRACKED};
use crate::heap::{Outside, References, Slot};
use crate::pipeline::queue::Pair;
use crate::remset::Entry;

/// The slots that are loaded together, few enough for their lines to stay near for the visitor.
const BATCH: usize = 512;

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
        let words = |run: &Pair| run.first() as usize..run.first() as usize + run.second() as usize;
        let mut found = References::default();
        outside.read_words(self.scan.heap, runs.iter().map(words), &mut found);
        self.sort_out(outside, &found);
    }

    pub(super) fn load_slots(mut self, outside: &Outside, slots: &[u32]) {
        let (scan, mut found) = (self.scan, References::default());
        for batch in slots.chunks(BATCH) {
            let may_be_root = |&slot: &u32| (slot as usize) < scan.end_of(slot as usize);
            outside.read_slots(scan.heap, batch.iter().copied().filter(may_be_root), &mut found);
            self.sort_out(outside, &found);
        }
    }

    /// Hands over the roots among `found`, and puts off its references to other regions.
    fn sort_out(&mut self, outside: &Outside, found: &References) {
        let (scan, geometry) = (self.scan, self.scan.heap.geometry());
        let Finder { addresses, keeps_addresses, put_off, roots, .. } = &mut *self.finder;
        let before = addresses.len();
        for (slot, value) in found.iter() {
            let flags = scan.targets[(value.0 >> geometry.region_shift) as usize];
            if flags == 0 {
                continue;
            }
            let word = outside.addresses.word(slot);
            if word as usize >= scan.end_of(word as usize) {
                continue;
            }
            let entry = Entry { card: geometry.card_at(word), target: geometry.region_at(value.0) };
            if flags == COLLECTED {
                addresses.push(slot);
            } else if flags == TRACKED
                && entry.target != geometry.region_at(word)
                && put_off.last() != Some(&entry)
            {
                fault!(ScanPutsNothingOff => continue);
                put_off.push(entry);
            }
        }
        *roots += (addresses.len() - before) as u64;
        if !*keeps_addresses && !addresses.is_empty() {
            let slots = addresses.drain(..).map(|slot| Slot(outside.addresses.word(slot)));
            (self.visit)(&Vec::from_iter(slots));
        }
    }
}
