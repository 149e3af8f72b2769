//! Stores that are queued as notes, and leave their cards clean. To a barrier that takes no notes,
//! these are more scenes with marks.

use super::scene::{Scene, enter, options};
use super::{Model, Verdict};
use crate::barrier::Barrier;
use crate::heap::Ref;
use crate::pipeline::refine::Step;
use crate::{Mutator, Options};

pub(super) fn models<B: Barrier>() -> Vec<Model> {
    vec![
        Model::new("drain_meets_a_note", 2, drain_meets_a_note::<B>).bounded(2),
        Model::new("notes_fill_a_buffer", 2, notes_fill_a_buffer::<B>).bounded(2),
        Model::new("note_defers_a_marked_card", 2, note_defers_a_marked_card::<B>).bounded(2),
    ]
}

/// Refines a card, since notes begin only after that.
fn begin_refining<B: Barrier>(scene: &Scene<B>) {
    // Null leaves the card clean afterwards, even where young references would defer it.
    let mut mutator = scene.mutator_holding(0, 1);
    enter(&mut mutator, |running| running.store(scene.slot(0), Ref::NULL));
    drop(mutator);
    refine_all(scene);
}

fn refine_all<B: Barrier>(scene: &Scene<B>) {
    while matches!(scene.step(), Step::Worked) {}
}

/// A parked mutator that holds a mark of the second card, and a note of the first.
pub(super) fn mutator_with_a_note<B: Barrier>(scene: &Scene<B>) -> Mutator<B> {
    begin_refining(scene);
    let mut mutator = scene.mutator_holding(2, 1);
    enter(&mut mutator, |running| scene.store(running, 0, 2));
    mutator
}

/// A mark hands on a full buffer of notes, which its mutator and a real worker race to insert.
fn notes_fill_a_buffer<B: Barrier>() -> Verdict {
    let mut scene = Scene::<B>::with_sets(&Options { buffer: 1, ..options() }, |sets| sets);
    begin_refining(&scene);
    let mut mutator = scene.mutator_holding(2, 1);
    refine_all(&scene);
    scene.pipeline.add_worker().map_err(|error| error.to_string())?;
    enter(&mut mutator, |running| {
        scene.store(running, 0, 2);
        scene.store(running, 2, 2);
        running.poll();
    });
    scene.pipeline.core.stop_workers();
    scene.drain()
}

/// The pause can find the note in the queue, with a real worker, or in the sets.
fn drain_meets_a_note<B: Barrier>() -> Verdict {
    let mut scene = Scene::<B>::with_sets(&options(), |sets| sets);
    let mutator = mutator_with_a_note(&scene);
    scene.pipeline.add_worker().map_err(|error| error.to_string())?;
    drop(mutator);
    scene.drain()
}

/// Only to defer a card does a note touch the card table. Another mutator marks that card meanwhile.
fn note_defers_a_marked_card<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&Options { defer_young: true, ..options() });
    drop(mutator_with_a_note(&scene));
    scene.race(|running| {
        scene.store(running, 1, 1);
        running.poll();
        scene.store(running, 1, 3);
    })
}
