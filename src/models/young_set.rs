//! The young set of exact slots, for barriers that keep one. Here a shard lists two slots before it
//! goes over to cards, and a scanned card one.

use std::sync::Arc;

use super::scene::{Scene, enter, join, options};
use super::{Model, Verdict};
use crate::barrier::Barrier;
use crate::pipeline::refine::Step;
use crate::protocol::Refinement;
use crate::{Options, Running};

const ALL_YOUNG: &[u32] = &[1, 2, 3];

pub(super) fn models<B: Barrier>() -> Vec<Model> {
    if !B::Protocol::EXACT_SLOTS {
        return Vec::new();
    }
    vec![
        Model::new("scan_meets_a_filing", 2, scan_meets_a_filing::<B>).bounded(3),
        Model::new("store_races_a_filed_slot", 2, || store_races_a_filing::<B>(0)).bounded(3),
        Model::new("store_races_a_filed_card", 2, || store_races_a_filing::<B>(1)).bounded(3),
        Model::new("store_races_an_overflow", 2, store_races_an_overflow::<B>).bounded(3),
        Model::new("mark_meets_a_full_shard", 2, mark_meets_a_full_shard::<B>).bounded(3),
        Model::new("two_refiners_share_a_shard", 2, two_refiners_share_a_shard::<B>).bounded(2),
    ]
}

fn scene<B: Barrier>(options: &Options) -> Arc<Scene<B>> {
    Arc::new(Scene::young_only(options))
}

fn refine_all<B: Barrier>(scene: &Scene<B>) {
    while matches!(scene.step(), Step::Worked) {}
}

/// A copy marks its card, where a store would be noted.
fn copy_into<B: Barrier>(scene: &Scene<B>, running: &mut Running<'_, B>, slot: usize) {
    running.store(scene.young.at(0), scene.object(1));
    running.copy(scene.young.slice(0..1), scene.old.slice(slot..slot + 1));
}

fn queue_copy<B: Barrier>(scene: &Scene<B>, slot: usize) {
    enter(&mut scene.pipeline.mutator(), |running| copy_into(scene, running, slot));
}

/// Both a root scan and, once that has remembered its roots, a drain.
fn check<B: Barrier>(scene: &Scene<B>) -> Verdict {
    scene.scan_roots(ALL_YOUNG).and(scene.drain())
}

/// The scan finds a note in the queue, with a real worker, or in the set. It is for one of two
/// regions, so the other's slot must become an entry.
fn scan_meets_a_filing<B: Barrier>() -> Verdict {
    let mut scene = Scene::<B>::young_only(&options());
    scene.queue(0, 1);
    scene.queue(2, 2);
    scene.pipeline.add_worker().map_err(|error| error.to_string())?;
    let first = scene.scan_roots(&[1]);
    scene.pipeline.core.stop_workers();
    first.and(check(&scene))
}

/// A refiner takes slot 0 from a marked card, while a store finds the mark. One to another `slot`
/// leaves the card with too many to list.
fn store_races_a_filing<B: Barrier>(slot: usize) -> Verdict {
    let scene = scene::<B>(&options());
    queue_copy(&scene, 0);
    let mut mutator = scene.pipeline.mutator();
    let refiner = enter(&mut mutator, |running| {
        let refiner = scene.spawn_refiner();
        scene.store(running, slot, 2);
        refiner
    });
    join(refiner);
    check(&scene)
}

/// A third note sends the shard over to cards, while a mutator marks one of them and stores to it.
fn store_races_an_overflow<B: Barrier>() -> Verdict {
    let scene = scene::<B>(&options());
    scene.queue(2, 1);
    scene.queue(0, 1);
    refine_all(&scene);
    scene.queue(0, 2);
    let mut mutator = scene.pipeline.mutator();
    let refiner = enter(&mut mutator, |running| {
        let refiner = scene.spawn_refiner();
        copy_into(&scene, running, 0);
        scene.store(running, 1, 3);
        refiner
    });
    join(refiner);
    check(&scene)
}

/// A marked card is kept with no scan, and so with no handshake, while it is stored to.
fn mark_meets_a_full_shard<B: Barrier>() -> Verdict {
    let scene = scene::<B>(&options());
    (1..=3).for_each(|region| scene.queue(0, region));
    refine_all(&scene);
    queue_copy(&scene, 2);
    let mut mutator = scene.pipeline.mutator();
    let refiner = enter(&mut mutator, |running| {
        let refiner = scene.spawn_refiner();
        scene.store(running, 3, 2);
        refiner
    });
    join(refiner);
    check(&scene)
}

/// One files notes, and overflows the shard. The other cleans and scans a card that those defer.
fn two_refiners_share_a_shard<B: Barrier>() -> Verdict {
    let scene = scene::<B>(&options());
    scene.queue(2, 1);
    scene.queue(0, 1);
    refine_all(&scene);
    scene.queue(1, 2);
    queue_copy(&scene, 0);
    let other = scene.spawn_refiner();
    refine_all(&scene);
    join(other);
    check(&scene)
}
