//! Each workload stores what its description says.

use std::collections::{BTreeMap, BTreeSet};

use super::log::WriteLog;
use super::*;

pub(super) const SHAPE: Shape = Shape { mutators: 2, ..Shape::DEFAULT };

fn named(name: &str, shape: &Shape) -> Workload {
    (ALL.iter().find(|recipe| recipe.name == name).unwrap().build)(shape).unwrap()
}

/// Each mutator's stores, as slot and value addresses.
fn stores_of(workload: &Workload, stores: u64) -> Vec<Vec<(u64, Option<u64>)>> {
    let address = |word| workload.geometry.address_of(word);
    let play = |mut share: Share<'_>| {
        let mut stores = Vec::new();
        while let Some(block) = share.next_block() {
            match block {
                Block::Stores(writes) => stores.extend(writes.iter().map(|write| {
                    (
                        address(write.slot.0),
                        (!write.value.is_null()).then(|| address(write.value.0)),
                    )
                })),
                Block::Copy { to, .. } => {
                    stores.extend(to.iter().map(|slot| (address(slot.0), None)))
                }
            }
        }
        stores
    };
    workload.shares(stores).into_iter().map(play).collect()
}

fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> usize {
    BTreeSet::from_iter(items).len()
}

#[test]
fn every_workload_makes_exactly_the_stores_asked_for_and_repeats_them() {
    for recipe in ALL {
        let workload = (recipe.build)(&Shape { mutators: 3, ..SHAPE }).unwrap();
        let stores = stores_of(&workload, 10_001);
        assert_eq!(stores.iter().map(Vec::len).sum::<usize>(), 10_001, "{}", recipe.name);
        assert_eq!(stores, stores_of(&workload, 10_001), "{}", recipe.name);
    }
}

#[test]
fn hot_mutators_keep_to_their_own_line_of_cards() {
    for (mutator, stores) in stores_of(&named("hot", &SHAPE), 100_000).iter().enumerate() {
        assert!(distinct(stores.iter().map(|store| store.0)) > 4090);
        assert_eq!(distinct(stores.iter().map(|store| store.1)), 1024);
        assert!(stores.iter().all(|store| store.0 / 512 / 32 == 4 * mutator as u64));
    }
}

#[test]
fn mixed_scatters_one_store_in_256_and_never_the_same_ones() {
    let stores = &stores_of(&named("mixed", &SHAPE), 512_000)[0];
    let scattered: Vec<_> =
        stores.iter().map(|store| store.0).filter(|&slot| slot >= 1 << 20).collect();
    assert_eq!((scattered.len(), distinct(&scattered)), (1000, 1000));
}

#[test]
fn false_sharing_shares_a_line_but_no_card() {
    let stores = stores_of(&named("false-sharing", &SHAPE), 20_000);
    let cards =
        |mutator: usize| BTreeSet::from_iter(stores[mutator].iter().map(|store| store.0 / 512));
    assert_eq!((cards(0), cards(1)), ((0..32).collect(), (32..64).collect()));
}

#[test]
fn popular_sends_nine_values_in_ten_to_one_region() {
    let stores = &stores_of(&named("popular", &SHAPE), 200_000)[0];
    let popular = stores.iter().filter(|store| store.1.unwrap() < 1 << 20).count();
    assert!((89_500..90_600).contains(&popular), "{popular}");
}

#[test]
fn sources_and_targets_are_counts_of_regions() {
    for name in ["scatter", "mesh", "zipf"] {
        let shape = Shape { sources: Some(5), targets: Some(3), skew: Some(0.0), ..SHAPE };
        let stores = &stores_of(&named(name, &shape), 20_000)[0];
        assert_eq!(distinct(stores.iter().map(|store| store.0 >> 20)), 5, "{name}");
        assert_eq!(distinct(stores.iter().map(|store| store.1.unwrap() >> 20)), 3, "{name}");
    }
}

#[test]
fn zipf_ranks_have_their_exact_shares() {
    let (ranks, draws) = (1 << 20, 1 << 20);
    let zipf = zipf::Zipf::new(ranks, 0.99);
    let mut counts = BTreeMap::<u32, u32>::new();
    for random in (0..=u32::MAX).step_by(1 << 12) {
        *counts.entry(zipf.draw(random)).or_default() += 1;
    }
    let weight = |ranks: std::ops::Range<u32>| {
        ranks.map(|rank| f64::from(rank + 1).powf(-0.99)).sum::<f64>()
    };
    for part in [0..1, 1..2, 9..10, 100..1000, ranks / 2..ranks] {
        let share = f64::from(counts.range(part.clone()).map(|count| count.1).sum::<u32>())
            / f64::from(draws);
        let ratio = share / (weight(part.clone()) / weight(0..ranks));
        assert!((0.98..1.02).contains(&ratio), "{part:?}: {ratio}");
    }
    for exponent in [0.0, 3.0, 100.0] {
        assert!(zipf::Zipf::new(7, exponent).draw(u32::MAX) < 7);
    }
}

#[test]
fn a_trace_is_dealt_by_thread_and_spare_mutators_repeat_it() {
    let json = r#"{"region_size":64,"card":4,"kinds":["old"],"writes":[[0,null,5],[4,null,2],[8,null,5]]}"#;
    let log = WriteLog::read(json.as_bytes()).unwrap();
    let slots = |mutators, stores| {
        let stores = stores_of(&trace::build(&log, &Shape { mutators, ..SHAPE }).unwrap(), stores);
        Vec::from_iter(
            stores.iter().map(|stores| Vec::from_iter(stores.iter().map(|store| store.0))),
        )
    };
    assert_eq!(slots(1, 4), [[0, 4, 8, 0]]);
    assert_eq!(slots(2, 3), [vec![4], vec![0, 8]]);
    assert_eq!(slots(4, 6), [vec![0, 8], vec![0, 8], vec![4], vec![4]]);
}
