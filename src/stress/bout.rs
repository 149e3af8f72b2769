//! One pipeline, and the epochs that it is put through.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::collections::Collecting;
use super::dice::Dice;
use super::excerpts::Excerpts;
use super::scenes::{Plot, Scenes};
use super::script::{Author, Script};
use super::stage::{Actor, Stage};
use super::{Context, Failure, NamedLoad, Tally};
use crate::barrier::Protocol;
use crate::heap::{Heap, Ref};
use crate::measure::registry::Entrant;
use crate::workload::Shape;
use crate::workload::allocating::{Allocating, Collected};
use crate::{Error, Options};

/// One bout of scenes in this many spends half its time on a collector.
const COLLECTING_ODDS: u64 = 2;

pub(super) struct Bout {
    pub barrier: Entrant,
    pub options: Options,
    pub mutators: usize,
    pub material: Material,
    /// Steps of computation after each step of a script.
    pub work: u32,
}

/// What a bout's scripts are made of.
pub(super) enum Material {
    Scenes(Plot),
    Excerpts(NamedLoad),
}

impl Bout {
    /// Plays epochs for about `length`, and at least one.
    pub fn run(&self, length: Duration, mut dice: Dice, context: &Context) -> Result<()> {
        let collect = |length, dice| {
            (self.barrier.stress_collector)(Collecting { bout: self, length, dice, context })
        };
        if self.allocating().is_some() {
            return collect(length, dice);
        }
        let can_collect =
            matches!(self.material, Material::Scenes(_)) && self.barrier.protocol != Protocol::Off;
        if can_collect && dice.one_in(COLLECTING_ODDS) {
            self.run_scripts(length / 2, dice.fork(), context)?;
            return collect(length / 2, dice);
        }
        self.run_scripts(length, dice, context)
    }

    /// The named workload, if it allocates.
    pub fn allocating(&self) -> Option<(&Allocating, &Shape)> {
        let Material::Excerpts(NamedLoad { workload, .. }) = &self.material else { return None };
        Some((workload.allocating()?, &workload.shape))
    }

    fn run_scripts(&self, length: Duration, mut dice: Dice, context: &Context) -> Result<()> {
        let start = Instant::now();
        let (heap, mut author) = self.prepare()?;
        let stage = (self.barrier.stress)(heap, &self.options)?;
        loop {
            let mut script = Script::new(stage.heap(), self.mutators, dice.fork());
            author.write(&mut script, &mut dice)?;
            self.perform(&*stage, &script, context)?;
            self.conclude(&*stage, script)?;
            context.findings.lock().add(Tally { epochs: 1, ..Tally::default() });
            context.pulse.add(1);
            if start.elapsed() >= length {
                return Ok(());
            }
        }
    }

    fn prepare(&self) -> Result<(Heap, Box<dyn Author + '_>)> {
        Ok(match &self.material {
            Material::Scenes(plot) => (plot.new_heap()?, Box::new(Scenes::new(*plot, self))),
            Material::Excerpts(NamedLoad { workload, .. }) => {
                (workload.bare_heap()?, Box::new(Excerpts::new(workload)))
            }
        })
    }

    /// Plays each part on a new thread.
    fn perform(&self, stage: &dyn Stage, script: &Script<'_>, context: &Context) -> Result<()> {
        let absent = AtomicUsize::new(self.mutators);
        let play = |part| {
            // A part is over sooner than a sleeping thread would wake, so nobody sleeps here.
            absent.fetch_sub(1, Relaxed);
            while absent.load(Relaxed) > 0 {
                thread::yield_now();
            }
            let mut actor = Actor::new(context, self.work);
            let outcome = stage.play(part, &mut actor);
            context.findings.lock().add(actor.tally);
            outcome
        };
        let endings: Vec<_> = thread::scope(|scope| {
            let start = |part| {
                let builder = thread::Builder::new().name("mutator".to_owned());
                builder.spawn_scoped(scope, move || play(part)).map_err(|error| {
                    absent.fetch_sub(1, Relaxed);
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
    fn conclude(&self, stage: &dyn Stage, script: Script<'_>) -> Result<()> {
        let mut pause = stage.drain()?;
        let held = pause.sorted_entries();
        let report = pause.verify();
        ensure!(report.is_clean(), Failure::Loss(report));
        if self.options.remset_budget.is_none()
            && let Some(entry) = script.first_uncalled_for(&held)
        {
            return Err(Failure::Spurious(entry).into());
        }
        let heap = stage.heap();
        script.written().for_each(|slot| heap.view().word(slot).store(Ref::NULL.0, Relaxed));
        pause.clear(heap.geometry().all_regions());
        Ok(())
    }

    /// The flags that fix every setting of this bout.
    pub fn flags(&self) -> Vec<(&'static str, String)> {
        let Self { barrier, options, .. } = self;
        let mut flags = vec![
            ("barrier", barrier.name.to_owned()),
            ("remset", options.remset.name().to_owned()),
            ("defer-young", if options.defer_young { "on" } else { "off" }.to_owned()),
            ("backlog", options.backlog.map_or("unbounded".to_owned(), |cards| cards.to_string())),
        ];
        let (region, card, sources, targets) = match &self.material {
            Material::Scenes(plot) => {
                (plot.region, plot.card, Some(plot.sources), Some(plot.targets))
            }
            Material::Excerpts(NamedLoad { flag, workload }) => {
                let shape = workload.shape;
                flags.push(flag.clone());
                flags.extend(shape.skew.map(|skew| ("skew", skew.to_string())));
                let Collected { heap, young, track } = shape.collected;
                flags.extend(heap.map(|bytes| ("heap", bytes.to_string())));
                flags.extend(young.map(|bytes| ("young", bytes.to_string())));
                flags.extend(track.map(|track| ("track", track.to_string())));
                (shape.region, shape.card, shape.sources, shape.targets)
            }
        };
        let counts = [
            ("mutators", Some(self.mutators as u64)),
            ("refiners", Some(options.refiners as u64)),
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
