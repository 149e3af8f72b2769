//! Gathering one interval's records as words of our heap, dealt to the mutators.

use super::walker::Placed;
use super::{ELIDED, Part, Playback};
use crate::heap::{Ref, Region, Slot, Slots, WORD};
use crate::programs::recording::{Listener, Object, Origin};
use crate::workload::stream::Write;

/// Mutators that outnumber the threads share one thread's stores, in turns of this many.
const TURN: u64 = 4096;

/// A sample takes this many stretches of an interval, each this long.
const STRETCHES: u64 = 64;
const STRETCH: u64 = 512;

pub(super) struct Builder<'a> {
    playback: &'a Playback,
    /// Only this many of the interval's stores are kept, and of those a stretch in each stride, if
    /// that is not 0.
    limit: u64,
    stride: u64,
    passed: u64,
    /// The latest thread, and its place among them.
    thread: Option<(u32, usize)>,
    pub held: Vec<Write>,
    /// What copies will read.
    pub staged: Vec<Write>,
    pub objects: Vec<Placed>,
    pub parts: Vec<Part>,
}

impl<'a> Builder<'a> {
    /// `sample_of` is the interval's length, if only a sample is wanted.
    pub fn new(playback: &'a Playback, limit: u64, sample_of: Option<u64>) -> Self {
        let stride = sample_of.map_or(0, |stores| STRETCH.max(stores / STRETCHES));
        let parts = (0..playback.shape.mutators).map(|_| Part::default()).collect();
        let (held, staged) = (Vec::new(), Vec::new());
        Self {
            playback,
            limit,
            stride,
            passed: 0,
            thread: None,
            held,
            staged,
            objects: Vec::new(),
            parts,
        }
    }

    #[inline]
    fn word(&self, address: u64) -> u32 {
        let Playback { places, geometry, .. } = self.playback;
        let place = places[self.playback.survey().header.region_of(address)].expect("it is needed");
        let size = geometry.region_size();
        geometry.word_at(u64::from(place) * size + (address & (size - 1)))
    }

    #[inline]
    fn reference(&self, value: Option<u64>) -> Ref {
        value.map_or(Ref::NULL, |address| Ref(self.word(address)))
    }

    /// Passes `count` stores, and says how many of them are kept.
    #[inline]
    fn admit(&mut self, count: usize) -> usize {
        let place = self.passed;
        self.passed += count as u64;
        let is_sampled = place.checked_rem(self.stride).is_none_or(|place| place < STRETCH);
        if is_sampled { self.limit.saturating_sub(place).min(count as u64) as usize } else { 0 }
    }

    #[inline]
    fn part(&mut self, thread: u32, stores: usize) -> &mut Part {
        let threads = &self.playback.survey().threads;
        let latest = self.thread.filter(|&(latest, _)| latest == thread);
        let (_, rank) = *self.thread.insert(latest.unwrap_or_else(|| (thread, threads[&thread])));
        let mutators = self.parts.len();
        let mutator = match mutators {
            1 => 0,
            _ if mutators <= threads.len() => rank % mutators,
            _ => {
                let sharers = (mutators - rank).div_ceil(threads.len());
                rank + (self.passed / TURN) as usize % sharers * threads.len()
            }
        };
        self.parts[mutator].stores += stores as u64;
        &mut self.parts[mutator]
    }
}

impl Listener for Builder<'_> {
    fn held(&mut self, slot: u64, value: u64) {
        if self.stride == 0 {
            self.held.push(Write { slot: Slot(self.word(slot)), value: Ref(self.word(value)) });
        }
    }

    fn object(&mut self, Object { start, size, layout, .. }: Object) {
        if self.stride == 0 && self.playback.classes.is_some() {
            self.objects.push(Placed {
                start: self.word(start),
                size: (size / WORD) as u32,
                class: layout,
            });
        }
    }

    fn store(&mut self, origin: Origin, slot: u64, value: Option<u64>) {
        if self.admit(1) == 1 {
            let write = Write { slot: Slot(self.word(slot)), value: self.reference(value) };
            let copy = self.playback.site_copies[origin.site as usize];
            let (object, copy) =
                (self.word(origin.holder), if origin.elided { ELIDED } else { copy });
            self.part(origin.thread, 1).push_store(write, object, copy);
        }
    }

    fn copy(&mut self, origin: Origin, first_slot: u64, values: &[Option<u64>]) {
        let stores = self.admit(values.len());
        if stores == 0 {
            return;
        }
        let Playback { geometry, staging, .. } = *self.playback;
        let start = geometry.words_of(Region(staging as u32)).start as u32;
        let first = start + self.staged.len() as u32;
        // A wide reference takes two words, of which the second stays null.
        let words = (self.playback.survey().header.reference_size / WORD) as usize;
        let len = ((stores - 1) * words + 1) as u32;
        for (index, slot) in (Slots { first, len }).iter().enumerate() {
            let value = self.reference(values[index / words].filter(|_| index % words == 0));
            self.staged.push(Write { slot, value });
        }
        let (from, to) = (Slots { first, len }, Slots { first: self.word(first_slot), len });
        let object = self.word(origin.holder);
        self.part(origin.thread, stores).push_copy(from, to, stores as u32, object, origin.elided);
    }
}
