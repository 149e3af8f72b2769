//! Stores that are queued as notes, and leave their cards clean. To a barrier that takes no notes,
//! these are more scenes with marks.

use super::scene::{Scene, enter, options};
use super::{Model, Verdict};
use crate::barrier::Barrier;
use crate::heap::Ref;
use crate::refine::Step;
use crate::{Mutator, Options};

pub(super) fn models<B: Barrier>() -> Vec<Model> {
    vec![
        Model::new("drain_meets_a_note", 2, drain_meets_a_note::<B>).bounded(2),
        Model::new("note_defers_a_marked_card", 2, note_defers_a_marked_card::<B>).bounded(2),
    ]
}

/// A parked mutator that holds a mark of the second card, and a note of the first.
fn mutator_with_a_note<B: Barrier>(scene: &Scene<B>) -> Mutator<B> {
    // Notes begin once the backlog has passed its limit. Null leaves the card clean afterwards,
    // even where young references would defer it.
    let mut mutator = scene.mutator_holding(0, 1);
    enter(&mut mutator, |running| running.store(scene.slot(0), Ref::NULL));
    drop(mutator);
    while matches!(scene.step(), Step::Worked) {}
    let mut mutator = scene.mutator_holding(2, 1);
    enter(&mut mutator, |running| scene.store(running, 0, 2));
    mutator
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
