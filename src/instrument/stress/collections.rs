//! Stressing the collector: mutators that run a program, and start collections at random.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::random_graph::Scale;
use super::rng::Rng;
use super::{Context, Tally};
use crate::barrier::{AnyBarrier, Design};
use crate::collect::{Collection, Collector, Config, Track};
use crate::whitebox::Phase;
use crate::workload::Shape;
use crate::workload::allocating::{Allocating, AnyScope, Program, Programs};
use crate::{Error, Options};

const KINDS: [Collection; 6] = {
    use Collection::*;
    [Young, Young, Mixed, Marking, Marking, Full]
};

/// Where a mutator may hold marking, so that the others' stores meet it there.
const HOLDS: [Phase; 4] = [Phase::Started, Phase::Tracing, Phase::Traced, Phase::Rebuilding];

/// Stores between polls, and polls between the collections that one mutator starts.
const STORES: usize = 16;
const POLLS: u64 = 64;

/// The part of a run that runs on a collector. It counts as one epoch.
pub(crate) struct Collecting<'a> {
    pub(super) barrier: Design,
    pub(super) options: &'a Options,
    pub(super) mutators: usize,
    pub(super) track: Track,
    /// The workload, unless it is the random graph.
    pub(super) named: Option<(&'a Allocating, &'a Shape)>,
    pub(super) length: Duration,
    pub(super) rng: Rng,
    pub(super) context: &'a Context,
}

pub(crate) fn play(mut collecting: Collecting<'_>) -> Result<()> {
    let (collector, mut programs) = collecting.prepare()?;
    let (context, deadline) = (collecting.context, Instant::now() + collecting.length);
    let endings: Vec<_> = thread::scope(|scope| {
        let mut threads = Vec::new();
        for program in &mut programs {
            let mut mutator = collector.mutator();
            let mut actor = Actor { collector: &collector, context, rng: collecting.rng.fork() };
            let act = move || mutator.enter(|scope| actor.act(scope, &mut **program, deadline));
            threads
                .push(thread::Builder::new().name("mutator".to_owned()).spawn_scoped(scope, act));
        }
        let join = |thread: std::io::Result<thread::ScopedJoinHandle<'_, _>>| {
            thread.map_err(Error::no_thread)?.join().map_err(|_| Error::MutatorPanicked)?
        };
        threads.into_iter().map(join).collect()
    });
    let stores = endings.into_iter().sum::<crate::Result<u64>>()?;
    collector.verify()?;
    collector.mutator().enter(|scope| programs.iter().try_for_each(|it| it.check(scope)))?;

    let collections = collector.totals().collections();
    context.findings.lock().add(Tally { stores, collections, epochs: 1, ..Tally::default() });
    Ok(())
}

impl Collecting<'_> {
    fn prepare(&mut self) -> crate::Result<(Collector<AnyBarrier>, Programs)> {
        let Self { barrier, options, mutators, track, named, ref mut rng, .. } = *self;
        let scale = Scale::draw(rng);
        let sizes = named.map_or_else(|| scale.config(rng), |(it, _)| it.config.clone());
        let track = if track == Track::Young { Track::Young } else { sizes.track };
        let collector =
            Collector::behind(barrier, &Config { pipeline: options.clone(), track, ..sizes })?;
        let programs = collector.mutator().enter(|scope| match named {
            Some((workload, shape)) => workload.start::<AnyBarrier>(scope, shape),
            None => scale.start(scope, mutators, rng),
        })?;
        Ok((collector, programs))
    }
}

struct Actor<'a> {
    collector: &'a Collector<AnyBarrier>,
    context: &'a Context,
    rng: Rng,
}

impl Actor<'_> {
    /// Returns the stores that it made.
    fn act(
        &mut self,
        scope: &mut AnyScope<'_>,
        program: &mut dyn Program<AnyBarrier>,
        deadline: Instant,
    ) -> crate::Result<u64> {
        let mut stores = 0;
        loop {
            let holds_marking = self.rng.one_in(4);
            if holds_marking {
                scope
                    .blocking(|| self.collector.whitebox().run_marking_to(self.rng.pick(&HOLDS)))?;
            }
            for _ in 0..=self.rng.below(2 * POLLS) {
                stores += program.operate(scope, STORES)? as u64;
                scope.poll();
            }
            scope.blocking(|| self.collect(holds_marking))?;
            self.context.progress.add(1);
            if Instant::now() >= deadline {
                return Ok(stores);
            }
        }
    }

    /// A check drains, so only some collections get one: the next root scan meets pending cards.
    fn collect(&mut self, holds_marking: bool) -> crate::Result<()> {
        if holds_marking {
            self.collector.whitebox().run_marking_to(Phase::Idle)?;
            self.collector.verify()?;
        }
        match self.collector.collect(self.rng.pick(&KINDS)) {
            Err(Error::Blocked(_)) => {} // Another mutator holds marking.
            outcome => outcome?,
        }
        if self.rng.one_in(2) {
            self.collector.verify()?;
            self.context.findings.lock().add(Tally { pauses: 1, ..Tally::default() });
        }
        Ok(())
    }
}
