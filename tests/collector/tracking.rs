//! By default, old regions have sets only while they are candidates.

use cardmark::collect::Collection;
use cardmark::heap::RegionKind::Old;
use cardmark::whitebox::Phase;

use super::*;

/// The table's cards are 16 bytes, so that its regions take several steps to scan.
const SLOTS: usize = 20_000;

/// Slots on both sides of the first step's end, and of the table's first region's.
const EDGES: [usize; 6] = [0, 1021, 1022, 16_381, 16_382, SLOTS - 1];

/// Six old regions with one live block each, to which a table refers, and two that are all live.
struct Sparse {
    collector: Collector,
    table: Root,
    _dense: Vec<Root>,
}

impl Sparse {
    fn new() -> Self {
        let mut config = config(64, 16);
        config.card_size = 16;
        let collector = Collector::new(&config).unwrap();
        let block = Shape::new(1, (REGION / 16 - HEADER) as usize - 4);
        let mut blocks: Vec<_> = (0..8 * 16).map(|_| allocate(&collector, block)).collect();
        let table = allocate(&collector, Shape::reference_array(SLOTS));
        collector.collect(Collection::Full).unwrap();
        let _dense = blocks.split_off(6 * 16);
        for (slot, block) in EDGES.into_iter().zip(blocks.iter().step_by(16)) {
            link(&collector, &table, slot, Some(block));
        }
        Self { collector, table, _dense }
    }

    /// The old regions that are tracked, and the entries in all old regions' sets.
    fn sets(&self) -> (usize, usize) {
        let old = regions_of_kind(&self.collector, Old);
        let pause = self.collector.whitebox().drain().unwrap();
        let entries = old.iter().map(|info| pause.cards(info.region).len()).sum();
        (old.iter().filter(|info| info.is_tracked).count(), entries)
    }

    fn block(&self, index: usize) -> Root {
        run(&self.collector, |scope| {
            Ok(scope.root(scope.load(self.table.get(scope).unwrap(), EDGES[index])))
        })
    }
}

#[test]
fn only_candidates_have_sets_and_only_until_they_are_evacuated() {
    let heap = Sparse::new();
    assert_eq!(heap.sets(), (0, 0));
    heap.collector.collect(Collection::Marking).unwrap();
    assert_eq!(heap.sets(), (6, 6));
    heap.collector.verify().unwrap();
    heap.collector.collect(Collection::Mixed).unwrap();
    assert_eq!((heap.sets(), regions_of_kind(&heap.collector, Old).len()), ((0, 0), 3));
    heap.collector.verify().unwrap();
}

#[test]
fn what_is_stored_or_promoted_during_the_rebuild_is_entered() {
    let heap = Sparse::new();
    let (collector, whitebox) = (&heap.collector, heap.collector.whitebox());
    whitebox.run_marking_to(Phase::Rebuilding).unwrap();
    assert_eq!(heap.sets(), (6, 0));
    collector.verify().unwrap();

    let node = allocate(collector, NODE);
    link(collector, &node, 0, Some(&heap.block(0)));
    link(collector, &heap.table, 5000, Some(&heap.block(1)));
    (0..2).for_each(|_| collector.collect(Collection::Mixed).unwrap());
    assert_eq!((heap.sets(), collector.totals().mixed), ((6, 2), 0));

    whitebox.run_marking_to(Phase::Idle).unwrap();
    assert_eq!(heap.sets(), (6, 8));
    collector.collect(Collection::Mixed).unwrap();
    assert_eq!(collector.totals().mixed, 1);
    collector.verify().unwrap();
}

#[test]
fn the_verifier_holds_a_candidates_set_to_account() {
    let heap = Sparse::new();
    heap.collector.collect(Collection::Marking).unwrap();
    let candidate = region(&heap.collector, &heap.block(2)).region;
    heap.collector.whitebox().drain().unwrap().clear([candidate]);
    assert_corrupt(heap.collector.verify(), "1 lost");
}

#[test]
fn whatever_overtakes_the_candidates_drops_their_sets() {
    let overtakers: [fn(&Sparse) -> Result<()>; 2] = [
        |heap| heap.collector.collect(Collection::Full),
        |heap| heap.collector.whitebox().run_marking_to(Phase::Started),
    ];
    for (phase, overtake) in
        [Phase::Rebuilding, Phase::Idle].into_iter().flat_map(|it| overtakers.map(|by| (it, by)))
    {
        let heap = Sparse::new();
        heap.collector.whitebox().run_marking_to(Phase::Rebuilding).unwrap();
        heap.collector.whitebox().run_marking_to(phase).unwrap();
        overtake(&heap).unwrap();
        assert_eq!(heap.sets(), (0, 0));
        heap.collector.verify().unwrap();
    }
}

#[test]
fn a_chosen_region_is_evacuated_whatever_the_state_of_its_set() {
    for (phase, candidates_left) in [(Phase::Traced, 0), (Phase::Rebuilding, 0), (Phase::Idle, 5)] {
        let heap = Sparse::new();
        let (collector, whitebox) = (&heap.collector, heap.collector.whitebox());
        whitebox.run_marking_to(Phase::Traced).unwrap();
        whitebox.run_marking_to(phase).unwrap();
        let chosen = region(collector, &heap.block(3)).region;
        whitebox.collect_regions(&[chosen]).unwrap();
        assert_eq!(heap.sets().0, candidates_left);
        collector.verify().unwrap();
        collector.collect(Collection::Mixed).unwrap();
        collector.verify().unwrap();
    }
}
