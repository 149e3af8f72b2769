//! A thread's handle on a collected heap.

use std::mem;
use std::sync::Arc;

use super::allocator::Allocator;
use super::mark::Log;
use super::nesting::Nesting;
use super::{Owner, Scope};
use crate::Result;
use crate::barrier::{Barrier, Fenceless};

/// One mutator. It is parked, and holds nobody up, except inside [`Mutator::enter`].
pub struct Mutator<B: Barrier = Fenceless> {
    handle: crate::Mutator<B>,
    allocator: Allocator,
    log: Arc<Log>,
    owner: Arc<Owner<B>>,
}

impl<B: Barrier> Mutator<B> {
    pub(super) fn new(owner: Arc<Owner<B>>) -> Self {
        Self {
            handle: owner.pipeline.mutator(),
            allocator: Allocator::default(),
            log: owner.engine.snapshot.register(),
            owner,
        }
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
        let Self { handle, allocator, log, owner } = self;
        handle.enter(|running| {
            let _nesting = Nesting::enter()?;
            // Taken, not copied: after a panic the handle must not hand out the same words again.
            let mut scope = Scope::new(running, &owner.engine, log, mem::take(allocator));
            let result = work(&mut scope);
            *allocator = scope.take_allocator();
            result
        })?
    }
}

impl<B: Barrier> Drop for Mutator<B> {
    fn drop(&mut self) {
        self.owner.engine.snapshot.unregister(&self.log);
    }
}
