//! A bit for every card, for every target: nothing to look up and nothing to lock.

use std::ops::Range;

use super::{Config, Entry, RegionSet, RemSet, Strategy, Tally, visit_word};
use crate::Result;
use crate::ground::bits;
use crate::heap::{Card, Geometry, Region};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, Table, page_size, prefetch};

/// `bitmap`: atomic bitmaps in one mapping, whose pages are committed on first use.
pub const BITMAP: Strategy =
    Strategy::new("bitmap", "Atomic bitmaps, committed on first use", build).dense();

/// How many entries ahead a word is prefetched.
const AHEAD: usize = 16;

fn build(&Config { geometry, .. }: &Config) -> Result<Box<dyn RemSet>> {
    Ok(Box::new(Bitmap::new(geometry, page_size())?))
}

fn words_per_target(geometry: Geometry) -> usize {
    // An odd number of cache lines, or one card's bits for all targets would share a cache set.
    let lines = geometry.cards().div_ceil(512);
    if lines == 1 { geometry.cards().div_ceil(64) } else { (lines | 1) * 8 }
}

struct Bitmap {
    words: Table<AtomicU64>,
    words_per_target: usize,
    /// Turns a word's index into its page's.
    page_shift: u32,
    /// A bit for each page of `words` that has been written, so that reads skip the rest.
    touched: Table<AtomicU64>,
}

impl Bitmap {
    fn new(geometry: Geometry, page_size: usize) -> Result<Self> {
        let page_words = page_size / size_of::<u64>();
        let words_per_target = words_per_target(geometry);
        let words = words_per_target * geometry.regions();
        Ok(Self {
            words: Table::new(words)?,
            words_per_target,
            page_shift: page_words.ilog2(),
            touched: Table::new(words.div_ceil(page_words * 64))?,
        })
    }

    #[inline]
    fn index_of(&self, entry: &Entry) -> usize {
        entry.target.index() * self.words_per_target + entry.card.0 as usize / 64
    }

    /// Notes that `page` is in use, and says whether that is news.
    #[inline]
    fn touch(&self, page: usize) -> bool {
        let (word, bit) = (&self.touched[page / 64], 1 << (page % 64));
        word.load(Relaxed) & bit == 0 && word.fetch_or(bit, Relaxed) & bit == 0
    }

    /// The words of `target` that are on touched pages.
    fn used_words(&self, target: Region) -> impl Iterator<Item = Range<usize>> {
        let first = target.index() * self.words_per_target;
        let (end, page_words) = (first + self.words_per_target, 1 << self.page_shift);
        bits::words(first / page_words..end.div_ceil(page_words))
            .flat_map(|(index, mask)| {
                bits::ones(self.touched[index].load(Relaxed) & mask)
                    .map(move |bit| index * 64 + bit)
            })
            .map(move |page| first.max(page * page_words)..end.min((page + 1) * page_words))
    }
}

impl RemSet for Bitmap {
    fn insert(&self, entries: &[Entry]) -> Tally {
        let mut tally = Tally::default();
        for (position, entry) in entries.iter().enumerate() {
            if let Some(upcoming) = entries.get(position + AHEAD) {
                prefetch(&self.words[self.index_of(upcoming)]);
            }
            let index = self.index_of(entry);
            let (word, bit) = (&self.words[index], 1 << (entry.card.0 % 64));
            // Reading a new page before writing it would fault twice.
            let is_known = !self.touch(index >> self.page_shift) && word.load(Relaxed) & bit != 0;
            fault!(BitSetUnatomically => word.store(word.load(Relaxed) | bit, Relaxed));
            fault!(BitSetUnatomically => continue);
            if is_known {
                tally.duplicates += 1;
            } else if word.fetch_or(bit, Relaxed) & bit != 0 {
                tally.duplicates += 1;
                tally.contended += 1;
            }
        }
        tally
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        for target in targets.iter() {
            for index in self.used_words(target).flatten() {
                let first = (index - target.index() * self.words_per_target) * 64;
                visit_word(target, Card(first as u32), self.words[index].load(Relaxed), visit);
            }
        }
    }

    /// Keeps the pages: the region's next set will need them.
    fn clear(&mut self, targets: &RegionSet) {
        for words in targets.iter().flat_map(|target| self.used_words(target)) {
            self.words[words].iter().for_each(|word| word.store(0, Relaxed));
        }
    }

    fn bytes(&self) -> usize {
        let pages_under = |directory: &[AtomicU64]| {
            let pages: u32 = directory.iter().map(|word| word.load(Relaxed).count_ones()).sum();
            pages + u32::from(pages > 0)
        };
        let pages: u32 = self.touched.chunks(1 << self.page_shift).map(pages_under).sum();
        ((pages as usize) << self.page_shift) * size_of::<u64>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_counted_in_the_systems_pages() {
        let geometry = Geometry::new(1 << 20, 512, 512).unwrap();
        // Their bits are 0, 4 and 16 KiB into the mapping. The directory takes one page more.
        let entries =
            [0, 4 << 13, 16 << 13].map(|card| Entry { card: Card(card), target: Region(0) });
        for (page_size, pages) in [(4 << 10, 4), (16 << 10, 3), (64 << 10, 2)] {
            let (sets, mut held) = (Bitmap::new(geometry, page_size).unwrap(), Vec::new());
            sets.insert(&entries);
            sets.read(&RegionSet::new(geometry, [Region(0)]), &mut |entry| held.push(entry));
            assert_eq!((&held[..], sets.bytes()), (&entries[..], pages * page_size));
        }
    }
}
