//! Seeded choices.

use crate::workload::stream::Random;

pub(super) struct Rng(Random);

impl Rng {
    pub fn new(seed: u64) -> Self {
        Self(Random::new(seed, 0))
    }

    /// A generator whose use, however long, leaves this one unchanged.
    pub fn fork(&mut self) -> Self {
        Self::new(self.0.next())
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.0.next()) * u128::from(bound)) >> 64) as u64
    }

    pub fn index(&mut self, len: usize) -> usize {
        self.below(len as u64) as usize
    }

    pub fn one_in(&mut self, odds: u64) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.index(items.len())]
    }

    /// One of `given`, or of `usual` if there are none.
    pub fn pick_or<T: Copy>(&mut self, given: &[T], usual: &[T]) -> T {
        self.pick(if given.is_empty() { usual } else { given })
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.index(last + 1));
        }
    }
}
