//! A bit for each slot or card.

use std::ops::Range;

use crate::Result;
use crate::ground::bits;
use crate::heap::{Heap, WORD_REACH};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, Table, View, prefetch};

/// How far ahead scattered bits are prefetched, to cover a miss to memory.
const AHEAD: usize = 32;

/// Bits that are clear at first. A method that takes a range panics if it is outside the heap.
pub struct BitTable(Table<AtomicU64>);

impl BitTable {
    /// A bit for each word of `heap`, indexed as its slots are.
    ///
    /// # Errors
    /// If the system refuses the address space.
    pub fn per_slot(heap: &Heap) -> Result<Self> {
        Self::new(heap, heap.geometry().words())
    }

    /// A bit for each card of `heap`, indexed by [card index](crate::barrier::Marker::card_index).
    ///
    /// # Errors
    /// If the system refuses the address space.
    pub fn per_card(heap: &Heap) -> Result<Self> {
        Self::new(heap, heap.geometry().words() >> heap.geometry().card_shift)
    }

    fn new(heap: &Heap, len: usize) -> Result<Self> {
        let table = Table::reaching(len.div_ceil(64), WORD_REACH / 64)?;
        if heap.has_huge_pages() {
            table.prefer_huge_pages(0..table.len());
        }
        Ok(Self(table))
    }

    /// Sets or clears all of `range`.
    pub fn fill(&self, range: Range<usize>, is_set: bool) {
        for (index, mask) in bits::words(range) {
            if mask == u64::MAX {
                self.0[index].store(if is_set { mask } else { 0 }, Relaxed);
            } else if is_set {
                self.0[index].fetch_or(mask, Relaxed);
            } else {
                self.0[index].fetch_and(!mask, Relaxed);
            }
        }
    }

    /// Clears the bit at the `index` of each of `items`, without a locked instruction. Nobody else
    /// may write the table meanwhile, as in [`Refinement::drain`](crate::protocol::Refinement::drain).
    pub fn clear_each<T: Copy>(&self, items: &[T], index: impl Fn(T) -> u32) {
        let view = self.view();
        for (position, &item) in items.iter().enumerate() {
            items.get(position + AHEAD).inspect(|&&upcoming| prefetch(view.word(index(upcoming))));
            let word = view.word(index(item));
            word.store(word.load(Relaxed) & !bit(index(item)), Relaxed);
        }
    }

    /// The memory that it takes over the whole heap.
    pub fn bytes(&self) -> usize {
        self.0.len() * size_of::<u64>()
    }

    /// Whether any of `range` is set.
    pub fn any(&self, range: Range<usize>) -> bool {
        bits::words(range).any(|(index, mask)| self.0[index].load(Relaxed) & mask != 0)
    }

    /// Clears the set bits of `range` and appends their indices to `taken`, apart from those that
    /// are set in `kept` too.
    pub fn take(&self, range: Range<usize>, kept: Option<&Self>, taken: &mut Vec<u32>) {
        self.take_with::<false>(range, kept, taken);
    }

    /// As [`BitTable::take`], without locked instructions. Nobody else may write `range` meanwhile.
    pub fn take_alone(&self, range: Range<usize>, kept: Option<&Self>, taken: &mut Vec<u32>) {
        self.take_with::<true>(range, kept, taken);
    }

    fn take_with<const ALONE: bool>(
        &self,
        range: Range<usize>,
        kept: Option<&Self>,
        taken: &mut Vec<u32>,
    ) {
        for (index, mask) in bits::words(range) {
            let word = self.0[index].load(Relaxed);
            let mut found = word & mask;
            if let (1.., Some(kept)) = (found, kept) {
                found &= !kept.0[index].load(Relaxed);
            }
            if found != 0 {
                if ALONE && mask == u64::MAX {
                    self.0[index].store(word & !found, Relaxed);
                } else {
                    self.0[index].fetch_and(!found, Relaxed);
                }
                taken.extend(bits::ones(found).map(|bit| (index * 64 + bit) as u32));
            }
        }
    }

    /// The table as a fast path keeps it in a register.
    #[inline(always)]
    pub fn view(&self) -> BitView<'_> {
        BitView(self.0.view())
    }
}

/// The base of a [`BitTable`].
#[derive(Clone, Copy)]
pub struct BitView<'a>(View<'a, AtomicU64>);

impl<'a> BitView<'a> {
    /// Whether the bit at `index` is set.
    #[inline(always)]
    pub fn get(self, index: u32) -> bool {
        self.word(index).load(Relaxed) & bit(index) != 0
    }

    /// Sets a bit atomically, and says whether this call was the one to do so.
    #[inline(always)]
    pub fn set(self, index: u32) -> bool {
        let word = self.word(index);
        fault!(MarkSetUnatomically => {
            let before = word.load(Relaxed);
            word.store(before | bit(index), Relaxed);
            return before & bit(index) == 0;
        });
        word.fetch_or(bit(index), Relaxed) & bit(index) == 0
    }

    /// Clears a bit atomically.
    #[inline(always)]
    pub fn clear(self, index: u32) {
        self.word(index).fetch_and(!bit(index), Relaxed);
    }

    /// Sets all of `range`, 64 bits at a time, and passes `newly_set` the index of each that was
    /// clear.
    #[inline(always)]
    pub fn set_all(self, range: Range<usize>, mut newly_set: impl FnMut(u32)) {
        for (index, mask) in bits::words(range) {
            let first = (index * 64) as u32;
            let word = self.word(first);
            if mask & !word.load(Relaxed) != 0 {
                let were_clear = mask & !word.fetch_or(mask, Relaxed);
                bits::ones(were_clear).for_each(|bit| newly_set(first + bit as u32));
            }
        }
    }

    #[inline(always)]
    fn word(self, index: u32) -> &'a AtomicU64 {
        // SAFETY: the table reaches every 32-bit index, divided by 64.
        unsafe { self.0.get(index as usize / 64) }
    }
}

#[inline(always)]
fn bit(index: u32) -> u64 {
    1 << (index % 64)
}
