//! Inserts racing inside a remembered set, with no pipeline to order them.
//!
//! Under loom `adaptive` holds one card inline and starts with a table for one container, so a
//! second card grows the container and a second target grows the table.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::scene::join;
use super::{Model, Verdict};
use crate::Options;
use crate::heap::{Card, Geometry, Region};
use crate::remset::{Entry, RegionSet, RemSet, Strategy};
use crate::sync::thread;

/// Cards of region 0, each with its target.
type Batch = &'static [(u32, u32)];

#[derive(Clone, Copy)]
struct Race {
    held: Batch,
    racing: [Batch; 2],
    budget: Option<usize>,
}

pub(super) fn models(strategy: Strategy) -> Vec<Model> {
    let model = |name, held, racing, budget| {
        Model::new(name, 2, move || Race { held, racing, budget }.play(strategy))
    };
    vec![
        model("first_inserts_race", &[], [&[(0, 1)], &[(1, 1)]], None),
        model("inserts_share_a_word", &[(0, 1), (1, 1)], [&[(2, 1)], &[(3, 1)]], None),
        model("inserts_race_growth", &[(0, 1)], [&[(1, 1)], &[(1, 1), (2, 1)]], None),
        model("inserts_race_a_new_table", &[(0, 1)], [&[(0, 2)], &[(1, 1), (1, 2)]], None),
        model("inserts_race_coarsening", &[(0, 1)], [&[(1, 1)], &[(0, 2), (1, 2)]], Some(0)),
    ]
}

impl Race {
    fn play(self, strategy: Strategy) -> Verdict {
        let geometry = Geometry::new(16, 4, 3).expect("the geometry is valid");
        let options = Options {
            remset: strategy,
            shards: 2,
            remset_budget: self.budget,
            ..Options::default()
        };
        let mut sets = Arc::new(options.build_sets(geometry).map_err(|error| error.to_string())?);
        sets.insert(&entries(self.held));
        let other = {
            let sets = Arc::clone(&sets);
            thread::spawn(move || sets.insert(&entries(self.racing[1])))
        };
        sets.insert(&entries(self.racing[0]));
        join(other);
        let sets = Arc::get_mut(&mut sets).expect("the other thread has ended");
        sets.settle();
        self.judge(&read_all(&**sets, geometry), strategy.coarsens() && self.budget.is_some())
    }

    fn judge(self, held: &[Entry], may_be_coarse: bool) -> Verdict {
        let inserted: BTreeSet<Entry> =
            [self.held, self.racing[0], self.racing[1]].into_iter().flat_map(entries).collect();
        if let Some(lost) = inserted.iter().find(|entry| !held.contains(entry)) {
            return Err(format!("an entry is lost: {lost:?} is not in {held:?}"));
        }
        if held.len() > inserted.len() && !may_be_coarse {
            return Err(format!("the sets hold more than was inserted: {held:?}"));
        }
        Ok(())
    }
}

fn entries(batch: Batch) -> Vec<Entry> {
    batch.iter().map(|&(card, target)| Entry { card: Card(card), target: Region(target) }).collect()
}

fn read_all(sets: &dyn RemSet, geometry: Geometry) -> Vec<Entry> {
    let mut held = Vec::new();
    sets.read(&RegionSet::new(geometry, geometry.all_regions()), &mut |entry| held.push(entry));
    held
}
