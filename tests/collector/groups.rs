//! Collections where regions share sets.

use cardmark::collect::{Collection, Track};
use cardmark::heap::RegionKind::{Old, Young};

use super::*;

fn grouped(group: &str, young: u64) -> Collector {
    let mut config = config(64, young);
    (config.pipeline.group, config.track) = (group.parse().unwrap(), Track::All);
    Collector::new(&config).unwrap()
}

#[test]
fn survivors_do_not_inherit_the_young_sets_stale_entries() {
    let collector = grouped("young", 16);
    let table = allocate(&collector, Shape::reference_array(4096));
    collector.collect(Collection::Full).unwrap();
    for card in 0..20 {
        link(&collector, &table, card * 128, Some(&allocate(&collector, NODE)));
        collector.collect(Collection::Young).unwrap();
        collector.verify().unwrap();
        let survivors = regions_of_kind(&collector, Young)[0].region;
        assert_eq!(collector.whitebox().drain().unwrap().cards(survivors).len(), 1);
    }
}

#[test]
fn a_mixed_collection_takes_a_candidates_whole_group() {
    for (group, expected) in [("none", [true, false, false]), ("2", [true, true, false])] {
        let collector = grouped(group, 16);
        let block = sized(REGION / 16);
        let mut blocks: Vec<_> = (0..4 * 16).map(|_| allocate(&collector, block)).collect();
        collector.collect(Collection::Full).unwrap();
        let index = |block: &Root| region(&collector, block).region.0;
        blocks.sort_by_key(index);
        // Only the first region is left sparse enough to be a candidate.
        blocks.drain(1..16);
        let witnesses = [&blocks[0], &blocks[1], &blocks[17]];
        assert_eq!((witnesses.map(index), regions_of_kind(&collector, Old).len()), ([0, 1, 2], 4));
        collector.collect(Collection::Marking).unwrap();
        collector.collect(Collection::Mixed).unwrap();
        collector.verify().unwrap();
        assert_eq!([0, 1, 2].map(|it| index(witnesses[it]) != it as u32), expected, "{group}");
    }
}
