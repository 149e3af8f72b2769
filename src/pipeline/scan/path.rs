//! Choosing an instruction set at run time.

use std::ops::Range;

#[cfg(all(target_arch = "aarch64", not(cardmark_loom)))]
use super::neon::Neon;
use super::scalar::Scalar;
#[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
use super::x86::{Avx2, Avx512};
use super::{Kernel, Loop, Scanner};
use crate::heap::Heap;
use crate::pipeline::queue::Unit;
use crate::sync::AtomicU8;

/// An instruction set that this CPU can scan cards and sweep card tables with.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct ScanPath(Path);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Path {
    Scalar,
    #[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
    Avx2(Avx2),
    #[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
    Avx512(Avx512),
    #[cfg(all(target_arch = "aarch64", not(cardmark_loom)))]
    Neon(Neon),
}

/// Evaluates `$work` with `$kernel` bound to the path's kernel, compiled for its instruction set.
macro_rules! with_kernel {
    ($path:expr, |$kernel:ident| $work:expr) => {
        match $path {
            Path::Scalar => {
                let $kernel = Scalar;
                $work
            }
            #[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
            Path::Avx2($kernel) => $kernel.run(
                #[inline(always)]
                || $work,
            ),
            #[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
            Path::Avx512($kernel) => $kernel.run(
                #[inline(always)]
                || $work,
            ),
            #[cfg(all(target_arch = "aarch64", not(cardmark_loom)))]
            Path::Neon($kernel) => $work,
        }
    };
}

impl ScanPath {
    /// The paths that this CPU can run, from the scalar one to the fastest.
    pub fn available() -> impl Iterator<Item = Self> {
        let paths = [
            Some(Path::Scalar),
            #[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
            Avx2::detect().map(Path::Avx2),
            #[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
            Avx512::detect().map(Path::Avx512),
            #[cfg(all(target_arch = "aarch64", not(cardmark_loom)))]
            Neon::detect().map(Path::Neon),
        ];
        paths.into_iter().flatten().map(Self)
    }

    /// The path that refinement uses.
    pub fn fastest() -> Self {
        Self::available().last().unwrap_or(Self(Path::Scalar))
    }

    /// `scalar`, `avx2`, `avx512` or `neon`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Path::Scalar => "scalar",
            #[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
            Path::Avx2(_) => "avx2",
            #[cfg(all(target_arch = "x86_64", not(cardmark_loom)))]
            Path::Avx512(_) => "avx512",
            #[cfg(all(target_arch = "aarch64", not(cardmark_loom)))]
            Path::Neon(_) => "neon",
        }
    }

    pub(super) fn scan(
        self,
        scanner: &mut Scanner,
        heap: &Heap,
        units: &[Unit],
        defer_young: bool,
    ) {
        with_kernel!(self.0, |kernel| scanner.scan_with(kernel, heap, units, defer_young));
    }

    #[inline(always)]
    pub(crate) fn run(self, work: impl Loop) {
        with_kernel!(self.0, |kernel| work.run(kernel));
    }

    /// Appends the index of each dirty card in `cards`.
    pub(crate) fn find_dirty(self, table: &[AtomicU8], cards: Range<usize>, dirty: &mut Vec<Unit>) {
        with_kernel!(self.0, |kernel| kernel.find_dirty(table, cards, dirty));
    }
}
