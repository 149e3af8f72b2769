//! Starting mutator threads together, and the clocks that time them.

use std::collections::HashMap;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_utils::sync::WaitGroup;
use parking_lot::RwLock;
use rustix::time::{ClockId, clock_gettime};

use super::placement::confined;
use super::scheduler::{self, Scheduled};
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
    /// How each mutator was scheduled.
    pub scheduled: Vec<Scheduled>,
    /// How the refiners had been, by the start.
    pub refiners_at_start: HashMap<u32, Scheduled>,
}

/// Runs each job on a thread of its own, and on its set of `cpus` unless there are none. When all
/// the threads are up, it calls `release` and lets them begin.
pub(super) fn run<T: Send>(
    jobs: Vec<Job<'_, T>>,
    cpus: &[Vec<usize>],
    release: impl FnOnce(),
) -> Result<Finished<T>> {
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
                may_start.then(|| -> Result<_> {
                    let before = scheduler::this_thread();
                    let (cpu, start) = (thread_cpu_time(), Instant::now());
                    let outcome = job()?;
                    let cpu = thread_cpu_time() - cpu;
                    Ok((outcome, start, cpu, scheduler::this_thread().since(before)))
                })
            };
            let builder = thread::Builder::new().name(format!("mutator-{index}"));
            let cpu = cpus.get(index).map_or(&[][..], Vec::as_slice);
            let thread = confined(cpu, || builder.spawn_scoped(scope, body))?;
            threads.push(thread.map_err(Error::no_thread)?);
        }
        ready.wait();
        let refiners_at_start = scheduler::refiners();
        let cpu_at_start = process_cpu_time();
        release();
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
            scheduled: Vec::new(),
            refiners_at_start,
        };
        for mutator in joined {
            let (outcome, start, cpu, scheduled) = mutator.ok_or(Error::MutatorPanicked)??;
            finished.outcomes.push(outcome);
            finished.scheduled.push(scheduled);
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
