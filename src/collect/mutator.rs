//! A thread's handle on a collected heap.

use std::mem;
use std::sync::Arc;

use super::engine::Engine;
use super::local::Local;
use super::nesting::Nesting;
use super::scope::Scope;
use crate::barrier::{Barrier, Fenceless};
use crate::sync::thread::JoinHandle;
use crate::{Pipeline, Result};

/// One mutator. It is parked, and holds nobody up, except inside [`Mutator::enter`].
pub struct Mutator<B: Barrier = Fenceless> {
    handle: crate::Mutator<B>,
    local: Local,
    owner: Arc<Owner<B>>,
}

impl<B: Barrier> Mutator<B> {
    pub(super) fn new(owner: Arc<Owner<B>>) -> Self {
        Self { handle: owner.pipeline.mutator(), local: Local::default(), owner }
    }

    /// Runs `work` as a mutator, once any pause has ended.
    ///
    /// Collections wait for `work`, so it must allocate or call [`Scope::poll`] often, and block
    /// only in [`Scope::blocking`].
    ///
    /// # Errors
    /// Those of `work`, or [`Error::Reentered`](crate::Error::Reentered) if this thread is already
    /// in a scope or a pause of the same collector. [`Error::Invalid`](crate::Error::Invalid) if
    /// it is in another collector's scope and not in [`Scope::blocking`], since their objects
    /// must not mix.
    #[inline(always)]
    pub fn enter<R>(&mut self, work: impl FnOnce(&mut Scope<'_, B>) -> Result<R>) -> Result<R> {
        let Self { handle, local, owner } = self;
        handle.enter(|running| {
            let _nesting = Nesting::enter()?;
            // Taken, not copied: after a panic the handle must not hand out the same words again.
            let mut scope = Scope::new(running, &owner.engine, mem::take(local));
            let result = work(&mut scope);
            *local = scope.take_local();
            result
        })?
    }
}

/// Keeps the collector's threads alive for as long as it, or any mutator, is.
pub(super) struct Owner<B: Barrier> {
    pub(super) engine: Arc<Engine>,
    pub(super) marker: Option<JoinHandle<()>>,
    pub(super) pipeline: Pipeline<B>,
}

impl<B: Barrier> Drop for Owner<B> {
    fn drop(&mut self) {
        self.engine.close_marking();
        if let Some(marker) = self.marker.take() {
            // A panic there has marked the heap as broken, and collections have reported that.
            let _ = marker.join();
        }
    }
}
