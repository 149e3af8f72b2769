//! Real workers going to sleep, waking and shutting down. loom reports a hang as a deadlock.

use std::sync::Arc;

use super::scene::{Scene, enter, options};
use super::{Model, Verdict};
use crate::Options;
use crate::barrier::{Barrier, Properties};
use crate::remset::{Entry, RegionSet, RemSet, Tally};
use crate::sync::{Condvar, Mutex, thread};

/// Polls within which a worker must have refined a card. It gets a turn after each.
const PATIENCE: usize = 20;

pub(super) fn models<B: Barrier>() -> Vec<Model> {
    vec![
        Model::new("worker_wakes", 2, || workers_wake::<B>(1)).bounded(3),
        Model::new("one_of_two_workers_wakes", 3, || workers_wake::<B>(2)).bounded(2),
        Model::new("poll_wakes_a_worker", 2, poll_wakes_a_worker::<B>).bounded(2),
        Model::new("shutdown_meets_a_handshake", 2, shutdown_meets_a_handshake::<B>).bounded(3),
    ]
}

/// A card arrives as the workers go to sleep. Nothing drains until one of them has refined it.
fn workers_wake<B: Barrier>(refiners: usize) -> Verdict {
    let bell = Arc::new(Bell::default());
    let options = Options { refiners, ..options() };
    let mut scene =
        Scene::<B>::with_sets(&options, |sets| Box::new(Ringing { sets, bell: bell.clone() }));
    scene.queue(0, 1);
    if Properties::of::<B>().is_concurrent {
        bell.wait();
    }
    scene.pipeline.core.stop_workers();
    scene.drain()
}

/// A worker sleeps on a handshake with a mutator that polls but never parks.
fn poll_wakes_a_worker<B: Barrier>() -> Verdict {
    let mut scene = Scene::<B>::with_sets(&Options { refiners: 1, ..options() }, |sets| sets);
    let holder = scene.mutator_holding(0, 1);
    let is_refined = enter(&mut scene.pipeline.mutator(), |running| {
        drop(holder);
        (0..PATIENCE).any(|_| {
            running.poll();
            thread::yield_now();
            scene.pipeline.statistics().cards_refined > 0
        })
    });
    scene.pipeline.core.stop_workers();
    if Properties::of::<B>().is_concurrent && !is_refined {
        return Err(format!("a worker is still asleep after {PATIENCE} polls"));
    }
    scene.drain()
}

/// Shutting down must release a worker that waits for a mutator which is not going to answer.
fn shutdown_meets_a_handshake<B: Barrier>() -> Verdict {
    let mut scene = Scene::<B>::with_sets(&Options { refiners: 1, ..options() }, |sets| sets);
    let holder = scene.mutator_holding(0, 1);
    enter(&mut scene.pipeline.mutator(), |_| {
        drop(holder);
        scene.pipeline.core.stop_workers();
    });
    scene.drain()
}

#[derive(Default)]
struct Bell {
    has_rung: Mutex<bool>,
    rung: Condvar,
}

impl Bell {
    fn ring(&self) {
        *self.has_rung.lock() = true;
        self.rung.notify_all();
    }

    fn wait(&self) {
        let mut has_rung = self.has_rung.lock();
        while !*has_rung {
            self.rung.wait(&mut has_rung);
        }
    }
}

/// Sets that ring a bell at each insert.
struct Ringing {
    sets: Box<dyn RemSet>,
    bell: Arc<Bell>,
}

impl RemSet for Ringing {
    fn insert(&self, entries: &[Entry]) -> Tally {
        self.bell.ring();
        self.sets.insert(entries)
    }

    fn settle(&mut self) {
        self.sets.settle();
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        self.sets.read(targets, visit);
    }

    fn clear(&mut self, targets: &RegionSet) {
        self.sets.clear(targets);
    }

    fn bytes(&self) -> usize {
        self.sets.bytes()
    }
}
