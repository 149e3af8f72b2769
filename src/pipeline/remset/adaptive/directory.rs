//! One source span's containers, by target. The table is open-addressed and at most half full,
//! until a cell for every region would take little more. It is then indexed directly.

use super::container::Container;
use crate::heap::Region;

/// Hashing by this gives a run of regions almost no collisions.
const FIBONACCI: u32 = 0x9E37_79B9;

/// One cache line.
const SMALLEST: usize = 8;

#[derive(Clone, Default)]
pub(super) struct Directory {
    pub(super) cells: Box<[Container]>,
    pub(super) containers: u32,
    pub(super) is_direct: bool,
}

impl Directory {
    /// The cells of a table that holds `containers`, in a heap of `regions`.
    pub(super) fn len_for(containers: usize, regions: usize) -> usize {
        let hashed = (2 * containers).next_power_of_two().max(SMALLEST);
        if 4 * hashed >= regions { regions } else { hashed }
    }

    /// The cell that holds `target`'s container, or the vacant one where it belongs. There must
    /// be a table.
    #[inline]
    pub(super) fn find(&self, target: Region) -> usize {
        find(&self.cells, self.is_direct, target)
    }

    /// Adds a container for a new target.
    #[inline]
    pub(super) fn add(&mut self, container: Container, regions: usize) {
        self.containers += 1;
        if !self.is_direct && 2 * self.containers as usize > self.cells.len() {
            self.grow(regions);
        }
        self.place(container);
    }

    #[cold]
    pub(super) fn grow(&mut self, regions: usize) {
        let len = Self::len_for(self.containers as usize, regions);
        let old = std::mem::replace(&mut self.cells, vec![Container::default(); len].into());
        self.is_direct = len == regions;
        fault!(TableGrowthForgets => return);
        old.into_iter().filter(|it| !it.is_vacant()).for_each(|container| self.place(container));
    }

    #[inline]
    fn place(&mut self, container: Container) {
        self.cells[self.find(container.target())] = container;
    }

    /// Takes out `target`'s container. Those whose probes passed it move back, so the work is one
    /// run of cells, and not the table.
    pub(super) fn remove(&mut self, target: Region) {
        let mut index = self.find(target);
        self.cells[index] = Container::default();
        self.containers -= 1;
        while !self.is_direct {
            index = (index + 1) % self.cells.len();
            let container = std::mem::take(&mut self.cells[index]);
            if container.is_vacant() {
                return;
            }
            self.place(container);
        }
    }
}

/// The first cell that a search for `target` reads.
#[inline(always)]
pub(super) fn home(cells: &[Container], is_direct: bool, target: Region) -> usize {
    if is_direct {
        return target.index();
    }
    ((u64::from(target.0.wrapping_mul(FIBONACCI)) * cells.len() as u64) >> u32::BITS) as usize
}

/// [`Directory::find`], for a loop that keeps the table in registers.
#[inline(always)]
pub(super) fn find(cells: &[Container], is_direct: bool, target: Region) -> usize {
    let mut index = home(cells, is_direct, target);
    while !is_direct && cells[index].target() != target && !cells[index].is_vacant() {
        index = (index + 1) & (cells.len() - 1);
    }
    index
}
