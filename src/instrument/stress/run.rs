//! One pipeline, and the epochs that it is put through.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::collections::{self, Collecting};
use super::excerpts;
use super::execute::{self, Interpreter};
use super::rng::Rng;
use super::scenarios::{HeapLayout, Scenarios};
use super::script::{Script, ScriptSource};
use super::{Context, Failure, NamedLoad, Tally, root_scan};
use crate::barrier::Design;
use crate::collect::Track;
use crate::heap::{Heap, Ref};
use crate::pipeline::handles::AnyPipeline;
use crate::workload::Shape;
use crate::workload::allocating::{Allocating, Collected};
use crate::{Error, Options};

/// One run of scenarios in this many spends half its time on a collector.
const COLLECTING_ODDS: u64 = 2;

pub(super) struct StressRun {
    pub barrier: Design,
    pub options: Options,
    pub mutators: usize,
    pub input: Input,
    pub track: Track,
    /// Steps of computation after each step of a script.
    pub work: u32,
}

/// What a run's scripts are made of.
pub(super) enum Input {
    Scenarios(HeapLayout),
    Excerpts(NamedLoad),
}

impl StressRun {
    /// Runs epochs for about `length`, and at least one.
    pub fn execute(&self, length: Duration, mut rng: Rng, context: &Context) -> Result<()> {
        let (Self { barrier, options, mutators, track, .. }, named) = (self, self.allocating());
        let collect = |length, rng| {
            let (barrier, mutators, track) = (*barrier, *mutators, *track);
            collections::play(Collecting {
                barrier,
                options,
                mutators,
                track,
                named,
                length,
                rng,
                context,
            })
        };
        if self.allocating().is_some() {
            return collect(length, rng);
        }
        let can_collect =
            matches!(self.input, Input::Scenarios(_)) && self.barrier.properties.remembers;
        if can_collect && rng.one_in(COLLECTING_ODDS) {
            self.run_scripts(length / 2, rng.fork(), context)?;
            return collect(length / 2, rng);
        }
        self.run_scripts(length, rng, context)
    }

    /// The named workload, if it allocates.
    pub fn allocating(&self) -> Option<(&Allocating, &Shape)> {
        let Input::Excerpts(NamedLoad { workload, .. }) = &self.input else { return None };
        Some((workload.allocating()?, &workload.shape))
    }

    pub fn run_scripts(&self, length: Duration, mut rng: Rng, context: &Context) -> Result<()> {
        let start = Instant::now();
        let (heap, mut source) = self.prepare()?;
        let heap = if self.track == Track::Young { heap.tracking_young_only() } else { heap };
        let sets = self.options.build_sets(heap.geometry())?;
        let pipeline = AnyPipeline::start(self.barrier, heap, sets, &self.options)?;
        // What remembers nothing is left to fail a drain's check.
        let scans_roots = self.barrier.properties.remembers;
        loop {
            source.begin_epoch(&pipeline, &mut rng)?;
            let mut script = Script::new(pipeline.heap(), self.mutators, scans_roots, rng.fork());
            source.write(&mut script, &mut rng)?;
            self.run_mutators(&pipeline, &script, context)?;
            // A second scan has only what the first one remembered or put off to go by.
            let root_scans = if scans_roots { rng.below(3) } else { 0 };
            for _ in 0..root_scans {
                let collection_set = root_scan::draw_collection_set(pipeline.heap(), &mut rng);
                root_scan::check(&mut pipeline.pause()?, &collection_set)?;
            }
            self.check_and_clear(&pipeline, script)?;
            context.findings.lock().add(Tally { epochs: 1, root_scans, ..Tally::default() });
            context.progress.add(1);
            if start.elapsed() >= length {
                return Ok(());
            }
        }
    }

    fn prepare(&self) -> Result<(Heap, Box<dyn ScriptSource + '_>)> {
        Ok(match &self.input {
            Input::Scenarios(layout) => {
                let refining = self.barrier.properties.is_concurrent.then_some(&self.options);
                (
                    layout.new_heap()?,
                    Box::new(Scenarios::new(*layout, self.mutators, self.work, refining)),
                )
            }
            Input::Excerpts(NamedLoad { workload, .. }) => {
                (workload.bare_heap()?, excerpts::of(workload)?)
            }
        })
    }

    /// Runs each mutator's part on a new thread.
    fn run_mutators(
        &self,
        pipeline: &AnyPipeline,
        script: &Script<'_>,
        context: &Context,
    ) -> Result<()> {
        let not_started = AtomicUsize::new(self.mutators);
        let run_part = |part| {
            // A part is over sooner than a sleeping thread would wake, so nobody sleeps here.
            not_started.fetch_sub(1, Relaxed);
            while not_started.load(Relaxed) > 0 {
                thread::yield_now();
            }
            let mut interpreter = Interpreter::new(context, self.work);
            let outcome = execute::run_part(pipeline, part, &mut interpreter);
            context.findings.lock().add(interpreter.tally);
            outcome
        };
        let endings: Vec<_> = thread::scope(|scope| {
            let start = |part| {
                let builder = thread::Builder::new().name("mutator".to_owned());
                builder.spawn_scoped(scope, move || run_part(part)).map_err(|error| {
                    not_started.fetch_sub(1, Relaxed);
                    Error::no_thread(error)
                })
            };
            let threads: Vec<_> = script.parts().map(start).collect();
            let join = |thread: crate::Result<thread::ScopedJoinHandle<'_, _>>| {
                thread?.join().map_err(|_| Error::MutatorPanicked)?
            };
            threads.into_iter().map(join).collect()
        });
        endings.into_iter().collect()
    }

    /// Checks both bounds of the sets, then empties them and the slots.
    fn check_and_clear(&self, pipeline: &AnyPipeline, script: Script<'_>) -> Result<()> {
        let mut pause = pipeline.drain()?;
        let held = pause.sorted_entries();
        let report = pause.verify();
        ensure!(report.is_clean(), Failure::Loss(report));
        if self.options.remset_budget.is_none()
            && let Some(entry) = script.first_uncalled_for(&held, &pause.set_names())
        {
            return Err(Failure::Spurious(entry).into());
        }
        let heap = pipeline.heap();
        script.written().for_each(|slot| heap.view().word(slot).store(Ref::NULL.0, Relaxed));
        pause.clear(heap.geometry().all_regions());
        Ok(())
    }

    /// The flags that fix every setting of this run.
    pub fn flags(&self) -> Vec<(&'static str, String)> {
        let Self { barrier, options, .. } = self;
        let mut flags = vec![
            ("barrier", barrier.name.to_owned()),
            ("remset", options.remset.name().to_owned()),
            ("group", options.group.to_string()),
        ];
        if let Some(goal) = options.pause_goal {
            flags.push(("pause-goal", format!("{}us", goal.as_nanos() as f64 / 1e3)));
        } else {
            let backlog = options.backlog.map_or("unbounded".to_owned(), |cards| cards.to_string());
            flags.push(("defer-young", if options.defer_young { "on" } else { "off" }.to_owned()));
            flags.push(("backlog", backlog));
        }
        let (region, card, sources, targets) = match &self.input {
            Input::Scenarios(layout) => {
                (layout.region, layout.card, Some(layout.sources), Some(layout.targets))
            }
            Input::Excerpts(NamedLoad { flag, workload }) => {
                let shape = workload.shape;
                flags.push(flag.clone());
                flags.extend(shape.skew.map(|skew| ("skew", skew.to_string())));
                let Collected { heap, young } = shape.collected;
                flags.extend(heap.map(|bytes| ("heap", bytes.to_string())));
                flags.extend(young.map(|bytes| ("young", bytes.to_string())));
                (shape.region, shape.card, shape.sources, shape.targets)
            }
        };
        flags.push(("track", self.track.to_string()));
        let counts = [
            ("mutators", Some(self.mutators as u64)),
            ("refiners", Some(options.refiners as u64)),
            ("pause-threads", options.pause_threads.map(|threads| threads as u64)),
            ("buffer", Some(options.buffer as u64)),
            ("shards", options.remset.takes_shards().then_some(options.shards as u64)),
            ("remset-budget", options.remset_budget.map(|bytes| bytes as u64)),
            ("region", Some(region)),
            ("card", Some(card)),
            ("sources", sources),
            ("targets", targets),
            ("work", Some(self.work.into())),
        ];
        flags.extend(
            counts.into_iter().filter_map(|(flag, count)| Some((flag, count?.to_string()))),
        );
        flags
    }
}
