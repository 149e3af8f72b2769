//! What the clocks and the scheduler say of a round's timed spans.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::scheduler::{self, Scheduled};
use super::team::{self, Finished};

/// A thread that wanted a core for less than this share of a round is taken to have wanted one for
/// so long. Refinerwise the time that it takes to wake up would pass for a crowded machine.
const BRIEFEST_SHARE: f64 = 0.25;

#[derive(Default)]
pub(super) struct Clocks {
    pub wall: Duration,
    pub cpu: Duration,
    pub mutator_cpu: Duration,
    /// How long the world was stopped, when a refiner that waits for a core misses nothing.
    pub paused: Duration,
    threads: HashMap<Thread, Scheduled>,
}

#[derive(PartialEq, Eq, Hash)]
enum Thread {
    /// It has a new thread in each span.
    Mutator(usize),
    Refiner(u32),
}

impl Clocks {
    /// Ends the span that `team` began. Its wall time ran until `end`, and its CPU time until now.
    pub fn stop<T>(&mut self, team: &Finished<T>, end: Instant) {
        self.cpu += team::process_cpu_time().saturating_sub(team.cpu_at_start);
        self.wall += end - team.start;
        self.mutator_cpu += team.mutator_cpu;
        let mutators = team.scheduled.iter().enumerate().map(|(at, &it)| (Thread::Mutator(at), it));
        let refiners = scheduler::refiners().into_iter().filter_map(|(id, now)| {
            Some((Thread::Refiner(id), now.since(*team.refiners_at_start.get(&id)?)))
        });
        for (thread, span) in mutators.chain(refiners) {
            let sum = self.threads.entry(thread).or_default();
            (sum.running, sum.waiting) = (sum.running + span.running, sum.waiting + span.waiting);
        }
    }

    /// The least share, of the time that a thread wanted a core, for which it had one.
    pub fn core_share(&self) -> Option<f64> {
        let briefest = self.wall.mul_f64(BRIEFEST_SHARE);
        let share = |(thread, &Scheduled { running, mut waiting }): (&Thread, &Scheduled)| {
            if matches!(thread, Thread::Refiner(_)) {
                waiting = waiting.saturating_sub(self.paused);
            }
            1.0 - waiting.div_duration_f64(briefest.max(running + waiting))
        };
        self.threads.iter().filter(|(_, it)| !it.running.is_zero()).map(share).reduce(f64::min)
    }
}

#[test]
fn the_core_share_is_that_of_the_thread_that_waited_most() {
    let share = |threads: &[[u64; 2]]| {
        let scheduled = |times: &[u64; 2]| {
            let [running, waiting] = times.map(Duration::from_secs);
            Scheduled { running, waiting }
        };
        let threads = (0..).map(Thread::Refiner).zip(threads.iter().map(scheduled)).collect();
        Clocks { wall: Duration::from_secs(128), threads, ..Clocks::default() }.core_share()
    };
    assert_eq!(share(&[[128, 0], [64, 64], [96, 32]]), Some(0.5));
    assert_eq!(share(&[[128, 0], [1, 1]]), Some(31.0 / 32.0));
    assert_eq!(share(&[[0, 0]]), None);
}

pub(super) fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}
