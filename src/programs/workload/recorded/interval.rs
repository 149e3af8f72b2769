//! A recording's intervals, one at a time, each with the bounds of its sets.

use std::hint::black_box;
use std::io::Read;
use std::sync::OnceLock;

use anyhow::Result;
use itertools::Itertools;
use rayon::slice::ParallelSliceMut;
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::Builder;
use super::walker::{Classes, Furnishing, Placed, Walker};
use super::{Operation, Part, Playback};
use crate::Pause;
use crate::heap::{Heap, Ref, Region, RegionKind, Slot, Slots};
use crate::programs::recording::{Ending, Reader};
use crate::remset::Entry;
use crate::workload::stream::Write;
use crate::workload::{entry_for, fill, new_heap};

/// Entries that go into the sets together.
const BATCH: usize = 4096;

/// Has the barrier's design keep the slots that point at survivors.
pub(crate) type Remember<'a> = &'a mut dyn FnMut(&mut Pause<'_>, &[Slot]);

pub(crate) struct Interval {
    /// Its place in the recording.
    pub index: usize,
    /// Whether the round takes its figures of the sets from this one: the last that is played from
    /// one collection to the next or, failing that, the last.
    pub stands_for_round: bool,
    /// A region that the interval does not touch is free.
    kinds: Vec<RegionKind>,
    /// The regions whose sets are emptied before it.
    cleared: Vec<Region>,
    /// What slots hold before it: the recording's held references, and what its copies read.
    pub initial: Vec<Write>,
    /// The held references into young regions, which the collection before left pointing at survivors.
    survivors: Vec<Slot>,
    /// What the other held references call for, which that collection left in the sets.
    initial_entries: Vec<Entry>,
    /// What its own held references and stores call for, sorted.
    called_for: Vec<Entry>,
    /// One for each mutator.
    pub parts: Vec<Part>,
    /// Empty unless objects are walked.
    furnishing: Furnishing,
    holders: OnceLock<Vec<Vec<Slots>>>,
}

impl Interval {
    /// Gives the heap this interval's regions, with no slots, and empties the sets that the
    /// collection before it would have.
    pub fn set_up_regions(&self, pause: &mut Pause<'_>) {
        pause.clear_groups(&self.cleared);
        pause.lay_out(&self.kinds);
    }

    /// Leaves all as the collection before this interval did, with every page touched.
    pub fn set_up(
        &self,
        pause: &mut Pause<'_>,
        walker: Option<&Walker>,
        remember: Option<Remember<'_>>,
    ) {
        self.set_up_regions(pause);
        let heap = pause.heap();
        walker.inspect(|walker| walker.furnish(heap, &self.furnishing));
        self.for_each_destination(|slots| {
            fill(heap, slots.iter().map(|slot| Write { slot, value: Ref::NULL }));
        });
        fill(heap, self.initial.iter().copied());
        if let Some(remember) = remember {
            pause.with_sets(|sets| {
                self.initial_entries.chunks(BATCH).for_each(|batch| _ = sets.insert(batch));
                sets.settle();
            });
            remember(pause, &self.survivors);
        }
        // That work differs by design, so the caches are last filled by some that does not.
        let load = |slot| _ = black_box(heap.load(slot));
        self.initial.iter().for_each(|write| load(write.slot));
        self.for_each_destination(|slots| slots.iter().for_each(load));
    }

    /// Takes its objects away, in a pause. Returns how many of its cards had to go by the bitmap.
    pub fn tear_down(&self, pause: &Pause<'_>, walker: &Walker) -> u64 {
        walker.clear(pause.heap().geometry(), &self.furnishing);
        self.furnishing.unwalked_cards()
    }

    /// Takes `allowed`, all that exact sets may hold, from the end of the last interval to the end
    /// of this one. It stays sorted.
    pub fn bound_sets<'a>(&self, allowed: &'a mut Vec<Entry>) -> &'a [Entry] {
        let cleared: FxHashSet<Region> = self.cleared.iter().copied().collect();
        let earlier = allowed.iter().filter(|entry| !cleared.contains(&entry.target));
        *allowed = earlier.merge(&self.called_for).dedup().copied().collect();
        allowed
    }

    /// Visits all that is stored to, at least once.
    fn for_each_destination(&self, mut visit: impl FnMut(Slots)) {
        for part in &self.parts {
            part.writes.iter().for_each(|write| visit(write.slot.into()));
            for operation in &part.operations {
                if let Operation::Copy { to, .. } = *operation {
                    visit(to);
                }
            }
        }
    }

    /// The holder of each write of each part. One whose size is not known ends with the last of
    /// its slots that the interval writes.
    pub fn holders(&self) -> &[Vec<Slots>] {
        self.holders.get_or_init(|| {
            let mut ends = FxHashMap::<u32, u32>::default();
            for (&first, write) in
                self.parts.iter().flat_map(|it| it.objects.iter().zip(&it.writes))
            {
                let end = ends.entry(first).or_default();
                *end = write.slot.0.max(*end);
            }
            for (&first, end) in &mut ends {
                *end = self.furnishing.object_at(first).map_or(*end, |it| (it.end() - 1).max(*end));
            }
            let holder = |&first: &u32| Slots { first, len: ends[&first] - first + 1 };
            self.parts.iter().map(|part| part.objects.iter().map(holder).collect()).collect()
        })
    }
}

/// Decodes one interval at a time.
pub(super) struct Intervals<'a> {
    playback: &'a Playback,
    reader: Option<Reader<Box<dyn Read + 'a>>>,
    index: usize,
    /// The recording's stores that are still to be passed.
    remaining: u64,
    is_sample: bool,
    previous: Option<Ending>,
    /// The intervals that come before the one which stands for the round.
    until_standing: isize,
}

impl<'a> Intervals<'a> {
    pub fn new(playback: &'a Playback, stores: u64) -> Self {
        Self {
            playback,
            reader: None,
            index: 0,
            remaining: stores,
            is_sample: false,
            previous: None,
            until_standing: standing_interval(playback, stores),
        }
    }

    /// Each interval once, with some evenly spaced stretches of its stores and nothing held.
    pub fn samples(playback: &'a Playback) -> Self {
        Self { is_sample: true, ..Self::new(playback, playback.survey().stores()) }
    }

    fn decode_next(&mut self) -> Result<Interval> {
        let playback = self.playback;
        let surveyed = &playback.survey().intervals;
        self.index %= surveyed.len();
        let reader = match &mut self.reader {
            Some(reader) if self.index > 0 => reader,
            reader => {
                self.previous = None;
                reader.insert(playback.source.recording.reader()?)
            }
        };
        let stores = surveyed[self.index].counts.stores;
        let mut builder = Builder::new(playback, self.remaining, self.is_sample.then_some(stores));
        let ending = reader.next_interval(&mut builder)?.expect("the survey has read it");
        let Builder { mut held, mut staged, mut parts, objects, .. } = builder;

        let mut kinds = vec![RegionKind::Free; playback.staging];
        for region in reader.needed(&ending) {
            kinds[playback.places[region].expect("it is needed") as usize] = ending.kinds[region];
        }
        kinds.resize(playback.geometry.regions(), RegionKind::Young);
        let heap = new_heap(playback.geometry, &kinds, playback.shape.track)?;
        if kinds.contains(&RegionKind::Continuation) {
            let stored = parts.iter_mut().flat_map(|part| &mut part.writes);
            for Write { value, .. } in stored.chain(&mut held).chain(&mut staged) {
                *value = heap.address(*value).map_or(Ok(Ref::NULL), |it| heap.reference(it))?;
            }
        }
        let mut interval = Interval {
            index: self.index,
            stands_for_round: self.until_standing == 0,
            kinds,
            cleared: self.cleared_before(&ending),
            initial: held,
            initial_entries: Vec::new(),
            called_for: Vec::new(),
            survivors: Vec::new(),
            parts,
            furnishing: Furnishing::default(),
            holders: OnceLock::new(),
        };
        if self.remaining < stores {
            drop_unmet_neighbours(&mut interval, &heap);
        }
        if !self.is_sample {
            find_entries(&mut interval, &staged, &heap);
            if let Some(classes) = &playback.classes {
                interval.furnishing = furnishing(&interval, objects, classes, &heap);
            }
        }
        interval.initial.extend(staged);
        self.until_standing -= 1;
        self.remaining = self.remaining.saturating_sub(stores);
        (self.index, self.previous) = (self.index + 1, Some(ending));
        Ok(interval)
    }

    /// The regions that the last collection emptied, the young ones, whose roots a scan has
    /// taken, and any that have changed their kind. Before the first interval, that is all of them.
    fn cleared_before(&self, ending: &Ending) -> Vec<Region> {
        let Some(previous) = &self.previous else {
            return self.playback.geometry.all_regions().collect();
        };
        let places = &self.playback.places;
        let changed = (0..places.len()).filter(|&it| {
            previous.kind(it) != ending.kind(it) || ending.kind(it) == RegionKind::Young
        });
        let collected = previous.collected.iter().map(|&region| region as usize);
        collected.chain(changed).filter_map(|region| places[region].map(Region)).collect()
    }
}

impl Iterator for Intervals<'_> {
    type Item = Result<Interval>;

    fn next(&mut self) -> Option<Self::Item> {
        (self.remaining > 0).then(|| self.decode_next())
    }
}

/// Which interval of a round of `stores` stands for it, counted from 0.
fn standing_interval(playback: &Playback, stores: u64) -> isize {
    let (mut remaining, mut last_whole, mut last) = (stores, None, 0);
    for (number, interval) in (0..).zip(playback.survey().intervals.iter().cycle()) {
        if remaining == 0 {
            break;
        }
        if interval.is_whole && remaining >= interval.counts.stores {
            last_whole = Some(number);
        }
        (remaining, last) = (remaining.saturating_sub(interval.counts.stores), number);
    }
    last_whole.unwrap_or(last)
}

fn find_entries(interval: &mut Interval, staged: &[Write], heap: &Heap) {
    let entry = |write: &Write| entry_for(heap, write.slot, write.value);
    let held = || interval.initial.iter().filter_map(|write| Some((write.slot, entry(write)?)));
    let is_young = |&(_, entry): &(Slot, Entry)| heap.kind(entry.target) == RegionKind::Young;
    interval.survivors = held().filter(is_young).map(|(slot, _)| slot).collect();
    interval.initial_entries = sorted(held().filter(|it| !is_young(it)).map(|it| it.1).dedup());

    let copies = interval.parts.iter().flat_map(|part| &part.operations).filter_map(|it| {
        if let Operation::Copy { from, to, .. } = *it { Some((from, to)) } else { None }
    });
    let copied = copies.flat_map(|(from, to)| {
        let values = &staged[(from.first - staged[0].slot.0) as usize..];
        to.iter().zip(values).map(|(slot, staged)| Write { slot, value: staged.value })
    });
    let stored = interval.parts.iter().flat_map(|part| &part.writes).copied().chain(copied);
    let written = interval.initial.iter().copied().chain(stored);
    interval.called_for = sorted(written.filter_map(|it| entry(&it)).dedup());
}

fn furnishing(
    interval: &Interval,
    objects: Vec<Placed>,
    classes: &Classes,
    heap: &Heap,
) -> Furnishing {
    let is_source = |&word: &u32| heap.kind(heap.geometry().region_at(word)).is_source();
    let mut slots =
        interval.initial.iter().map(|write| write.slot.0).filter(is_source).collect_vec();
    interval.for_each_destination(|run| {
        let words = run.iter().step_by(classes.stride as usize).map(|slot| slot.0);
        slots.extend(words.filter(is_source));
    });
    slots.par_sort_unstable();
    slots.dedup();
    Furnishing::new(objects, &slots, classes, heap.geometry())
}

fn sorted(entries: impl Iterator<Item = Entry>) -> Vec<Entry> {
    let mut entries = entries.collect_vec();
    entries.par_sort_unstable();
    entries.dedup();
    entries.shrink_to_fit();
    entries
}

/// An interval that is cut short keeps the held references of only those cards that it stores to.
fn drop_unmet_neighbours(interval: &mut Interval, heap: &Heap) {
    let card_of = |slot: Slot| heap.geometry().card_at(slot.0);
    let mut cards = FxHashSet::default();
    interval.for_each_destination(|slots| cards.extend(slots.iter().map(card_of)));
    interval.initial.retain(|write| cards.contains(&card_of(write.slot)));
}
