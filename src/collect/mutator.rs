//! A thread's handle on a collected heap.

use std::mem;
use std::sync::Arc;

use super::local::Local;
use super::nesting::Nesting;
use super::owner::Owner;
use super::scope::Scope;
use crate::Result;
use crate::barrier::{Barrier, Fenceless};

/// One mutator. It is parked, and holds nobody up, except inside [`Mutator::enter`].
pub struct Mutator<B: Barrier = Fenceless> {
    handle: crate::Mutator<B>,
    local: Local,
    owner: Arc<Owner>,
}

impl<B: Barrier> Mutator<B> {
    pub(super) fn new(owner: Arc<Owner>) -> Self {
        Self {
            handle: crate::Mutator::new(&owner.pipeline.core.shared),
            local: Local::default(),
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
