//! Cleaned work, which refiners share out a piece at a time with no lock.

use super::{Pair, Unit, Work};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, capacity};

/// Units or pairs whose entries go to the sets together. A pause or a poll waits for at most one
/// piece of units to be scanned.
pub(crate) const PIECE: usize = capacity(256, 1);

pub(crate) struct Batch {
    work: Work,
    /// It only deals pieces out. The tasks' lock publishes the work, and the safepoint orders a
    /// pause after each claim.
    claimed: AtomicUsize,
}

pub(super) type Piece<'a> = (&'a [Unit], &'a [Pair]);

impl Batch {
    pub(super) fn new(work: Work) -> Self {
        Self { work, claimed: AtomicUsize::new(0) }
    }

    pub(super) fn work(&self) -> &Work {
        &self.work
    }

    /// The number of a piece that no other refiner gets.
    pub(super) fn claim(&self) -> Option<usize> {
        Some(self.claimed.fetch_add(1, Relaxed)).filter(|&piece| piece < self.pieces())
    }

    pub(crate) fn is_last(&self, piece: usize) -> bool {
        piece + 1 == self.pieces()
    }

    pub(crate) fn piece(&self, piece: usize) -> Piece<'_> {
        self.between(piece, piece + 1)
    }

    /// In a pause.
    pub(super) fn unclaimed(&self) -> Piece<'_> {
        self.between(self.claimed.load(Relaxed), self.pieces())
    }

    fn pieces(&self) -> usize {
        self.work.len().div_ceil(PIECE)
    }

    /// The pairs are counted on from the units.
    fn between(&self, first: usize, end: usize) -> Piece<'_> {
        let Work { units, pairs } = &self.work;
        let [first, end] = [first, end].map(|piece| self.work.len().min(piece * PIECE));
        let [first_pair, end_pair] = [first, end].map(|item| item.saturating_sub(units.len()));
        (&units[first - first_pair..end - end_pair], &pairs[first_pair..end_pair])
    }
}
