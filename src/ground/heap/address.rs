//! Places in a heap.
//!
//! References and slots are indices of 4-byte words, counted from one whole region below the heap.
//! Zero is then free to mean null, and a shift takes null to a region that no object is in.

use std::fmt;
use std::ops::Range;

/// A reference, or null. [`Heap::reference`](super::Heap::reference) issues them.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct Ref(pub(crate) u32);

impl Ref {
    /// Refers to nothing. It is distinct from a reference to address 0.
    pub const NULL: Self = Self(0);

    /// Whether this is [`Ref::NULL`].
    #[inline(always)]
    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    /// The index of the word that it points to. Null's is 0, in a region below all others.
    #[inline(always)]
    pub fn index(self) -> u32 {
        self.0
    }
}

/// A word that holds a reference. [`Heap::slot`](super::Heap::slot) issues them, each for use
/// with that heap only.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
#[repr(transparent)]
pub struct Slot(pub(crate) u32);

impl Slot {
    /// The index of its word, as side tables take it.
    #[inline(always)]
    pub fn index(self) -> u32 {
        self.0
    }
}

/// Adjacent slots: an array, or part of one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Slots {
    pub(crate) first: u32,
    pub(crate) len: u32,
}

impl Slots {
    /// The number of slots.
    #[inline]
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The slot at `index`.
    ///
    /// # Panics
    /// If `index` is out of bounds.
    #[inline]
    pub fn at(self, index: usize) -> Slot {
        assert!(index < self.len(), "slot {index} of {}", self.len);
        Slot(self.first + index as u32)
    }

    /// The slots in `range`.
    ///
    /// # Panics
    /// If `range` is out of bounds.
    #[inline]
    pub fn slice(self, range: Range<usize>) -> Self {
        assert!(
            range.start <= range.end && range.end <= self.len(),
            "slots {range:?} of {}",
            self.len
        );
        Self { first: self.first.wrapping_add(range.start as u32), len: range.len() as u32 }
    }

    /// Each slot, ascending.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Slot> + ExactSizeIterator {
        (0..self.len).map(move |index| Slot(self.first + index))
    }

    /// The indices of their words.
    #[inline]
    pub fn words(self) -> Range<usize> {
        self.first as usize..self.first as usize + self.len()
    }
}

impl From<Slot> for Slots {
    fn from(slot: Slot) -> Self {
        Self { first: slot.0, len: 1 }
    }
}

/// A card's number: a slot's address divided by the card size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Card(pub u32);

/// A region's number: an address divided by the region size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Region(pub u32);

impl Region {
    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Card {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl fmt::Display for Region {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
