//! One source span's containers: a table in the arena. It is open-addressed and at most half full,
//! until it has a cell for every region and is indexed directly.

use std::ops::Range;

use super::container::Container;
use crate::heap::Region;
use crate::sync::AtomicU64;
use crate::sync::Ordering::Relaxed;

/// Hashing by this gives a run of regions almost no collisions.
const FIBONACCI: u32 = 0x9E37_79B9;

/// A table's place and size, packed so that one atomic word publishes both. Zero is no table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Directory(pub(super) u64);

impl Directory {
    pub(super) const NONE: Self = Self(0);

    /// `len` is a power of two from 2.
    pub(super) fn new(start: usize, len: usize) -> Self {
        Self((start as u64) << 8 | u64::from(len.ilog2()))
    }

    #[inline]
    fn bits(self) -> u32 {
        u32::from(self.0 as u8)
    }

    #[inline]
    pub(super) fn block(self) -> Range<usize> {
        let start = (self.0 >> 8) as usize;
        start..start + if self == Self::NONE { 0 } else { 1 << self.bits() }
    }

    #[inline]
    pub(super) fn open(self, arena: &[AtomicU64], regions: usize) -> Cells<'_> {
        let (cells, shift) = (&arena[self.block()], u32::BITS - self.bits());
        let is_direct = cells.len() >= regions;
        let multiplier = if is_direct { 1 << shift } else { FIBONACCI };
        Cells { cells, multiplier, shift, room: if is_direct { regions } else { cells.len() / 2 } }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    cells: &'a [AtomicU64],
    multiplier: u32,
    shift: u32,
    /// The containers that it can take.
    pub(super) room: usize,
}

impl<'a> Cells<'a> {
    #[inline]
    fn home(self, target: Region) -> usize {
        (u64::from(target.0.wrapping_mul(self.multiplier)) >> self.shift) as usize
    }

    /// The first cell that a search for `target` reads, if there is a table.
    #[inline]
    pub(super) fn first_cell(self, target: Region) -> Option<&'a AtomicU64> {
        self.cells.get(self.home(target))
    }

    /// The cell that holds `target`'s container, or the vacant one where it belongs. There must
    /// be a table.
    #[inline]
    pub(super) fn find(self, target: Region) -> (&'a AtomicU64, Container) {
        let mut index = self.home(target);
        loop {
            let cell = &self.cells[index];
            let container = Container(cell.load(Relaxed));
            if container.target() == target || container.is_vacant() {
                return (cell, container);
            }
            index = (index + 1) & (self.cells.len() - 1);
        }
    }

    pub(super) fn place(self, container: Container) {
        self.find(container.target()).0.store(container.0, Relaxed);
    }

    /// Takes out `target`'s container, in a pause. Those whose probes passed it move back, so the
    /// work is one run of cells, and not the table.
    pub(super) fn remove(self, target: Region) {
        let from = |index: usize| (index..self.cells.len()).chain(0..index);
        let is_target =
            |&index: &usize| Container(self.cells[index].load(Relaxed)).target() == target;
        let index = from(self.home(target)).find(is_target).expect("the container is there");
        self.cells[index].store(0, Relaxed);
        if self.multiplier != FIBONACCI {
            return;
        }
        for index in from(index).skip(1) {
            let container = Container(self.cells[index].swap(0, Relaxed));
            if container.is_vacant() {
                return;
            }
            self.place(container);
        }
    }

    pub(super) fn containers(self) -> impl Iterator<Item = Container> + 'a {
        let cells = self.cells.iter().map(|cell| Container(cell.load(Relaxed)));
        cells.filter(|container| !container.is_vacant())
    }
}
