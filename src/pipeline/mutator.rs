//! A thread's handle on a pipeline.

use std::marker::PhantomData;
use std::sync::Arc;

use super::state::MutatorState;
use super::{Running, Shared};
use crate::Result;
use crate::barrier::LocalBuffer;
use crate::barrier::{Barrier, Fenceless};
use crate::invariant::Invariant;
use crate::sync::Ordering::Relaxed;

/// One mutator. It is parked, and holds nobody up, except inside [`Mutator::enter`].
///
/// Dropping it hands its buffered cards on.
pub struct Mutator<B: Barrier = Fenceless> {
    shared: Arc<Shared>,
    state: MutatorState,
    buffer: LocalBuffer,
    barrier: Invariant<B>,
}

impl<B: Barrier> Mutator<B> {
    /// # Safety
    /// `shared` runs the protocol of `B`.
    pub(super) unsafe fn new(shared: Arc<Shared>) -> Self {
        let (backlog, local) = (&shared.refinery.backlog, shared.refinery.protocol.new_local());
        Self {
            state: MutatorState::new(&shared.refinery),
            buffer: LocalBuffer::new(
                Arc::clone(backlog),
                shared.refinery.heap.geometry(),
                shared.buffer_size,
                local,
            ),
            shared,
            barrier: PhantomData,
        }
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
        self.state.unpark(&self.shared.refinery, &mut self.buffer)?;
        let mut scope = Scope { mutator: self, has_returned: false };
        let Mutator { shared, state, buffer, .. } = scope.mutator;
        state.assist_if_wanted(&shared.refinery, buffer);
        // SAFETY: the refinery runs the protocol of `B`, as `new` requires.
        let result = work(&mut unsafe { Running::new(&shared.refinery, state, buffer) });
        scope.has_returned = true;
        Ok(result)
    }
}

/// Parks the mutator however its scope ends.
struct Scope<'a, B: Barrier> {
    mutator: &'a mut Mutator<B>,
    has_returned: bool,
}

impl<B: Barrier> Drop for Scope<'_, B> {
    fn drop(&mut self) {
        let Mutator { shared, state, buffer, .. } = self.mutator;
        if !self.has_returned {
            shared.mutator_panicked.store(true, Relaxed);
        }
        state.park(&shared.refinery, buffer);
    }
}
