//! Every vector path agrees with the scalar one.

use std::io::Write;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::heap::{CardState, Geometry, RegionKind, Slot};
use crate::sync::AtomicU8;

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn scan_all(path: ScanPath, heap: &Heap) -> Vec<Entry> {
    let cards: Vec<_> = (0..heap.geometry().cards() as u32).map(Card).collect();
    let mut entries = Scanner::new(path).scan(heap, &cards).to_vec();
    entries.sort();
    entries
}

#[test]
fn paths_that_this_cpu_cannot_run_are_named() {
    let tested: Vec<_> = ScanPath::available().map(ScanPath::name).collect();
    assert_eq!(tested[0], "scalar");
    for name in ["avx2", "avx512", "neon"].into_iter().filter(|name| !tested.contains(name)) {
        // Unlike `eprintln!`, this gets past the test harness's capture.
        writeln!(std::io::stderr(), "scan path {name} is NOT tested: this CPU cannot run it")
            .unwrap();
    }
}

#[test]
fn references_above_8_gib_keep_their_sign_bit_out_of_the_region() {
    let geometry = Geometry::new(1 << 18, 512, 65_535).unwrap();
    let heap = Heap::new(geometry, &[RegionKind::Old; 65_535]).unwrap();
    let last = geometry.heap_size() - 4;
    heap.view().word(heap.slot(last).unwrap()).store(heap.reference(8 << 30).unwrap().0, Relaxed);
    let card = Card((last / 512) as u32);
    for path in ScanPath::available() {
        assert_eq!(
            Scanner::new(path).scan(&heap, &[card]),
            [Entry { target: Region(32_768), card }]
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn scans_agree(
        card_bits in 2u32..=11,
        cards_per_region_bits in 0u32..=2,
        regions in 1usize..=90,
        spread in 1u64..=90,
        words in vec((any::<u64>(), 0u8..8), 0..1500),
    ) {
        let card_size = 1 << card_bits;
        let geometry = Geometry::new(card_size << cards_per_region_bits, card_size, regions).unwrap();
        let heap = Heap::new(geometry, &vec![RegionKind::Old; regions]).unwrap();
        let mut expected = std::collections::BTreeSet::new();
        let value_range = geometry.heap_size().min(spread * geometry.region_size());
        for (address, (random, role)) in (0..geometry.heap_size()).step_by(4).zip(words) {
            let value = (random % value_range) & !3;
            let word = heap.view().word(Slot(geometry.word_at(address)));
            match role {
                // Data, which can look like anything.
                0 => word.store(random as u32, Relaxed),
                1 => drop(heap.slot(address)),
                _ => {
                    heap.slot(address).unwrap();
                    word.store(heap.reference(value).unwrap().0, Relaxed);
                    let target = value / geometry.region_size();
                    if target != address / geometry.region_size() {
                        let card = Card((address / card_size) as u32);
                        expected.insert(Entry { target: Region(target as u32), card });
                    }
                }
            }
        }
        let expected = Vec::from_iter(expected);
        for path in ScanPath::available() {
            prop_assert_eq!(&scan_all(path, &heap), &expected, "{}", path.name());
        }
    }

    /// Full groups of slots take a short cut when they point where the last did.
    #[test]
    fn scans_of_arrays_agree(
        groups in vec((0u64..3, prop_oneof![Just(0), any::<u64>()], 0usize..160, 0u64..4), 16),
    ) {
        let geometry = Geometry::new(2048, 512, 4).unwrap();
        let heap = Heap::new(geometry, &[RegionKind::Old; 4]).unwrap();
        let slots = heap.slots(0, 64 * groups.len()).unwrap();
        let mut expected = std::collections::BTreeSet::new();
        for (group, (usual, lanes, stray_lane, stray)) in groups.into_iter().enumerate() {
            for lane in (0..64).filter(|&lane| lanes >> lane & 1 == 1 || lane == stray_lane) {
                let index = group * 64 + lane;
                let target = if lane == stray_lane { stray } else { usual };
                let value = heap.reference(target * 2048 + 4 * lane as u64).unwrap();
                heap.view().word(slots.at(index)).store(value.0, Relaxed);
                // The slots span regions 0 and 1, so the last target can become the source.
                if target != index as u64 / 512 {
                    let card = Card(index as u32 / 128);
                    expected.insert(Entry { target: Region(target as u32), card });
                }
            }
        }
        let expected = Vec::from_iter(expected);
        for path in ScanPath::available() {
            prop_assert_eq!(&scan_all(path, &heap), &expected, "{}", path.name());
        }
    }

    /// Up to 256 regions, the sieve is exact. The heap reaches past 8 GiB, where signs could hurt.
    #[test]
    fn sieves_let_every_wanted_reference_through(
        first in 1usize..60_000,
        wanted in vec(prop::bool::weighted(0.2), 1..900),
        words in vec((0usize..1000, any::<u32>()), 64),
        (lowest_lane, lanes) in (0usize..64, 1usize..=64),
    ) {
        struct Sift<'a>(&'a Heap, u64, &'a Sieve, &'a mut u64);
        impl Loop for Sift<'_> {
            fn run(self, kernel: impl Kernel) {
                *self.3 = self.1 & kernel.sift(self.0.view(), 0, self.1, self.2);
            }
        }
        let geometry = Geometry::new(1 << 18, 512, 65_535).unwrap();
        let flags = [vec![0; first], wanted.iter().map(|&it| it.into()).collect()].concat();
        let heap = Heap::new(Geometry::new(256, 256, 1).unwrap(), &[RegionKind::Old]).unwrap();
        let (lanes, mut expected) = (u64::MAX >> (64 - lanes) << lowest_lane, 0);
        for (lane, (region, random)) in (0..).zip(words) {
            let near = ((first + region).saturating_sub(50) << 16) as u32 | random >> 16;
            let word = [near, near, 0, random][random as usize % 4];
            heap.view().word(Slot(lane)).store(word, Relaxed);
            expected |= u64::from(flags.get(word as usize >> 16) == Some(&1)) << lane;
        }
        for path in ScanPath::available().skip(1) {
            let mut sifted = 0;
            path.run(Sift(&heap, lanes, &Sieve::new(geometry, &flags, 1), &mut sifted));
            let compared = if wanted.len() <= 256 { sifted } else { sifted & expected };
            prop_assert_eq!(compared, expected & lanes, "{}", path.name());
        }
    }

    #[test]
    fn sweeps_agree(states in vec(0u8..4, 0..400), skipped in 0usize..70) {
        let table: Vec<_> = states.iter().copied().map(AtomicU8::new).collect();
        let cards = skipped.min(states.len())..states.len();
        let is_dirty = |&card: &usize| states[card] == CardState::DIRTY.0;
        let expected: Vec<_> = cards.clone().filter(is_dirty).map(|card| card as Unit).collect();
        for path in ScanPath::available() {
            let mut dirty = Vec::new();
            path.find_dirty(&table, cards.clone(), &mut dirty);
            prop_assert_eq!(&dirty, &expected, "{}", path.name());
        }
    }
}
