//! AVX2 and AVX-512.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;

use super::vector::{Regions, Vector};
use super::{LINE_WORDS, Sieve};
use crate::heap::CardState;
use crate::sync::{AtomicU8, AtomicU32};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Avx2(());

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Avx512(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt");
        present.then_some(Self(()))
    }

    /// Runs `work`, compiled for this instruction set if it inlines.
    #[inline]
    pub(super) fn run(self, work: impl FnOnce()) {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn enabled(work: impl FnOnce()) {
            work();
        }
        // SAFETY: `self` proves that the CPU has these features.
        unsafe { enabled(work) }
    }
}

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw");
        Avx2::detect().filter(|_| present).map(|_| Self(()))
    }

    /// Runs `work`, compiled for this instruction set if it inlines.
    #[inline]
    pub(super) fn run(self, work: impl FnOnce()) {
        #[target_feature(enable = "avx512f,avx512bw,bmi1,bmi2,popcnt")]
        fn enabled(work: impl FnOnce()) {
            work();
        }
        // SAFETY: `self` proves that the CPU has these features.
        unsafe { enabled(work) }
    }
}

/// Loads 32 bytes of atomics.
#[inline]
#[target_feature(enable = "avx2")]
fn load_256<T, const N: usize>(atomics: &[T; N]) -> __m256i {
    const { assert!(size_of::<[T; N]>() == 32) };
    let lanes;
    // SAFETY: reads only the 32 bytes that `atomics` borrows, and needs no alignment.
    unsafe {
        asm!("vmovdqu {}, [{}]", out(ymm_reg) lanes, in(reg) atomics, options(nostack, readonly, preserves_flags));
    }
    lanes
}

/// Loads a group. One block of assembly needs one address, where eight would need eight.
#[inline]
#[target_feature(enable = "avx2")]
fn load_eight_256(words: &[AtomicU32; 64]) -> [__m256i; 8] {
    let (a, b, c, d, e, f, g, h);
    // SAFETY: reads only the 256 bytes that `words` borrows, and needs no alignment.
    unsafe {
        asm!(
            "vmovdqu {}, [{words}]",
            "vmovdqu {}, [{words} + 32]",
            "vmovdqu {}, [{words} + 64]",
            "vmovdqu {}, [{words} + 96]",
            "vmovdqu {}, [{words} + 128]",
            "vmovdqu {}, [{words} + 160]",
            "vmovdqu {}, [{words} + 192]",
            "vmovdqu {}, [{words} + 224]",
            out(ymm_reg) a, out(ymm_reg) b, out(ymm_reg) c, out(ymm_reg) d,
            out(ymm_reg) e, out(ymm_reg) f, out(ymm_reg) g, out(ymm_reg) h,
            words = in(reg) words,
            options(nostack, readonly, preserves_flags),
        );
    }
    [a, b, c, d, e, f, g, h]
}

/// Sifts 64 bytes of atomics. A shift by 32 or more gives zero, but the compiler would test for one.
#[inline]
#[target_feature(enable = "avx2")]
fn sift_512(line: &[AtomicU32; LINE_WORDS], sieve: &Sieve) -> u16 {
    let (low, high): (u32, u32);
    // SAFETY: reads only the 64 bytes that `line` borrows, and needs no alignment. Eight integers
    // are one vector.
    unsafe {
        asm!(
            "vpaddd {a}, {below}, [{line}]",
            "vpaddd {b}, {below}, [{line} + 32]",
            "vpsrlvd {a}, {a}, {shift}",
            "vpsrlvd {b}, {b}, {shift}",
            "vpermd {c}, {a}, {bits}",
            "vpsrld {a}, {a}, 3",
            "vpsllvd {a}, {c}, {a}",
            "vpermd {c}, {b}, {bits}",
            "vpsrld {b}, {b}, 3",
            "vpsllvd {b}, {c}, {b}",
            "vmovmskps {low:e}, {a}",
            "vmovmskps {high:e}, {b}",
            line = in(reg) line,
            below = in(ymm_reg) _mm256_set1_epi32(sieve.lowest.wrapping_neg() as i32),
            shift = in(ymm_reg) _mm256_set1_epi32(sieve.shift as i32),
            bits = in(ymm_reg) transmute::<[u32; 8], __m256i>(sieve.bits),
            a = out(ymm_reg) _, b = out(ymm_reg) _, c = out(ymm_reg) _,
            low = lateout(reg) low, high = lateout(reg) high,
            options(nostack, readonly, preserves_flags),
        );
    }
    (low | high << 8) as u16
}

/// Loads 64 bytes of atomics.
#[inline]
#[target_feature(enable = "avx512f")]
fn load_512<T, const N: usize>(atomics: &[T; N]) -> __m512i {
    const { assert!(size_of::<[T; N]>() == 64) };
    let lanes;
    // SAFETY: reads only the 64 bytes that `atomics` borrows, and needs no alignment.
    unsafe {
        asm!("vmovdqu32 {}, [{}]", out(zmm_reg) lanes, in(reg) atomics, options(nostack, readonly, preserves_flags));
    }
    lanes
}

impl Vector for Avx2 {
    #[inline(always)]
    fn load_shifted(self, words: &[AtomicU32; 64], shift: u32) -> Regions {
        // SAFETY: `self` proves AVX2. Eight vectors are 64 integers.
        unsafe {
            let shift = _mm256_set1_epi32(shift as i32);
            let mut vectors = load_eight_256(words);
            for vector in &mut vectors {
                *vector = _mm256_srlv_epi32(*vector, shift);
            }
            Regions(transmute::<[__m256i; 8], [u32; 64]>(vectors))
        }
    }

    #[inline(always)]
    fn lanes_equal(self, regions: &Regions, either: [u32; 2]) -> u64 {
        // SAFETY: `self` proves AVX2. 64 integers are eight vectors.
        unsafe {
            let mut hits = transmute::<[u32; 64], [__m256i; 8]>(regions.0);
            let (one, other) =
                (_mm256_set1_epi32(either[0] as i32), _mm256_set1_epi32(either[1] as i32));
            for hit in &mut hits {
                *hit =
                    _mm256_or_si256(_mm256_cmpeq_epi32(*hit, one), _mm256_cmpeq_epi32(*hit, other));
            }
            // Packing works within 128-bit halves; this order undoes its interleaving.
            let order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
            let mut lanes = 0;
            for (half, &[a, b, c, d]) in hits.as_chunks().0.iter().enumerate() {
                let bytes = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
                let mask = _mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, order));
                lanes |= u64::from(mask as u32) << (32 * half);
            }
            lanes
        }
    }

    /// Spares the packing, which is half of a pass.
    #[inline(always)]
    fn are_null_or(self, regions: &Regions, region: u32) -> bool {
        // SAFETY: `self` proves AVX2. 64 integers are eight vectors.
        unsafe {
            let (region, mut others) = (_mm256_set1_epi32(region as i32), _mm256_setzero_si256());
            for lanes in transmute::<[u32; 64], [__m256i; 8]>(regions.0) {
                let zero_if_either = _mm256_min_epu32(lanes, _mm256_xor_si256(lanes, region));
                others = _mm256_or_si256(others, zero_if_either);
            }
            _mm256_testz_si256(others, others) == 1
        }
    }

    #[inline(always)]
    fn sift_line(self, line: &[AtomicU32; LINE_WORDS], sieve: &Sieve) -> u16 {
        // SAFETY: `self` proves AVX2.
        unsafe { sift_512(line, sieve) }
    }

    #[inline(always)]
    fn dirty_cards(self, cards: &[AtomicU8; 64]) -> u64 {
        let mut lanes = 0;
        for (half, cards) in cards.as_chunks::<32>().0.iter().enumerate() {
            // SAFETY: `self` proves AVX2.
            let mask = unsafe {
                let dirty = _mm256_set1_epi8(CardState::DIRTY.0 as i8);
                _mm256_movemask_epi8(_mm256_cmpeq_epi8(load_256(cards), dirty))
            };
            lanes |= u64::from(mask as u32) << (32 * half);
        }
        lanes
    }
}

impl Vector for Avx512 {
    #[inline(always)]
    fn load_shifted(self, words: &[AtomicU32; 64], shift: u32) -> Regions {
        // SAFETY: `self` proves AVX-512. Four vectors are 64 integers.
        unsafe {
            let shift = _mm512_set1_epi32(shift as i32);
            let mut vectors = [_mm512_setzero_si512(); 4];
            for (vector, words) in vectors.iter_mut().zip(words.as_chunks::<16>().0) {
                *vector = _mm512_srlv_epi32(load_512(words), shift);
            }
            Regions(transmute::<[__m512i; 4], [u32; 64]>(vectors))
        }
    }

    #[inline(always)]
    fn lanes_equal(self, regions: &Regions, either: [u32; 2]) -> u64 {
        // SAFETY: `self` proves AVX-512. 64 integers are four vectors.
        unsafe {
            let vectors = transmute::<[u32; 64], [__m512i; 4]>(regions.0);
            let (one, other) =
                (_mm512_set1_epi32(either[0] as i32), _mm512_set1_epi32(either[1] as i32));
            let mut lanes = 0;
            for (quarter, &vector) in vectors.iter().enumerate() {
                let mask =
                    _mm512_cmpeq_epi32_mask(vector, one) | _mm512_cmpeq_epi32_mask(vector, other);
                lanes |= u64::from(mask) << (16 * quarter);
            }
            lanes
        }
    }

    #[inline(always)]
    fn sift_line(self, line: &[AtomicU32; LINE_WORDS], sieve: &Sieve) -> u16 {
        // SAFETY: `self` proves AVX-512. Sixteen integers are one vector.
        unsafe {
            let above = _mm512_sub_epi32(load_512(line), _mm512_set1_epi32(sieve.lowest as i32));
            let granules = _mm512_srl_epi32(above, _mm_cvtsi32_si128(sieve.shift as i32));
            let bits = transmute::<[[u32; 8]; 2], __m512i>([sieve.bits; 2]);
            let words = _mm512_permutexvar_epi32(granules, bits);
            let signs = _mm512_sllv_epi32(words, _mm512_srli_epi32::<3>(granules));
            _mm512_cmplt_epi32_mask(signs, _mm512_setzero_si512())
        }
    }

    #[inline(always)]
    fn dirty_cards(self, cards: &[AtomicU8; 64]) -> u64 {
        // SAFETY: `self` proves AVX-512, with its byte instructions.
        unsafe {
            _mm512_cmpeq_epi8_mask(load_512(cards), _mm512_set1_epi8(CardState::DIRTY.0 as i8))
        }
    }
}
