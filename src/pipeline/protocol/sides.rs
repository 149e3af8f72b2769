//! Which of a protocol's two sets of tables mutators mark.

use crate::sync::AtomicUsize;
use crate::sync::Ordering::{Acquire, Relaxed, Release};

#[derive(Default)]
pub(crate) struct Sides(AtomicUsize);

impl Sides {
    /// The side that a mutator must mark until its next answer.
    pub(crate) fn active(&self) -> usize {
        // Acquire pairs with the Release in `swap`. A mutator may get here before the swap's ticket
        // is taken, and must not see marks that the last sweep has cleaned.
        self.0.load(Acquire)
    }

    /// Sends mutators to the other side, and returns the one that they leave.
    pub(crate) fn swap(&self) -> usize {
        let retired = self.0.load(Relaxed);
        // Release pairs with the Acquire in `active`.
        self.0.store(1 - retired, Release);
        retired
    }
}
