//! A panic on any thread of the pipeline ends in an error, and holds nobody up.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::thread;

use cardmark::barrier::{self, Barrier, CardMark, CondCardMark, Fenceless, RegionCard, Visitor};
use cardmark::heap::{Card, Region, Slot};
use cardmark::remset::{Entry, RegionSet, RemSet, Strategy, Tally};
use cardmark::{Error, Options, Pipeline};

use crate::{CARD, REGION, heap_with_humongous};

/// Enough cards that a drain shares them out among its threads.
const OLD: u64 = 32;

/// Unwinds as a panic does, without printing.
fn fall_over() -> ! {
    panic::resume_unwind(Box::new(()))
}

/// Sets that hold nothing, and panic in `insert` or else in `settle`.
struct Brittle(Option<&'static AtomicUsize>);

impl RemSet for Brittle {
    fn insert(&self, _: &[Entry]) -> Tally {
        let Some(panics) = self.0 else { return Tally::default() };
        panics.fetch_add(1, Relaxed);
        fall_over()
    }

    fn settle(&mut self) {
        if self.0.is_none() {
            fall_over();
        }
    }

    fn read(&self, _: &RegionSet, _: &mut dyn FnMut(Entry)) {}

    fn clear(&mut self, _: &RegionSet) {}

    fn bytes(&self) -> usize {
        0
    }
}

static INSERT_PANICS: AtomicUsize = AtomicUsize::new(0);
const IN_INSERT: Strategy = Strategy::new("", "", |_| Ok(Box::new(Brittle(Some(&INSERT_PANICS)))));
const IN_SETTLE: Strategy = Strategy::new("", "", |_| Ok(Box::new(Brittle(None))));

/// A pipeline whose every old card has had one store, with a poll after each if `polls`.
fn dirtied<B: Barrier>(options: &Options, polls: bool) -> Pipeline<B> {
    let heap = heap_with_humongous::<B>(OLD as usize);
    let cards = 0..OLD * REGION / CARD;
    let slots: Vec<Slot> = cards.map(|card| heap.slot(card * CARD).unwrap()).collect();
    let target = heap.reference(OLD * REGION).unwrap();
    let pipeline = Pipeline::<B>::new(heap, options).unwrap();
    let scope = pipeline.mutator().enter(|m| {
        for slot in slots {
            m.store(slot, target);
            if polls {
                m.poll();
            }
        }
    });
    scope.unwrap();
    pipeline
}

#[track_caller]
fn assert_fails_for_good<B: Barrier>(pipeline: &Pipeline<B>) {
    for _ in 0..2 {
        assert!(matches!(pipeline.drain(), Err(Error::RefinementPanicked)), "{}", B::NAME);
        pipeline.mutator().enter(|m| m.poll()).unwrap();
    }
}

struct PanickingSets;

impl Visitor for PanickingSets {
    fn visit<B: Barrier>(&mut self) {
        if !barrier::remembers::<B>() {
            return;
        }
        let mut options = Options::default();
        options.backlog = None;
        for in_a_drain in [IN_SETTLE, IN_INSERT] {
            options.remset = in_a_drain;
            assert_fails_for_good(&dirtied::<B>(&options, true));
        }
        if [CardMark::NAME, CondCardMark::NAME, RegionCard::NAME].contains(&B::NAME) {
            return;
        }
        // With no workers the mutator refines. With no polls it cannot, and the workers do.
        for (refiners, polls) in [(0, true), (2, false)] {
            (options.refiners, options.backlog, options.buffer) = (refiners, Some(0), 4);
            let before = INSERT_PANICS.load(Relaxed);
            let pipeline = dirtied::<B>(&options, polls);
            while INSERT_PANICS.load(Relaxed) == before {
                thread::yield_now();
            }
            assert_fails_for_good(&pipeline);
        }
    }
}

#[test]
fn a_panic_in_a_drain_an_assist_or_a_worker_fails_every_later_drain() {
    barrier::visit_all(&mut PanickingSets);
}

#[test]
fn a_mutator_that_panics_releases_the_drain_that_waits_for_it() {
    for is_parked in [false, true] {
        let pipeline = dirtied::<Fenceless>(&Options::default(), true);
        let (mut mutator, (entered, has_entered)) = (pipeline.mutator(), mpsc::channel());
        let thread = thread::spawn(move || {
            mutator.enter(|m| {
                entered.send(()).unwrap();
                thread::sleep(std::time::Duration::from_millis(20));
                if is_parked { m.blocking(|| fall_over()) } else { fall_over() }
            })
        });
        has_entered.recv().unwrap();
        let first = pipeline.drain().map(drop);
        assert!(thread.join().is_err());
        // A parked mutator lets the first drain by, and its scope ends only after that.
        let outcome = if is_parked { first.and(pipeline.drain().map(drop)) } else { first };
        assert!(matches!(outcome, Err(Error::MutatorPanicked)));
        assert!(pipeline.drain().unwrap().verify().is_clean());
    }
}

#[test]
fn a_panic_in_a_pause_ends_it() {
    let pipeline = dirtied::<Fenceless>(&Options::default(), true);
    let young = Region(OLD as u32);
    let read = || pipeline.drain().unwrap().read([young], |_| fall_over());
    assert!(panic::catch_unwind(AssertUnwindSafe(read)).is_err());
    pipeline.mutator().enter(|m| m.poll()).unwrap();
    assert_eq!(pipeline.drain().unwrap().cards(young)[..2], [Card(0), Card(1)]);
}
