//! Mutators that come, go and refine while a handshake or a table swap is in flight.

use super::scene::{Scene, enter, join, options};
use super::{Model, Verdict};
use crate::Options;
use crate::barrier::Barrier;

pub(super) fn models<B: Barrier>() -> Vec<Model> {
    vec![
        Model::new("batches_overlap", 2, batches_overlap::<B>).bounded(3),
        Model::new("mutator_registers", 2, mutator_registers::<B>).bounded(3),
        Model::new("mutator_parks", 2, mutator_parks::<B>).bounded(3),
        Model::new("mutator_exits", 2, mutator_exits::<B>).bounded(3),
        Model::new("mutator_assists", 2, mutator_assists::<B>).bounded(2),
    ]
}

/// A second batch, or a second swap, starts while the mutator is answering the first.
fn batches_overlap<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&options());
    let second_batch = scene.mutator_holding(2, 1);
    scene.queue(0, 1);
    let mut mutator = scene.pipeline.mutator();
    let refiner = enter(&mut mutator, |running| {
        scene.step();
        drop(second_batch);
        let refiner = scene.spawn_refiner();
        running.poll();
        scene.store(running, 0, 2);
        scene.store(running, 2, 2);
        refiner
    });
    join(refiner);
    scene.drain()
}

/// A new mutator registers, unparks and stores to a card that is being refined.
fn mutator_registers<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&options());
    scene.queue(0, 1);
    let refiner = scene.spawn_refiner();
    let _mutator = scene.mutator_holding(0, 2);
    join(refiner);
    scene.drain()
}

/// A mutator that never polls stores on both sides of a blocking call.
fn mutator_parks<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&options());
    scene.queue(0, 1);
    scene.queue(2, 1);
    scene.race(|running| {
        scene.store(running, 0, 2);
        running.blocking(|| ());
        scene.store(running, 2, 2);
    })
}

/// A mutator stores to the card being refined and to a clean one, and drops its handle.
fn mutator_exits<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&options());
    scene.queue(0, 1);
    let refiner = enter(&mut scene.pipeline.mutator(), |running| {
        let refiner = scene.spawn_refiner();
        scene.store(running, 0, 2);
        scene.store(running, 2, 2);
        refiner
    });
    join(refiner);
    scene.drain()
}

/// A mutator fills its buffer and refines it at the next poll, as another stores to that card.
fn mutator_assists<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&Options { buffer: 2, ..options() });
    let (mut assistant, mut other) = (scene.pipeline.mutator(), scene.pipeline.mutator());
    let other = enter(&mut assistant, |running| {
        scene.store(running, 0, 1);
        scene.store(running, 2, 1);
        let other = scene.spawn(move |scene| {
            enter(&mut other, |running| scene.store(running, 0, 2));
        });
        running.poll();
        other
    });
    join(other);
    scene.drain()
}
