//! Inserts racing inside a remembered set, with no pipeline to order them.
//!
//! Under loom `card-set` holds one card inline and a quarter of a region's in an array, and has two
//! buckets, so that eight cards take it through all its containers. `adaptive` has its real sizes.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::scene::join;
use super::{Model, Verdict};
use crate::Options;
use crate::heap::{Card, Geometry, Region};
use crate::remset::{ADAPTIVE, CARD_SET, Entry, RegionSet, RemSet, Strategy};
use crate::sync::thread;

/// Cards, each with its target.
type Batch = Vec<(u32, u32)>;

#[derive(Clone)]
struct Race {
    geometry: Geometry,
    /// Inserted and cleared first, so that the sets reuse memory that is not zero.
    cleared: Batch,
    held: Batch,
    racing: [Batch; 2],
    budget: Option<usize>,
}

pub(super) fn models(strategy: Strategy) -> Vec<Model> {
    let geometry = Geometry::new(32, 4, 3).expect("the geometry is valid");
    let race = |held: &[_], racing: [&[_]; 2]| Race {
        geometry,
        cleared: Vec::new(),
        held: held.to_vec(),
        racing: racing.map(<[_]>::to_vec),
        budget: None,
    };
    let three = [(0, 1), (1, 1), (2, 1)];
    let mut races = vec![
        ("first_inserts_race", race(&[], [&[(0, 1)], &[(1, 1)]])),
        ("inserts_share_a_word", race(&three[..2], [&[(2, 1)], &[(3, 1)]])),
        ("inserts_race_growth", race(&three[..1], [&[(1, 1)], &[(1, 1), (2, 1)]])),
        ("inserts_race_a_new_table", race(&three[..1], [&[(0, 2)], &[(1, 1), (1, 2)]])),
        (
            "inserts_race_coarsening",
            Race { budget: Some(0), ..race(&three, [&[(3, 1)], &[(0, 2), (3, 1)]]) },
        ),
    ];
    if strategy.name() == ADAPTIVE.name() {
        races.extend(steps_of_adaptive());
    }
    let is_card_set = strategy.name() == CARD_SET.name();
    if is_card_set {
        let reusing = |race| Race { cleared: vec![(0, 1), (1, 1), (4, 1)], ..race };
        let within = |region_size, regions, race| Race {
            geometry: Geometry::new(region_size, 4, regions).expect("the geometry is valid"),
            ..race
        };
        races.extend([
            ("an_array_gains_a_card_twice", within(64, 3, race(&three[..2], [&[(2, 1)]; 2]))),
            // Cards 3 and 19 have one offset.
            (
                "an_array_changes_regions",
                race(&[(0, 1), (1, 1), (19, 1)], [&[(2, 1), (20, 1)], &[(3, 1)]]),
            ),
            ("a_howl_is_reused", reusing(race(&three[..2], [&[(2, 1)], &[(4, 1)]]))),
            ("a_table_is_reused", reusing(race(&[], [&[(2, 1)], &[(3, 1)]]))),
            // The second growth links the node of card 8 to that of card 40.
            (
                "a_chain_gains_a_node",
                within(32, 6, race(&[(8, 3)], [&[(40, 3), (16, 3)], &[(3, 3)]])),
            ),
            ("an_array_is_reused", race(&three[..2], [&[(2, 1), (4, 1), (5, 1)], &[(3, 1)]])),
            ("a_chain_is_relinked", race(&three[..1], [&[(16, 1)], &[(1, 1), (16, 1)]])),
        ]);
    }
    let model = |(name, race): (_, Race)| {
        let model = Model::new(name, 2, move || race.play(strategy));
        if is_card_set { model.bounded(2) } else { model }
    };
    races.into_iter().map(model).collect()
}

/// In each, the first insert to come takes a step of growth. One thread's cards ascend, and the
/// other's do not.
fn steps_of_adaptive() -> [(&'static str, Race); 6] {
    let geometry = Geometry::new(8192, 4, 100).expect("the geometry is valid");
    let race = |targets: u32, cards: u32, target| Race {
        geometry,
        cleared: Vec::new(),
        held: (10..10 + cards).flat_map(|card| (1..=targets).map(move |it| (card, it))).collect(),
        racing: [vec![(200, target), (201, target)], vec![(202, target), (10, 1), (5, target)]],
        budget: None,
    };
    [
        ("inline_cards_become_an_array", race(1, 3, 1)),
        ("an_array_doubles", race(1, 32, 1)),
        ("an_array_becomes_a_bitmap", race(1, 64, 1)),
        // The table has the second container first, so the two change places.
        (
            "blocks_move",
            Race {
                held: [race(1, 32, 1).held, vec![(50, 2), (51, 2), (52, 2), (53, 2)]].concat(),
                ..race(1, 0, 1)
            },
        ),
        ("a_table_grows", race(4, 1, 99)),
        ("a_table_becomes_direct", race(8, 1, 99)),
    ]
}

impl Race {
    fn play(&self, strategy: Strategy) -> Verdict {
        let geometry = self.geometry;
        let options = Options {
            remset: strategy,
            shards: 2,
            remset_budget: self.budget,
            ..Options::default()
        };
        let mut sets = options.build_sets(geometry).map_err(|error| error.to_string())?;
        if !self.cleared.is_empty() {
            sets.insert(&entries(&self.cleared));
            sets.settle();
            sets.clear(&RegionSet::new(geometry, geometry.all_regions()));
        }
        let mut sets = Arc::new(sets);
        sets.insert(&entries(&self.held));
        let other = {
            let (sets, batch) = (Arc::clone(&sets), entries(&self.racing[1]));
            thread::spawn(move || sets.insert(&batch))
        };
        sets.insert(&entries(&self.racing[0]));
        join(other);
        let sets = Arc::get_mut(&mut sets).expect("the other thread has ended");
        sets.settle();
        self.judge(&read_all(&**sets, geometry), strategy.coarsens() && self.budget.is_some())
    }

    fn judge(&self, held: &[Entry], may_be_coarse: bool) -> Verdict {
        let inserted: BTreeSet<Entry> =
            [&self.held, &self.racing[0], &self.racing[1]].into_iter().flat_map(entries).collect();
        if let Some(lost) = inserted.iter().find(|entry| !held.contains(entry)) {
            return Err(format!("an entry is lost: {lost:?} is not in {held:?}"));
        }
        if held.len() > inserted.len() && !may_be_coarse {
            return Err(format!("the sets hold more than was inserted: {held:?}"));
        }
        Ok(())
    }
}

fn entries(batch: &Batch) -> Vec<Entry> {
    batch.iter().map(|&(card, target)| Entry { card: Card(card), target: Region(target) }).collect()
}

fn read_all(sets: &dyn RemSet, geometry: Geometry) -> Vec<Entry> {
    let mut held = Vec::new();
    sets.read(&RegionSet::new(geometry, geometry.all_regions()), &mut |entry| held.push(entry));
    held
}
