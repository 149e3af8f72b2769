//! The stores of one mutator, a block at a time.
//!
//! No store's address depends on the store before it, since a serial chain of random numbers would
//! hide a barrier's cost. Small workloads loop over a table; large ones hash a counter.

use crate::heap::{Ref, Slot, Slots, WORD};

/// Stores between polls.
pub(crate) const OPERATION: usize = 64;

/// Writes in a looped table: enough to reach all of 4,096 slots, and too many to be memorised by a
/// branch predictor.
pub(super) const TABLE_LEN: usize = 1 << 15;

/// Writes that are hashed at once. They stay in the first-level cache until they are stored.
pub(super) const BLOCK_LEN: usize = 1 << 9;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Write {
    pub slot: Slot,
    pub value: Ref,
}

pub(crate) enum Block<'a> {
    Stores(&'a [Write]),
    Copy { holder: Slots, from: Slots, to: Slots },
}

/// A stream's heap is tiled with objects of one size, a power of two, that are all slots.
#[derive(Clone, Copy)]
pub(crate) struct Tiling {
    words: u32,
}

impl Tiling {
    pub fn new(object_bytes: u64) -> Self {
        Self { words: (object_bytes / WORD) as u32 }
    }

    /// One AND, since compiled code has the object at hand.
    #[inline(always)]
    pub fn holder(self, slot: Slot) -> Slots {
        Slots { first: slot.0 & self.words.wrapping_neg(), len: self.words }
    }
}

/// An endless sequence of blocks, none of them empty.
pub(crate) trait Stream: Send {
    fn next_block(&mut self) -> Block<'_>;

    /// The stores after which it repeats, if it does.
    fn period(&self) -> Option<u64> {
        None
    }
}

/// The part of a stream that one mutator stores in one round. Each copied reference is a store.
pub(crate) struct Share<'a> {
    stream: Box<dyn Stream + 'a>,
    remaining: u64,
    pub tiling: Tiling,
}

impl<'a> Share<'a> {
    pub fn new(stream: Box<dyn Stream + 'a>, stores: u64, tiling: Tiling) -> Self {
        Self { stream, remaining: stores, tiling }
    }

    /// Each of `writes` once.
    pub fn of(writes: &'a [Write], tiling: Tiling) -> Self {
        Self::new(Box::new(Looped(writes)), writes.len() as u64, tiling)
    }

    pub fn remaining(&self) -> u64 {
        self.remaining
    }

    /// Leaves out the stores that only repeat earlier ones.
    pub fn without_repeats(self) -> Self {
        Self { remaining: self.remaining.min(self.stream.period().unwrap_or(u64::MAX)), ..self }
    }

    #[inline]
    pub fn next_block(&mut self) -> Option<Block<'_>> {
        if self.remaining == 0 {
            return None;
        }
        let mut take = |available: usize| {
            let taken = self.remaining.min(available as u64);
            self.remaining -= taken;
            taken as usize
        };
        Some(match self.stream.next_block() {
            Block::Stores(writes) => Block::Stores(&writes[..take(writes.len())]),
            Block::Copy { holder, from, to } => {
                let len = take(to.len());
                Block::Copy { holder, from: from.slice(0..len), to: to.slice(0..len) }
            }
        })
    }
}

/// A table of writes, again and again.
pub(super) struct Looped<T>(pub T);

impl<T: AsRef<[Write]> + Send> Stream for Looped<T> {
    fn next_block(&mut self) -> Block<'_> {
        Block::Stores(self.0.as_ref())
    }

    fn period(&self) -> Option<u64> {
        Some(self.0.as_ref().len() as u64)
    }
}

/// A fresh write for each number of a [`Random`].
pub(super) struct Hashed<F> {
    random: Random,
    write: F,
    block: [Write; BLOCK_LEN],
}

impl<F: Fn(u64) -> Write> Hashed<F> {
    pub fn new(random: Random, write: F) -> Self {
        Self { random, write, block: [Write { slot: Slot(0), value: Ref::NULL }; BLOCK_LEN] }
    }
}

impl<F: Fn(u64) -> Write + Send> Stream for Hashed<F> {
    fn next_block(&mut self) -> Block<'_> {
        self.block.fill_with(|| (self.write)(self.random.next()));
        Block::Stores(&self.block)
    }
}

/// SplitMix64 (Steele, Lea and Flood, 2014): a hashed counter.
#[derive(Clone, Copy)]
pub(crate) struct Random(u64);

impl Random {
    pub fn new(seed: u64, mutator: usize) -> Self {
        Self(mix(mix(seed).wrapping_add(mutator as u64)))
    }

    #[inline]
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        mix(self.0)
    }

    /// A table of writes for a [`Looped`] stream.
    pub(super) fn table(&mut self, write: impl Fn(u64) -> Write) -> Vec<Write> {
        (0..TABLE_LEN).map(|_| write(self.next())).collect()
    }
}

#[inline]
pub(crate) fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}

/// A number below `bound`, from the upper half of `random`.
#[inline]
pub(crate) fn upper(random: u64, bound: u32) -> u32 {
    lower(random >> 32, bound)
}

/// A number below `bound`, from the lower half of `random`.
#[inline]
pub(crate) fn lower(random: u64, bound: u32) -> u32 {
    ((u64::from(random as u32) * u64::from(bound)) >> 32) as u32
}
