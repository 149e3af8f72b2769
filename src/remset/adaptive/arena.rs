//! The memory behind tables and bitmaps: blocks of words, a power of two long, named by index.
//!
//! A block is zero when handed out, and is reused only after a pause. A reader that lags behind a
//! writer therefore finds zeros or older contents, never another block's.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use crate::Result;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, Mutex, Table, huge_page_size, page_size};

/// Sets stay on small pages until they would fill this many huge ones. The slack of a huge page is
/// then at most half their size, whatever the size of a page.
const HUGE_PAGES_UNUSED: usize = 2;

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
        let first_huge = small_page_bytes(&words) / size_of::<u64>();
        if words.len() > first_huge {
            words.prefer_huge_pages(first_huge..words.len());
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
        let page_words = page_size() / size_of::<u64>();
        for index in (new.start.next_multiple_of(page_words)..new.end).step_by(page_words) {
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
        let (used, small) = (blocks.top * size_of::<u64>(), small_page_bytes(&self.words));
        let on_small_pages = used.min(small).next_multiple_of(page_size());
        let on_huge_pages = used.saturating_sub(small).next_multiple_of(huge_page_size());
        let reserved = size_of_val(&*self.words).next_multiple_of(page_size());
        let lists = blocks
            .free
            .iter()
            .map(|list| size_of::<Vec<usize>>() + list.capacity() * size_of::<usize>());
        (on_small_pages + on_huge_pages).min(reserved) + lists.sum::<usize>()
    }
}

/// The bytes of `words` that come before their first huge page, which is aligned to its size.
fn small_page_bytes(words: &[AtomicU64]) -> usize {
    let (start, huge) = (words.as_ptr().addr(), huge_page_size());
    (start + HUGE_PAGES_UNUSED * huge).next_multiple_of(huge) - start
}
