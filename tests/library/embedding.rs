//! The pipeline in a runtime's own heap, from Rust. `tests/embed` has C.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::thread;

use cardmark::barrier::{self, Barrier, Fenceless, StoreBuffer, Visitor};
use cardmark::embed::{Layout, Pause, Pipeline, Runtime};
use cardmark::heap::RegionKind::{Free, Humongous, Old, Young};
use cardmark::heap::{Region, Slot};
use cardmark::remset::Group;
use cardmark::{Error, Options, Result};
use memmap2::{MmapOptions, MmapRaw};
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

const REGION: usize = 1 << 20;
const GIB: usize = 1 << 30;

/// Objects fill this much at the end of each region.
const USED: usize = 4096;

/// Every third word is no slot. An 8-byte reference is tagged, and a 4-byte one compressed.
struct Memory {
    mapping: MmapRaw,
    width: usize,
    is_half_built: AtomicBool,
    /// Added to each slot that a walk gives.
    skew: AtomicUsize,
    requests: AtomicUsize,
}

#[derive(Clone)]
struct Shared(Arc<Memory>);

impl Memory {
    fn base(&self) -> usize {
        self.mapping.as_ptr().addr()
    }

    fn regions(&self) -> u32 {
        (self.mapping.len() / REGION) as u32
    }

    fn words(&self, region: u32) -> impl Iterator<Item = usize> + use<> {
        let end = self.base() + (region as usize + 1) * REGION;
        (end - USED..end).step_by(self.width)
    }

    fn is_slot(&self, word: usize) -> bool {
        (word - self.base()) % REGION >= REGION - USED && !(word / self.width).is_multiple_of(3)
    }

    fn slots(&self, region: u32) -> Vec<usize> {
        self.words(region).filter(|&word| self.is_slot(word)).collect()
    }

    fn object(&self, region: u32) -> usize {
        self.base() + (region as usize + 1) * REGION - 8
    }

    fn store(&self, word: usize, object: usize) {
        let cell = self.mapping.as_mut_ptr().with_addr(word);
        // SAFETY: the word is in the mapping and aligned, and only atomics reach it.
        unsafe {
            match self.width {
                4 => AtomicU32::from_ptr(cell.cast())
                    .store((object.saturating_sub(self.base()) >> 3) as u32, Relaxed),
                _ => AtomicU64::from_ptr(cell.cast()).store(object as u64 | 1, Relaxed),
            }
        }
    }

    fn load(&self, word: usize) -> usize {
        let cell = self.mapping.as_mut_ptr().with_addr(word);
        // SAFETY: as in `store`.
        unsafe {
            match self.width {
                4 => match AtomicU32::from_ptr(cell.cast()).load(Relaxed) {
                    0 => 0,
                    bits => self.base() + ((bits as usize) << 3),
                },
                _ => AtomicU64::from_ptr(cell.cast()).load(Relaxed) as usize & !1,
            }
        }
    }

    /// The slots of `sources` that point to the object of any of `targets`.
    fn roots(&self, sources: &[u32], targets: &[u32]) -> BTreeSet<usize> {
        let is_root = |&slot: &usize| targets.iter().any(|&it| self.load(slot) == self.object(it));
        sources.iter().flat_map(|&source| self.slots(source)).filter(is_root).collect()
    }
}

impl Runtime for Shared {
    fn walk(&self, card: Range<usize>, slots: &mut Vec<usize>) -> bool {
        let words = card.step_by(self.0.width).rev().filter(|&word| self.0.is_slot(word));
        slots.extend(words.map(|slot| slot + self.0.skew.load(Relaxed)));
        !self.0.is_half_built.load(Relaxed)
    }

    fn load(&self, slot: usize) -> usize {
        self.0.load(slot)
    }

    fn request_polls(&self) {
        self.0.requests.fetch_add(1, Relaxed);
    }
}

fn map(size: usize, width: usize) -> (Arc<Memory>, Layout) {
    let mapping = MmapOptions::new().len(size).no_reserve_swap().map_anon().unwrap().into();
    let (is_half_built, skew, requests) = Default::default();
    let memory = Arc::new(Memory { mapping, width, is_half_built, skew, requests });
    let mut layout = Layout::new(memory.base()..memory.base() + size);
    layout.reference_size = width;
    (memory, layout)
}

fn eager(refiners: usize) -> Options {
    let mut options = Options::default();
    (options.refiners, options.backlog, options.buffer) = (refiners, Some(2), 4);
    (options.group, options.pause_threads) = (Group::Young, Some(2));
    options
}

/// Region 0 is old, and region 1 young.
fn small() -> (Arc<Memory>, Pipeline) {
    let (memory, layout) = map(8 * REGION, 8);
    let pipeline = Pipeline::new(&layout, Shared(memory.clone()), &eager(0)).unwrap();
    pipeline.allocate(0..1, Old).and(pipeline.allocate(1..2, Young)).unwrap();
    (memory, pipeline)
}

/// Scans on two threads of the runtime's own.
fn scan(pause: &mut Pause<'_>, regions: &[u32]) -> BTreeSet<usize> {
    let (found, regions) = (Mutex::new(BTreeSet::new()), regions.iter().copied().map(Region));
    let visit = |roots: &[usize]| found.lock().unwrap().extend(roots);
    let scanned = pause.share_roots(&Vec::from_iter(regions), |scan| {
        thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(|| scan.work(visit).unwrap())));
    });
    let found = found.into_inner().unwrap();
    assert!(scanned.unwrap().roots >= found.len() as u64);
    found
}

/// One thread's stores and copies, as `(slots, value)`.
type Stores = Vec<(Range<usize>, usize)>;

/// What the collections below need of a pipeline, so that they are compiled once.
trait AnyPipeline: Sync {
    fn play(&self, memory: &Memory, stores: Stores) -> Result<()>;
    fn allocate(&self, region: u32, kind: cardmark::heap::RegionKind);
    fn remember(&self, slots: &[usize]);
    fn pause(&self) -> Pause<'_>;
}

impl<B: Barrier> AnyPipeline for Pipeline<B> {
    fn play(&self, memory: &Memory, stores: Stores) -> Result<()> {
        let mut thread = self.attach()?;
        for (slots, value) in stores {
            slots.clone().step_by(memory.width).for_each(|slot| memory.store(slot, value));
            match slots.len() == memory.width {
                true => thread.after_store(slots.start, value)?,
                false => thread.after_copy(slots)?,
            }
            thread.poll()?;
        }
        Ok(())
    }

    fn allocate(&self, region: u32, kind: cardmark::heap::RegionKind) {
        self.allocate(region..region + 1, kind).unwrap();
    }

    fn remember(&self, slots: &[usize]) {
        self.remember(slots).unwrap();
    }

    fn pause(&self) -> Pause<'_> {
        self.pause().unwrap()
    }
}

fn draw_stores(memory: &Memory, rng: &mut SplitMix64, regions: &[u32]) -> Stores {
    let mut pick = |count: usize| rng.next_u32() as usize % count;
    let slots = Vec::from_iter(regions.iter().flat_map(|&region| memory.slots(region)));
    let store = |_| {
        let (slot, target) = (slots[pick(slots.len())], regions.get(pick(regions.len() + 1)));
        let count = 1 + usize::from(pick(4) == 0 && memory.is_slot(slot + memory.width));
        (slot..slot + count * memory.width, target.map_or(0, |&target| memory.object(target)))
    };
    (0..60).map(store).collect()
}

/// Each round has a new young region, which survives the first collection and is then promoted in
/// place or freed. An old region is collected too. Each scan must find exactly the roots.
fn collect_for_some_rounds(pipeline: &dyn AnyPipeline, memory: &Memory, name: &str) {
    let (last, mut rng) = (memory.regions() - 1, SplitMix64::seed_from_u64(7));
    let mut old = vec![0, last];
    old.iter().for_each(|&region| pipeline.allocate(region, Old));
    for round in 0..4 {
        let young = last - 1 - round / 2;
        pipeline.allocate(young, Young);
        let decoys = old.iter().flat_map(|&it| memory.words(it)).filter(|&it| !memory.is_slot(it));
        decoys.for_each(|word| memory.store(word, memory.object(young)));
        let regions = [&old[..], &[young]].concat();
        for (collected, is_last) in [(young, false), (0, false), (young, true)] {
            thread::scope(|scope| {
                for stores in [(); 2].map(|()| draw_stores(memory, &mut rng, &regions)) {
                    scope.spawn(|| pipeline.play(memory, stores).unwrap());
                }
            });
            let sources = Vec::from_iter(old.iter().copied().filter(|&it| it != collected));
            let (mut pause, roots) = (pipeline.pause(), memory.roots(&sources, &[collected]));
            assert!(!roots.is_empty());
            assert_eq!(scan(&mut pause, &[collected]), roots, "{name}, round {round}");
            pipeline.remember(&Vec::from_iter(roots.iter().copied()));
            if is_last && round % 2 == 0 {
                roots.into_iter().chain(memory.slots(young)).for_each(|it| memory.store(it, 0));
                pause.free(young..young + 1).unwrap();
            } else if is_last {
                pause.promote(young..young + 1).unwrap();
                old.push(young);
            }
            pause.resume().unwrap();
        }
    }
    let report = pipeline.pause().verify().unwrap();
    assert!(report.is_clean(), "{name}: {report}");
}

fn check<B: Barrier>(size: usize, width: usize, tracks_old: bool) {
    let (memory, mut layout) = map(size, width);
    layout.tracks_old = tracks_old && !B::YOUNG_ONLY;
    let pipeline = Pipeline::<B>::new(&layout, Shared(memory.clone()), &eager(1)).unwrap();
    let name = format!("{}, {size} bytes, references of {width}", B::NAME);
    collect_for_some_rounds(&pipeline, &memory, &name);
}

#[test]
fn every_barrier_finds_exactly_the_roots() {
    struct Each;
    impl Visitor for Each {
        fn visit<B: Barrier>(&mut self) {
            if barrier::remembers::<B>() && !B::READS_OLD_VALUE {
                check::<B>(8 * REGION, 8, true);
                check::<B>(32 * GIB, 4, false);
            }
        }
    }
    barrier::visit_all(&mut Each);
}

#[test]
fn the_last_slots_of_large_heaps_are_found() {
    for (size, width) in [(32 * GIB - REGION, 8), (64 * GIB, 8), (16 * GIB - REGION, 4)] {
        check::<Fenceless>(size, width, false);
    }
    check::<Fenceless>(32 * GIB, 4, true);
}

#[test]
fn the_verifier_names_a_store_that_had_no_barrier() {
    for (size, width) in [(8 * REGION, 8), (32 * GIB, 4)] {
        let (memory, layout) = map(size, width);
        let pipeline: Pipeline = Pipeline::new(&layout, Shared(memory.clone()), &eager(0)).unwrap();
        let last = memory.regions() - 1;
        pipeline.allocate(last..last + 1, Old).and(pipeline.allocate(1..2, Young)).unwrap();
        let slot = memory.slots(last).into_iter().find(|slot| slot % 8 == 8 - width).unwrap();
        memory.store(slot, memory.object(1));
        let report = pipeline.pause().unwrap().verify().unwrap();
        let losses = Vec::from_iter(report.losses.iter().map(|loss| (loss.slot, loss.value)));
        assert_eq!(losses, [(slot as u64, memory.object(1) as u64)]);
    }
}

/// Makes a root in each card of region 0, by the barrier on ranges.
fn mark_every_card(memory: &Memory, pipeline: &Pipeline) -> BTreeSet<usize> {
    let mut thread = pipeline.attach().unwrap();
    for slot in memory.slots(0) {
        memory.store(slot, memory.object(1));
        thread.after_copy(slot..slot + 8).unwrap();
    }
    memory.roots(&[0], &[1])
}

#[track_caller]
fn refused<T>(outcome: Result<T>, cause: &str) {
    let message = outcome.err().expect("it is refused").to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_card_that_does_not_parse_waits_for_a_pause_in_which_it_does() {
    for (size, kind) in [(8 * REGION, Humongous), (8 * REGION, Young), (64 * GIB, Young)] {
        let ((memory, layout), mut options) = (map(size, 8), eager(0));
        options.backlog = Some(0);
        let pipeline: Pipeline = Pipeline::new(&layout, Shared(memory.clone()), &options).unwrap();
        pipeline.allocate(0..1, Old).and(pipeline.allocate(1..2, kind)).unwrap();
        memory.is_half_built.store(true, Relaxed);
        let (slots, mut thread) = (memory.slots(0), pipeline.attach().unwrap());
        slots.iter().for_each(|&slot| memory.store(slot, memory.object(1)));
        // The first cards are marked, and the last ones noted.
        let (copied, stored) = slots.split_at(slots.len() / 2);
        copied.iter().for_each(|&slot| thread.after_copy(slot..slot + 8).unwrap());
        stored.iter().for_each(|&slot| thread.after_store(slot, memory.object(1)).unwrap());
        assert!(memory.requests.load(Relaxed) > 0, "the backlog overflows, so a poll is asked for");
        thread.poll().and(thread.park()).unwrap();
        assert!(pipeline.statistics().cards_assisted > 0);
        let first_card = slots[0] / 512 * 512;
        refused(pipeline.pause(), &format!("card at {first_card:#x} cannot be parsed"));
        memory.is_half_built.store(false, Relaxed);
        assert_eq!(scan(&mut pipeline.pause().unwrap(), &[1]), BTreeSet::from_iter(slots));
    }
}

#[test]
fn a_slot_that_was_remembered_while_young_is_not_loaded_once_its_memory_is_reused() {
    let (memory, pipeline) = small();
    let word = memory.words(1).find(|&word| !memory.is_slot(word)).unwrap();
    let mut pause = pipeline.pause().unwrap();
    pipeline.remember(&[word]).and(pause.free(1..2)).unwrap();
    pipeline.allocate(1..2, Old).and(pipeline.allocate(2..3, Young)).unwrap();
    memory.store(word, memory.object(2));
    assert_eq!(scan(&mut pause, &[2]), BTreeSet::new());
}

#[test]
fn a_remembered_slot_that_points_elsewhere_outlasts_a_scan_of_the_young() {
    let (memory, pipeline) = small();
    let slot = memory.slots(0)[0];
    pipeline.allocate(2..4, Humongous).unwrap();
    memory.store(slot, memory.object(2));
    pipeline.remember(&[slot]).unwrap();
    assert_eq!(scan(&mut pipeline.pause().unwrap(), &[1]), BTreeSet::new());
    assert_eq!(scan(&mut pipeline.pause().unwrap(), &[2, 3]), [slot].into());
}

#[test]
fn a_request_that_panics_fails_pauses_and_stops_no_thread() {
    struct Panics;
    impl Runtime for Panics {
        fn walk(&self, _: Range<usize>, _: &mut Vec<usize>) -> bool {
            true
        }

        fn load(&self, _: usize) -> usize {
            0
        }

        fn request_polls(&self) {
            panic!("as the test means it to");
        }
    }
    let layout = Layout::new(REGION..2 * REGION);
    let pipeline: Pipeline = Pipeline::new(&layout, Panics, &eager(0)).unwrap();
    refused(pipeline.pause(), "request_polls panicked");
    pipeline.attach().unwrap().poll().unwrap();
}

#[test]
fn roots_that_nobody_visits_stay_remembered() {
    let (memory, pipeline) = small();
    let (roots, mut pause) = (mark_every_card(&memory, &pipeline), pipeline.pause().unwrap());
    refused(pause.share_roots(&[Region(1)], |_| {}), "no thread worked on the scan");
    let found = Mutex::new(BTreeSet::new());
    pause.scan_roots(&[Region(1)], |_, roots| found.lock().unwrap().extend(roots)).unwrap();
    assert_eq!(found.into_inner().unwrap(), roots);
}

#[test]
fn a_wrong_walk_fails_every_later_pause() {
    for skew in [4, 512] {
        let (memory, pipeline) = small();
        mark_every_card(&memory, &pipeline);
        let mut pause = pipeline.pause().unwrap();
        memory.skew.store(skew, Relaxed);
        refused(pause.verify(), "is not a slot in that card");
        memory.skew.store(0, Relaxed);
        drop(pause);
        refused(pipeline.pause(), "is not a slot in that card");
    }
}

#[test]
fn misuse_is_an_error() {
    let (memory, pipeline) = small();
    let (slot, mut thread) = (memory.slots(0)[0], pipeline.attach().unwrap());
    refused(thread.after_store(slot + 4, 0), "is not a multiple of 8");
    refused(thread.after_store(memory.base() - 8, 0), "is outside the heap");
    refused(thread.after_copy(slot..memory.base() + 8 * REGION + 8), "is outside the heap");
    refused(pipeline.remember(&[slot, 0]), "slot 0x0 is outside the heap");
    let (border, free) = (memory.base() + 2 * REGION, memory.slots(2)[0]);
    refused(thread.after_copy(border - 8..border + 8), &format!("{border:#x} is in a free region"));
    refused(thread.after_store(free, memory.object(1)), "is in a free region");
    refused(pipeline.remember(&[free]), "is in a free region");
    for outcome in [thread.unpark(), pipeline.attach().map(drop), pipeline.pause().map(drop)] {
        assert!(matches!(outcome, Err(Error::Reentered)));
    }
    thread.park().unwrap();
    for outcome in [thread.park(), thread.poll(), thread.after_store(slot, 0)] {
        refused(outcome, "is parked");
    }
    refused(pipeline.allocate(1..3, Old), "region 1 is young, so it cannot be allocated");
    refused(pipeline.allocate(7..9, Old), "region 8 is past the heap's 8 regions");
    refused(pipeline.allocate(2..3, Free), "not as free");
    pipeline.allocate(2..5, Humongous).unwrap();

    let mut pause = pipeline.pause().unwrap();
    assert!(matches!(thread.unpark(), Err(Error::Reentered)));
    refused(pause.scan_roots(&[Region(7)], |_, _| {}), "region 7 is free");
    refused(pause.promote(0..1), "region 0 is old, so it cannot be promoted");
    refused(pause.free(2..4), "region 4 continues a humongous object");
    refused(pause.free(3..5), "region 3 continues a humongous object");
    pause.free(2..5).unwrap();
    refused(pause.free(2..5), "region 2 is free");
}

#[test]
fn a_bad_layout_is_refused() {
    let (memory, good) = map(8 * REGION, 8);
    let refuse = |change: fn(&mut Layout), cause| {
        let mut layout = good.clone();
        change(&mut layout);
        refused(Pipeline::<Fenceless>::new(&layout, Shared(memory.clone()), &eager(0)), cause);
    };
    refuse(|layout| layout.reference_size = 2, "4 or 8 bytes, not 2");
    refuse(|layout| layout.region_size = 0, "not a power of two");
    refuse(|layout| layout.card_size = 4, "a card has 8 to 65,536 bytes");
    refuse(|layout| layout.memory.start += 8, "not a multiple of the card size");
    refuse(|layout| layout.memory.end -= 512, "whole regions");
    refuse(
        |layout| (layout.memory, layout.region_size) = (512..512 + (1 << 40), GIB),
        "2^30 cards",
    );
    refused(Pipeline::<StoreBuffer>::new(&good, Shared(memory), &eager(0)), "cannot be embedded");
}

#[test]
fn our_own_heap_can_be_read_by_a_walk() {
    let heap = crate::heap_with(1).walked_by(|card, slots| {
        slots.extend(card.step_by(8));
        true
    });
    let (slots, object) = (heap.slots(0, 4).unwrap(), heap.reference(crate::REGION).unwrap());
    let pipeline = cardmark::Pipeline::<barrier::CardMark>::new(heap, &eager(0)).unwrap();
    pipeline.mutator().enter(|m| slots.iter().for_each(|slot| m.store(slot, object))).unwrap();
    let (mut pause, found) = (pipeline.pause().unwrap(), Mutex::new(Vec::<Slot>::new()));
    pause.scan_roots(&[Region(1)], |_, roots| found.lock().unwrap().extend(roots)).unwrap();
    assert_eq!(found.into_inner().unwrap(), [slots.at(0), slots.at(2)]);
}
