//! The threads that work during a pause.

use std::{io, panic, thread};

use parking_lot::Mutex;
use rayon::prelude::*;

use crate::{Error, Result};

/// A pipeline's own rayon pool. The global pool would not do: its threads may be stopped mutators.
pub(crate) struct Pool(rayon::ThreadPool);

impl Pool {
    pub(crate) fn new(threads: usize) -> Result<Self> {
        let builder = rayon::ThreadPoolBuilder::new().thread_name(|index| format!("pause-{index}"));
        builder
            .num_threads(threads)
            .build()
            .map(Self)
            .map_err(|error| Error::no_thread(io::Error::other(error)))
    }

    pub(crate) fn threads(&self) -> usize {
        self.0.current_num_threads()
    }

    /// Maps `items` in parallel. A lone item is not worth waking a thread for.
    pub(crate) fn map<T: Sync, R: Send>(
        &self,
        items: &[T],
        job: impl Fn(&T) -> R + Sync,
    ) -> Vec<R> {
        if items.len() <= 1 || self.threads() == 1 {
            return items.iter().map(job).collect();
        }
        let outcomes = Vec::from_iter(items.iter().map(|_| Mutex::new(None)));
        self.count_to(items.len(), &|index| *outcomes[index].lock() = Some(job(&items[index])));
        outcomes.into_iter().filter_map(Mutex::into_inner).collect()
    }

    /// Not generic, so that rayon is compiled once.
    fn count_to(&self, count: usize, job: &(dyn Fn(usize) + Sync)) {
        self.install(&mut || (0..count).into_par_iter().with_max_len(1).for_each(job));
    }

    /// Runs `job` with each number under `threads` or the pool's count, and at least with 0. The
    /// caller takes that one, so work begins before any thread has woken.
    pub(crate) fn share(&self, threads: usize, job: &(dyn Fn(usize) + Sync)) {
        let helpers = 1..threads.min(self.threads());
        if helpers.is_empty() {
            return job(0);
        }
        let mut run = || {
            self.0.in_place_scope(|scope| {
                helpers.clone().for_each(|thread| scope.spawn(move |_| job(thread)));
                job(0);
            });
        };
        if rayon::current_thread_index().is_none() { run() } else { self.install(&mut run) }
    }

    /// Runs `job` once on each thread.
    #[cfg(feature = "cli")]
    pub(crate) fn broadcast(&self, job: &(dyn Fn() + Sync)) {
        self.install(&mut || _ = self.0.broadcast(|_| job()));
    }

    /// Runs `work` in the pool, while the caller does nothing else.
    fn install(&self, work: &mut (dyn FnMut() + Send)) {
        if rayon::current_thread_index().is_none() || self.0.current_thread_index().is_some() {
            return self.0.install(work);
        }
        // Another pool's worker would run that pool's tasks while it waited, inside the pause.
        let outcome = thread::scope(|scope| scope.spawn(|| self.0.install(work)).join());
        outcome.unwrap_or_else(|panic| panic::resume_unwind(panic));
    }
}
