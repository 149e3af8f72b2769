//! The memory behind tables and bitmaps: blocks of words, a power of two long, named by index.
//!
//! A block is zero when handed out, and is reused only after a pause. A reader that lags behind a
//! writer therefore finds zeros or older contents, never another block's.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use crate::Result;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, Mutex, Table};

/// Small sets stay on small pages. Past this, a huge page's slack matters less than its TLB reach.
const SMALL_PAGE_WORDS: usize = (4 << 20) / size_of::<u64>();
const HUGE_PAGE: usize = 2 << 20;
const PAGE: usize = 4096;

/// Sets up to this size stay in a core's own cache.
const CACHED_WORDS: usize = (384 << 10) / size_of::<u64>();

/// 64 GiB, which is four times the largest heap.
const MAX_WORDS: usize = 1 << 33;

pub(super) struct Arena {
    pub(super) words: Table<AtomicU64>,
    blocks: Mutex<Blocks>,
    has_outgrown_cache: AtomicBool,
}

#[derive(Default)]
struct Blocks {
    top: usize,
    /// Zeroed blocks, by the logarithm of their length.
    free: Vec<Vec<usize>>,
    /// Replaced blocks, which a reader may still hold.
    retired: Vec<Range<usize>>,
}

impl Arena {
    pub(super) fn new(most_words: usize) -> Result<Self> {
        let words = Table::new(most_words.min(MAX_WORDS))?;
        if words.len() > SMALL_PAGE_WORDS {
            words.prefer_huge_pages(SMALL_PAGE_WORDS..words.len());
        }
        Ok(Self { words, blocks: Mutex::default(), has_outgrown_cache: AtomicBool::new(false) })
    }

    /// Whether prefetching is worth its instructions.
    #[inline]
    pub(super) fn has_outgrown_cache(&self) -> bool {
        self.has_outgrown_cache.load(Relaxed)
    }

    /// A freed block of `len` words, or else `count` new ones side by side, unless those would
    /// take the arena past `most_words`.
    pub(super) fn allocate(
        &self,
        len: usize,
        count: usize,
        most_words: usize,
    ) -> Option<Range<usize>> {
        let mut blocks = self.blocks.lock();
        if let Some(start) = blocks.free.get_mut(len.ilog2() as usize).and_then(Vec::pop) {
            return Some(start..start + len);
        }
        let new = blocks.top..blocks.top + len * count;
        if new.end > most_words.min(self.words.len()) {
            return None;
        }
        blocks.top = new.end;
        if new.contains(&CACHED_WORDS) {
            self.has_outgrown_cache.store(true, Relaxed);
        }
        // A page that is read first faults twice, and the second fault interrupts every core.
        for index in new.clone().filter(|index| index.is_multiple_of(PAGE / size_of::<u64>())) {
            self.words[index].store(0, Relaxed);
        }
        Some(new)
    }

    pub(super) fn retire(&self, block: Range<usize>) {
        self.blocks.lock().retired.push(block);
    }

    pub(super) fn free(&mut self, block: Range<usize>) {
        self.words[block.clone()].iter().for_each(|word| word.store(0, Relaxed));
        let (free, class) = (&mut self.blocks.get_mut().free, block.len().ilog2() as usize);
        free.resize_with(free.len().max(class + 1), Vec::new);
        free[class].push(block.start);
    }

    pub(super) fn free_retired(&mut self) {
        for block in std::mem::take(&mut self.blocks.get_mut().retired) {
            self.free(block);
        }
    }

    /// Every page that has been touched, free blocks included.
    pub(super) fn bytes(&self) -> usize {
        let blocks = self.blocks.lock();
        let page = if blocks.top > SMALL_PAGE_WORDS { HUGE_PAGE } else { PAGE };
        let lists = blocks
            .free
            .iter()
            .map(|list| size_of::<Vec<usize>>() + list.capacity() * size_of::<usize>());
        (blocks.top * size_of::<u64>()).next_multiple_of(page) + lists.sum::<usize>()
    }
}
