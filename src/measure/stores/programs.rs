//! The loop around an allocating workload's programs, and the collector that they run on.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::thread;

use super::conduct::{Accompaniment, Conduct, Observer, Thinking};
use super::pace::Turn;
use super::{Fittings, start};
use crate::barrier::{Barrier, Exit, Marker};
use crate::collect::{Collection, Collector, Mutator, PauseTimes, Scope, Totals};
use crate::heap::{Ref, Slot, Slots};
use crate::refine::Refinery;
use crate::workload::Shape;
use crate::workload::allocating::{Allocating, Program};
use crate::workload::stream::OPERATION;
use crate::{Error, Result};

/// A collector that holds a workload's live data, with its barrier erased.
pub(in crate::measure) trait Stocked {
    fn refinery(&self) -> &Refinery;

    /// Each mutator's program. They are given out once.
    fn take_actors(&mut self) -> Vec<Box<dyn Actor>>;

    /// What the collector has done since it was stocked.
    fn history(&self) -> (Totals, Vec<PauseTimes>);

    fn check_objects(&self) -> Result<()>;
}

/// A mutator and its program, with their barrier erased.
pub(in crate::measure) trait Actor: Send {
    /// Makes at least `stores` stores, since it finishes its last operation. Returns how many.
    fn act(&mut self, stores: u64, conduct: &mut Conduct) -> Result<u64>;

    /// Checks the program's own data.
    fn check(&mut self) -> Result<()>;
}

pub(in crate::measure) type Stock = fn(&Allocating, &Shape, Fittings) -> Result<Box<dyn Stocked>>;

pub(in crate::measure) fn stock<B: Barrier>(
    workload: &Allocating,
    shape: &Shape,
    fittings: Fittings,
) -> Result<Box<dyn Stocked>> {
    let collector = Collector::<B>::with_pipeline(&workload.config, |heap| start(heap, fittings))?;
    let programs = collector.mutator().enter(|scope| workload.start(scope, shape))?;
    collector.collect(Collection::Full)?;
    collector.begin_measuring();
    let actor = |program| Box::new(Acting { mutator: collector.mutator(), program }) as _;
    Ok(Box::new(Company { actors: programs.into_iter().map(actor).collect(), collector }))
}

struct Company<B: Barrier> {
    actors: Vec<Box<dyn Actor>>,
    collector: Collector<B>,
}

impl<B: Barrier> Stocked for Company<B> {
    fn refinery(&self) -> &Refinery {
        self.collector.refinery()
    }

    fn take_actors(&mut self) -> Vec<Box<dyn Actor>> {
        std::mem::take(&mut self.actors)
    }

    fn history(&self) -> (Totals, Vec<PauseTimes>) {
        (self.collector.totals(), self.collector.take_pauses())
    }

    fn check_objects(&self) -> Result<()> {
        self.collector.verify_objects()
    }
}

struct Acting<B: Barrier> {
    program: Box<dyn Program<B>>,
    mutator: Mutator<B>,
}

impl<B: Barrier> Actor for Acting<B> {
    fn act(&mut self, stores: u64, conduct: &mut Conduct) -> Result<u64> {
        let Conduct { pace, work, observer } = conduct;
        OBSERVER.set(observer.take());
        let (mut thinking, mut total) = (Thinking::new(*work), 0);
        let mut operate = |scope: &mut Scope<'_, B>| {
            while total < stores {
                // It waits without holding a collection up.
                match pace.turn() {
                    Turn::Sleep(time) => scope.blocking(|| thread::sleep(time)),
                    Turn::Poll => scope.poll(),
                    Turn::Go => {
                        let wanted = (stores - total).min(OPERATION as u64) as usize;
                        let made = self.program.operate(scope, wanted)?;
                        if made == 0 {
                            return Err(idle_program());
                        }
                        thinking.after_elided(made);
                        scope.poll();
                        pace.finish(made);
                        total += made as u64;
                    }
                }
            }
            Ok(())
        };
        let outcome = contain(&mut || self.mutator.enter(&mut operate));
        *observer = OBSERVER.take();
        outcome.map(|()| total)
    }

    fn check(&mut self) -> Result<()> {
        contain(&mut || self.mutator.enter(|scope| self.program.check(scope)))
    }
}

#[cold]
fn idle_program() -> Error {
    Error::Invalid("the workload's program made no store".to_owned())
}

/// A program that follows a dangling reference can fail a bounds check.
fn contain(work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|_| Err(Error::Corrupt("a mutator panicked".to_owned())))
}

/// `B`, telling its thread's [`Observer`] how each store ended. No timed pass uses it.
pub(crate) struct Observed<B>(PhantomData<B>);

// A barrier has no state of its own, and each mutator of a round has a new thread.
thread_local!(static OBSERVER: RefCell<Option<Observer>> = RefCell::default());

impl<B: Barrier> Barrier for Observed<B> {
    const NAME: &'static str = B::NAME;
    const DESCRIPTION: &'static str = B::DESCRIPTION;
    type Protocol = B::Protocol;
    const READS_OLD_VALUE: bool = B::READS_OLD_VALUE;
    const DEFERS_YOUNG: bool = B::DEFERS_YOUNG;
    const SHIPS_UNREFINED: bool = B::SHIPS_UNREFINED;
    const USES_HOLDER: bool = B::USES_HOLDER;
    const YOUNG_ONLY: bool = B::YOUNG_ONLY;

    #[inline(never)]
    fn before_store(
        marker: &mut Marker<'_, Self::Protocol>,
        slot: Slot,
        value: Ref,
    ) -> Option<Exit> {
        B::before_store(marker, slot, value).map(|exit| observe(slot, exit))
    }

    #[inline(never)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        observe(slot, B::after_store(marker, slot, value))
    }

    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        B::after_copy(marker, slots);
    }
}

fn observe(slot: Slot, exit: Exit) -> Exit {
    OBSERVER.with_borrow_mut(|observer| observer.iter_mut().for_each(|it| it.see(slot, exit)));
    exit
}
