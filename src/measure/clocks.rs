//! What the clocks read over a round's timed spans, each of which ends with a drain.

use std::time::{Duration, Instant};

use super::latency::Latency;
use super::round::{Exits, Notes, Pass};
use super::team::{self, Finished};
use crate::Pause;

#[derive(Default)]
pub(super) struct Clocks {
    pub wall: Duration,
    pub cpu: Duration,
    pub mutator_cpu: Duration,
    pub drains: Vec<Duration>,
    pub exits: Exits,
    /// In the two passes that record it.
    pub latency: Option<Latency>,
}

impl Clocks {
    pub fn new(pass: Pass) -> Self {
        let latency = matches!(pass, Pass::Operations | Pass::Lag).then(Latency::default);
        Self { latency, ..Self::default() }
    }

    /// Ends the span that `team` began, now that `pause` has drained.
    pub fn stop(&mut self, team: &Finished<Notes>, drain_start: Instant, pause: &Pause<'_>) {
        let end = Instant::now();
        // The kernel adds a running thread's time to the process's only when that thread asks for it.
        pause.refinery.pool.broadcast(|| {
            team::thread_cpu_time();
        });
        self.cpu += team::process_cpu_time().saturating_sub(team.cpu_at_start);
        self.wall += end - team.start;
        self.mutator_cpu += team.mutator_cpu;
        self.drains.push(end - drain_start);
        for notes in &team.outcomes {
            self.exits.iter_mut().zip(notes.exits).for_each(|(sum, count)| *sum += count);
        }
        if let Some(latency) = &mut self.latency {
            latency.pause.record(end - drain_start);
            let operations = team.outcomes.iter().filter_map(|notes| notes.operations.as_ref());
            operations.for_each(|operations| latency.operation.add(operations));
        }
    }
}
