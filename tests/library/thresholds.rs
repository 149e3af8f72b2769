//! Work on both sides of every constant that divides it.
//!
//! Buffers, batches, pieces, sweeps, spans, chunks and containers all hold a power of two, or a few.
//! So these tests go to each power and its two neighbours, and stay right when a constant changes.
//! No store repeats a card and a target, so nothing repairs a loss.

use std::collections::BTreeSet;

use cardmark::barrier::G1;
use cardmark::heap::RegionKind::{Old, Young};
use cardmark::heap::{Card, Geometry, Heap, Ref, Region, Slots};
use cardmark::remset::{self, Entry, RegionSet};
use cardmark::{Options, Pipeline};

use crate::any_pipeline::{AnyPipeline, Open, Step, barriers};

/// Each power of two up to `2^largest`, with its neighbours.
fn edges(largest: u32) -> BTreeSet<usize> {
    (0..=largest).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]).collect()
}

/// Cards of four slots.
const CARD: usize = 16;
const TARGETS: usize = 3;

/// A heap with at least `cards` old cards, and then the young targets.
fn heap_of(cards: usize, cards_per_region: usize) -> Heap {
    let mut kinds = vec![Old; cards.div_ceil(cards_per_region)];
    kinds.extend([Young; TARGETS]);
    let geometry = Geometry::new((cards_per_region * CARD) as u64, CARD as u64, kinds.len());
    Heap::new(geometry.unwrap(), &kinds).unwrap()
}

fn target(heap: &Heap, index: usize) -> Ref {
    let region = heap.geometry().regions() - 1 - index % TARGETS;
    heap.reference(region as u64 * heap.geometry().region_size()).unwrap()
}

fn store_to_card(heap: &Heap, card: usize) -> Step {
    Step::Store(heap.slot((card * CARD + card % 4 * 4) as u64).unwrap(), target(heap, card))
}

fn options(refiners: usize, backlog: Option<usize>, buffer: usize) -> Options {
    let mut options = Options::default();
    (options.refiners, options.backlog, options.buffer) = (refiners, backlog, buffer);
    options
}

/// Drains, and requires exactly `entries` entries, among them all that the heap calls for.
#[track_caller]
fn assert_holds(pipeline: &dyn AnyPipeline, entries: usize, case: &str) {
    let report = pipeline.drain().verify();
    assert!(report.is_clean() && report.entries == entries, "{case}: wanted {entries}; {report}");
}

/// Dirties each count of cards. A mutator refines only when it polls, so with no worker its one
/// poll finds all of them queued.
fn cross_counts(options: &Options, counts: &BTreeSet<usize>, refines_first: bool) {
    for (name, open) in barriers() {
        for &count in counts {
            let pipeline = open(heap_of(count + 4 * options.buffer, 256), options);
            let store = |card| store_to_card(pipeline.heap(), card);
            // Refinement that has begun lets a barrier take notes.
            let first = if refines_first { 4 * options.buffer } else { 0 };
            let mut steps: Vec<_> = (count..count + first).map(store).collect();
            steps.push(Step::Poll);
            steps.extend((0..count).map(store));
            steps.push(Step::Poll);
            pipeline.run(&steps);
            assert_holds(&*pipeline, first + count, &format!("{count} cards, {name}"));
        }
    }
}

#[test]
fn a_drain_takes_any_count_of_cards() {
    cross_counts(&options(0, None, 256), &edges(12), false);
}

#[test]
fn a_mutator_refines_any_count_of_cards() {
    let mut counts = edges(12);
    counts.extend([(1 << 16) - 1, 1 << 16, (1 << 16) + 1]);
    cross_counts(&options(0, Some(0), 1), &counts, false);
}

#[test]
fn a_mutator_refines_any_count_of_notes() {
    // One store in 65 marks its card instead, so a batch of notes takes that many more.
    let mut counts = edges(9);
    counts.extend(8192 + 126..8192 + 132);
    cross_counts(&options(0, Some(0), 1), &counts, true);
    cross_counts(&options(0, Some(0), 256), &[255, 256, 257, 261, 9000].into(), true);
}

#[test]
fn workers_and_the_drain_share_many_batches() {
    for defer_young in [false, true] {
        let mut options = options(2, Some(4096), 256);
        options.defer_young = defer_young;
        cross_counts(&options, &[4096, 4097, 4 * 4096 + 257, 40_000].into(), true);
    }
}

#[test]
fn the_cards_at_the_ends_of_every_sweep_and_span_are_found() {
    let cards = edges(21);
    for (name, open) in barriers() {
        // A sweep is many regions, or part of one.
        for cards_per_region in [1 << 6, 1 << 12, 1 << 21] {
            for backlog in [None, Some(0)] {
                let heap = heap_of((1 << 21) + 2, cards_per_region);
                let pipeline = open(heap, &options(0, backlog, 1));
                let stores = cards.iter().map(|&card| store_to_card(pipeline.heap(), card));
                pipeline.run(&Vec::from_iter(stores.chain([Step::Poll])));
                let case = format!("regions of {cards_per_region} cards, {backlog:?}, {name}");
                assert_holds(&*pipeline, cards.len(), &case);
            }
        }
    }
}

/// Copies `len` slots from the slot `from` to the slot `to` of one array, which may overlap them.
fn check_copy(open: Open, copy: fn(Slots, Slots) -> Step, [from, to, len]: [usize; 3], case: &str) {
    let words = from.max(to) + len + 1;
    let pipeline = open(heap_of(words.div_ceil(4), 256), &options(0, Some(0), 8));
    let heap = pipeline.heap();
    let array = heap.slots(0, words).unwrap();
    let mut expected = vec![Ref::NULL; words];
    // Pieces are counted from either end.
    for index in edges(15).into_iter().filter(|&index| index < len) {
        for index in [index, len - 1 - index] {
            expected[from + index] = target(heap, index);
        }
    }
    let fill = array.iter().zip(&expected).filter(|(_, value)| !value.is_null());
    pipeline.run(&Vec::from_iter(fill.map(|(slot, &value)| Step::Store(slot, value))));
    drop(pipeline.drain());
    pipeline.run(&[copy(array.slice(from..from + len), array.slice(to..to + len))]);
    expected.copy_within(from..from + len, to);
    assert!(array.iter().map(|slot| heap.load(slot)).eq(expected), "{case}: wrong values");
    let report = pipeline.drain().verify();
    assert!(report.is_clean(), "{case}: {report}");
}

#[test]
fn a_copy_of_any_length_moves_and_remembers_its_ends() {
    let mut lengths = edges(7);
    lengths.extend([(1 << 14) - 1, 1 << 14, (1 << 14) + 1, (1 << 15) + 1]);
    for (name, open) in barriers() {
        for &len in &lengths {
            let case = |kind| format!("{kind} copy of {len} slots, {name}");
            check_copy(open, Step::Copy, [0, len + 63, len], &case("a disjoint"));
            check_copy(open, Step::PollingCopy, [0, 7, len], &case("a descending"));
            check_copy(open, Step::PollingCopy, [73, 64, len], &case("an ascending"));
        }
    }
}

#[test]
fn a_copy_marks_no_card_past_its_ends() {
    for (start, len) in [(4, 1), (4, 3), (4, 4), (4, 5), (7, 1), (7, 2), (3, 9)] {
        let pipeline = Pipeline::<G1>::new(heap_of(256, 256), &options(0, None, 8)).unwrap();
        let slots = |first: usize| pipeline.heap().slots(4 * first as u64, len).unwrap();
        pipeline.run(&[Step::Copy(slots(64), slots(start))]);
        drop(pipeline.drain());
        let cards = (start + len).div_ceil(4) - start / 4;
        assert_eq!(pipeline.statistics().cards_refined, cards as u64, "{len} slots from {start}");
    }
}

/// Inserts each batch twice, clears every other target, and inserts them all again.
fn check_sets(geometry: Geometry, entries: &[Entry], batch: usize) {
    let sorted = |mut entries: Vec<Entry>| {
        entries.sort_unstable();
        entries
    };
    let all = RegionSet::new(geometry, entries.iter().map(|entry| entry.target));
    let every_other = RegionSet::new(geometry, all.iter().step_by(2));
    let last = RegionSet::new(geometry, all.iter().last());
    for &strategy in remset::ALL {
        let case = format!("{strategy:?}, {} entries in batches of {batch}", entries.len());
        let mut options = Options::default();
        (options.remset, options.shards) = (strategy, 1024);
        let mut sets = options.build_sets(geometry).unwrap();
        let check = |sets: &dyn remset::RemSet, is_held: &dyn Fn(Region) -> bool| {
            for targets in [&all, &every_other, &last] {
                let is_wanted = |it: &Entry| targets.contains(it.target) && is_held(it.target);
                let mut held = Vec::new();
                sets.read(targets, &mut |entry| held.push(entry));
                let wanted = entries.iter().copied().filter(is_wanted).collect();
                assert!(sorted(held) == sorted(wanted), "{case}");
            }
        };
        for batch in entries.chunks(batch) {
            assert_eq!(sets.insert(batch).duplicates, 0, "{case}");
            assert_eq!(sets.insert(batch).duplicates, batch.len(), "{case}");
        }
        sets.settle();
        check(&*sets, &|_| true);
        sets.clear(&every_other);
        check(&*sets, &|target| !every_other.contains(target));
        sets.insert(entries);
        sets.settle();
        check(&*sets, &|_| true);
    }
}

fn entry(card: usize, target: usize) -> Entry {
    Entry { card: Card(card as u32), target: Region(target as u32) }
}

#[test]
fn a_container_takes_any_count_of_cards() {
    let geometry = Geometry::new(1 << 20, 512, 128).unwrap();
    // Target n gets the nth count, so that one row's bitmaps come from several runs.
    let counts = (1..=40).chain(edges(11));
    let cards = |(target, count)| (0..count).map(move |index| entry(index * 5 % 4096, target));
    let entries: BTreeSet<_> = counts.enumerate().flat_map(cards).collect();
    for batch in [1, 31, 32, 33, 65, 97] {
        check_sets(geometry, &Vec::from_iter(entries.iter().copied()), batch);
    }
}

#[test]
fn a_source_takes_any_count_of_targets() {
    for count in edges(10).into_iter().skip(1) {
        // With few regions a table is soon indexed directly. With a stride, its keys collide.
        for stride in [1, 21] {
            let geometry = Geometry::new(1024, 128, count * stride).unwrap();
            let entries: Vec<_> = (0..count).rev().map(|it| entry(it % 3, it * stride)).collect();
            check_sets(geometry, &entries, count);
        }
    }
}

#[test]
fn sets_keep_the_cards_and_targets_at_every_boundary() {
    for (region, card, regions) in [(1 << 24, 16, 32), (1 << 12, 512, 1 << 16), (4, 4, 513)] {
        let geometry = Geometry::new(region, card, regions).unwrap();
        let below = |bound| edges(25).into_iter().filter(move |&edge| edge < bound);
        let of_card = |card| below(regions).map(move |target| entry(card, target));
        check_sets(geometry, &Vec::from_iter(below(geometry.cards()).flat_map(of_card)), 256);
    }
}
