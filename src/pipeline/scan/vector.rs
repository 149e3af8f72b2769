//! The scan and the sweep in terms of a few vector operations.
//!
//! Mutators store into a card while it is scanned. A vector load that races with atomic stores is
//! outside Rust's memory model, so each instruction set loads in `asm!`. There the load acts as a
//! Relaxed load of every lane: no CPU that has these instructions tears an aligned 4-byte word.

use std::ops::Range;

use super::scalar::Scalar;
use super::{Kernel, LINE_WORDS, Sieve, Targets};
use crate::ground::bits;
use crate::heap::{Heap, WordView};
use crate::pipeline::queue::Unit;
use crate::sync::{AtomicU8, AtomicU32};

/// The fewest lanes that a vector pass must remove for another to be tried.
const WORTH_A_PASS: u32 = 6;

/// The region numbers of a group's 64 words.
#[repr(align(64))]
pub(super) struct Regions(pub(super) [u32; 64]);

/// An instruction set. A value of the type proves that this CPU has it.
pub(super) trait Vector: Copy {
    /// Loads a group and shifts each word right.
    fn load_shifted(self, words: &[AtomicU32; 64], shift: u32) -> Regions;

    /// The lanes that equal either of two regions.
    fn lanes_equal(self, regions: &Regions, either: [u32; 2]) -> u64;

    /// Whether every lane is 0 or `region`.
    #[inline(always)]
    fn are_null_or(self, regions: &Regions, region: u32) -> bool {
        self.lanes_equal(regions, [0, region]) == u64::MAX
    }

    /// The words of a cache line that get through `sieve`.
    fn sift_line(self, line: &[AtomicU32; LINE_WORDS], sieve: &Sieve) -> u16;

    /// The cards that are dirty.
    fn dirty_cards(self, cards: &[AtomicU8; 64]) -> u64;
}

impl<V: Vector> Kernel for V {
    #[inline(always)]
    fn scan_group(self, heap: &Heap, group: usize, slots: u64, source: u32, targets: &mut Targets) {
        let regions = self.load_shifted(heap.view().group(group), heap.geometry().region_shift);
        // In an array with one target, no lane needs finding.
        if slots == u64::MAX && self.are_null_or(&regions, targets.guess) {
            if targets.guess != source && !self.are_null_or(&regions, 0) {
                targets.extend([targets.guess].into_iter());
            }
            return;
        }
        let mut crossing = slots & !self.lanes_equal(&regions, [0, source]);
        // A pass for the last group's target does not wait for the pass above, as the others do.
        let guessed = crossing & self.lanes_equal(&regions, [targets.guess; 2]);
        if guessed != 0 {
            targets.extend([targets.guess].into_iter());
            crossing &= !guessed;
        }
        // Each pass drops all lanes with one target, for as long as that beats taking them singly.
        while let Some(lane) = bits::ones(crossing).next() {
            let target = regions.0[lane];
            let repeats = crossing & self.lanes_equal(&regions, [target, target]);
            if repeats != crossing && repeats.count_ones() < WORTH_A_PASS {
                return targets.extend(bits::ones(crossing).map(|lane| regions.0[lane]));
            }
            targets.extend([target].into_iter());
            targets.guess = target;
            crossing &= !repeats;
        }
    }

    #[inline(always)]
    fn sift(self, words: WordView<'_>, group: usize, lanes: u64, sieve: &Sieve) -> u64 {
        let (lines, mut sifted) = (words.group(group).as_chunks().0, 0);
        if lanes == u64::MAX {
            for (index, line) in lines.iter().enumerate() {
                sifted |= u64::from(self.sift_line(line, sieve)) << (index * LINE_WORDS);
            }
        } else {
            let (first, last) = (lanes.trailing_zeros() as usize, (lanes | 1).ilog2() as usize);
            let wanted = first / LINE_WORDS..last / LINE_WORDS + 1;
            for (index, line) in (wanted.start..).zip(&lines[wanted]) {
                sifted |= u64::from(self.sift_line(line, sieve)) << (index * LINE_WORDS);
            }
        }
        sifted
    }

    #[inline(always)]
    fn find_dirty(self, table: &[AtomicU8], cards: Range<usize>, dirty: &mut Vec<Unit>) {
        let (groups, rest) = table[cards.clone()].as_chunks();
        for (group, first) in groups.iter().zip(cards.clone().step_by(64)) {
            // A counted range is appended with one check of the capacity.
            let mut lanes = self.dirty_cards(group);
            dirty.extend((0..lanes.count_ones()).map(|_| {
                let lane = lanes.trailing_zeros();
                lanes &= lanes - 1;
                first as Unit + lane
            }));
        }
        Scalar.find_dirty(table, cards.end - rest.len()..cards.end, dirty);
    }
}
