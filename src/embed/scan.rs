//! A root scan that any threads can share.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::pipeline::refine::{Finder, Refinery, RootScan};
use crate::sync::Mutex;
use crate::{Error, Result};

/// The pieces of a root scan, from [`Pause::share_roots`](super::Pause::share_roots).
pub struct Scan<'a> {
    refinery: &'a Refinery,
    pub(super) roots: RootScan<'a>,
    next_piece: AtomicUsize,
    pub(super) finders: Mutex<Vec<Finder>>,
}

impl<'a> Scan<'a> {
    pub(super) fn new(refinery: &'a Refinery, roots: RootScan<'a>) -> Self {
        Self { refinery, roots, next_piece: 0.into(), finders: Mutex::default() }
    }

    /// Takes pieces until none is left, and gives `visit` the addresses of their roots in batches.
    /// Any number of threads may do so at once. A root may come twice, even on two threads.
    ///
    /// # Errors
    /// [`Error::RefinementPanicked`] if the runtime or `visit` panics. Every later pause then fails.
    pub fn work(&self, mut visit: impl FnMut(&[usize])) -> Result<()> {
        self.work_with(&mut visit)
    }

    fn work_with(&self, visit: &mut dyn FnMut(&[usize])) -> Result<()> {
        let _in_pause = self.refinery.safepoint.join_pause();
        let (mut finder, pieces) = (Finder::default(), self.roots.pieces());
        let outcome = self.refinery.contain_panic(|| {
            while let piece = self.next_piece.fetch_add(1, Relaxed)
                && piece < pieces
            {
                self.roots.scan_addresses(piece, &mut finder, visit);
            }
        });
        self.finders.lock().push(finder);
        outcome.ok_or(Error::RefinementPanicked)
    }
}
