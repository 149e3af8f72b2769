//! What is particular to one strategy. The conformance suite covers what they share.

use cardmark::Options;
use cardmark::heap::{Card, Geometry, Region};
use cardmark::remset::{self, Entry, RegionSet};

#[test]
fn a_budget_coarsens_adaptive_to_a_superset_and_bounds_its_bitmaps() {
    let geometry = Geometry::new(1 << 20, 512, 64).unwrap();
    let entries: Vec<Entry> = (0..geometry.cards() as u32)
        .step_by(256)
        .flat_map(|card| {
            (0..64).map(move |target| Entry { card: Card(card), target: Region(target) })
        })
        .collect();
    let fill = |strategy, budget| {
        let mut options = Options::default();
        (options.remset, options.remset_budget) = (strategy, budget);
        let mut sets = options.build_sets(geometry).unwrap();
        sets.insert(&entries);
        sets.settle();
        let mut held = Vec::new();
        sets.read(&RegionSet::new(geometry, (0..64).map(Region)), &mut |entry| held.push(entry));
        held.sort();
        (held, sets.bytes())
    };
    let (exact, exact_bytes) = fill(remset::ADAPTIVE, None);
    assert_eq!(exact, entries);
    let (coarse, coarse_bytes) = fill(remset::ADAPTIVE, Some(128 << 10));
    assert!(coarse.len() > entries.len());
    assert!(entries.iter().all(|entry| coarse.binary_search(entry).is_ok()));
    assert!(coarse_bytes < exact_bytes / 4, "{coarse_bytes} of {exact_bytes}");
    assert_eq!(fill(remset::BITMAP, Some(0)).0, entries, "other sets stay exact");
}

#[test]
fn dashmap_names_the_shard_counts_that_it_takes() {
    let mut options = Options::default();
    (options.remset, options.shards) = (remset::DASHMAP, 3);
    let error = options.build_sets(Geometry::new(1024, 128, 2).unwrap()).err().unwrap();
    assert_eq!(error.to_string(), "dashmap needs a power of two from 2 for its shards, not 3");
}
