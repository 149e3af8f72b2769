//! A state for each card.

use std::ops::Range;

use super::{ByteTable, ByteView};
use crate::Result;
use crate::heap::{CardState, Heap, RegionKind, Slot};
use crate::pipeline::scan::ScanPath;
use crate::protocol::Unit;
use crate::sync::Ordering::Relaxed;

/// A [`CardState`] for each card, clean at first. It is indexed by
/// [card index](crate::barrier::Marker::card_index), and panics at one outside the heap.
pub struct CardTable(ByteTable);

impl CardTable {
    /// A table over `heap`.
    ///
    /// # Errors
    /// If the system refuses the address space.
    pub fn new(heap: &Heap) -> Result<Self> {
        ByteTable::new(heap, heap.geometry().card_size()).map(Self)
    }

    /// The memory that it takes over the whole heap.
    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }

    /// The card that `slot` is in.
    #[inline]
    pub fn card_of(&self, slot: Slot) -> Unit {
        slot.index() >> self.view().shift
    }

    /// The words under `card`.
    #[inline]
    pub fn words_of(&self, card: Unit) -> Range<usize> {
        (card as usize) << self.view().shift..(card as usize + 1) << self.view().shift
    }

    /// The state of `card`.
    #[inline]
    pub fn get(&self, card: Unit) -> CardState {
        CardState(self.0.bytes[card as usize].load(Relaxed))
    }

    /// Puts `card` into `state`.
    #[inline]
    pub fn set(&self, card: Unit, state: CardState) {
        self.0.bytes[card as usize].store(state.0, Relaxed);
    }

    /// Makes the card of `slot` dirty, as a barrier does: with no check that it is in this heap.
    #[inline]
    pub fn mark(&self, slot: Slot) {
        self.view().set(slot.index(), CardState::DIRTY.0);
    }

    /// Does [`Refinement::reset`](crate::protocol::Refinement::reset): marks a young region so,
    /// and cleans any other.
    pub fn reset(&self, kind: RegionKind, words: Range<usize>, in_use: Range<usize>) {
        if kind == RegionKind::Young {
            self.0.fill(words, CardState::YOUNG.0);
        } else {
            self.0.fill(in_use, CardState::CLEAN.0);
        }
    }

    /// Cleans the dirty cards over `words` and appends them to `dirty`, by vector. No mutator may
    /// be marking the table.
    pub fn sweep(&self, words: Range<usize>, dirty: &mut Vec<Unit>) {
        let start = dirty.len();
        self.find_dirty(words, dirty);
        dirty[start..].iter().for_each(|&card| self.set(card, CardState::CLEAN));
    }

    /// Appends the dirty cards over `words`.
    pub fn find_dirty(&self, words: Range<usize>, dirty: &mut Vec<Unit>) {
        ScanPath::fastest().find_dirty(&self.0.bytes, self.0.over(words), dirty);
    }

    /// The state of the card that `words` begin in.
    pub fn state(&self, words: Range<usize>) -> CardState {
        self.get(self.0.over(words).start as Unit)
    }

    pub(crate) fn view(&self) -> ByteView<'_> {
        self.0.view()
    }
}
