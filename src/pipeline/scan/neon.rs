//! NEON.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};
use std::mem::transmute;

use super::vector::{Regions, Vector};
use super::{LINE_WORDS, Sieve};
use crate::heap::CardState;
use crate::sync::{AtomicU8, AtomicU32};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Neon(());

impl Neon {
    pub(super) fn detect() -> Option<Self> {
        is_aarch64_feature_detected!("neon").then_some(Self(()))
    }

    /// Gathers 64 bytes, each all ones or all zeros, into 64 bits. NEON has no instruction for it.
    #[inline(always)]
    fn gather(self, mut bytes: [uint8x16_t; 4]) -> u64 {
        // SAFETY: `self` proves NEON.
        unsafe {
            let weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040_2010_0804_0201));
            for vector in &mut bytes {
                *vector = vandq_u8(*vector, weights);
            }
            let sums = vpaddq_u8(vpaddq_u8(bytes[0], bytes[1]), vpaddq_u8(bytes[2], bytes[3]));
            vgetq_lane_u64::<0>(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)))
        }
    }
}

/// Loads 16 bytes of atomics, as lanes of 4 bytes.
#[inline(always)]
fn load_128<T, const N: usize>(atomics: &[T; N]) -> uint32x4_t {
    const { assert!(size_of::<[T; N]>() == 16) };
    let lanes;
    // SAFETY: reads only the 16 bytes that `atomics` borrows, and needs no alignment.
    unsafe {
        asm!("ld1 {{{:v}.4s}}, [{}]", out(vreg) lanes, in(reg) atomics, options(nostack, readonly, preserves_flags));
    }
    lanes
}

impl Vector for Neon {
    #[inline(always)]
    fn load_shifted(self, words: &[AtomicU32; 64], shift: u32) -> Regions {
        // SAFETY: `self` proves NEON. Sixteen vectors are 64 integers.
        unsafe {
            let right = vdupq_n_s32(-(shift as i32));
            let mut vectors = [vdupq_n_u32(0); 16];
            for (vector, words) in vectors.iter_mut().zip(words.as_chunks::<4>().0) {
                *vector = vshlq_u32(load_128(words), right);
            }
            Regions(transmute::<[uint32x4_t; 16], [u32; 64]>(vectors))
        }
    }

    #[inline(always)]
    fn lanes_equal(self, regions: &Regions, either: [u32; 2]) -> u64 {
        // SAFETY: `self` proves NEON. 64 integers are sixteen vectors.
        unsafe {
            let mut hits = transmute::<[u32; 64], [uint32x4_t; 16]>(regions.0);
            let (one, other) = (vdupq_n_u32(either[0]), vdupq_n_u32(either[1]));
            for hit in &mut hits {
                *hit = vorrq_u32(vceqq_u32(*hit, one), vceqq_u32(*hit, other));
            }
            let mut bytes = [vdupq_n_u8(0); 4];
            for (narrowed, &[a, b, c, d]) in bytes.iter_mut().zip(hits.as_chunks().0) {
                let (low, high) =
                    (vmovn_high_u32(vmovn_u32(a), b), vmovn_high_u32(vmovn_u32(c), d));
                *narrowed = vmovn_high_u16(vmovn_u16(low), high);
            }
            self.gather(bytes)
        }
    }

    #[inline(always)]
    fn sift_line(self, line: &[AtomicU32; LINE_WORDS], sieve: &Sieve) -> u16 {
        let mut lanes = 0;
        for (quarter, words) in line.as_chunks::<4>().0.iter().enumerate() {
            // SAFETY: `self` proves NEON. Four integers are one vector.
            let signs = unsafe {
                let above = vsubq_u32(load_128(words), vdupq_n_u32(sieve.lowest));
                let granules = vshlq_u32(above, vdupq_n_s32(-(sieve.shift as i32)));
                // NEON looks bytes up, so each lane asks for the four of its word.
                let word = vandq_u32(granules, vdupq_n_u32(7));
                let bytes = vmlaq_n_u32(vdupq_n_u32(0x0302_0100), word, 0x0404_0404);
                let table = transmute::<[u32; 8], uint8x16x2_t>(sieve.bits);
                let bits = vreinterpretq_u32_u8(vqtbl2q_u8(table, vreinterpretq_u8_u32(bytes)));
                let left = vminq_u32(vshrq_n_u32::<3>(granules), vdupq_n_u32(32));
                let signs = vshrq_n_u32::<31>(vshlq_u32(bits, vreinterpretq_s32_u32(left)));
                vaddvq_u32(vmulq_u32(signs, transmute::<[u32; 4], uint32x4_t>([1, 2, 4, 8])))
            };
            lanes |= (signs as u16) << (4 * quarter);
        }
        lanes
    }

    #[inline(always)]
    fn dirty_cards(self, cards: &[AtomicU8; 64]) -> u64 {
        // SAFETY: `self` proves NEON.
        unsafe {
            let mut bytes = [vdupq_n_u8(CardState::DIRTY.0); 4];
            for (dirty, cards) in bytes.iter_mut().zip(cards.as_chunks::<16>().0) {
                *dirty = vceqq_u8(*dirty, vreinterpretq_u8_u32(load_128(cards)));
            }
            self.gather(bytes)
        }
    }
}
