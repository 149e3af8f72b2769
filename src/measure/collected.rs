//! One round of an allocating workload: a fresh collector, the stores, the drain, and the checks.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use super::latency::{Histogram, LagProbe};
use super::paced::{Pace, Turn};
use super::plan::{Load, Trial};
use super::play::Thinking;
use super::round::{self, Exits, Notes, Pass, Round, Times};
use super::team::{self, Job};
use crate::barrier::{Barrier, Exit, Marker, Protocol};
use crate::collect::{Collection, Collector, Mutator, Scope, Totals};
use crate::heap::{Ref, Slot, Slots};
use crate::protocol::Definition;
use crate::remset::RemSet;
use crate::workload::allocating::{Allocating, Program, Programs};
use crate::workload::stream::OPERATION;
use crate::{Error, Pause};

/// A round's pauses for collection, which the final drain is not among.
#[derive(Serialize)]
pub(crate) struct Pauses {
    /// The mean.
    pause_ms: f64,
    longest_pause_ms: f64,
    total_pause_ms: f64,
}

#[derive(Serialize)]
pub(crate) struct Collections {
    pub collections: u64,
    young_collections: u64,
    mixed_collections: u64,
    markings: u64,
    full_collections: u64,
    /// A program finishes its operation, so it can make more than it was asked for.
    pub stores_made: u64,
}

pub(super) fn run<B: Barrier>(
    trial: &Trial,
    workload: &Allocating,
    pass: Pass,
    sets: Box<dyn RemSet>,
    probe: Option<Arc<LagProbe>>,
) -> Result<Round> {
    let play = match pass {
        Pass::Timed | Pass::Operations => play::<B>,
        Pass::Counting | Pass::Lag => play::<Observed<B>>,
    };
    play(trial, workload, pass, sets, probe).map_err(|error| match error.downcast_ref() {
        Some(cause @ Error::OutOfMemory { .. }) => {
            let mebibytes = workload.config.heap_size as f64 / f64::from(1 << 20);
            Error::Invalid(format!("{cause}; the heap is {mebibytes} MiB, so raise --heap")).into()
        }
        _ => error,
    })
}

fn play<B: Barrier>(
    trial: &Trial,
    workload: &Allocating,
    pass: Pass,
    sets: Box<dyn RemSet>,
    probe: Option<Arc<LagProbe>>,
) -> Result<Round> {
    let load = &*trial.load;
    let collector =
        Collector::<B>::with_pipeline(&workload.config, |heap| round::start(trial, heap, sets))?;
    let mut programs =
        collector.mutator().enter(|scope| workload.start(scope, &load.workload.shape))?;
    collector.collect(Collection::Full)?;
    collector.begin_measuring();
    // Building the live data has taught it the costs of other work than the round's.
    trial.teach(collector.refinery());

    let mut mutators: Vec<_> = programs.iter().map(|_| collector.mutator()).collect();
    let count = mutators.len() as u64;
    let surplus = &AtomicU64::new(0);
    let jobs =
        (0..).zip(mutators.iter_mut().zip(&mut programs)).map(|(index, (mutator, program))| {
            let (stores, probe) = ((load.stores + index) / count, probe.clone());
            let job =
                move || play_share(mutator, &mut **program, stores, surplus, load, pass, probe);
            Box::new(job) as Job<'_, Notes>
        });
    let team = team::run_pinned(jobs.collect(), &trial.cpus()[0])?;
    let drain_start = Instant::now();
    let mut pause = Pause::begin(collector.refinery())?;
    pause.drain()?;
    let (totals, pauses) = (collector.totals(), collector.take_pauses());
    let mut round = round::conclude(trial, &team, pass, drain_start, pause);
    let drains = pauses.iter().flat_map(|it| it.scanned).map(|scan| scan.time.as_secs_f64() * 1e3);
    round.times.longest_drain_ms = drains.fold(round.times.drain_ms, f64::max);
    round.drains.extend(pauses.iter().flat_map(|it| it.scanned).map(|scan| scan.time));
    let pauses: Vec<_> = pauses.iter().map(|pause| pause.length).collect();

    if let Some(latency) = &mut round.latency {
        pauses.iter().for_each(|&pause| latency.pause.record(pause));
        probe.inspect(|probe| latency.lag.add(&probe.lags.lock()));
    }
    let stores_made = load.stores + surplus.load(Relaxed);
    spread_over(&mut round.times, stores_made as f64 / load.stores as f64);
    (round.times.pauses, round.counts.collections) = summarise(totals, &pauses, stores_made);
    let damage = team.outcomes.into_iter().find_map(|notes| notes.damage);
    if let Some(damage) =
        damage.or_else(|| check(&collector, &programs).err().map(|it| it.to_string()))
    {
        // A collection that trusted a wrong set leaves a lost object as the only trace.
        round.check.lost = round.check.lost.max(1);
        round.check.failure.get_or_insert(damage);
    }
    Ok(round)
}

/// Corrects the figures for each store, where there were `factor` times as many as planned.
fn spread_over(times: &mut Times, factor: f64) {
    times.stores_per_sec *= factor;
    times.wall_ns_per_store /= factor;
    times.cpu_ns_per_store /= factor;
    times.mutator_ns_per_store /= factor;
}

fn summarise(
    totals: Totals,
    pauses: &[Duration],
    stores_made: u64,
) -> (Option<Pauses>, Option<Collections>) {
    let Totals { young, mixed, markings, full, .. } = totals;
    let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
    let times = Pauses {
        pause_ms: milliseconds(totals.pause_time) / totals.pauses.max(1) as f64,
        longest_pause_ms: milliseconds(pauses.iter().copied().max().unwrap_or_default()),
        total_pause_ms: milliseconds(totals.pause_time),
    };
    let counts = Collections {
        collections: totals.collections(),
        young_collections: young,
        mixed_collections: mixed,
        markings,
        full_collections: full,
        stores_made,
    };
    (Some(times), Some(counts))
}

/// Checks the heap, and then each program's own data in it.
fn check<B: Barrier>(collector: &Collector<B>, programs: &Programs<B>) -> crate::Result<()> {
    collector.verify_objects()?;
    let check_all = |scope: &mut Scope<'_, B>| programs.iter().try_for_each(|it| it.check(scope));
    contain(|| collector.mutator().enter(check_all))
}

/// A program that follows a dangling reference can fail a bounds check.
fn contain(work: impl FnOnce() -> crate::Result<()>) -> crate::Result<()> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|_| Err(Error::Corrupt("a mutator panicked".to_owned())))
}

fn play_share<B: Barrier>(
    mutator: &mut Mutator<B>,
    program: &mut dyn Program<B>,
    stores: u64,
    surplus: &AtomicU64,
    load: &Load,
    pass: Pass,
    probe: Option<Arc<LagProbe>>,
) -> crate::Result<Notes> {
    OBSERVER.set(Observer { exits: Exits::default(), probe });
    let mut operations = (pass == Pass::Operations).then(Histogram::default);
    let mut pace = Pace::new(stores, load.span(), operations.as_mut());
    let mut thinking = Thinking::new(load.work);
    let operate = |scope: &mut Scope<'_, B>| {
        let mut remaining = stores;
        while remaining > 0 {
            let began = wait(&pace, scope);
            let made = program.operate(scope, remaining.min(OPERATION as u64) as usize)? as u64;
            if made == 0 {
                return Err(Error::Invalid("the workload's program made no store".to_owned()));
            }
            if load.work > 0 {
                (0..made).for_each(|_| thinking.think());
            }
            scope.poll();
            pace.finish(began, made.min(remaining) as usize);
            if made > remaining {
                surplus.fetch_add(made - remaining, Relaxed);
            }
            remaining = remaining.saturating_sub(made);
        }
        wait(&pace, scope);
        // The stores beyond the mutators' shares have their time too, or the rate would be exceeded.
        if let Some(rate) = load.rate {
            let span = Duration::from_secs_f64(surplus.load(Relaxed) as f64 / rate as f64);
            let mut overtime = Pace::new(1, Some(span), None);
            overtime.finish(None, 1);
            wait(&overtime, scope);
        }
        Ok(())
    };
    let damage = match contain(|| mutator.enter(operate)) {
        Err(error @ Error::Corrupt(_)) => Some(error.to_string()),
        outcome => outcome.map(|()| None)?,
    };
    Ok(Notes { exits: OBSERVER.take().exits, operations, damage })
}

/// Waits for the next operation without holding a collection up.
#[inline(always)]
fn wait<B: Barrier>(pace: &Pace<'_>, scope: &mut Scope<'_, B>) -> Option<Instant> {
    loop {
        match pace.turn() {
            Turn::Go(began) => return began,
            Turn::Sleep(time) => scope.blocking(|| thread::sleep(time)),
            Turn::Poll => scope.poll(),
        }
    }
}

/// `B`, telling its thread's [`Observer`] how each store ended. No timed pass uses it.
pub(crate) struct Observed<B>(PhantomData<B>);

#[derive(Default)]
struct Observer {
    exits: Exits,
    probe: Option<Arc<LagProbe>>,
}

// A barrier has no state of its own, and each mutator of a round has a new thread.
thread_local!(static OBSERVER: RefCell<Observer> = RefCell::default());

impl<B: Barrier> Barrier for Observed<B> {
    const NAME: &'static str = B::NAME;
    const DESCRIPTION: &'static str = B::DESCRIPTION;
    const PROTOCOL: Protocol = B::PROTOCOL;
    const DEFINITION: Definition = B::DEFINITION;
    const READS_OLD_VALUE: bool = B::READS_OLD_VALUE;
    const DEFERS_YOUNG: bool = B::DEFERS_YOUNG;
    const USES_HOLDER: bool = B::USES_HOLDER;
    const YOUNG_ONLY: bool = B::YOUNG_ONLY;

    #[inline(never)]
    fn before_store(marker: &mut Marker<'_>, slot: Slot, value: Ref) -> Option<Exit> {
        B::before_store(marker, slot, value).map(|exit| observe(slot, exit))
    }

    #[inline(never)]
    fn after_store(marker: &mut Marker<'_>, slot: Slot, value: Ref) -> Exit {
        observe(slot, B::after_store(marker, slot, value))
    }

    #[inline(never)]
    fn after_store_in(marker: &mut Marker<'_>, holder: Slots, slot: Slot, value: Ref) -> Exit {
        observe(slot, B::after_store_in(marker, holder, slot, value))
    }

    fn after_copy(marker: &mut Marker<'_>, slots: Slots) {
        B::after_copy(marker, slots);
    }

    fn after_copy_in(marker: &mut Marker<'_>, holder: Slots, slots: Slots) {
        B::after_copy_in(marker, holder, slots);
    }
}

fn observe(slot: Slot, exit: Exit) -> Exit {
    OBSERVER.with_borrow_mut(|Observer { exits, probe }| {
        exits[exit as usize] += 1;
        if let (Exit::Marked, Some(probe)) = (exit, probe) {
            probe.marked_at(slot);
        }
    });
    exit
}
