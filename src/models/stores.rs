//! Writes of every kind, racing the refinement of their card.

use super::scene::{Scene, enter, join, options};
use super::{Model, Verdict};
use crate::barrier::Barrier;
use crate::heap::{Ref, Slot};
use crate::pipeline::refine::Step;
use crate::{Mutator, Options, Running};

pub(super) fn models<B: Barrier>() -> Vec<Model> {
    vec![
        Model::new("store_races_refinement", 2, store_races_refinement::<B>),
        Model::new("mutator_stores_twice", 2, || mutator_stores_twice::<B>(false)).bounded(2),
        Model::new("store_races_deferral", 2, || mutator_stores_twice::<B>(true)).bounded(2),
        Model::new("two_mutators_share_a_card", 3, two_mutators_share_a_card::<B>).bounded(2),
        Model::new("two_refiners_share_a_card", 3, two_refiners_share_a_card::<B>).bounded(2),
        Model::new("copy_races_refinement", 2, copy_races_refinement::<B>).bounded(3),
        Model::new("swap_races_refinement", 2, || update_races_refinement::<B>(swap)).bounded(3),
        Model::new("exchange_races_refinement", 2, || update_races_refinement::<B>(exchange))
            .bounded(3),
        Model::new("swap_publishes", 2, || update_publishes::<B>(swap, true)).bounded(3),
        Model::new("exchange_publishes", 2, || update_publishes::<B>(exchange, true)).bounded(3),
        Model::new("failed_exchange_acquires", 2, || update_publishes::<B>(exchange, false))
            .bounded(3),
    ]
}

/// An atomic update of a slot from one reference to another. It returns what was there.
type Update<B> = fn(&mut Running<'_, B>, Slot, Ref, Ref) -> Ref;

fn swap<B: Barrier>(running: &mut Running<'_, B>, slot: Slot, _: Ref, new: Ref) -> Ref {
    running.swap(slot, new)
}

fn exchange<B: Barrier>(running: &mut Running<'_, B>, slot: Slot, current: Ref, new: Ref) -> Ref {
    running.compare_exchange(slot, current, new).unwrap_or_else(|found| found)
}

/// The race that fences and handshakes exist for: a second store finds its card dirty just as a
/// refiner cleans it. The mutator may answer before that store, after it, or by parking.
///
/// To be explored exhaustively, this refiner gives up where a worker would sleep.
fn store_races_refinement<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&options());
    scene.queue(0, 1);
    let mut mutator = scene.pipeline.mutator();
    let refiner = enter(&mut mutator, |running| {
        let refiner = scene.spawn(|scene| while matches!(scene.step(), Step::Worked) {});
        running.poll();
        scene.store(running, 0, 2);
        running.poll();
        refiner
    });
    join(refiner);
    scene.drain()
}

/// The same race from end to end: the first store wakes a real worker, and the second meets it.
fn mutator_stores_twice<B: Barrier>(defer_young: bool) -> Verdict {
    // With another card waiting, one more is enough to wake the worker but not to assist it.
    let options = Options { refiners: 1, backlog: Some(1), buffer: 1, defer_young, ..options() };
    let mut scene = Scene::<B>::with_sets(&options, |sets| sets);
    scene.queue(2, 1);
    enter(&mut scene.pipeline.mutator(), |running| {
        scene.store(running, 0, 1);
        running.poll();
        scene.store(running, 0, 2);
        running.poll();
    });
    scene.pipeline.core.stop_workers();
    scene.drain()
}

/// Both may find the card clean and queue it, and one may mark it as the other's mark is cleaned.
fn two_mutators_share_a_card<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&options());
    let store_and_exit = |scene: &Scene<B>, mut mutator: Mutator<B>, slot, region| {
        enter(&mut mutator, |running| {
            scene.store(running, slot, region);
            running.poll();
        });
    };
    // To a barrier that logs slots, only a slot is what a card or an object is to the others.
    let slot = usize::from(
        <B::Protocol as crate::protocol::Refinement>::CARDS.is_some() || B::USES_HOLDER,
    );
    let (first, second) = (scene.pipeline.mutator(), scene.pipeline.mutator());
    let other = scene.spawn(move |scene| store_and_exit(scene, second, slot, 2));
    let refiner = scene.spawn_refiner();
    store_and_exit(&scene, first, 0, 1);
    join(other);
    join(refiner);
    scene.drain()
}

/// A store queues its card again while the first refiner has it, so that the second takes it too.
fn two_refiners_share_a_card<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&Options { buffer: 1, ..options() });
    scene.queue(0, 1);
    let mut mutator = scene.pipeline.mutator();
    let refiners = enter(&mut mutator, |running| {
        let refiners = [scene.spawn_refiner(), scene.spawn_refiner()];
        scene.store(running, 0, 2);
        scene.store(running, 2, 2);
        refiners
    });
    refiners.into_iter().for_each(join);
    scene.drain()
}

/// The copy starts in a card that is being refined, and ends one slot into a clean one.
fn copy_races_refinement<B: Barrier>() -> Verdict {
    let scene = Scene::<B>::new(&options());
    enter(&mut scene.pipeline.mutator(), |running| {
        scene.young.iter().for_each(|field| running.store(field, scene.object(2)));
        scene.store(running, 1, 1);
    });
    scene.race(|running| {
        running.poll();
        running.copy(scene.young, scene.old.slice(1..3));
        running.poll();
    })
}

fn update_races_refinement<B: Barrier>(update: Update<B>) -> Verdict {
    let scene = Scene::<B>::new(&options());
    scene.queue(0, 1);
    scene.race(|running| {
        running.poll();
        update(running, scene.slot(0), scene.object(1), scene.object(2));
        running.poll();
    })
}

/// One mutator fills in an object and publishes it by an update. Another, whose own update finds
/// the object, must find it filled in.
fn update_publishes<B: Barrier>(update: Update<B>, expects_the_object: bool) -> Verdict {
    let scene = Scene::<B>::new(&options());
    let (slot, object, field) = (scene.slot(0), scene.object(3), scene.young.at(0));
    let (mut reader, mut writer) = (scene.pipeline.mutator(), scene.pipeline.mutator());
    let (writer, is_unfilled) = enter(&mut reader, |running| {
        let writer = scene.spawn(move |_| {
            enter(&mut writer, |running| {
                running.store(field, object);
                update(running, slot, Ref::NULL, object);
            });
        });
        let expected = if expects_the_object { object } else { Ref::NULL };
        let found = update(running, slot, expected, scene.object(2));
        (writer, found == object && running.load(field).is_null())
    });
    join(writer);
    if is_unfilled {
        return Err("an object was published before its field".to_owned());
    }
    scene.drain()
}
