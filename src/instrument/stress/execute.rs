//! Running a script through a barrier.

use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use anyhow::{Result, ensure};

use super::script::{ArrayCopy, CleanRace, Operation, SourceRace, Step, Write};
use super::{Context, Failure, Tally, root_scan};
use crate::Error;
use crate::barrier::AnyBarrier;
use crate::heap::{Ref, Region};
use crate::pipeline::handles::AnyPipeline;
use crate::workload::stream::mix;

/// The slow stores after which a race gives up: time for a sleeping worker to wake.
const RACE_LIMIT: usize = 1 << 14;

/// The stores into a copy's source after which their mutator gives up, should the copier be kept
/// from its core.
const SOURCE_STORES: usize = 1 << 12;

type Running<'a> = crate::Running<'a, AnyBarrier>;

/// Runs one mutator's part of a script.
pub(super) fn run_part(
    pipeline: &AnyPipeline,
    part: &[Step],
    interpreter: &mut Interpreter<'_>,
) -> Result<()> {
    for (index, steps) in part.split(|step| matches!(step, Step::NewThread)).enumerate() {
        let mut run = || run_on_one_thread(pipeline, steps, interpreter);
        if index == 0 { run() } else { on_new_thread(&mut run) }?;
    }
    Ok(())
}

fn on_new_thread(work: &mut (dyn FnMut() -> Result<()> + Send)) -> Result<()> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("mutator".to_owned());
        let thread = builder.spawn_scoped(scope, work).map_err(Error::no_thread)?;
        thread.join().map_err(|_| Error::MutatorPanicked)?
    })
}

fn run_on_one_thread(
    pipeline: &AnyPipeline,
    steps: &[Step],
    interpreter: &mut Interpreter<'_>,
) -> Result<()> {
    for steps in steps.split(|step| matches!(step, Step::NewHandle)) {
        let mut mutator = pipeline.mutator();
        for steps in steps.split(|step| matches!(step, Step::NewScope)) {
            mutator.enter(|m| {
                steps.iter().try_for_each(|step| interpreter.execute(step, m, pipeline))
            })??;
            interpreter.context.progress.add(1);
        }
    }
    Ok(())
}

impl Write {
    #[inline(always)]
    fn make(self, operation: Operation, m: &mut Running<'_>) {
        let Self { holder, slot, value } = self;
        match (operation, holder) {
            (Operation::Store, None) => m.store(slot, value),
            (Operation::Store, Some(holder)) => m.store_in(holder, slot, value),
            (Operation::Swap, None) => _ = m.swap(slot, value),
            (Operation::Swap, Some(holder)) => _ = m.swap_in(holder, slot, value),
            (Operation::CompareExchange, None) => {
                while m.compare_exchange(slot, m.load(slot), value).is_err() {}
            }
            (Operation::CompareExchange, Some(holder)) => {
                while m.compare_exchange_in(holder, slot, m.load(slot), value).is_err() {}
            }
        }
    }
}

impl ArrayCopy {
    fn make(self, m: &mut Running<'_>) {
        let Self { holder, from, to, polls } = self;
        match (polls, holder) {
            (true, _) => m.copy_polling(holder, from, to),
            (false, None) => m.copy(from, to),
            (false, Some(holder)) => m.copy_in(holder, from, to),
        }
    }
}

/// Makes the copies on a new thread, and meanwhile the stores into their source on this one.
fn race_source(race: &SourceRace, pipeline: &AnyPipeline) -> Result<()> {
    let (is_ready, is_storing) = (AtomicBool::new(false), AtomicBool::new(false));
    let copy = || {
        is_ready.store(true, Relaxed);
        while !is_storing.load(Relaxed) {
            thread::yield_now();
        }
        pipeline.mutator().enter(|m| race.copies.iter().for_each(|copy| copy.make(m)))
    };
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("mutator".to_owned());
        let copier = builder.spawn_scoped(scope, copy).map_err(Error::no_thread)?;
        while !is_ready.load(Relaxed) {
            thread::yield_now();
        }
        is_storing.store(true, Relaxed);
        pipeline.mutator().enter(|m| {
            let values = [race.value, Ref::NULL].into_iter().cycle().take(SOURCE_STORES);
            values.take_while(|_| !copier.is_finished()).for_each(|it| m.store(race.slot, it));
        })?;
        Ok(copier.join().map_err(|_| Error::MutatorPanicked)??)
    })
}

/// What a part keeps from one handle and thread to the next.
pub(crate) struct Interpreter<'a> {
    context: &'a Context,
    work: u32,
    slow_store_position: usize,
    pub(super) tally: Tally,
}

impl<'a> Interpreter<'a> {
    pub(super) fn new(context: &'a Context, work: u32) -> Self {
        // Any place will do that the last mutator has not just brought into the cache.
        context.progress.add(1);
        let slow_store_position = mix(context.progress.get()) as usize;
        Self { context, work, slow_store_position, tally: Tally::default() }
    }

    fn execute(&mut self, step: &Step, m: &mut Running<'_>, pipeline: &AnyPipeline) -> Result<()> {
        match *step {
            Step::Write(operation, write) => write.make(operation, m),
            Step::Copy(copy) => copy.make(m),
            Step::SourceRace(ref race) => m.blocking(|| race_source(race, pipeline))?,
            Step::CleanRace(ref clean_race) => self.clean_race(clean_race, m),
            Step::Poll => m.poll(),
            Step::Yield => thread::yield_now(),
            Step::Block => m.blocking(thread::yield_now),
            Step::Pause => m.blocking(|| self.pause(pipeline))?,
            Step::ScanRoots(ref regions) => m.blocking(|| self.scan_roots(pipeline, regions))?,
            Step::NewScope | Step::NewHandle | Step::NewThread => unreachable!("parts split here"),
        }
        self.tally.stores += match step {
            Step::Write(..) => 1,
            Step::Copy(copy) => copy.to.len() as u64,
            Step::SourceRace(race) => race.copies.iter().map(|copy| copy.to.len() as u64).sum(),
            _ => 0,
        };
        (0..self.work).fold(1, |state: u64, _| black_box(state));
        Ok(())
    }

    #[inline(never)]
    fn clean_race(&mut self, clean_race: &CleanRace, m: &mut Running<'_>) {
        let CleanRace { holder, slot, ref values, slow_stores, polls } = *clean_race;
        let mut stores = 0;
        for &value in values.iter().cycle().take(RACE_LIMIT / slow_stores) {
            // The look comes just before the store, so that the barrier seldom finds the card
            // clean. That would queue it again, and repair what the store before has lost.
            self.context.slow_stores.make(&mut self.slow_store_position, slow_stores);
            if !m.is_dirty(holder, slot) {
                self.tally.races += u64::from(stores > 0);
                break;
            }
            Write { holder, slot, value }.make(Operation::Store, m);
            stores += 1;
            if polls {
                m.poll();
            }
        }
        self.tally.stores += stores;
    }

    fn scan_roots(&mut self, pipeline: &AnyPipeline, collection_set: &[Region]) -> Result<()> {
        root_scan::check(&mut pipeline.pause()?, collection_set)?;
        self.tally.root_scans += 1;
        self.context.progress.add(1);
        Ok(())
    }

    fn pause(&mut self, pipeline: &AnyPipeline) -> Result<()> {
        let report = pipeline.drain()?.verify();
        ensure!(report.is_clean(), Failure::Loss(report));
        self.tally.pauses += 1;
        self.context.progress.add(1);
        Ok(())
    }
}
