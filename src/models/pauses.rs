//! Drains that arrive while cards are on their way.

use super::scene::{Scene, enter, join, options};
use super::{Model, Verdict};
use crate::Options;
use crate::barrier::Barrier;

pub(super) fn models<B: Barrier>() -> Vec<Model> {
    vec![
        Model::new("drain_meets_a_worker", 2, || drain_meets_a_worker::<B>(false)).bounded(3),
        Model::new("drain_meets_deferral", 2, || drain_meets_a_worker::<B>(true)).bounded(2),
        Model::new("drain_meets_an_assist", 2, drain_meets_an_assist::<B>).bounded(3),
        Model::new("drain_meets_an_exit", 2, drain_meets_an_exit::<B>),
        Model::new("drain_meets_a_handshake", 3, drain_meets_a_handshake::<B>).bounded(2),
        Model::new("two_drains_meet", 3, two_drains_meet::<B>).bounded(3),
    ]
}

/// The pause can come at any point of a real worker's batch of two cards. Then one of them is
/// stored to again, which a card left marked would hide.
fn drain_meets_a_worker<B: Barrier>(defer_young: bool) -> Verdict {
    let scene = Scene::<B>::new(&Options { refiners: 1, defer_young, ..options() });
    let mut mutator = scene.mutator_holding(0, 1);
    enter(&mut mutator, |running| scene.store(running, 2, 1));
    drop(mutator);
    let first = scene.drain();
    let _mutator = scene.mutator_holding(0, 2);
    first.and(scene.drain())
}

/// The same, with the batch in the hands of a mutator.
fn drain_meets_an_assist<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&Options { buffer: 2, ..options() });
    let mut mutator = scene.pipeline.mutator();
    let pauser = enter(&mut mutator, |running| {
        scene.store(running, 0, 1);
        scene.store(running, 2, 1);
        let pauser = scene.spawn(Scene::drain);
        running.poll();
        scene.store(running, 0, 2);
        pauser
    });
    join(pauser).and(scene.drain())
}

/// A pause does not wait for a parked handle, so the handle can be dropped in the middle of it.
fn drain_meets_an_exit<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&options());
    let mutator = scene.mutator_holding(0, 1);
    let exit = scene.spawn(|_| drop(mutator));
    let verdict = scene.drain();
    join(exit);
    verdict.and(scene.drain())?;
    match scene.pipeline.statistics().cards_enqueued {
        0 | 1 => Ok(()),
        times => Err(format!("a card is handed on more than once: {times} times")),
    }
}

/// A real worker, a pause and a running mutator all use the one polled word. The mutator may or
/// may not have followed a table swap when it stops.
fn drain_meets_a_handshake<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&Options { refiners: 1, ..options() });
    let holder = scene.mutator_holding(0, 1);
    let mut mutator = scene.pipeline.mutator();
    let pauser = enter(&mut mutator, |running| {
        drop(holder);
        let pauser = scene.spawn(Scene::drain);
        running.poll();
        scene.store(running, 0, 2);
        pauser
    });
    join(pauser).and(scene.drain())
}

/// A mutator that one pause held up runs before the next, and nobody is left waiting.
fn two_drains_meet<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&options());
    let mut mutator = scene.mutator_holding(0, 1);
    let pausers = [scene.spawn(Scene::drain), scene.spawn(Scene::drain)];
    enter(&mut mutator, |running| scene.store(running, 0, 2));
    let [first, second] = pausers.map(join);
    first.and(second).and(scene.drain())
}
