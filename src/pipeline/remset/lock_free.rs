//! A lock-free map, whose lookups write nothing.
//!
//! Its key is a target and 2,048 cards. Their bitmap is inside the map's own allocation for the key,
//! which spares a cache miss, and is set in place.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use papaya::{Guard, HashMap, ResizeMode};
use rustc_hash::FxBuildHasher;

use super::recent::RecentSpans;
use super::{Config, Entry, RegionSet, RemSet, Spans, Strategy, Tally, visit_word};
use crate::Result;
use crate::heap::Region;

/// `lock-free`: one papaya map of atomic bitmaps.
pub const LOCK_FREE: Strategy =
    Strategy::new("lock-free", "A papaya map of atomic bitmaps, keyed by target and source", build)
        .dense();

const SPANS: Spans = Spans { shift: Spans::MAX_SHIFT };

/// Entries whose cache misses are overlapped.
const WINDOW: usize = 32;

type Key = (Region, u32);
type Cards = [AtomicU64; 1 << (SPANS.shift - 6)];

fn build(&Config { geometry, .. }: &Config) -> Result<Box<dyn RemSet>> {
    let spans = geometry.cards().div_ceil(SPANS.cards() as usize);
    Ok(Box::new(LockFree {
        // An incremental resize advances only with new keys, and slows every lookup until it ends.
        // That measured twenty times as slow on a real heap.
        map: HashMap::builder().hasher(FxBuildHasher).resize_mode(ResizeMode::Blocking).build(),
        recent: RecentSpans::new(geometry.regions(), spans),
        most_keys: 0,
    }))
}

/// papaya does not tell its table's size. It has a pointer and a byte for each place, and doubles
/// when a probe is too long, at about three quarters full. Its reclaimer takes about 16 KiB more.
fn table_bytes(keys: usize) -> usize {
    (keys * 4 / 3).next_power_of_two() * (size_of::<usize>() + 1) + (16 << 10)
}

struct LockFree {
    map: HashMap<Key, Cards, FxBuildHasher>,
    recent: RecentSpans,
    most_keys: usize,
}

impl LockFree {
    #[cold]
    fn add<'g>(&self, key @ (target, span): Key, guard: &'g impl Guard) -> &'g Cards {
        self.recent.add(span, target);
        self.map.get_or_insert_with(key, Cards::default, guard)
    }

    /// The keys that `targets` may have in `spans`.
    fn keys(&self, targets: &RegionSet, spans: &[u32]) -> Vec<Key> {
        if targets.iter().len() * spans.len() < self.map.len() {
            targets
                .iter()
                .flat_map(|target| spans.iter().map(move |&span| (target, span)))
                .collect()
        } else {
            self.map.pin().keys().copied().filter(|&(target, _)| targets.contains(target)).collect()
        }
    }
}

impl RemSet for LockFree {
    fn insert(&self, entries: &[Entry]) -> Tally {
        let (guard, mut tally) = (self.map.guard(), Tally::default());
        let mut bits = Vec::with_capacity(WINDOW);
        for window in entries.chunks(WINDOW) {
            bits.extend(window.iter().map(|&Entry { card, target }| {
                let (span, offset) = (SPANS.of(card), SPANS.offset_of(card));
                let key = (target, span);
                let cards = self.map.get(&key, &guard).unwrap_or_else(|| self.add(key, &guard));
                let word = &cards[offset as usize / 64];
                crate::sync::prefetch(word);
                (word, 1 << (offset % 64))
            }));
            for (word, bit) in bits.drain(..) {
                let is_known = word.load(Relaxed) & bit != 0;
                let has_lost = !is_known && word.fetch_or(bit, Relaxed) & bit != 0;
                tally.duplicates += usize::from(is_known || has_lost);
                tally.contended += usize::from(has_lost);
            }
        }
        tally
    }

    fn settle(&mut self) {
        self.recent.settle();
        self.most_keys = self.most_keys.max(self.map.len());
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        let map = self.map.pin();
        for key @ (target, span) in self.keys(targets, &self.recent.of(targets)) {
            for (offset, word) in (0..).step_by(64).zip(map.get(&key).into_iter().flatten()) {
                visit_word(target, SPANS.card(span, offset), word.load(Relaxed), visit);
            }
        }
    }

    fn clear(&mut self, targets: &RegionSet) {
        let spans = self.recent.take(targets);
        let map = self.map.pin();
        self.keys(targets, &spans).iter().for_each(|key| _ = map.remove(key));
    }

    fn bytes(&self) -> usize {
        self.map.len() * size_of::<(Key, Cards)>()
            + table_bytes(self.most_keys)
            + self.recent.bytes()
    }
}
