//! What is particular to one strategy. The conformance suite covers what they share.

use cardmark::Options;
use cardmark::heap::{Card, Geometry, Region};
use cardmark::remset::{self, Entry, RegionSet};

#[test]
fn a_budget_coarsens_adaptive_to_a_superset_and_bounds_its_bitmaps() {
    let geometry = Geometry::new(1 << 20, 512, 16).unwrap();
    let entries: Vec<Entry> = (0..geometry.cards() as u32)
        .step_by(16)
        .flat_map(|card| {
            (0..16).map(move |target| Entry { card: Card(card), target: Region(target) })
        })
        .collect();
    let fill = |strategy, budget| {
        let mut options = Options::default();
        (options.remset, options.remset_budget) = (strategy, budget);
        let mut sets = options.build_sets(geometry).unwrap();
        sets.insert(&entries);
        sets.settle();
        let mut held = Vec::new();
        sets.read(&RegionSet::new(geometry, (0..16).map(Region)), &mut |entry| held.push(entry));
        held.sort();
        (held, sets.bytes())
    };
    let (exact, exact_bytes) = fill(remset::ADAPTIVE, None);
    assert_eq!(exact, entries);
    let (coarse, coarse_bytes) = fill(remset::ADAPTIVE, Some(8 << 10));
    assert!(coarse.len() > entries.len());
    assert!(entries.iter().all(|entry| coarse.binary_search(entry).is_ok()));
    assert!(coarse_bytes < exact_bytes / 4, "{coarse_bytes} of {exact_bytes}");
    assert_eq!(fill(remset::BITMAP, Some(0)).0, entries, "other sets stay exact");
}

#[test]
fn card_set_is_exact_until_a_budget_makes_it_coarsen_as_hotspot_does() {
    let geometry = Geometry::new(1 << 20, 512, 2).unwrap();
    // A bucket has 512 cards, and a region 2,048.
    for (cards, budget, held) in [
        (461, None, 461),
        (460, Some(0), 460),
        (461, Some(0), 512),
        (461, Some(1 << 20), 461),
        (1900, Some(0), 2048),
    ] {
        let mut options = Options::default();
        (options.remset, options.remset_budget) = (remset::CARD_SET, budget);
        let (sets, target) = (options.build_sets(geometry).unwrap(), Region(1));
        sets.insert(&Vec::from_iter((0..cards).map(|card| Entry { card: Card(card), target })));
        let mut count = 0;
        sets.read(&RegionSet::new(geometry, [target]), &mut |_| count += 1);
        assert_eq!(count, held, "{cards} cards with a budget of {budget:?}");
    }
}

/// Each size of container, filled in order and out of it, with repeats both at once and later.
#[test]
fn adaptive_finds_every_repeat_and_reuses_what_is_cleared() {
    let geometry = Geometry::new(1 << 20, 512, 300).unwrap();
    let young = RegionSet::new(geometry, (1..70).map(Region));
    for stride in [1, 37] {
        let mut sets = Options::default().build_sets(geometry).unwrap();
        let (mut entries, mut bytes) = (Vec::new(), Vec::new());
        for index in 0..70 {
            let card = Card(index * stride % 71);
            entries.extend((index + 1..=70).map(|target| Entry { card, target: Region(target) }));
        }
        for round in 0..8 {
            let twice = Vec::from_iter(entries.iter().flat_map(|&entry| [entry; 2]));
            let kept = if round == 0 { 0 } else { 70 };
            assert_eq!(sets.insert(&twice).duplicates, entries.len() + kept);
            assert_eq!(sets.insert(&entries).duplicates, entries.len());
            sets.settle();
            let mut held = Vec::new();
            sets.read(&RegionSet::new(geometry, (0..300).map(Region)), &mut |it| held.push(it));
            assert!(held.len() == entries.len() && entries.iter().all(|it| held.contains(it)));
            sets.clear(&young);
            bytes.push(sets.bytes());
        }
        assert!(bytes[7] <= bytes[1] + 256, "{bytes:?}");
    }
}

#[test]
fn dashmap_names_the_shard_counts_that_it_takes() {
    let mut options = Options::default();
    (options.remset, options.shards) = (remset::DASHMAP, 3);
    let error = options.build_sets(Geometry::new(1024, 128, 2).unwrap()).err().unwrap();
    assert_eq!(error.to_string(), "dashmap needs a power of two from 2 for its shards, not 3");
}

#[test]
fn a_visitor_may_read_the_sets_again() {
    let geometry = Geometry::new(1024, 128, 2).unwrap();
    let targets = RegionSet::new(geometry, [Region(1)]);
    for &strategy in remset::ALL {
        let mut options = Options::default();
        options.remset = strategy;
        let (mut sets, mut visits) = (options.build_sets(geometry).unwrap(), 0);
        sets.insert(&[0, 1].map(|card| Entry { card: Card(card), target: Region(1) }));
        sets.settle();
        sets.read(&targets, &mut |_| sets.read(&targets, &mut |_| visits += 1));
        assert_eq!(visits, 4, "{strategy:?}");
    }
}

#[test]
fn adaptive_is_exact_again_once_clearing_brings_it_under_its_budget() {
    let geometry = Geometry::new(1 << 20, 512, 64).unwrap();
    let mut options = Options::default();
    options.remset_budget = Some(32 << 10);
    let mut sets = options.build_sets(geometry).unwrap();
    let mut fill = |source: u32, kept: u32| {
        let cards = (0..100).map(|card| Card(source << 11 | card));
        let targets = |card| (0..64).map(move |target| Entry { card, target: Region(target) });
        sets.insert(&Vec::from_iter(cards.flat_map(targets)));
        sets.settle();
        let (mut held, last) = (0, RegionSet::new(geometry, [Region(63)]));
        sets.read(&last, &mut |it| held += u32::from(geometry.region_of(it.card).0 == source));
        sets.clear(&RegionSet::new(geometry, (kept..64).map(Region)));
        held
    };
    let held = [fill(0, 64), fill(1, 64), fill(2, 1), fill(3, 0), fill(4, 0)];
    assert_eq!((held[2], held[3], held[4]), (2048, 100, 100));
}
