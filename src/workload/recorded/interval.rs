//! A recording's intervals, one at a time, each with the bounds of its sets.

use std::io::Read;
use std::sync::OnceLock;

use anyhow::Result;
use itertools::Itertools;
use rayon::slice::ParallelSliceMut;
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::Builder;
use super::{Operation, Part, Playback};
use crate::Pause;
use crate::heap::{Heap, Ref, Region, RegionKind, Slot, Slots};
use crate::recording::{Ending, Reader};
use crate::remset::Entry;
use crate::workload::stream::Write;
use crate::workload::{entry_for, fill, new_heap};

/// Entries that go into the sets together.
const BATCH: usize = 4096;

pub(crate) struct Interval {
    /// Whether all of it is played, from one collection to the next.
    pub is_whole: bool,
    /// A region that the interval does not touch is free.
    kinds: Vec<RegionKind>,
    /// The regions whose sets are emptied before it.
    cleared: Vec<Region>,
    /// What slots hold before it: the recording's held references, and what its copies read.
    pub initial: Vec<Write>,
    /// What those call for. The collection before would have left it in the sets.
    initial_entries: Vec<Entry>,
    /// All that exact sets may hold at its end, sorted.
    pub allowed_entries: Vec<Entry>,
    /// One for each mutator.
    pub parts: Vec<Part>,
    holders: OnceLock<Vec<Vec<Slots>>>,
}

impl Interval {
    /// Gives the heap this interval's regions, with no slots, and empties the sets that the
    /// collection before it would have.
    pub fn set_up_regions(&self, pause: &mut Pause<'_>) {
        pause.clear_groups(&self.cleared);
        let heap = &pause.refinery.heap;
        let mut start = Region(0);
        for (region, &kind) in heap.geometry().all_regions().zip(&self.kinds) {
            start = if kind == RegionKind::Continuation { start } else { region };
            heap.erase_slots(region);
            if kind != RegionKind::Free || heap.kind(region) != RegionKind::Free {
                pause.refinery.reset_marks(region, kind);
            }
            heap.set_kind(region, kind, start);
        }
        heap.uncommit_free_regions();
    }

    /// Then gives it the slots too, with every page touched.
    pub fn set_up(&self, pause: &mut Pause<'_>) {
        self.set_up_regions(pause);
        let heap = &pause.refinery.heap;
        self.for_each_destination(|slots| {
            slots.iter().for_each(|slot| fill(heap, &[Write { slot, value: Ref::NULL }]));
        });
        fill(heap, &self.initial);
    }

    pub fn enter_initial_entries(&self, pause: &mut Pause<'_>) {
        let mut sets = pause.refinery.sets.write();
        self.initial_entries.chunks(BATCH).for_each(|batch| _ = sets.insert(batch));
        sets.settle();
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

    /// The holder of each write of each part. A recording has no sizes, so an object ends with the
    /// last of its slots that the interval writes.
    pub fn holders(&self) -> &[Vec<Slots>] {
        self.holders.get_or_init(|| {
            let mut ends = FxHashMap::<u32, u32>::default();
            for (&first, write) in
                self.parts.iter().flat_map(|it| it.objects.iter().zip(&it.writes))
            {
                let end = ends.entry(first).or_default();
                *end = write.slot.0.max(*end);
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
    allowed_entries: Vec<Entry>,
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
            allowed_entries: Vec::new(),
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
        let Builder { mut held, mut staged, mut parts, .. } = builder;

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
            is_whole: ending.is_whole && self.remaining >= stores,
            kinds,
            cleared: self.cleared_before(&ending),
            initial: held,
            initial_entries: Vec::new(),
            allowed_entries: Vec::new(),
            parts,
            holders: OnceLock::new(),
        };
        if self.remaining < stores {
            drop_unmet_neighbours(&mut interval, &heap);
        }
        if !self.is_sample {
            self.bound_entries(&mut interval, &staged, &heap);
        }
        interval.initial.extend(staged);
        self.remaining = self.remaining.saturating_sub(stores);
        (self.index, self.previous) = (self.index + 1, Some(ending));
        Ok(interval)
    }

    /// The regions that the last collection emptied, and any that have changed their kind by some
    /// other way. Before the first interval, that is all of them.
    fn cleared_before(&self, ending: &Ending) -> Vec<Region> {
        let Some(previous) = &self.previous else {
            return self.playback.geometry.all_regions().collect();
        };
        let places = &self.playback.places;
        let changed = (0..places.len()).filter(|&it| previous.kind(it) != ending.kind(it));
        let collected = previous.collected.iter().map(|&region| region as usize);
        collected.chain(changed).filter_map(|region| places[region].map(Region)).collect()
    }

    fn bound_entries(&mut self, interval: &mut Interval, staged: &[Write], heap: &Heap) {
        let entry = |write: &Write| entry_for(heap, write.slot, write.value);
        interval.initial_entries = sorted(interval.initial.iter().filter_map(entry).dedup());

        let copies = interval.parts.iter().flat_map(|part| &part.operations).filter_map(|it| {
            if let Operation::Copy { from, to, .. } = *it { Some((from, to)) } else { None }
        });
        let copied = copies.flat_map(|(from, to)| {
            let values = &staged[(from.first - staged[0].slot.0) as usize..];
            to.iter().zip(values).map(|(slot, staged)| Write { slot, value: staged.value })
        });
        let stored = interval.parts.iter().flat_map(|part| &part.writes).copied().chain(copied);
        let cleared: FxHashSet<Region> = interval.cleared.iter().copied().collect();
        let earlier = self.allowed_entries.drain(..).filter(|it| !cleared.contains(&it.target));
        let entries = earlier.chain(interval.initial_entries.iter().copied());
        self.allowed_entries = sorted(entries.chain(stored.filter_map(|it| entry(&it)).dedup()));
        interval.allowed_entries = self.allowed_entries.clone();
    }
}

impl Iterator for Intervals<'_> {
    type Item = Result<Interval>;

    fn next(&mut self) -> Option<Self::Item> {
        (self.remaining > 0).then(|| self.decode_next())
    }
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
