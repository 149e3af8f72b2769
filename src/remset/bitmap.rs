//! A bit for every card, for every target: nothing to look up and nothing to lock.

use std::ops::Range;

use super::{Config, Entry, RegionSet, RemSet, Strategy, Tally, visit_word};
use crate::heap::{Card, Region};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, Table, prefetch};
use crate::{Result, bits};

/// `bitmap`: atomic bitmaps in one mapping, whose pages are committed on first use.
pub const BITMAP: Strategy =
    Strategy::new("bitmap", "Atomic bitmaps, committed on first use", build);

/// The words in a 4 KiB page.
const PAGE_WORDS: usize = 512;

/// How many entries ahead a word is prefetched.
const AHEAD: usize = 16;

fn build(Config { geometry, .. }: &Config) -> Result<Box<dyn RemSet>> {
    // An odd number of cache lines, or one card's bits for all targets would share a cache set.
    let lines = geometry.cards().div_ceil(512);
    let words_per_target = if lines == 1 { geometry.cards().div_ceil(64) } else { (lines | 1) * 8 };
    let words = words_per_target * geometry.regions();
    Ok(Box::new(Bitmap {
        words: Table::new(words)?,
        words_per_target,
        touched: Table::new(words.div_ceil(PAGE_WORDS * 64))?,
    }))
}

struct Bitmap {
    words: Table<AtomicU64>,
    words_per_target: usize,
    /// A bit for each page of `words` that has been written, so that reads skip the rest.
    touched: Table<AtomicU64>,
}

impl Bitmap {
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
        let end = first + self.words_per_target;
        bits::words(first / PAGE_WORDS..end.div_ceil(PAGE_WORDS))
            .flat_map(|(index, mask)| {
                bits::ones(self.touched[index].load(Relaxed) & mask)
                    .map(move |bit| index * 64 + bit)
            })
            .map(move |page| first.max(page * PAGE_WORDS)..end.min((page + 1) * PAGE_WORDS))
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
            let is_known = !self.touch(index / PAGE_WORDS) && word.load(Relaxed) & bit != 0;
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
        let pages: u32 = self.touched.chunks(PAGE_WORDS).map(pages_under).sum();
        pages as usize * PAGE_WORDS * size_of::<u64>()
    }
}
