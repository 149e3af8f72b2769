//! Playing a script through a barrier. Only this file is compiled once for each.

use std::hint::black_box;
use std::thread;

use anyhow::{Result, ensure};

use super::script::{Chase, Step};
use super::{Context, Failure, Tally};
use crate::barrier::Barrier;
use crate::heap::Heap;
use crate::workload::stream::mix;
use crate::{Error, Options, Pause, Pipeline, Running};

/// The slow stores after which a chase gives up: time for a sleeping worker to wake.
const CHASE_LIMIT: usize = 1 << 14;

/// A pipeline with its barrier's type erased.
pub(crate) trait Stage: Sync {
    fn heap(&self) -> &Heap;

    fn drain(&self) -> crate::Result<Pause<'_>>;

    /// Plays one mutator's part of a script.
    fn play(&self, part: &[Step], actor: &mut Actor<'_>) -> Result<()>;
}

/// Starts a pipeline behind barrier `B`.
pub(crate) type Open = fn(Heap, &Options) -> Result<Box<dyn Stage>>;

pub(crate) fn open<B: Barrier>(heap: Heap, options: &Options) -> Result<Box<dyn Stage>> {
    Ok(Box::new(Pipeline::<B>::new(heap, options)?))
}

impl<B: Barrier> Stage for Pipeline<B> {
    fn heap(&self) -> &Heap {
        self.heap()
    }

    fn drain(&self) -> crate::Result<Pause<'_>> {
        self.drain()
    }

    fn play(&self, part: &[Step], actor: &mut Actor<'_>) -> Result<()> {
        for (index, steps) in part.split(|step| matches!(step, Step::NewThread)).enumerate() {
            let mut play = || play_on_one_thread(self, steps, actor);
            if index == 0 { play() } else { on_new_thread(&mut play) }?;
        }
        Ok(())
    }
}

fn on_new_thread(work: &mut (dyn FnMut() -> Result<()> + Send)) -> Result<()> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("mutator".to_owned());
        let thread = builder.spawn_scoped(scope, work).map_err(Error::no_thread)?;
        thread.join().map_err(|_| Error::MutatorPanicked)?
    })
}

fn play_on_one_thread<B: Barrier>(
    pipeline: &Pipeline<B>,
    steps: &[Step],
    actor: &mut Actor<'_>,
) -> Result<()> {
    for steps in steps.split(|step| matches!(step, Step::NewHandle)) {
        let mut mutator = pipeline.mutator();
        for steps in steps.split(|step| matches!(step, Step::NewScope)) {
            mutator
                .enter(|m| steps.iter().try_for_each(|step| actor.take(step, m, pipeline)))??;
            actor.context.pulse.add(1);
        }
    }
    Ok(())
}

/// What a part keeps from one handle and thread to the next.
pub(crate) struct Actor<'a> {
    context: &'a Context,
    work: u32,
    place_in_ballast: usize,
    pub(super) tally: Tally,
}

impl<'a> Actor<'a> {
    pub(super) fn new(context: &'a Context, work: u32) -> Self {
        // Any place will do that the last actor has not just brought into the cache.
        context.pulse.add(1);
        let place_in_ballast = mix(context.pulse.get()) as usize;
        Self { context, work, place_in_ballast, tally: Tally::default() }
    }

    fn take<B: Barrier>(
        &mut self,
        step: &Step,
        m: &mut Running<'_, B>,
        stage: &dyn Stage,
    ) -> Result<()> {
        match *step {
            Step::Store(slot, value) => m.store(slot, value),
            Step::Swap(slot, value) => _ = m.swap(slot, value),
            Step::CompareExchange(slot, value) => {
                while m.compare_exchange(slot, m.load(slot), value).is_err() {}
            }
            Step::Copy { from, to } => m.copy(from, to),
            Step::Chase(ref chase) => self.chase(chase, m),
            Step::Poll => m.poll(),
            Step::Yield => thread::yield_now(),
            Step::Block => m.blocking(thread::yield_now),
            Step::Pause => m.blocking(|| self.pause(stage))?,
            Step::NewScope | Step::NewHandle | Step::NewThread => unreachable!("parts split here"),
        }
        self.tally.stores += match step {
            Step::Store(..) | Step::Swap(..) | Step::CompareExchange(..) => 1,
            Step::Copy { to, .. } => to.len() as u64,
            _ => 0,
        };
        (0..self.work).fold(1, |state: u64, _| black_box(state));
        Ok(())
    }

    #[inline(never)]
    fn chase<B: Barrier>(&mut self, chase: &Chase, m: &mut Running<'_, B>) {
        let Chase { slot, ref values, ballast, polls } = *chase;
        let mut stores = 0;
        for &value in values.iter().cycle().take(CHASE_LIMIT / ballast) {
            // The look comes just before the store, so that the barrier seldom finds the card
            // clean. That would queue it again, and repair what the store before has lost.
            self.context.ballast.weigh_down(&mut self.place_in_ballast, ballast);
            if !m.is_dirty(slot) {
                self.tally.races += u64::from(stores > 0);
                break;
            }
            m.store(slot, value);
            stores += 1;
            if polls {
                m.poll();
            }
        }
        self.tally.stores += stores;
    }

    fn pause(&mut self, stage: &dyn Stage) -> Result<()> {
        let report = stage.drain()?.verify();
        ensure!(report.is_clean(), Failure::Loss(report));
        self.tally.pauses += 1;
        self.context.pulse.add(1);
        Ok(())
    }
}
