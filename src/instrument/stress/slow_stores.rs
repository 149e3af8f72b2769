//! Keeping a store in the store buffer.
//!
//! A missing fence loses an entry only if a store is still invisible after a refiner has cleaned
//! its card, passed through the queue and read the slot. That takes hundreds of nanoseconds, and a
//! store normally leaves in a few. On x86 stores leave in order, so ones that miss the cache hold
//! up those behind them.

use crate::Result;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU8, Table, page_size};

/// More than one core's share of most last-level caches.
const BYTES: usize = 128 << 20;

/// An odd number of cache lines, so that every line has its turn, and too many for a prefetcher.
const STRIDE: usize = 64 * 1_296_121;

/// Memory that is written only to miss the cache.
pub(super) struct SlowStores(Table<AtomicU8>);

impl SlowStores {
    pub fn new() -> Result<Self> {
        let bytes = Table::<AtomicU8>::new(BYTES)?;
        // A miss in the TLB would hold a store up before it reaches the buffer.
        bytes.prefer_huge_pages(0..BYTES);
        bytes.iter().step_by(page_size()).for_each(|byte| byte.store(1, Relaxed));
        Ok(Self(bytes))
    }

    /// Makes `stores` slow stores, and moves `place` on past them.
    #[inline(always)]
    pub fn make(&self, place: &mut usize, stores: usize) {
        let bytes = &self.0[..BYTES];
        let mut next = *place;
        for _ in 0..stores {
            next = next.wrapping_add(STRIDE);
            bytes[next % BYTES].store(1, Relaxed);
        }
        *place = next;
    }
}
