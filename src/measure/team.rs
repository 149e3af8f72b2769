//! Starting mutator threads together, and the clocks that time them.

use std::thread;
use std::time::{Duration, Instant};

use crossbeam_utils::sync::WaitGroup;
use parking_lot::RwLock;
use rustix::time::{ClockId, clock_gettime};

use super::placement::confined;
use crate::{Error, Result};

/// What one mutator thread does.
pub(super) type Job<'a, T> = Box<dyn FnOnce() -> Result<T> + Send + 'a>;

/// A team that has finished.
pub(super) struct Finished<T> {
    pub outcomes: Vec<T>,
    /// When the first mutator began.
    pub start: Instant,
    /// The process's CPU clock just before that.
    pub cpu_at_start: Duration,
    /// The CPU time of the mutators together.
    pub mutator_cpu: Duration,
}

/// Runs each job on a thread of its own. None begins until all the threads are up.
pub(super) fn run_together<T: Send>(jobs: Vec<Job<'_, T>>) -> Result<Finished<T>> {
    run_pinned(jobs, &[])
}

/// The same, with each thread on its one of `cpus`, unless there are none.
pub(super) fn run_pinned<T: Send>(jobs: Vec<Job<'_, T>>, cpus: &[usize]) -> Result<Finished<T>> {
    let gate = RwLock::new(false);
    thread::scope(|scope| {
        let mut may_start = gate.write();
        let ready = WaitGroup::new();
        let mut threads = Vec::new();
        for (index, job) in jobs.into_iter().enumerate() {
            let (gate, ready) = (&gate, ready.clone());
            let body = move || {
                drop(ready);
                let may_start = *gate.read();
                may_start.then(|| {
                    let (cpu, start) = (thread_cpu_time(), Instant::now());
                    job().map(|outcome| (outcome, start, thread_cpu_time() - cpu))
                })
            };
            let builder = thread::Builder::new().name(format!("mutator-{index}"));
            let cpu = cpus.get(index..=index).unwrap_or_default();
            let thread = confined(cpu, || builder.spawn_scoped(scope, body))?;
            threads.push(thread.map_err(Error::no_thread)?);
        }
        ready.wait();
        let cpu_at_start = process_cpu_time();
        *may_start = true;
        drop(may_start);
        // All are joined before any error is returned, or the scope would panic on their behalf.
        let joined: Vec<_> =
            threads.into_iter().map(|thread| thread.join().ok().flatten()).collect();
        let mut finished = Finished {
            outcomes: Vec::new(),
            start: Instant::now(),
            cpu_at_start,
            mutator_cpu: Duration::ZERO,
        };
        for mutator in joined {
            let (outcome, start, cpu) = mutator.ok_or(Error::MutatorPanicked)??;
            finished.outcomes.push(outcome);
            finished.start = finished.start.min(start);
            finished.mutator_cpu += cpu;
        }
        Ok(finished)
    })
}

pub(super) fn thread_cpu_time() -> Duration {
    read(ClockId::ThreadCPUTime)
}

pub(super) fn process_cpu_time() -> Duration {
    read(ClockId::ProcessCPUTime)
}

fn read(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}
