//! A thread's handle on a pipeline.

use std::marker::PhantomData;
use std::sync::Arc;

use super::state::MutatorState;
use super::{Running, Shared};
use crate::Result;
use crate::barrier::{Barrier, Fenceless, LocalBuffer};
use crate::ground::invariant::Invariant;
use crate::sync::Ordering::Relaxed;

/// One mutator. It is parked, and holds nobody up, except inside [`Mutator::enter`].
///
/// Dropping it hands its buffered cards on.
#[repr(transparent)]
pub struct Mutator<B: Barrier = Fenceless>(Handle, Invariant<B>);

/// The part that is compiled once for all barriers.
pub(super) struct Handle {
    pub(super) shared: Arc<Shared>,
    pub(super) state: MutatorState,
    pub(super) buffer: LocalBuffer,
}

impl<B: Barrier> Mutator<B> {
    pub(crate) fn new(shared: &Arc<Shared>) -> Self {
        shared.design.expect::<B>();
        Self(Handle::new(shared), PhantomData)
    }

    /// This handle as one for `C`, which is its pipeline's barrier.
    #[cfg(feature = "cli")]
    pub(crate) fn behind<C: Barrier>(&mut self) -> &mut Mutator<C> {
        self.0.shared.design.expect::<C>();
        // SAFETY: both types are a `Handle` and nothing more.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }

    /// Runs `work` as a mutator, once any pause has ended.
    ///
    /// Handshakes and pauses wait for `work`, so it must call [`Running::poll`] often, and block
    /// only in [`Running::blocking`].
    ///
    /// # Errors
    /// [`Error::Reentered`](crate::Error::Reentered) if this thread is already in a scope or a
    /// pause of the same pipeline.
    #[inline(always)]
    pub fn enter<R>(&mut self, work: impl FnOnce(&mut Running<'_, B>) -> R) -> Result<R> {
        let mut scope = self.0.enter()?;
        let Handle { shared, state, buffer } = scope.handle;
        // SAFETY: the pipeline's design is `B`, as `new` and `behind` have checked.
        let result = work(&mut unsafe { Running::new(&shared.refinery, state, buffer) });
        scope.has_returned = true;
        Ok(result)
    }
}

impl Handle {
    pub(super) fn new(shared: &Arc<Shared>) -> Self {
        let Shared { refinery, design, buffer_size, .. } = &**shared;
        let (backlog, local) = (Arc::clone(&refinery.backlog), refinery.protocol.new_local());
        Self {
            shared: Arc::clone(shared),
            state: MutatorState::new(refinery, *design),
            buffer: LocalBuffer::new(backlog, *buffer_size, local),
        }
    }

    fn enter(&mut self) -> Result<Scope<'_>> {
        self.state.unpark(&self.shared.refinery, &mut self.buffer)?;
        let scope = Scope { handle: self, has_returned: false };
        let Self { shared, state, buffer } = scope.handle;
        state.assist_if_wanted(&shared.refinery, buffer);
        Ok(scope)
    }
}

/// Parks the mutator however its scope ends.
struct Scope<'a> {
    handle: &'a mut Handle,
    has_returned: bool,
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        let Handle { shared, state, buffer } = self.handle;
        if !self.has_returned {
            shared.mutator_panicked.store(true, Relaxed);
        }
        state.park(&shared.refinery, buffer);
    }
}
