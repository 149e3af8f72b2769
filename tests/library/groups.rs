//! Regions that share a set.

use cardmark::barrier::Fenceless;
use cardmark::heap::RegionKind::{Humongous, Old, Young};
use cardmark::heap::{Card, Geometry, Heap, Region};
use cardmark::remset::{self, Group, Strategy};
use cardmark::{Options, Pipeline};

use crate::{CARD, REGION};

/// Card `n` points into region `n`, for each region but the first.
fn pipeline(remset: Strategy, group: &str) -> Pipeline {
    let kinds = [Old, Old, Young, Old, Old, Humongous, Old, Young];
    let heap = Heap::new(Geometry::new(REGION, CARD, kinds.len()).unwrap(), &kinds).unwrap();
    let mut options = Options::default();
    (options.remset, options.group) = (remset, group.parse().unwrap());
    let pipeline = Pipeline::<Fenceless>::new(heap, &options).unwrap();
    (1..8).for_each(|region| point(&pipeline, region, region));
    pipeline
}

fn point(pipeline: &Pipeline, card: u64, region: u64) {
    let slot = pipeline.heap().slot(card * CARD).unwrap();
    let value = pipeline.heap().reference(region * REGION).unwrap();
    pipeline.mutator().enter(|running| running.store(slot, value)).unwrap();
}

fn cards(pipeline: &Pipeline, region: u32) -> Vec<u32> {
    pipeline.drain().unwrap().cards(Region(region)).into_iter().map(|Card(card)| card).collect()
}

#[test]
fn every_strategy_shares_sets_among_young_regions_and_among_neighbouring_old_ones() {
    let cases: [(_, [&[u32]; 8]); 3] = [
        ("none", [&[], &[1], &[2], &[3], &[4], &[5], &[6], &[7]]),
        ("young", [&[], &[1], &[2, 7], &[3], &[4], &[5], &[6], &[2, 7]]),
        ("4", [&[1, 3], &[1, 3], &[2, 7], &[1, 3], &[4, 6], &[5], &[4, 6], &[2, 7]]),
    ];
    for &strategy in remset::ALL {
        for (group, expected) in cases {
            let pipeline = pipeline(strategy, group);
            let sets: Vec<_> = (0..8).map(|region| cards(&pipeline, region)).collect();
            assert_eq!(sets, expected, "{strategy:?} with group {group}");
            let report = pipeline.drain().unwrap().verify();
            assert_eq!((report.entries, report.lost), (7, 0), "{strategy:?} with group {group}");
        }
    }
}

#[test]
fn a_shared_set_is_emptied_with_its_last_member_and_the_verifier_misses_it() {
    let pipeline = pipeline(remset::ADAPTIVE, "young");
    pipeline.drain().unwrap().clear([Region(2)]);
    assert_eq!(cards(&pipeline, 7), [2, 7]);
    pipeline.drain().unwrap().clear([Region(7)]);
    assert_eq!(pipeline.drain().unwrap().verify().lost, 2);
    point(&pipeline, 9, 7);
    assert_eq!(cards(&pipeline, 2), [9]);
}

#[test]
fn a_group_is_read_as_it_is_shown() {
    for text in ["none", "young", "5"] {
        assert_eq!(text.to_uppercase().parse::<Group>().unwrap().to_string(), text);
    }
    for text in ["0", "-1", "old", ""] {
        assert!(text.parse::<Group>().unwrap_err().to_string().contains("none, young, or a count"));
    }
}
