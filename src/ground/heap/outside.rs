//! Reading a heap whose slots only a runtime can find.
//!
//! Every scan asks once for a piece whether its heap is such a one. If not, it reads our own words
//! by their bitmap.

use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::{Addresses, Heap, Layout, Ref, Region, RegionKind, Runtime, Slot};
use crate::ground::bits;
use crate::sync::{Mutex, capacity, prefetch};
use crate::{Error, Result};

/// How far ahead the heap is prefetched, to cover a miss to memory.
const CARDS_AHEAD: usize = 8;
const SLOTS_AHEAD: usize = 128;

/// The slots that are sifted together.
const SIFTED: usize = capacity(256, 2);

/// The most of a card that is prefetched. The hardware takes over on longer ones.
const PREFETCHED_BYTES: usize = 512;

/// Slots by their addresses, each with what it held.
#[derive(Default)]
pub(crate) struct References {
    pub(crate) slots: Vec<usize>,
    pub(crate) values: Vec<Ref>,
}

impl References {
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, Ref)> {
        self.slots.iter().copied().zip(self.values.iter().copied())
    }
}

/// Which slots a root scan wants. Both tables are by a word's index shifted right to its region.
#[derive(Clone, Copy)]
pub(crate) struct Sought<'a> {
    /// Only a slot before its region's end is loaded.
    pub(crate) ends: &'a [usize],
    /// It is wanted if its target's flags have the lowest bit.
    pub(crate) flags: &'a [u8],
}

/// A [`Runtime`] as an object, with its loops of loads compiled around it.
trait Objects: Send + Sync {
    fn walk(&self, heap: &Heap, card: Range<usize>, slots: &mut Vec<usize>) -> bool;
    fn load(&self, heap: &Heap, slot: usize) -> usize;
    fn request_polls(&self) {}

    /// Loads each slot, and prefetches the one that is `ahead` places on.
    fn load_each(&self, heap: &Heap, outside: &Outside, found: &mut References, ahead: usize) {
        let (slots, addresses) = (&found.slots[..], outside.addresses);
        let upcoming = slots.get(ahead..).unwrap_or_default();
        found.values.resize(slots.len(), Ref::NULL);
        for (index, (value, &slot)) in found.values.iter_mut().zip(slots).enumerate() {
            upcoming.get(index).inspect(|&&upcoming| outside.prefetch(upcoming));
            *value = Ref(addresses.word(self.load(heap, slot)));
        }
    }

    /// One batch of [`Outside::sift`], in a pass that does not branch on what it loads. Its work then
    /// hides behind the misses of the `upcoming` slots.
    fn sift(
        &self,
        heap: &Heap,
        outside: &Outside,
        [slots, upcoming]: [&[u32]; 2],
        Sought { ends, flags }: Sought<'_>,
        found: &mut [usize; SIFTED],
    ) -> (usize, u8) {
        let (addresses, shift) = (outside.addresses, heap.geometry.region_shift);
        let origin = addresses.address(0).wrapping_add(outside.displacement);
        let (mut count, mut all_flags) = (0, 0);
        for (index, &slot) in slots.iter().enumerate() {
            if let Some(&upcoming) = upcoming.get(index) {
                let address = origin.wrapping_add((upcoming as usize) << addresses.word_shift);
                prefetch(std::ptr::without_provenance::<u8>(address));
            }
            if ends.get((slot >> shift) as usize).is_some_and(|&end| (slot as usize) < end) {
                let slot = addresses.address(slot as usize);
                let flags = flags[(addresses.word(self.load(heap, slot)) >> shift) as usize];
                found[count % SIFTED] = slot;
                count += usize::from(flags & 1);
                all_flags |= flags;
            }
        }
        (count, all_flags)
    }
}

impl<R: Runtime> Objects for R {
    fn walk(&self, _: &Heap, card: Range<usize>, slots: &mut Vec<usize>) -> bool {
        Runtime::walk(self, card, slots)
    }

    #[inline]
    fn load(&self, _: &Heap, slot: usize) -> usize {
        Runtime::load(self, slot)
    }

    fn request_polls(&self) {
        Runtime::request_polls(self);
    }
}

/// Our own words, with someone else's walk.
struct OwnWords<W>(W);

impl<W: Fn(&Heap, Range<usize>, &mut Vec<usize>) -> bool + Send + Sync> Objects for OwnWords<W> {
    fn walk(&self, heap: &Heap, card: Range<usize>, slots: &mut Vec<usize>) -> bool {
        self.0(heap, card, slots)
    }

    #[inline]
    fn load(&self, heap: &Heap, slot: usize) -> usize {
        let value = heap.view().word(Slot(heap.geometry.word_at(slot as u64))).load(Relaxed);
        heap.address(Ref(value)).map_or(usize::MAX, |address| address as usize)
    }

    /// Our references are words' indices already.
    fn load_each(&self, heap: &Heap, _: &Outside, found: &mut References, _: usize) {
        let (words, geometry) = (heap.view(), heap.geometry);
        let load = |&slot: &usize| words.word(Slot(geometry.word_at(slot as u64))).load(Relaxed);
        found.values.clear();
        found.values.extend(found.slots.iter().map(load).map(Ref));
    }
}

/// What a [`Heap`] has in place of its bitmap.
pub(crate) struct Outside {
    pub(crate) addresses: Addresses,
    /// Added to an address, it gives the memory to prefetch.
    displacement: usize,
    objects: Box<dyn Objects>,
    /// The cards that could not be parsed. Their marks are gone, so a pause reads them from here.
    unparsed: Mutex<BTreeSet<u32>>,
    /// The first wrong answer of a walk, or panic of a request. Only a pause reads it.
    failure: OnceLock<String>,
}

impl Heap {
    /// A runtime's heap, with every region free. Its geometry is scaled so that a word has 4 bytes.
    pub(crate) fn of_runtime(layout: &Layout, runtime: impl Runtime) -> Result<Self> {
        let (geometry, addresses) = layout.scaled()?;
        let heap = Self::of_any_size(geometry, &vec![RegionKind::Free; geometry.regions()])?;
        heap.has_huge_pages.store(true, Relaxed);
        let heap = if layout.tracks_old { heap } else { heap.tracking_young_only() };
        Ok(heap.behind(addresses, 0, Box::new(runtime)))
    }

    /// This heap, with its slots found by `walk` in place of the bitmap. That is as
    /// [`Runtime::walk`], on this heap's addresses. Only regions with a declared slot are walked,
    /// up to the card of their last.
    #[must_use]
    pub fn walked_by(
        self,
        walk: impl Fn(Range<usize>, &mut Vec<usize>) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.behind_own_words(move |_, card, slots| walk(card, slots))
    }

    /// This heap, with `walk` for its scans of cards alone. Slots and runs are read as before, and
    /// the verifier keeps to the bitmap, so that it checks the walk too.
    #[cfg(feature = "cli")]
    pub(crate) fn with_cards_walked_by(
        self,
        walk: impl Fn(&Heap, Range<usize>, &mut Vec<usize>) -> bool + Send + Sync + 'static,
    ) -> Self {
        let mut heap = self.behind_own_words(walk);
        heap.card_walker = heap.outside.take();
        heap
    }

    fn behind_own_words(
        self,
        walk: impl Fn(&Heap, Range<usize>, &mut Vec<usize>) -> bool + Send + Sync + 'static,
    ) -> Self {
        let addresses = Addresses::own(self.geometry);
        let memory = self.words.as_ptr().wrapping_add(addresses.first_word as usize).addr();
        self.behind(addresses, memory, Box::new(OwnWords(walk)))
    }

    fn behind(self, addresses: Addresses, displacement: usize, objects: Box<dyn Objects>) -> Self {
        let (unparsed, failure) = Default::default();
        let outside = Outside { addresses, displacement, objects, unparsed, failure };
        Self { outside: Some(Arc::new(outside)), ..self }
    }

    #[inline(always)]
    pub(crate) fn outside(&self) -> Option<&Outside> {
        self.outside.as_deref()
    }

    /// What finds a card's slots, unless the bitmap does.
    #[inline(always)]
    pub(crate) fn card_walker(&self) -> Option<&Outside> {
        self.outside().or(self.card_walker.as_deref())
    }

    /// [`Runtime::request_polls`], for whoever cannot borrow the heap.
    pub(crate) fn poll_requester(&self) -> Option<Box<dyn Fn() + Send + Sync>> {
        let outside = self.outside.clone()?;
        Some(Box::new(move || outside.request_polls()))
    }

    /// Those of `words` that hold references, in a heap of either kind.
    pub(crate) fn slots_among(&self, words: Range<usize>) -> Vec<usize> {
        let Some(outside) = self.outside() else { return self.declared(words).collect() };
        let mut slots = Vec::new();
        outside.find_slots(self, [words], &mut slots);
        slots.into_iter().map(|slot| outside.addresses.word(slot) as usize).collect()
    }

    /// Says whether the whole of `region` may have slots, for a runtime that declares none.
    pub(crate) fn set_occupied(&self, region: Region, is_occupied: bool) {
        let top = u32::from(is_occupied) << self.geometry.region_shift;
        self.regions[region.index()].top.store(top, Relaxed);
        for (index, bit) in bits::words(region.index()..region.index() + 1) {
            match is_occupied {
                true => self.occupied[index].fetch_or(bit, Relaxed),
                false => self.occupied[index].fetch_and(!bit, Relaxed),
            };
        }
    }
}

impl Outside {
    /// Gives `visit` the index and the references of each of `cards` that is in a source, and parses.
    #[inline]
    pub(crate) fn read_cards(
        &self,
        heap: &Heap,
        cards: impl Iterator<Item = u32> + Clone,
        found: &mut References,
        mut visit: impl FnMut(u32, &References),
    ) {
        let fetch = |card| {
            let lines = self.span_of(heap, card).take(PREFETCHED_BYTES).step_by(64);
            lines.for_each(|line| self.prefetch(line));
        };
        let mut upcoming = cards.clone();
        upcoming.by_ref().take(CARDS_AHEAD).for_each(fetch);
        for card in cards {
            upcoming.next().map(fetch);
            found.slots.clear();
            self.walk(heap, card, &mut found.slots);
            if !found.slots.is_empty() {
                self.objects.load_each(heap, self, found, found.slots.len());
                visit(card, found);
            }
        }
    }

    /// Appends the slots that lie in any of `runs` of words, in sources.
    pub(crate) fn find_slots(
        &self,
        heap: &Heap,
        runs: impl IntoIterator<Item = Range<usize>>,
        slots: &mut Vec<usize>,
    ) {
        let (shift, mut of_cards) = (heap.geometry.card_shift, Vec::new());
        for words in runs.into_iter().filter(|words| !words.is_empty()) {
            for card in words.start >> shift..words.end.div_ceil(1 << shift) {
                self.walk(heap, card as u32, &mut of_cards);
            }
            let is_within = |&slot: &usize| words.contains(&(self.addresses.word(slot) as usize));
            slots.extend(of_cards.drain(..).filter(is_within));
        }
    }

    /// Leaves the references of those slots in `found`.
    pub(crate) fn read_words(
        &self,
        heap: &Heap,
        runs: impl IntoIterator<Item = Range<usize>>,
        found: &mut References,
    ) {
        found.slots.clear();
        self.find_slots(heap, runs, &mut found.slots);
        self.load(heap, found);
    }

    /// Leaves in `found` the references of the slots that have these indices, which are in sources.
    pub(crate) fn read_slots(
        &self,
        heap: &Heap,
        slots: impl Iterator<Item = u32>,
        found: &mut References,
    ) {
        let words = slots.map(|slot| slot as usize);
        if self.addresses.shares_words() {
            return self.read_words(heap, words.map(|word| word..word + 1), found);
        }
        found.slots.clear();
        found.slots.extend(words.map(|word| self.addresses.address(word)));
        self.load(heap, found);
    }

    /// Gives `visit` a batch of `slots` at a time, with the addresses of those that are `sought`, and
    /// the flags of all their targets together. No word may be shared.
    pub(crate) fn sift(
        &self,
        heap: &Heap,
        slots: &[u32],
        sought: Sought<'_>,
        mut visit: impl FnMut(&[u32], &[usize], u8),
    ) {
        let (first, upcoming) = slots.split_at(slots.len().min(SLOTS_AHEAD));
        first.iter().for_each(|&slot| self.prefetch(self.addresses.address(slot as usize)));
        let (mut upcoming, mut found) = (upcoming.chunks(SIFTED), [0; SIFTED]);
        for batch in slots.chunks(SIFTED) {
            let slots = [batch, upcoming.next().unwrap_or_default()];
            let (count, flags) = self.objects.sift(heap, self, slots, sought, &mut found);
            visit(batch, &found[..count], flags);
        }
    }

    /// Loads the slots of `found`, which may lie far apart.
    pub(crate) fn load(&self, heap: &Heap, found: &mut References) {
        found.slots.iter().take(SLOTS_AHEAD).for_each(|&slot| self.prefetch(slot));
        self.objects.load_each(heap, self, found, SLOTS_AHEAD);
    }

    /// The address that the slot at this address refers to.
    pub(crate) fn target_of(&self, heap: &Heap, slot: usize) -> usize {
        self.objects.load(heap, slot)
    }

    /// [`Heap::load`]. Of the references in a shared word, it gives one into a young region if any.
    #[cold]
    pub(super) fn load_word(&self, heap: &Heap, slot: Slot) -> Ref {
        let region = |word| heap.geometry.region_at(word);
        if self.addresses.shares_words() {
            let mut found = References::default();
            self.read_slots(heap, [slot.0].into_iter(), &mut found);
            let values = found.values.into_iter().filter(|value| !value.is_null());
            let is_young = |value: &Ref| heap.kind(region(value.0)) == RegionKind::Young;
            return values.max_by_key(is_young).unwrap_or(Ref::NULL);
        }
        if !heap.kind(region(slot.0)).is_source() {
            return Ref::NULL;
        }
        Ref(self.addresses.word(self.target_of(heap, self.addresses.address(slot.0 as usize))))
    }

    /// A panic here would leave the world half stopped for ever.
    pub(crate) fn request_polls(&self) {
        if panic::catch_unwind(AssertUnwindSafe(|| self.objects.request_polls())).is_err() {
            self.failure.get_or_init(|| "the runtime's request_polls panicked".to_owned());
        }
    }

    /// The cards that are waiting for a pause.
    pub(crate) fn take_unparsed(&self) -> Vec<u32> {
        std::mem::take(&mut *self.unparsed.lock()).into_iter().collect()
    }

    /// In a pause, fails if a card has not parsed in it, or if the runtime has ever failed.
    pub(crate) fn check(&self, heap: &Heap) -> Result<()> {
        let unparsed = self.unparsed.lock().first().map(|&card| {
            format!("the card at {:#x} cannot be parsed in a pause", self.span_of(heap, card).start)
        });
        self.failure.get().cloned().or(unparsed).map_or(Ok(()), |it| Err(Error::Invalid(it)))
    }

    /// Appends the slots of `card`, if it is in a source.
    #[inline]
    fn walk(&self, heap: &Heap, card: u32, slots: &mut Vec<usize>) {
        if !heap.kind(heap.geometry.region_at(card << heap.geometry.card_shift)).is_source() {
            return;
        }
        let (span, before) = (self.span_of(heap, card), slots.len());
        if !self.objects.walk(heap, span.clone(), slots) {
            slots.truncate(before);
            fault!(UnparsedCardDropped => return);
            self.unparsed.lock().insert(card);
            return;
        }
        let offset_bits = span.len() - (1 << self.addresses.slot_shift);
        let stray_bits = |slot: usize| (slot ^ span.start) & !offset_bits;
        if slots[before..].iter().fold(0, |bits, &slot| bits | stray_bits(slot)) != 0 {
            let stray = slots.drain(before..).find(|&slot| stray_bits(slot) != 0).unwrap_or(0);
            self.failure.get_or_init(|| {
                format!("the walk of {span:#x?} gave {stray:#x}, which is not a slot in that card")
            });
        }
    }

    #[inline]
    fn span_of(&self, heap: &Heap, card: u32) -> Range<usize> {
        let start = self.addresses.address((card as usize) << heap.geometry.card_shift);
        start..start + (1 << (heap.geometry.card_shift + self.addresses.word_shift))
    }

    #[inline(always)]
    fn prefetch(&self, address: usize) {
        prefetch(std::ptr::without_provenance::<u8>(address + self.displacement));
    }
}
