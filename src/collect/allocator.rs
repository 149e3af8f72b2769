//! A thread's allocation buffer, and what happens when it runs out.

use std::cell::Cell;
use std::ops::Range;

use super::Shape;
use super::engine::{Engine, Era};
use super::layout::{MAX_REFERENCES, Memory};
use crate::barrier::Barrier;
use crate::error::require;
use crate::heap::{Geometry, Slots, WORD};
use crate::{Error, Result, Running};

/// The words in a buffer.
const BUFFER_WORDS: usize = 8192;

const _: () = assert!(BUFFER_WORDS <= u16::MAX as usize, "an object in a buffer is a short run");

/// Words of a young region, from `next` to `end`. They hold garbage until an object takes them.
#[derive(Default)]
pub(super) struct Allocator {
    next: Cell<usize>,
    end: usize,
    /// A pause ends the era, and with it the buffer.
    era: Era,
}

const _: () = assert!(size_of::<Allocator>() == 24 && align_of::<Allocator>() == 8);

impl Allocator {
    #[inline(always)]
    pub(super) fn has_room(&self, words: usize) -> bool {
        // For a constant shape the first test is free, and it keeps the sum from overflowing.
        words <= BUFFER_WORDS && self.next.get() + words <= self.end
    }

    /// Takes `words`, and has `fill` write them first. The next allocation can then have the new
    /// pointer from a register, where it would otherwise wait for it to go through memory.
    #[inline(always)]
    pub(super) fn bump(&self, words: usize, fill: impl FnOnce(usize)) -> Option<usize> {
        if !self.has_room(words) {
            return None;
        }
        let object = self.next.get();
        fill(object);
        self.next.set(object + words);
        Some(object)
    }

    #[inline(always)]
    pub(super) fn is_marking(&self) -> bool {
        self.era.is_marking()
    }

    /// Must precede everything that can let a pause in, which may walk the heap.
    #[inline(always)]
    pub(super) fn seal(&self, engine: &Engine) {
        if self.has_room(1) {
            Memory::new(engine.heap()).leave_gap(self.next.get()..self.end);
        }
    }

    /// Must follow everything that can wait out a pause.
    #[inline(always)]
    pub(super) fn catch_up(&mut self, engine: &Engine) {
        let era = engine.era();
        if era != self.era {
            *self = Self { era, ..Self::default() };
        }
    }

    /// Makes an object that the buffer cannot hold.
    #[cold]
    #[inline(never)]
    pub(super) fn allocate_slowly<B: Barrier>(
        &mut self,
        running: &mut Running<'_, B>,
        engine: &Engine,
        shape: Shape,
    ) -> Result<u32> {
        let object = self.take_zeroed(running, engine, shape)?;
        Memory::new(engine.heap()).set_header(object, shape);
        Ok(object as u32)
    }

    fn take_zeroed<B: Barrier>(
        &mut self,
        running: &mut Running<'_, B>,
        engine: &Engine,
        shape: Shape,
    ) -> Result<usize> {
        let (geometry, words) = (engine.heap().geometry(), shape.words());
        if shape.size() > geometry.heap_size() {
            return Err(Error::OutOfMemory { bytes: shape.size() });
        }
        require!(
            shape.references() <= MAX_REFERENCES,
            "{} references are past the limit of {MAX_REFERENCES} in one object",
            shape.references()
        );
        if shape.is_humongous(geometry) {
            return self.insist(running, engine, words, || take_humongous(engine, shape));
        }
        // A large object gets words of its own, so that little of a buffer is ever given up.
        if words > buffer_words(geometry) / 8 {
            let chunk = self.insist(running, engine, words, || take_young(engine, words, words))?;
            engine.heap().zero(chunk.clone());
            return Ok(chunk.start);
        }
        self.refill(running, engine, words)?;
        let zero = |object| engine.heap().zero(object..object + words);
        Ok(self.bump(words, zero).expect("the buffer has been refilled"))
    }

    /// Replaces the buffer by one of at least `words`.
    #[cold]
    #[inline(never)]
    pub(super) fn refill<B: Barrier>(
        &mut self,
        running: &mut Running<'_, B>,
        engine: &Engine,
        words: usize,
    ) -> Result<()> {
        let most = buffer_words(engine.heap().geometry());
        require!(words <= most, "at most {} bytes can be reserved", most as u64 * WORD);
        let buffer = self.insist(running, engine, words, || take_young(engine, words, most))?;
        (self.next, self.end) = (Cell::new(buffer.start), buffer.end);
        Ok(())
    }

    /// Collects until `take` succeeds, or until no collection leaves room for `words`.
    fn insist<B: Barrier, T>(
        &mut self,
        running: &mut Running<'_, B>,
        engine: &Engine,
        words: usize,
        take: impl Fn() -> Option<T>,
    ) -> Result<T> {
        self.seal(engine);
        running.poll();
        self.catch_up(engine);
        loop {
            if let Some(taken) = take() {
                return Ok(taken);
            }
            let era = self.era;
            let outcome = running.blocking(|| engine.make_room(words, era));
            self.catch_up(engine);
            outcome?;
        }
    }
}

/// At most a quarter of a region, so that no humongous object fits into a buffer.
fn buffer_words(geometry: Geometry) -> usize {
    BUFFER_WORDS.min(1 << (geometry.region_shift - 2))
}

fn take_young(engine: &Engine, least: usize, most: usize) -> Option<Range<usize>> {
    engine.space.lock().take_eden(engine.refinery(), least, most)
}

/// The caller is running, so no pause sees the regions before their object has its header.
fn take_humongous(engine: &Engine, shape: Shape) -> Option<usize> {
    let refinery = engine.refinery();
    let regions = engine.space.lock().take_humongous(refinery, shape)?;
    // The tail too, so that the verifier can tell a wild write there from an old object.
    refinery.heap.zero(regions.clone());
    let slots = shape.slots(regions.start);
    refinery.heap.declare(Slots { first: slots.start as u32, len: slots.len() as u32 });
    Some(regions.start)
}
