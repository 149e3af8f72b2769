//! A mutator that runs and parks by plain calls, where a scope would not fit.

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use super::mutator::Handle;
use super::{Pipeline, Running};
use crate::Result;
use crate::barrier::Barrier;

/// It stays on its thread, by which the safepoint knows it. Dropping it parks it.
pub(crate) struct Attached<B: Barrier> {
    /// From a box. While this runs, only `running` may reach it.
    handle: NonNull<Handle>,
    /// Borrows the handle, and is valid while `is_running`.
    running: MaybeUninit<Running<'static, B>>,
    is_running: bool,
}

impl<B: Barrier> Attached<B> {
    /// A new mutator, parked. It panics unless the pipeline runs `B`.
    pub(crate) fn new(pipeline: &Pipeline<impl Barrier>) -> Self {
        pipeline.core.shared.design.expect::<B>();
        let handle = NonNull::from(Box::leak(Box::new(Handle::new(&pipeline.core.shared))));
        Self { handle, running: MaybeUninit::uninit(), is_running: false }
    }

    /// Gives nothing while it is parked.
    #[inline(always)]
    pub(crate) fn running(&mut self) -> Option<&mut Running<'static, B>> {
        // SAFETY: `unpark` wrote it, and the handle has not been touched otherwise since. Callers
        // keep nothing that it lends past their borrow of `self`.
        self.is_running.then(|| unsafe { self.running.assume_init_mut() })
    }

    /// Waits out any pause, and runs. It fails as [`Mutator::enter`](crate::Mutator::enter) does.
    pub(crate) fn unpark(&mut self) -> Result<()> {
        if self.is_running {
            return Err(crate::Error::Reentered);
        }
        // SAFETY: the box lives until the drop, and nothing borrows it while this is parked.
        let Handle { shared, state, buffer } = unsafe { self.handle.as_mut() };
        state.unpark(&shared.refinery, buffer)?;
        // An assist waits for other threads' polls, and a runtime may unpark under a lock.
        if shared.refinery.backlog.take_call_for_help() {
            buffer.owe_assist();
        }
        // SAFETY: the pipeline's design is `B`, as `new` has checked.
        self.running.write(unsafe { Running::new(&shared.refinery, state, buffer) });
        self.is_running = true;
        Ok(())
    }

    /// Says whether it was running.
    pub(crate) fn park(&mut self) -> bool {
        let was_running = std::mem::take(&mut self.is_running);
        if was_running {
            // SAFETY: the box lives until the drop, and `running` is no longer used.
            let Handle { shared, state, buffer } = unsafe { self.handle.as_mut() };
            state.park(&shared.refinery, buffer);
        }
        was_running
    }
}

impl<B: Barrier> Drop for Attached<B> {
    fn drop(&mut self) {
        self.park();
        // SAFETY: `new` leaked this box, and nothing borrows it now.
        drop(unsafe { Box::from_raw(self.handle.as_ptr()) });
    }
}
