//! A copy whose source changes under it.

use super::scene::{Scene, enter, join, options};
use super::{Model, Verdict};
use crate::barrier::Barrier;

pub(super) fn models<B: Barrier>() -> Vec<Model> {
    vec![Model::new("store_races_a_copy", 2, store_races_a_copy::<B>).bounded(2)]
}

/// One mutator copies an array of nulls, as another stores into its last slot.
fn store_races_a_copy<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&options());
    let (mut copier, mut other) = (scene.pipeline.mutator(), scene.pipeline.mutator());
    let other = enter(&mut copier, |running| {
        let other = scene.spawn(move |scene| {
            enter(&mut other, |running| running.store(scene.young.at(1), scene.object(1)));
        });
        running.copy(scene.young, scene.old.slice(1..3));
        other
    });
    join(other);
    scene.drain()
}
