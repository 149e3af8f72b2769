//! Writing many words at once, each of them whole, since scans may be reading.

use crate::sync::AtomicU32;
use crate::sync::Ordering::Relaxed;

/// Words that are copied in one step.
const CHUNK: usize = 16;

/// Copies as `memmove` does, between slices of one length.
pub(super) fn copy(from: &[AtomicU32], to: &[AtomicU32]) {
    #[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
    if to.len() >= LONG && to.as_ptr().addr().abs_diff(from.as_ptr().addr()) >= size_of_val(to) {
        return copy_apart(from, to);
    }
    let copy_word = |(from, to): (&AtomicU32, &AtomicU32)| to.store(from.load(Relaxed), Relaxed);
    let is_ascending = to.as_ptr() < from.as_ptr();
    let ((from, from_rest), (to, to_rest)) = (from.as_chunks(), to.as_chunks());
    let (chunks, rest) = (from.iter().zip(to), from_rest.iter().zip(to_rest));
    if is_ascending {
        chunks.for_each(copy_chunk);
        rest.for_each(copy_word);
    } else {
        rest.rev().for_each(copy_word);
        chunks.rev().for_each(copy_chunk);
    }
}

/// From this many words, a string copy repays its start.
#[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
const LONG: usize = 128;

/// A string copy writes whole cache lines without reading them first, which vector stores cannot.
#[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
fn copy_apart(from: &[AtomicU32], to: &[AtomicU32]) {
    // SAFETY: this stays within the two slices, whose cells may be written through a shared
    // reference. Each aligned word is moved whole, as by a Relaxed load and store.
    unsafe {
        std::arch::asm!(
            "rep movsd",
            inout("rsi") from.as_ptr() => _,
            inout("rdi") to.as_ptr() => _,
            inout("rcx") from.len().min(to.len()) => _,
            options(nostack, preserves_flags),
        );
    }
}

/// Reads all of `from` before it writes any of `to`, so the two may overlap.
#[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
#[inline(always)]
fn copy_chunk((from, to): (&[AtomicU32; CHUNK], &[AtomicU32; CHUNK])) {
    // SAFETY: this reads and writes exactly the two arrays, whose cells may be written through a
    // shared reference. No aligned word is torn, so it acts as Relaxed loads and stores.
    unsafe {
        std::arch::asm!(
            "movups {a}, [{from}]",
            "movups {b}, [{from} + 16]",
            "movups {c}, [{from} + 32]",
            "movups {d}, [{from} + 48]",
            "movups [{to}], {a}",
            "movups [{to} + 16], {b}",
            "movups [{to} + 32], {c}",
            "movups [{to} + 48], {d}",
            from = in(reg) from,
            to = in(reg) to,
            a = out(xmm_reg) _, b = out(xmm_reg) _, c = out(xmm_reg) _, d = out(xmm_reg) _,
            options(nostack, preserves_flags),
        );
    }
}

#[cfg(not(all(target_arch = "x86_64", not(cardmark_loom))))]
fn copy_chunk((from, to): (&[AtomicU32; CHUNK], &[AtomicU32; CHUNK])) {
    let values = from.each_ref().map(|word| word.load(Relaxed));
    to.iter().zip(values).for_each(|(word, value)| word.store(value, Relaxed));
}

/// A string store writes whole cache lines without reading them first.
#[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
pub(super) fn zero(words: &[AtomicU32]) {
    // SAFETY: this writes exactly the slice, whose cells may be written through a shared
    // reference. Each aligned word is written whole, as by a Relaxed store.
    unsafe {
        std::arch::asm!(
            "rep stosd",
            inout("rdi") words.as_ptr() => _,
            inout("rcx") words.len() => _,
            in("eax") 0,
            options(nostack, preserves_flags),
        );
    }
}

#[cfg(not(all(target_arch = "x86_64", not(cardmark_loom))))]
pub(super) fn zero(words: &[AtomicU32]) {
    words.iter().for_each(|word| word.store(0, Relaxed));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_agrees_with_memmove_at_every_overlap() {
        for len in [0, 1, CHUNK - 1, CHUNK, 2 * CHUNK + 3, 127, 128, 131] {
            for to in 0..=280 {
                let mut expected: Vec<u32> = (0..420).collect();
                let words: Vec<_> = expected.iter().copied().map(AtomicU32::new).collect();
                expected.copy_within(140..140 + len, to);
                copy(&words[140..140 + len], &words[to..to + len]);
                let copied: Vec<_> = words.into_iter().map(AtomicU32::into_inner).collect();
                assert_eq!(copied, expected, "{len} words to {to}");
            }
        }
    }
}
