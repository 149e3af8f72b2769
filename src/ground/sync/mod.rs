//! The atomics, locks and threads that the pipeline is written on.
//!
//! They are those of `std` and parking_lot 0.12, or loom's under `cfg(cardmark_loom)`. Code written on
//! this module therefore runs under loom unchanged.

mod pairs;
#[cfg_attr(cardmark_loom, path = "modelled/mod.rs")]
#[cfg_attr(not(cardmark_loom), path = "native/mod.rs")]
mod primitives;

pub use std::sync::atomic::Ordering;

pub(crate) use pairs::store_pairs;
pub use primitives::{
    AtomicBool, AtomicPtr, AtomicU8, AtomicU32, AtomicU64, AtomicUsize, Mutex, MutexGuard, fence,
};
pub(crate) use primitives::{
    AtomicIsize, Condvar, Pool, Queue, RwLock, RwLockReadGuard, Table, View, page_size, thread,
};

/// Chooses a capacity. Under loom it is tiny, so that hand-over and growth happen inside a model.
pub const fn capacity(native: usize, modelled: usize) -> usize {
    if cfg!(cardmark_loom) { modelled } else { native }
}

/// The bytes that one page of 8-byte page-table entries maps: 2 MiB over 4 KiB pages, 32 MiB over
/// 16 KiB, and 512 MiB over 64 KiB.
#[cfg(all(feature = "cli", not(cardmark_loom)))]
pub(crate) fn huge_page_size() -> usize {
    page_size() * (page_size() / 8)
}

/// A statistic. No protocol reads one, so loom is spared it.
#[derive(Default)]
pub(crate) struct Counter(std::sync::atomic::AtomicU64);

impl Counter {
    pub(crate) fn add(&self, amount: usize) {
        if amount != 0 {
            self.0.fetch_add(amount as u64, Ordering::Relaxed);
        }
    }

    pub(crate) fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// Starts loading the cache line that holds `item`.
#[inline(always)]
pub(crate) fn prefetch<T>(item: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault, and every x86-64 CPU has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(item.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch cannot fault, and changes no register or memory.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) item, options(nostack, readonly, preserves_flags));
    }
    let _ = item;
}

/// Starts taking the cache line that holds `item` from other cores, to write it. It does nothing
/// where stores may complete out of order, since one that misses holds up no other there.
#[inline(always)]
pub(crate) fn prefetch_for_store<T>(item: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault, and a 64-bit CPU that lacks this one ignores it.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) item, options(nostack, readonly, preserves_flags));
    }
    let _ = item;
}
