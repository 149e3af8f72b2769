//! Where containers live. Each set takes segments that double in size, one series for each kind of
//! container, and gives them all back when it is emptied.

use std::ops::Range;

use hashbrown::HashMap;
use rustc_hash::FxBuildHasher;

use super::layout::{Kind, Layout};
use crate::Result;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, Mutex, Table, capacity, page_size};

/// 64 GiB.
const MAX_WORDS: usize = 1 << 33;

impl Kind {
    /// The fewest and the most of this kind that one segment holds.
    pub(super) fn segment_slots(self) -> (usize, usize) {
        match self {
            Self::Node => (capacity(8, 1), usize::MAX),
            _ => (capacity(2, 1), 256),
        }
    }
}

/// Stands in for `malloc`, and for the free segments that HotSpot keeps. Place 0 is never given out.
pub(super) struct Arena {
    pub(super) words: Table<AtomicU64>,
    segments: Mutex<Segments>,
}

struct Segments {
    top: usize,
    free_by_length: HashMap<usize, Vec<usize>, FxBuildHasher>,
}

impl Arena {
    pub(super) fn new(most_words: usize) -> Result<Self> {
        Ok(Self {
            words: Table::new(most_words.saturating_add(1).min(MAX_WORDS))?,
            segments: Mutex::new(Segments { top: 1, free_by_length: HashMap::default() }),
        })
    }

    /// A segment of zeros.
    fn allocate(&self, len: usize) -> Range<usize> {
        let mut segments = self.segments.lock();
        let start = segments.free_by_length.get_mut(&len).and_then(Vec::pop).unwrap_or_else(|| {
            segments.top += len;
            segments.top - len
        });
        drop(segments);
        let words = self.words.get(start..start + len);
        let words = words.expect("the remembered sets are past their limit of 64 GiB");
        words.iter().for_each(|word| word.store(0, Relaxed));
        start..start + len
    }

    pub(super) fn release(&mut self, pools: Pools) {
        let free = &mut self.segments.get_mut().free_by_length;
        pools.segments.into_iter().for_each(|it| free.entry(it.len()).or_default().push(it.start));
    }

    /// Every page that has been touched, free segments included.
    pub(super) fn bytes(&self) -> usize {
        (self.segments.lock().top * size_of::<u64>()).next_multiple_of(page_size())
    }
}

/// One set's memory.
#[derive(Default)]
pub(super) struct Pools {
    pools: [Pool; 4],
    segments: Vec<Range<usize>>,
    /// Replaced arrays. They stay arrays, since a thread may still read one or take its lock.
    free_arrays: Vec<usize>,
    pub(super) nodes: usize,
}

#[derive(Default)]
struct Pool {
    unused: Range<usize>,
    last_slots: usize,
}

impl Pools {
    /// A place for one of `kind`. It is zeroed, unless it is an array.
    pub(super) fn allocate(&mut self, kind: Kind, layout: Layout, arena: &Arena) -> usize {
        if let Kind::Array = kind
            && let Some(place) = self.free_arrays.pop()
        {
            return place;
        }
        let (pool, words) = (&mut self.pools[kind as usize], layout.words(kind));
        if pool.unused.is_empty() {
            let (fewest, most) = kind.segment_slots();
            pool.last_slots = (2 * pool.last_slots).clamp(fewest, most);
            pool.unused = arena.allocate(pool.last_slots * words);
            self.segments.push(pool.unused.clone());
        }
        pool.unused.start += words;
        pool.unused.start - words
    }

    pub(super) fn allocate_table(&mut self, len: usize, arena: &Arena) -> usize {
        let table = arena.allocate(len);
        self.segments.push(table.clone());
        table.start
    }

    pub(super) fn free_array(&mut self, place: usize) {
        self.free_arrays.push(place);
    }

    /// The bytes outside the arena.
    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.segments.capacity() * size_of::<Range<usize>>()
            + self.free_arrays.capacity() * size_of::<usize>()
    }
}
