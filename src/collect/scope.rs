//! The fast paths of a running mutator: allocation, loads, and stores between two barriers.
//!
//! A reference is stored with Release and loaded with Acquire, so whoever finds an object also
//! finds its header, its zeroed fields and its region's cards. On x86-64 both are plain moves.

use std::marker::PhantomData;
use std::mem;
use std::num::NonZeroU32;

use super::allocator::Allocator;
use super::engine::Engine;
use super::layout::{HEADER, Memory, Tag};
use super::mark::Log;
use super::nesting::Nesting;
use super::roots::Roots;
use super::{Root, Shape};
use crate::barrier::{Barrier, Fenceless};
use crate::heap::{Ref, Slot, Slots, WORD, WordView};
use crate::sync::Ordering::{self, Acquire, Relaxed, Release};
use crate::sync::{AtomicU32, prefetch, store_pairs};
use crate::{Result, Running};

/// How far ahead of each new object the buffer is fetched: enough to cover a miss to memory.
const PREFETCH_WORDS: usize = 512;

/// More words than this are zeroed in bulk.
const FEW_WORDS: usize = 64;

/// A reference to an object, for use with the scope that it borrows.
///
/// Nothing moves while it lives, since it cannot be kept across a poll or an allocation:
///
/// ```compile_fail,E0502
/// # use cardmark::collect::{Root, Scope};
/// fn stale(scope: &mut Scope<'_>, root: &Root) {
///     let object = root.get(scope);
///     scope.poll();
///     root.set(scope, object);
/// }
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Object<'s> {
    word: NonZeroU32,
    scope: PhantomData<&'s *const ()>,
}

const _: () = assert!(size_of::<Option<Object<'_>>>() == 4 && align_of::<Object<'_>>() == 4);

impl Object<'_> {
    #[inline(always)]
    pub(super) fn from_word(word: u32) -> Option<Self> {
        NonZeroU32::new(word).map(|word| Self { word, scope: PhantomData })
    }

    #[inline(always)]
    pub(super) fn to_word(object: Option<Self>) -> u32 {
        object.map_or(0, |object| object.word.get())
    }

    #[inline(always)]
    pub(crate) fn word(self) -> u32 {
        self.word.get()
    }
}

/// A mutator inside [`Mutator::enter`](super::Mutator::enter).
///
/// Methods that take an index panic if it is out of bounds.
pub struct Scope<'a, B: Barrier = Fenceless> {
    running: Running<'a, B>,
    allocator: Allocator,
    engine: &'a Engine,
    log: &'a Log,
}

impl<'a, B: Barrier> Scope<'a, B> {
    #[inline(always)]
    pub(super) fn new(
        running: &'a mut Running<'_, B>,
        engine: &'a Engine,
        log: &'a Log,
        mut allocator: Allocator,
    ) -> Self {
        allocator.catch_up(engine);
        Self { running: running.reborrow(), allocator, engine, log }
    }

    #[inline(always)]
    pub(super) fn take_allocator(&mut self) -> Allocator {
        self.allocator.seal(self.engine);
        mem::take(&mut self.allocator)
    }

    /// A new object, and this scope again to use it with. It may poll, and may collect.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory) if even a full collection leaves no room.
    #[inline(always)]
    pub fn allocate(&mut self, shape: Shape) -> Result<(Object<'_>, &Self)> {
        let word = match self.try_allocate(shape, &[], &[]) {
            Some(object) => object.word(),
            None => self.allocator.allocate_slowly(&mut self.running, self.engine, shape)?,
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
        let words = bytes.div_ceil(2 * WORD) as usize * 2;
        if self.allocator.has_room(words) {
            return Ok(());
        }
        self.allocator.refill(&mut self.running, self.engine, words)
    }

    /// A new object that starts with `references` and `data`, unless this thread's buffer lacks
    /// room. Nothing moves, so other objects need no roots, and the stores need no barrier.
    ///
    /// # Panics
    /// If `shape` has fewer references or data words than are given.
    #[inline(always)]
    pub fn try_allocate(
        &self,
        shape: Shape,
        references: &[Option<Object<'_>>],
        data: &[u32],
    ) -> Option<Object<'_>> {
        assert!(references.len() <= shape.references() && data.len() <= shape.data_words());
        let word = self.allocator.bump(
            shape.words(),
            #[inline(always)]
            |word| self.initialise(word, shape, references, data),
        )?;
        // SAFETY: a buffer with room is part of a region, and no region has null's word 0.
        let word = unsafe { NonZeroU32::new_unchecked(word as u32) };
        Some(Object { word, scope: PhantomData })
    }

    /// The reference in field `index` of `object`.
    #[inline(always)]
    pub fn load(&self, object: Object<'_>, index: usize) -> Option<Object<'_>> {
        // Acquire pairs with `publishing`.
        Object::from_word(self.word(self.field(object, index).1).load(Acquire))
    }

    /// Stores `value` into field `index` of `object`.
    #[inline(always)]
    pub fn store(&self, object: Object<'_>, index: usize, value: Option<Object<'_>>) {
        let ((holder, slot), value) = (self.field(object, index), Object::to_word(value));
        let word = self.word(slot);
        if self.allocator.is_marking() {
            self.engine.snapshot.log(self.log, word.load(Relaxed));
        }
        self.running.write(Some(holder), Slot(slot), Ref(value), publishing());
    }

    /// Stores `new` into field `index` of `object` if it holds `current`.
    ///
    /// # Errors
    /// With the reference that the field holds instead.
    #[inline(always)]
    pub fn compare_exchange(
        &self,
        object: Object<'_>,
        index: usize,
        current: Option<Object<'_>>,
        new: Option<Object<'_>>,
    ) -> Result<(), Option<Object<'_>>> {
        let ((holder, slot), new) = (self.field(object, index), Object::to_word(new));
        let (word, current) = (self.word(slot), Object::to_word(current));
        // Acquire pairs with `publishing`, for the object that a failure returns.
        let outcome = word.compare_exchange(current, new, publishing(), Acquire);
        let previous = outcome.map_err(Object::from_word)?;
        if self.allocator.is_marking() {
            self.engine.snapshot.log(self.log, previous);
        }
        self.running.after_store(Some(holder), Slot(slot), Ref(new));
        Ok(())
    }

    /// Data word `index` of `object`.
    #[inline(always)]
    pub fn read(&self, object: Object<'_>, index: usize) -> u32 {
        self.data(object, index).load(Relaxed)
    }

    /// Writes data word `index` of `object`, as to a plain field: it orders nothing.
    #[inline(always)]
    pub fn write(&self, object: Object<'_>, index: usize, value: u32) {
        self.data(object, index).store(value, Relaxed);
    }

    /// What `object` holds.
    #[inline(always)]
    pub fn shape(&self, object: Object<'_>) -> Shape {
        Memory::new(self.engine.heap()).shape(object.word() as usize)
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
        if self.running.is_poll_due() {
            self.allocator.seal(self.engine);
            self.running.attend();
            self.allocator.catch_up(self.engine);
        }
    }

    /// Parks this mutator while `wait` runs, so that it may block, or start a collection.
    ///
    /// # Panics
    /// If `wait` leaves this thread holding a [`Pause`](crate::Pause).
    pub fn blocking<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        let _nesting = Nesting::suspend();
        self.allocator.seal(self.engine);
        // The caller may catch a panic and go on, and then must not have the old buffer.
        let blocking = std::panic::AssertUnwindSafe(|| self.running.blocking(wait));
        let outcome = std::panic::catch_unwind(blocking);
        self.allocator.catch_up(self.engine);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    #[inline(always)]
    pub(super) fn roots(&self) -> &Roots {
        &self.engine.roots
    }

    /// Writes every word of an object that fits into a buffer.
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
    fn field(&self, object: Object<'_>, index: usize) -> (Slots, u32) {
        let references = self.references(object);
        if index >= references {
            out_of_bounds("reference", index, references);
        }
        let holder = Slots { first: object.word() + HEADER as u32, len: references as u32 };
        (holder, object.word() + (HEADER + index) as u32)
    }

    #[inline(always)]
    fn data(&self, object: Object<'_>, index: usize) -> &AtomicU32 {
        let words = self.word(object.word() + 1).load(Relaxed) as usize;
        if index >= words {
            out_of_bounds("data word", index, words);
        }
        self.word(object.word() + (HEADER + self.references(object) + index) as u32)
    }

    #[inline(always)]
    fn references(&self, object: Object<'_>) -> usize {
        Tag(self.word(object.word()).load(Relaxed)).references()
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

/// A scope that ends in a panic leaves a heap that can be walked too.
impl<B: Barrier> Drop for Scope<'_, B> {
    fn drop(&mut self) {
        self.allocator.catch_up(self.engine);
        self.allocator.seal(self.engine);
    }
}

/// The ordering of every store of a reference.
#[inline(always)]
pub(super) fn publishing() -> Ordering {
    fault!(PublishedUnordered => return Relaxed);
    // Release pairs with the Acquire in `load`, `compare_exchange` and `Root::get`.
    Release
}

#[cold]
#[inline(never)]
fn out_of_bounds(what: &str, index: usize, len: usize) -> ! {
    panic!("{what} {index} of an object that has {len}");
}
