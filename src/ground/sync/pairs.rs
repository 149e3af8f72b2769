//! Storing words two at a time. A miss to memory holds up every store behind it, so the fewer
//! there are, the more misses overlap.

use super::AtomicU32;

/// Stores `values(index)` into each of `pairs`, ascending and Relaxed.
#[inline(always)]
pub(crate) fn store_pairs(pairs: &[[AtomicU32; 2]], values: impl Fn(usize) -> [u32; 2]) {
    // Most objects end within these, which share one address register.
    store::<0>(pairs, &values);
    store::<1>(pairs, &values);
    store::<2>(pairs, &values);
    store::<3>(pairs, &values);
    for index in 4..pairs.len() {
        store::<0>(&pairs[index..], |_| values(index));
    }
}

/// Stores pair `INDEX`, if there is one. An `AtomicU64` would not do, since accesses of mixed sizes
/// that race are undefined behaviour.
#[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
#[inline(always)]
fn store<const INDEX: usize>(pairs: &[[AtomicU32; 2]], values: impl Fn(usize) -> [u32; 2]) {
    if INDEX < pairs.len() {
        let [low, high] = values(INDEX);
        // SAFETY: this writes exactly that pair, whose cells may be written through a shared
        // reference. Each aligned word is written whole, as by a Relaxed store.
        unsafe {
            std::arch::asm!(
                "mov [{} + {}], {}",
                in(reg) pairs.as_ptr(),
                const 8 * INDEX,
                in(reg) u64::from(low) | u64::from(high) << 32,
                options(nostack, preserves_flags),
            );
        }
    }
}

#[cfg(not(all(target_arch = "x86_64", not(cardmark_loom))))]
#[inline(always)]
fn store<const INDEX: usize>(pairs: &[[AtomicU32; 2]], values: impl Fn(usize) -> [u32; 2]) {
    if let Some(pair) = pairs.get(INDEX) {
        for (cell, value) in pair.iter().zip(values(INDEX)) {
            cell.store(value, super::Ordering::Relaxed);
        }
    }
}
