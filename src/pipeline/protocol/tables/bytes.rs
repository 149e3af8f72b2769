//! A byte for each run of words.

use std::ops::Range;

use crate::Result;
use crate::ground::error::require;
use crate::heap::{Heap, WORD, WORD_REACH};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU8, Table, View};

/// A byte for each aligned run of a heap's words, zero at first. It is indexed by word.
pub struct ByteTable {
    pub(super) bytes: Table<AtomicU8>,
    shift: u32,
}

impl ByteTable {
    /// A byte for each `granule` bytes of `heap`, or for each region if those are smaller. Null's
    /// region has bytes too.
    ///
    /// # Errors
    /// Unless `granule` is a power of two from 4, or if the system refuses the address space.
    pub fn new(heap: &Heap, granule: u64) -> Result<Self> {
        require!(
            granule.is_power_of_two() && granule >= WORD,
            "a side table's granule is a power of two from 4 bytes, not {granule}"
        );
        let geometry = heap.geometry();
        let shift = (granule / WORD).ilog2().min(geometry.region_shift);
        let bytes = Table::reaching(geometry.words() >> shift, WORD_REACH >> shift)?;
        if heap.has_huge_pages() {
            bytes.prefer_huge_pages(0..bytes.len());
        }
        Ok(Self { bytes, shift })
    }

    /// Writes `value` into each byte that covers any of `words`.
    ///
    /// # Panics
    /// If they are outside the heap.
    pub fn fill(&self, words: Range<usize>, value: u8) {
        self.bytes[self.over(words)].iter().for_each(|byte| byte.store(value, Relaxed));
    }

    /// Zeroes each byte over `words` that is not zero, and yields all the words that it covers.
    /// Nobody else may write those bytes meanwhile.
    ///
    /// # Panics
    /// If the words are outside the heap.
    pub fn take(&self, words: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let marked = self.over(words).filter(|&index| self.bytes[index].load(Relaxed) != 0);
        marked.map(|index| {
            self.bytes[index].store(0, Relaxed);
            index << self.shift..(index + 1) << self.shift
        })
    }

    /// The memory that it takes over the whole heap.
    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    /// The table as a fast path keeps it in registers.
    #[inline(always)]
    pub fn view(&self) -> ByteView<'_> {
        ByteView { bytes: self.bytes.view(), shift: self.shift }
    }

    /// The places of the bytes that cover any of `words`.
    pub(super) fn over(&self, words: Range<usize>) -> Range<usize> {
        if words.is_empty() {
            return 0..0;
        }
        words.start >> self.shift..words.end.div_ceil(1 << self.shift)
    }
}

/// The base and shift of a [`ByteTable`].
#[derive(Clone, Copy)]
pub struct ByteView<'a> {
    bytes: View<'a, AtomicU8>,
    pub(crate) shift: u32,
}

impl<'a> ByteView<'a> {
    /// The byte over `word`, which is the index of a slot or a reference.
    #[inline(always)]
    pub fn get(self, word: u32) -> u8 {
        self.byte(word).load(Relaxed)
    }

    /// Writes the byte over `word`.
    #[inline(always)]
    pub fn set(self, word: u32, value: u8) {
        self.byte(word).store(value, Relaxed);
    }

    /// Where the byte over `word` is, for code that is compiled elsewhere.
    #[cfg(not(cardmark_loom))]
    pub(crate) fn address_of(self, word: u32) -> usize {
        self.byte(word).as_ptr().expose_provenance()
    }

    #[inline(always)]
    fn byte(self, word: u32) -> &'a AtomicU8 {
        // SAFETY: the table reaches every 32-bit index, shifted by this same amount.
        unsafe { self.bytes.get((word >> self.shift) as usize) }
    }
}
