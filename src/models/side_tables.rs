//! Races that a barrier meets only if it marks bits, logs objects or reads old values.

use super::scene::{Scene, enter, join, options};
use super::{Model, Verdict};
use crate::barrier::Barrier;
use crate::pipeline::refine::Step;

pub(super) fn models<B: Barrier>() -> Vec<Model> {
    let mut models = vec![Model::new("two_mutators_share_a_word", 2, share_a_word::<B>).bounded(2)];
    if B::USES_HOLDER {
        models.push(Model::new("large_object_races_refinement", 2, large_object::<B>).bounded(3));
    }
    if B::READS_OLD_VALUE {
        models.push(Model::new("stores_overtake_a_copy", 3, overtake_a_copy::<B>).bounded(2));
    }
    models
}

/// Two mutators store to two cards, whose bits would be in one word of a bitmap.
fn share_a_word<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&options());
    let mut other = scene.pipeline.mutator();
    let other = enter(&mut scene.pipeline.mutator(), |running| {
        let other = scene.spawn(move |scene| {
            enter(&mut other, |running| (0..2).for_each(|_| scene.store(running, 2, 2)));
        });
        // Twice, which fills any buffer that stands before the bitmap.
        (0..2).for_each(|_| scene.store(running, 0, 1));
        other
    });
    join(other);
    scene.drain()
}

/// An object of two cards has its first slot stored to with no holder named, then its second with
/// one. A store to its last races the refinement of both.
fn large_object<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&options());
    enter(&mut scene.pipeline.mutator(), |running| {
        running.store(scene.slot(0), scene.object(1));
        running.store_in(scene.old, scene.slot(1), scene.object(1));
    });
    scene.race(|running| {
        running.poll();
        running.store_in(scene.old, scene.slot(3), scene.object(2));
        running.poll();
    })
}

/// One store trusts the value that a copy has just written. Another overwrites that value before
/// the copy's barrier could load it. A pause would read the slot again, so their notes are refined.
fn overtake_a_copy<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&options());
    let mut mutators = [2, 1].map(|region| (scene.pipeline.mutator(), region));
    enter(&mut mutators[0].0, |running| running.store(scene.young.at(0), scene.object(2)));
    let refine = |scene: &Scene<B>| while matches!(scene.step(), Step::Worked) {};
    let others = enter(&mut scene.pipeline.mutator(), |running| {
        let others = mutators.map(|(mut mutator, region)| {
            scene.spawn(move |scene| {
                enter(&mut mutator, |running| scene.store(running, 0, region));
                drop(mutator);
                if region == 1 {
                    refine(scene);
                }
            })
        });
        running.copy(scene.young.slice(0..1), scene.old.slice(0..1));
        others
    });
    refine(&scene);
    others.into_iter().for_each(join);
    scene.drain()
}
