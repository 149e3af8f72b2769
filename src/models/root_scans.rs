//! Root scans that arrive while work is on its way: in a buffer, queued, cleaned, deferred, noted,
//! in either of two tables, in a set, or put off by the scan before.

use std::sync::Arc;

use super::notes::mutator_with_a_note;
use super::scene::{Scene, enter, join, options};
use super::{Model, Verdict};
use crate::Options;
use crate::barrier::Barrier;

const ALL_YOUNG: &[u32] = &[1, 2, 3];

pub(super) fn models<B: Barrier>() -> Vec<Model> {
    vec![
        Model::new("scan_meets_a_worker", 2, || scan_meets_a_worker::<B>(false)).bounded(3),
        Model::new("scan_meets_deferral", 2, || scan_meets_a_worker::<B>(true)).bounded(3),
        Model::new("scan_meets_an_assist", 2, scan_meets_an_assist::<B>).bounded(3),
        Model::new("scan_meets_an_exit", 2, scan_meets_an_exit::<B>).bounded(3),
        Model::new("scan_meets_a_note", 2, scan_meets_a_note::<B>).bounded(3),
        Model::new("scan_meets_what_was_put_off", 2, scan_meets_what_was_put_off::<B>).bounded(3),
    ]
}

/// The scan can come at any point of a real worker's batch of two cards. The second scan must find
/// the first one's roots again.
fn scan_meets_a_worker<B: Barrier>(defer_young: bool) -> Verdict {
    let mut scene = Scene::<B>::young(&Options { defer_young, ..options() });
    let mut mutator = scene.mutator_holding(0, 1);
    enter(&mut mutator, |running| scene.store(running, 2, 1));
    drop(mutator);
    scene.pipeline.add_worker().map_err(|error| error.to_string())?;
    let first = scene.scan_roots(ALL_YOUNG);
    scene.pipeline.core.stop_workers();
    first.and(scene.scan_roots(ALL_YOUNG)).and(scene.drain())
}

/// The same, with the batch in the hands of a mutator, which then stores to a scanned card.
fn scan_meets_an_assist<B: Barrier>() -> Verdict {
    let scene = Arc::new(Scene::<B>::young(&Options { buffer: 2, ..options() }));
    let mut mutator = scene.pipeline.mutator();
    let pauser = enter(&mut mutator, |running| {
        scene.store(running, 0, 1);
        scene.store(running, 2, 1);
        let pauser = scene.spawn(|scene| scene.scan_roots(ALL_YOUNG));
        running.poll();
        scene.store(running, 1, 2);
        pauser
    });
    join(pauser).and(scene.scan_roots(ALL_YOUNG))
}

/// A parked handle, with its buffer, is dropped in the middle of the scan.
fn scan_meets_an_exit<B: Barrier>() -> Verdict {
    let scene = Arc::new(Scene::<B>::young(&options()));
    let mutator = scene.mutator_holding(0, 1);
    let exit = scene.spawn(|_| drop(mutator));
    let verdict = scene.scan_roots(ALL_YOUNG);
    join(exit);
    verdict.and(scene.drain())
}

/// The scan can find the note in the queue, with a real worker, or in the sets.
fn scan_meets_a_note<B: Barrier>() -> Verdict {
    let mut scene = Scene::<B>::young(&options());
    drop(mutator_with_a_note(&scene));
    scene.pipeline.add_worker().map_err(|error| error.to_string())?;
    scene.scan_roots(ALL_YOUNG)
}

/// A scan for region 1 puts off a reference into region 2. A scan for that region then races the
/// worker that is to insert it.
fn scan_meets_what_was_put_off<B: Barrier>() -> Verdict {
    let mut scene = Scene::<B>::young(&Options { backlog: None, ..options() });
    scene.queue(2, 2);
    scene.pipeline.add_worker().map_err(|error| error.to_string())?;
    scene.scan_roots(&[1]).and(scene.scan_roots(&[2]))
}
