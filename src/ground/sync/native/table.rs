//! Arrays of atomics that cost memory only where they are touched.

use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use memmap2::{MmapOptions, MmapRaw};

use crate::{Error, Result};

/// An atomic integer: zero bytes are a valid one, and it may be written through a shared reference.
pub(crate) trait Cell: Sync {}
impl Cell for AtomicU8 {}
impl Cell for AtomicU32 {}
impl Cell for AtomicU64 {}

/// A zeroed array in an anonymous mapping.
pub(crate) struct Table<T> {
    mapping: MmapRaw,
    len: usize,
    cells: PhantomData<T>,
}

impl<T: Cell> Table<T> {
    pub(crate) fn new(len: usize) -> Result<Self> {
        Self::reaching(len, len)
    }

    /// A table of `len` cells, whose [`View`] may be indexed up to `reach`.
    pub(crate) fn reaching(len: usize, reach: usize) -> Result<Self> {
        let bytes = len.max(reach).max(1).saturating_mul(size_of::<T>());
        let mapping = MmapOptions::new().len(bytes).no_reserve_swap().map_anon();
        let mapping = mapping.map_err(|source| Error::System {
            action: format!(
                "reserve {} MiB of address space, which takes memory only where it is touched \
                 (run `ulimit -v unlimited`, and see that vm.overcommit_memory is not 2)",
                bytes.div_ceil(1 << 20)
            ),
            source,
        })?;
        let table = Self { mapping: mapping.into(), len, cells: PhantomData };
        // Where huge pages are the system's default, one touch would commit a whole one.
        #[cfg(target_os = "linux")]
        let _ = table.mapping.advise(memmap2::Advice::NoHugePage);
        Ok(table)
    }

    /// Asks for huge pages behind `cells`. A refusal costs only speed.
    pub(crate) fn prefer_huge_pages(&self, cells: Range<usize>) {
        let (offset, bytes) = (cells.start * size_of::<T>(), cells.len() * size_of::<T>());
        #[cfg(target_os = "linux")]
        let _ = self.mapping.advise_range(memmap2::Advice::HugePage, offset, bytes);
        let _ = (offset, bytes);
    }

    /// Frees the whole huge pages' worth among `cells`, which may then read as zero.
    #[cfg(feature = "cli")]
    pub(crate) fn uncommit(&self, cells: Range<usize>) {
        let huge_page = crate::sync::huge_page_size();
        let (base, cells) = (self.mapping.as_ptr().addr(), self[cells].as_ptr_range());
        let start = cells.start.addr().next_multiple_of(huge_page);
        let bytes = cells.end.addr().saturating_sub(start) / huge_page * huge_page;
        if bytes > 0 {
            let advice = memmap2::UncheckedAdvice::DontNeed;
            // SAFETY: the range is in the mapping. Its cells are atomics, so this is to any reader
            // as if another thread had stored zeros. A refusal costs only memory.
            let _ = unsafe { self.mapping.unchecked_advise_range(advice, start - base, bytes) };
        }
    }

    pub(crate) fn view(&self) -> View<'_, T> {
        View { first: self.mapping.as_ptr().cast(), table: PhantomData }
    }
}

impl<T: Cell> Deref for Table<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is page-aligned, holds at least `len` cells and lives as long as
        // `self`. Any bytes are a valid `Cell`.
        unsafe { std::slice::from_raw_parts(self.mapping.as_ptr().cast(), self.len) }
    }
}

/// A table's base address, for fast paths that cannot afford a bounds check.
pub(crate) struct View<'a, T> {
    first: *const T,
    table: PhantomData<&'a [T]>,
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<'a, T> View<'a, T> {
    /// # Safety
    /// `index` is below the table's reach.
    #[inline(always)]
    pub(crate) unsafe fn get(&self, index: usize) -> &'a T {
        // SAFETY: the mapping covers the reach, and outlives `'a`.
        unsafe { &*self.first.add(index) }
    }

    /// # Safety
    /// `index + len` is at most the table's reach.
    #[inline(always)]
    pub(crate) unsafe fn slice(&self, index: usize, len: usize) -> &'a [T] {
        // SAFETY: the mapping covers the reach, and outlives `'a`.
        unsafe { std::slice::from_raw_parts(self.first.add(index), len) }
    }

    /// # Safety
    /// `index + N` is at most the table's reach.
    #[inline(always)]
    pub(crate) unsafe fn array<const N: usize>(&self, index: usize) -> &'a [T; N] {
        // SAFETY: the mapping covers the reach, and outlives `'a`.
        unsafe { &*self.first.add(index).cast() }
    }
}
