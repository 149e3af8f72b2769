//! The fast paths of a running mutator: allocation, loads, and stores between two barriers.
//!
//! A reference is stored with Release and loaded with Acquire, so whoever finds an object also
//! finds its header, its zeroed fields and its region's cards. On x86-64 both are plain moves.

use std::mem;
use std::num::NonZeroU32;
use std::ops::Range;

use super::allocate::SlowPath;
use super::class::{Class, Holder, Instance};
use super::engine::Engine;
use super::layout::{HEADER, Shape, Tag};
use super::local::Local;
use super::nesting::Nesting;
use super::object::{Object, publishing};
use super::roots::Root;
use crate::barrier::{Barrier, Fenceless, rarely};
use crate::heap::{Ref, Slot, Slots, WORD, WordView};
use crate::sync::Ordering::{Acquire, Relaxed};
use crate::sync::{AtomicU32, capacity, prefetch, store_pairs};
use crate::{Result, Running};

/// How far ahead of each new object the TLAB is fetched: enough to cover a miss to memory.
const PREFETCH_WORDS: usize = 512;

/// More words than this are zeroed in bulk.
const FEW_WORDS: usize = 64;

/// The most references that are copied between two polls.
const COPIED_SLOTS: usize = capacity(1024, 1);

/// A mutator inside [`Mutator::enter`](super::Mutator::enter).
///
/// Methods that take an index panic if it is out of bounds.
#[repr(C)]
pub struct Scope<'a, B: Barrier = Fenceless> {
    running: Running<'a, B>,
    local: Local,
    engine: &'a Engine,
    /// The young object that the slow path made last.
    #[cfg(cardmark_faults)]
    newest: std::cell::Cell<u32>,
}

impl<'a, B: Barrier> Scope<'a, B> {
    #[inline(always)]
    pub(super) fn new(
        running: &'a mut Running<'_, B>,
        engine: &'a Engine,
        mut local: Local,
    ) -> Self {
        local.catch_up(engine);
        Self {
            running: running.reborrow(),
            local,
            engine,
            #[cfg(cardmark_faults)]
            newest: 0.into(),
        }
    }

    #[inline(always)]
    pub(super) fn take_local(&mut self) -> Local {
        self.local.prepare_to_stop(self.engine);
        mem::take(&mut self.local)
    }

    /// A new object, and this scope again to use it with. It may poll, and may collect.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if even a full collection leaves no room.
    #[inline(always)]
    pub fn allocate(&mut self, shape: Shape) -> Result<(Object<'_>, &Self)> {
        let word = match self.try_allocate(shape, &[], &[]) {
            Some(object) => object.word(),
            None => {
                let word = self.slow_path().allocate(shape)?;
                fault!(FirstStoreSkipsBarrier => let word = self.poll_with_newest(word, shape));
                word
            }
        };
        Ok((Object::from_word(word).expect("no object is in null's region"), self))
    }

    /// Makes sure that [`Scope::try_allocate`] succeeds for objects of `bytes` in all, until this
    /// scope is next borrowed mutably. It may poll, and may collect.
    ///
    /// # Errors
    /// As for [`Scope::allocate`], or if `bytes` is more than 32 KiB or a quarter of a region.
    #[inline(always)]
    pub fn reserve(&mut self, bytes: u64) -> Result<()> {
        if self.has_room(bytes) {
            return Ok(());
        }
        self.slow_path().refill(words_for(bytes))
    }

    /// Whether [`Scope::try_allocate`] would succeed now for objects of `bytes` in all.
    #[inline(always)]
    pub fn has_room(&self, bytes: u64) -> bool {
        self.local.tlab.has_room(words_for(bytes))
    }

    /// A new object that starts with `references` and `data`, unless this thread's TLAB lacks
    /// room. Nothing moves, so other objects need no roots, and the stores need no barrier.
    ///
    /// # Panics
    /// If `shape` has fewer references or data words than are given, or a link is of another shape.
    #[inline(always)]
    pub fn try_allocate(
        &self,
        shape: Shape,
        references: &[Option<Object<'_>>],
        data: &[u32],
    ) -> Option<Object<'_>> {
        assert!(references.len() <= shape.references() && data.len() <= shape.data_words());
        references.iter().take(shape.links()).for_each(|&link| self.check_link(shape, link));
        let word = self.local.tlab.bump(
            shape.words(),
            #[inline(always)]
            |word| self.initialise(word, shape, references, data),
        )?;
        // SAFETY: a TLAB with room is part of a region, and no region has null's word 0.
        let word = unsafe { NonZeroU32::new_unchecked(word as u32) };
        Some(Object::at(word))
    }

    /// The reference in field `index` of `object`.
    #[inline(always)]
    pub fn load(&self, object: impl Holder, index: usize) -> Option<Object<'_>> {
        // Acquire pairs with `publishing`.
        Object::from_word(self.word(self.field(object, index).1).load(Acquire))
    }

    /// Stores `value` into field `index` of `object`.
    #[inline(always)]
    pub fn store(&self, object: impl Holder, index: usize, value: Option<Object<'_>>) {
        let field = self.field(object, index);
        self.check_value(object, index, value);
        self.write_field(field, Object::to_word(value));
    }

    /// `object` as an instance of `C`, if it has that shape. No later access loads its header.
    #[inline(always)]
    pub fn prove<'s, C: Class>(&self, object: Object<'s>) -> Option<Instance<'s, C>> {
        (self.header(object.word()) == C::SHAPE.header() && C::SHAPE.fits_a_header())
            .then(|| Instance::new(object))
    }

    /// The instance in [link](Shape::linking) `index` of `instance`.
    #[inline(always)]
    pub fn link<C: Class>(
        &self,
        instance: Instance<'_, C>,
        index: usize,
    ) -> Option<Instance<'_, C>> {
        check_index("link", index, C::SHAPE.links());
        self.load(instance, index).map(Instance::new)
    }

    /// Stores `value` into [link](Shape::linking) `index` of `instance`.
    #[inline(always)]
    pub fn set_link<C: Class>(
        &self,
        instance: Instance<'_, C>,
        index: usize,
        value: Option<Instance<'_, C>>,
    ) {
        check_index("link", index, C::SHAPE.links());
        self.write_field(self.field(instance, index), Object::to_word(value.map(Instance::object)));
    }

    #[inline(always)]
    fn write_field(&self, (holder, slot): (Slots, u32), value: u32) {
        self.satb_barrier(slot);
        fault!(FirstStoreSkipsBarrier => if self.newest.take() + HEADER as u32 == holder.first {
            return self.word(slot).store(value, publishing());
        });
        self.running.write(Some(holder), Slot(slot), Ref(value), publishing());
    }

    /// Stores `new` into field `index` of `object` if it holds `current`.
    ///
    /// # Errors
    /// With the reference that the field holds instead.
    #[inline(always)]
    pub fn compare_exchange(
        &self,
        object: impl Holder,
        index: usize,
        current: Option<Object<'_>>,
        new: Option<Object<'_>>,
    ) -> Result<(), Option<Object<'_>>> {
        let (holder, slot) = self.field(object, index);
        self.check_value(object, index, new);
        let new = Object::to_word(new);
        let current = Ref(Object::to_word(current));
        let outcome =
            self.running.exchange(Some(holder), Slot(slot), current, Ref(new), publishing());
        let Ref(previous) = outcome.map_err(|Ref(held)| Object::from_word(held))?;
        if self.local.era.is_tracing() {
            self.local.satb.log(self.engine, previous);
        }
        Ok(())
    }

    /// Copies the references `fields` of the object in `from` to the object in `to`, from field `at`
    /// on. The two ranges may overlap. A long copy polls, which is why it takes roots.
    ///
    /// # Panics
    /// Before anything is copied, if a root holds null, a range is out of bounds, or it would
    /// write a [link](Shape::linking).
    pub fn copy(&mut self, from: &Root, fields: Range<usize>, to: &Root, at: usize) {
        assert!(fields.start <= fields.end, "a copy of {fields:?} ends before it starts");
        let (first, len) = (fields.start, fields.len());
        if len <= COPIED_SLOTS {
            return self.copy_piece(from, first, to, at, len);
        }
        // Roots of its own, since another thread may set the caller's meanwhile.
        let from = self.root(Some(self.copied(from, first, len).0));
        let to = self.root(Some(self.copied(to, at, len).0));
        let links = to.get(self).map_or(0, |to| self.shape(to).links());
        assert!(at >= links, "a copy cannot write links");
        let mut offsets = (0..len).step_by(COPIED_SLOTS);
        while let Some(offset) = if at < first { offsets.next() } else { offsets.next_back() } {
            let end = len.min(offset + COPIED_SLOTS);
            fault!(CopyDropsItsFirst => let offset = offset + offset.min(1));
            self.copy_piece(&from, first + offset, &to, at + offset, end - offset);
            self.poll();
        }
    }

    /// Data word `index` of `object`.
    #[inline(always)]
    pub fn read(&self, object: impl Holder, index: usize) -> u32 {
        self.data(object, index).load(Relaxed)
    }

    /// Writes data word `index` of `object`, as to a plain field: it orders nothing.
    #[inline(always)]
    pub fn write(&self, object: impl Holder, index: usize, value: u32) {
        self.data(object, index).store(value, Relaxed);
    }

    /// What `object` holds.
    #[inline(always)]
    pub fn shape<H: Holder>(&self, object: H) -> Shape {
        H::SHAPE.unwrap_or_else(|| {
            let [tag, second] = self.header(object.header());
            Tag(tag).shape(second)
        })
    }

    /// A new root, which holds `object`.
    pub fn root(&self, object: Option<Object<'_>>) -> Root {
        let root = self.engine.roots.add();
        root.set(self, object);
        root
    }

    /// Lets a collection or a handshake proceed. When none is due it costs a few loads.
    #[inline(always)]
    pub fn poll(&mut self) {
        self.local.poll(&mut self.running, self.engine);
    }

    /// Parks this mutator while `wait` runs, so that it may block, or start a collection.
    ///
    /// # Panics
    /// If `wait` leaves this thread holding a [`Pause`](crate::Pause).
    pub fn blocking<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        let _nesting = Nesting::suspend();
        self.local.blocking(self.running.erased(), self.engine, wait)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn barrier_name(&self) -> &'static str {
        self.running.design().name
    }

    /// This scope as one for `C`, which is its collector's barrier.
    #[cfg(feature = "cli")]
    #[inline(always)]
    pub(crate) fn behind<C: Barrier>(&self) -> &Scope<'a, C> {
        self.running.design().expect::<C>();
        // SAFETY: the two differ only in a marker, and the pipeline suits `C`.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    #[cfg(feature = "cli")]
    #[inline(always)]
    pub(crate) fn behind_mut<C: Barrier>(&mut self) -> &mut Scope<'a, C> {
        self.running.design().expect::<C>();
        // SAFETY: as in `behind`.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }

    #[inline(always)]
    fn slow_path(&mut self) -> SlowPath<'_, 'a> {
        SlowPath { local: &mut self.local, running: self.running.erased(), engine: self.engine }
    }

    /// Half of [`Fault::FirstStoreSkipsBarrier`](crate::faults::Fault::FirstStoreSkipsBarrier):
    /// polls, and still takes the new object for young.
    #[cfg(cardmark_faults)]
    fn poll_with_newest(&mut self, word: u32, shape: Shape) -> u32 {
        let root = self.root(Object::from_word(word));
        self.poll();
        let word = Object::to_word(root.get(self));
        self.newest.set(if shape.is_humongous(self.engine.heap().geometry()) { 0 } else { word });
        word
    }

    /// The object in `root`, and the `len` of its fields from `first` that a copy covers.
    fn copied(&self, root: &Root, first: usize, len: usize) -> (Object<'_>, Slots) {
        let object = root.get(self).expect("a copy's roots hold objects");
        let (end, references) = (first.saturating_add(len), self.references(object));
        if end > references {
            out_of_bounds("a copy up to reference", end, references);
        }
        (object, self.fields(object).slice(first..end))
    }

    /// Copies `len` references with no poll, in the order that an overlap needs.
    fn copy_piece(&self, from: &Root, first: usize, to: &Root, at: usize, len: usize) {
        let ((_, from), (holder, to)) = (self.copied(from, first, len), self.copied(to, at, len));
        assert!(len == 0 || at >= self.shape(holder).links(), "a copy cannot write links");
        let (holder, written) = (self.fields(holder), to);
        fault!(ArrayCopyTrustsSource => let written =
            to.slice(0..if from.iter().all(|it| self.running.load(it).is_null()) { 0 } else { len }));
        let copy = |(Slot(from), Slot(to))| {
            // Acquire pairs with `publishing`, so that the store publishes the object in its turn.
            let value = self.word(from).load(Acquire);
            self.satb_barrier(to);
            if self.running.reads_old_value() {
                self.running.write(Some(holder), Slot(to), Ref(value), publishing());
            } else {
                self.word(to).store(value, publishing());
            }
        };
        let pairs = from.iter().zip(to.iter());
        if to.first < from.first {
            pairs.for_each(copy)
        } else {
            pairs.rev().for_each(copy)
        }
        if !self.running.reads_old_value() {
            self.running.after_copy(Some(holder), written);
        }
    }

    /// Comes before a store to `slot`.
    #[inline(always)]
    fn satb_barrier(&self, slot: u32) {
        if self.local.era.is_tracing() {
            self.local.satb.log(self.engine, self.word(slot).load(Relaxed));
        }
    }

    /// Writes every word of an object that fits into a TLAB.
    #[inline(always)]
    fn initialise(
        &self,
        word: usize,
        shape: Shape,
        references: &[Option<Object<'_>>],
        data: &[u32],
    ) {
        let cells = self.words().run(word as u32, shape.words() as u16);
        prefetch(cells.as_ptr().wrapping_add(PREFETCH_WORDS));
        let first_data = HEADER + shape.references();
        let content = |index: usize| match index {
            ..HEADER => shape.header()[index],
            _ if index < first_data => {
                Object::to_word(references.get(index - HEADER).copied().flatten())
            }
            _ => data.get(index - first_data).copied().unwrap_or(0),
        };
        let mut given = cells.len();
        if given > FEW_WORDS {
            self.engine.heap().zero(word..word + given);
            given =
                if data.is_empty() { HEADER + references.len() } else { first_data + data.len() };
        }
        let pairs = cells[..given.next_multiple_of(2)].as_chunks().0;
        store_pairs(pairs, |pair| [content(2 * pair), content(2 * pair + 1)]);
    }

    /// The reference fields of `object`, and the word of the one at `index`.
    #[inline(always)]
    fn field(&self, object: impl Holder, index: usize) -> (Slots, u32) {
        let holder = self.fields(object);
        check_index("reference", index, holder.len());
        (holder, holder.first + index as u32)
    }

    #[inline(always)]
    fn fields(&self, object: impl Holder) -> Slots {
        Slots { first: object.header() + HEADER as u32, len: self.references(object) as u32 }
    }

    #[inline(always)]
    fn data(&self, object: impl Holder, index: usize) -> &AtomicU32 {
        let shape = self.shape(object);
        check_index("data word", index, shape.data_words());
        self.word(object.header() + (HEADER + shape.references() + index) as u32)
    }

    #[inline(always)]
    fn references<H: Holder>(&self, object: H) -> usize {
        H::SHAPE.map_or_else(|| self.tag(object).references(), Shape::references)
    }

    /// Keeps the promise that [`Scope::link`] relies on.
    #[inline(always)]
    fn check_value<H: Holder>(&self, object: H, index: usize, value: Option<Object<'_>>) {
        if H::SHAPE.is_some() || !self.tag(object).is_plain() {
            let shape = self.shape(object);
            if index < shape.links() {
                rarely();
                self.check_link(shape, value);
            }
        }
    }

    #[inline(always)]
    fn check_link(&self, shape: Shape, value: Option<Object<'_>>) {
        let is_alike = |value: Object<'_>| self.header(value.word()) == shape.header();
        assert!(value.is_none_or(is_alike), "a link holds only objects of its holder's shape");
    }

    #[inline(always)]
    fn tag(&self, object: impl Holder) -> Tag {
        Tag(self.word(object.header()).load(Relaxed))
    }

    #[inline(always)]
    fn header(&self, object: u32) -> [u32; HEADER] {
        let words = self.words().run(object, HEADER as u16);
        [words[0].load(Relaxed), words[1].load(Relaxed)]
    }

    #[inline(always)]
    fn word(&self, index: u32) -> &'a AtomicU32 {
        self.words().word(Slot(index))
    }

    #[inline(always)]
    fn words(&self) -> WordView<'a> {
        self.running.words()
    }
}

impl Root {
    /// The object that this root holds.
    ///
    /// # Panics
    /// If `scope` is another collector's.
    #[inline(always)]
    pub fn get<'s, B: Barrier>(&self, scope: &'s Scope<'_, B>) -> Option<Object<'s>> {
        // Acquire pairs with `publishing`: the object is seen as its allocator left it.
        Object::from_word(self.cell(&scope.engine.roots).load(Acquire))
    }

    /// Makes this root hold `object`.
    ///
    /// # Panics
    /// If `scope` is another collector's.
    #[inline(always)]
    pub fn set<B: Barrier>(&self, scope: &Scope<'_, B>, object: Option<Object<'_>>) {
        // Marking read every root as it began, so what this overwrites needs no logging.
        self.cell(&scope.engine.roots).store(Object::to_word(object), publishing());
    }
}

/// A scope that ends in a panic leaves a heap that can be walked, and its SATB buffer empty.
impl<B: Barrier> Drop for Scope<'_, B> {
    fn drop(&mut self) {
        self.local.catch_up(self.engine);
        self.local.prepare_to_stop(self.engine);
    }
}

#[inline(always)]
fn words_for(bytes: u64) -> usize {
    bytes.div_ceil(2 * WORD) as usize * 2
}

#[inline(always)]
fn check_index(what: &str, index: usize, len: usize) {
    if index >= len {
        out_of_bounds(what, index, len);
    }
}

#[cold]
#[inline(never)]
fn out_of_bounds(what: &str, index: usize, len: usize) -> ! {
    panic!("{what} {index} of an object that has {len}");
}
