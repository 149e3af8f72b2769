//! The states of a card.

use std::fmt;

/// A card's byte in the card table.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct CardState(pub(crate) u8);

impl CardState {
    /// Nothing is pending: the next store that matters must mark the card.
    pub const CLEAN: Self = Self(0);
    /// Marked, and waiting for refinement.
    pub const DIRTY: Self = Self(1);
    /// Found to point into young regions, and left to the pause.
    pub const DEFERRED: Self = Self(2);
    /// Part of a young region, and so never refined.
    pub const YOUNG: Self = Self(3);

    /// Whether the card is young or deferred, so that a store to it cannot race with refinement.
    #[inline(always)]
    pub fn is_settled(self) -> bool {
        self.0 >= Self::DEFERRED.0
    }
}

impl fmt::Display for CardState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(["clean", "dirty", "deferred", "young"][usize::from(self.0)])
    }
}
