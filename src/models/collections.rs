//! Collections, region reuse and marking, against mutators and workers.
//!
//! A region holds two nodes. Each model ends with the collector's own check of the whole heap.

use std::sync::Arc;

use super::scene::{join, options};
use super::{Model, Verdict};
use crate::barrier::Barrier;
use crate::collect::{Collection, Collector, Config, Object, Root, Scope, Shape, Track};
use crate::sync::thread::{self, JoinHandle};
use crate::whitebox::Phase;
use crate::{Error, Options, Result};

const REGION: u64 = 32;
const NODE: Shape = Shape::new(1, 4);

/// Humongous, in one region.
const TABLE: Shape = Shape::reference_array(4);
const BLOB: Shape = Shape::byte_array(16);

pub(super) fn models<B: Barrier>() -> Vec<Model> {
    let model = |name, play: fn() -> Result<()>| {
        Model::new(name, 2, move || -> Verdict { play().map_err(|error| error.to_string()) })
            .bounded(2)
    };
    let mut models = vec![
        model("collection_races_a_store", collection_races_a_store::<B>),
        model("young_region_is_reused", young_region_is_reused::<B>),
        model("card_outlives_its_region", card_outlives_its_region::<B>),
        model("field_publishes_an_object", || publishes::<B>(Way::Store)),
        model("exchange_publishes_an_object", || publishes::<B>(Way::Exchange)),
        model("copy_publishes_an_object", || publishes::<B>(Way::Copy)),
        model("root_publishes_an_object", || publishes::<B>(Way::Root)),
        model("pause_follows_an_allocation", pause_follows_an_allocation::<B>),
        model("array_copy_races_a_store", array_copy_races_a_store::<B>),
        model("store_races_marking", || store_races_marking::<B>(false)),
        model("exit_races_marking", || store_races_marking::<B>(true)),
        model("full_satb_buffer_races_marking", full_satb_buffer_races_marking::<B>),
        model("reclaim_races_marking", reclaim_races_marking::<B>),
    ];
    if !B::YOUNG_ONLY {
        models.push(model("store_races_tracking", store_races_tracking::<B>));
        models.push(model("tracking_begins_in_a_scope", tracking_begins_in_a_scope::<B>));
    }
    models
}

struct Stage<B: Barrier>(Arc<Collector<B>>);

impl<B: Barrier> Stage<B> {
    fn new(regions: u64, refiners: usize) -> Result<Self> {
        Self::tracking(if B::YOUNG_ONLY { Track::Young } else { Track::All }, regions, refiners)
    }

    fn tracking(track: Track, regions: u64, refiners: usize) -> Result<Self> {
        let config = Config {
            heap_size: regions * REGION,
            young_size: 3 * REGION,
            region_size: REGION,
            card_size: REGION / 2,
            pipeline: Options { refiners, ..options() },
            track,
        };
        Collector::new(&config).map(Arc::new).map(Self)
    }

    fn spawn(&self, work: impl FnOnce(&Self) -> Result<()> + 'static) -> JoinHandle<Result<()>> {
        let stage = Self(Arc::clone(&self.0));
        thread::spawn(move || work(&stage))
    }

    fn run<R>(&self, work: impl FnOnce(&mut Scope<'_, B>) -> Result<R>) -> Result<R> {
        self.0.mutator().enter(work)
    }

    fn allocate(&self, shape: Shape) -> Result<Root> {
        self.run(|scope| scope.allocate(shape).map(|(object, scope)| scope.root(Some(object))))
    }

    /// Stores a new object into the last field of `holder`.
    fn attach(&self, holder: &Root, shape: Shape) -> Result<()> {
        self.run(|scope| {
            let (object, scope) = scope.allocate(shape)?;
            let holder = held(scope, holder);
            scope.store(holder, scope.shape(holder).references() - 1, Some(object));
            Ok(())
        })
    }
}

fn held<'s, B: Barrier>(scope: &'s Scope<'_, B>, root: &Root) -> Object<'s> {
    root.get(scope).expect("the model's roots are not null")
}

/// The young object's only reference is under a card that is pending, or not yet stored.
fn collection_races_a_store<B: Barrier>() -> Result<()> {
    let stage = Stage::<B>::new(4, 0)?;
    let table = stage.allocate(TABLE)?;
    let collection = stage.spawn(|stage| stage.0.collect(Collection::Young));
    let stored = stage.attach(&table, NODE);
    join(collection).and(stored).and(stage.0.verify())
}

/// Two young regions are freed, by either thread, and one becomes the end of an array.
fn young_region_is_reused<B: Barrier>() -> Result<()> {
    let stage = Stage::<B>::new(4, 0)?;
    stage.run(|scope| (0..3).try_for_each(|_| scope.allocate(NODE).map(drop)))?;
    let collection = stage.spawn(|stage| stage.0.collect(Collection::Young));
    let array = stage.allocate(Shape::reference_array(20));
    join(collection)?;
    let array = array?;
    stage.attach(&array, NODE)?;
    stage.0.verify()
}

/// A worker has a card of an array that is reclaimed, and data takes the array's place.
fn card_outlives_its_region<B: Barrier>() -> Result<()> {
    let stage = Stage::<B>::new(4, 1)?;
    stage.attach(&stage.allocate(TABLE)?, NODE)?;
    stage.0.collect(Collection::Young)?;
    stage.run(|scope| {
        let (blob, scope) = scope.allocate(BLOB)?;
        scope.write(blob, 3, u32::MAX);
        Ok(())
    })?;
    stage.0.verify()
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Store,
    Exchange,
    Copy,
    Root,
}

/// Whoever finds an object in a new region sees its header and that region's young cards.
fn publishes<B: Barrier>(way: Way) -> Result<()> {
    let stage = Stage::<B>::new(4, 0)?;
    let (table, shared) = (stage.allocate(TABLE)?, stage.0.root());
    let mut mutator = stage.0.mutator();
    let (seen, publisher) = mutator.enter(|scope| {
        let roots = (table.clone(), shared.clone());
        let publisher = stage.spawn(move |stage| publish(stage, way, &roots.0, &roots.1));
        if way == Way::Copy {
            scope.copy(&table, 0..1, &table, 1);
        }
        let table = held(scope, &table);
        let found = match way {
            Way::Store => scope.load(table, 0),
            Way::Exchange => scope.compare_exchange(table, 0, None, None).err().flatten(),
            Way::Copy => scope.load(table, 1),
            Way::Root => shared.get(scope),
        };
        let seen = found.map(|node| scope.shape(node));
        if let (Some(node), Some(NODE)) = (found, seen) {
            scope.store(node, 0, Some(table));
        }
        Ok((seen, publisher))
    })?;
    join(publisher)?;
    if seen.is_some_and(|shape| shape != NODE) {
        return Err(Error::Corrupt("an object is seen before its header".to_owned()));
    }
    stage.0.verify()
}

fn publish<B: Barrier>(stage: &Stage<B>, way: Way, table: &Root, shared: &Root) -> Result<()> {
    stage.run(|scope| {
        let (node, scope) = scope.allocate(NODE)?;
        match way {
            Way::Store | Way::Copy => scope.store(held(scope, table), 0, Some(node)),
            Way::Exchange => scope
                .compare_exchange(held(scope, table), 0, None, Some(node))
                .expect("the other thread stores only null"),
            Way::Root => shared.set(scope, Some(node)),
        }
        Ok(())
    })
}

/// A full collection may promote a new object at any poll, before or after its first store.
fn pause_follows_an_allocation<B: Barrier>() -> Result<()> {
    let stage = Stage::<B>::new(4, 0)?;
    let table = stage.allocate(TABLE)?;
    let (stored, collection) = stage.run(|scope| {
        let collection = stage.spawn(|stage| stage.0.collect(Collection::Full));
        let (node, scope) = scope.allocate(NODE)?;
        scope.store(node, 0, table.get(scope));
        Ok((scope.root(Some(node)), collection))
    })?;
    let outcome = join(collection).and(stage.0.verify());
    drop(stored);
    outcome
}

/// A copy's source is all null as it begins, and it may yet carry a young object.
fn array_copy_races_a_store<B: Barrier>() -> Result<()> {
    let stage = Stage::<B>::new(5, 0)?;
    let (from, to) = (stage.allocate(TABLE)?, stage.allocate(TABLE)?);
    let copier = stage.run(|scope| {
        let (node, scope) = scope.allocate(NODE)?;
        let source = from.clone();
        let to = to.clone();
        let copier = stage.spawn(move |stage| {
            stage.run(|scope| {
                scope.copy(&source, 2..4, &to, 1);
                Ok(())
            })
        });
        scope.store(held(scope, &from), 3, Some(node));
        Ok(copier)
    })?;
    join(copier).and(stage.0.verify())
}

/// A mutator moves an object's only reference into a root, which marking has read already. Beside
/// its holder lies a dead node, whose own object is freed. The mutator then polls, or exits.
fn store_races_marking<B: Barrier>(exits: bool) -> Result<()> {
    let stage = Stage::<B>::new(5, 0)?;
    let (holder, dying) = (stage.allocate(NODE)?, stage.allocate(NODE)?);
    stage.attach(&holder, BLOB)?;
    stage.attach(&dying, BLOB)?;
    stage.0.collect(Collection::Full)?;
    drop(dying);
    stage.0.whitebox().run_marking_to(Phase::Started)?;

    let mut mutator = stage.0.mutator();
    let (_moved, marker) = mutator.enter(|scope| {
        let marker = stage.spawn(|stage| stage.0.whitebox().run_marking_to(Phase::Idle));
        let moved = scope.root(scope.load(held(scope, &holder), 0));
        scope.store(held(scope, &holder), 0, None);
        if !exits {
            scope.poll();
        }
        Ok((moved, marker))
    })?;
    if exits {
        drop(mutator);
    }
    join(marker).and(stage.0.verify())
}

/// The same for two objects, which fill the SATB buffer and the queue. So the mutator marks them,
/// unless the marker is quicker.
fn full_satb_buffer_races_marking<B: Barrier>() -> Result<()> {
    let stage = Stage::<B>::new(5, 0)?;
    let holders = [stage.allocate(NODE)?, stage.allocate(NODE)?];
    holders.iter().try_for_each(|holder| stage.attach(holder, BLOB))?;
    stage.0.whitebox().run_marking_to(Phase::Started)?;
    let (_moved, marker) = stage.run(|scope| {
        let marker = stage.spawn(|stage| stage.0.whitebox().run_marking_to(Phase::Idle));
        let moved = holders.each_ref().map(|holder| {
            let moved = scope.root(scope.load(held(scope, holder), 0));
            scope.store(held(scope, holder), 0, None);
            moved
        });
        Ok((moved, marker))
    })?;
    join(marker).and(stage.0.verify())
}

/// An old region becomes a candidate and has its set built, as a mutator stores a reference to it
/// and a drain refines that. A mixed collection then trusts the set.
fn store_races_tracking<B: Barrier>() -> Result<()> {
    let stage = Stage::<B>::tracking(Track::Candidates, 4, 0)?;
    let (table, node, dying) =
        (stage.allocate(TABLE)?, stage.allocate(NODE)?, stage.allocate(NODE)?);
    stage.0.collect(Collection::Full)?;
    drop(dying);
    let store = |field| {
        stage.run(|scope| {
            scope.store(held(scope, &table), field, node.get(scope));
            Ok(())
        })
    };
    store(3)?;
    stage.0.whitebox().run_marking_to(Phase::Traced)?;
    let marker = stage.spawn(|stage| stage.0.whitebox().run_marking_to(Phase::Idle));
    let refined = store(0).and_then(|()| stage.0.whitebox().drain().map(drop));
    join(marker).and(refined).and(stage.0.verify())?;
    stage.0.collect(Collection::Mixed)?;
    if stage.0.totals().mixed == 0 {
        return Err(Error::Corrupt("no region was a candidate".to_owned()));
    }
    stage.0.verify()
}

/// The same, by a mutator that stays in its scope. Before the pause that begins tracking, a
/// barrier may pass over its stores, and the scan for the set must find them. After it, none may.
fn tracking_begins_in_a_scope<B: Barrier>() -> Result<()> {
    let stage = Stage::<B>::tracking(Track::Candidates, 4, 0)?;
    let (table, node, dying) =
        (stage.allocate(TABLE)?, stage.allocate(NODE)?, stage.allocate(NODE)?);
    stage.0.collect(Collection::Full)?;
    drop(dying);
    stage.0.whitebox().run_marking_to(Phase::Traced)?;
    let marker = stage.run(|scope| {
        let marker = stage.spawn(|stage| stage.0.whitebox().run_marking_to(Phase::Idle));
        for field in [3, 0] {
            scope.poll();
            scope.store(held(scope, &table), field, node.get(scope));
        }
        Ok(marker)
    })?;
    join(marker).and(stage.0.verify())
}

/// Nothing refers to an array any more, but marking has no other way to the node in it.
fn reclaim_races_marking<B: Barrier>() -> Result<()> {
    let stage = Stage::<B>::new(4, 0)?;
    let table = stage.allocate(TABLE)?;
    stage.attach(&table, NODE)?;
    stage.0.whitebox().run_marking_to(Phase::Started)?;
    let _node = stage.run(|scope| Ok(scope.root(scope.load(held(scope, &table), 3))))?;
    drop(table);
    let marker = stage.spawn(|stage| stage.0.whitebox().run_marking_to(Phase::Idle));
    let collected = stage.0.collect(Collection::Young);
    join(marker).and(collected).and(stage.0.verify())
}
