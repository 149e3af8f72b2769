//! The slow paths of allocation: a new TLAB, a large object, a humongous one.

use std::ops::Range;

use super::engine::Engine;
use super::layout::{MAX_REFERENCES, Memory, Shape};
use super::local::Local;
use super::reservation::Reservation;
use super::space::{Purpose, Space, humongous_kind};
use super::tlab::Tlab;
use crate::barrier::AnyBarrier;
use crate::ground::error::require;
use crate::heap::{Region, RegionKind, Slots, WORD};
use crate::sync::capacity;
use crate::{Error, Result, Running};

/// The most words that are zeroed between two polls.
const ZEROED_WORDS: usize = capacity(16 * 1024, 8);

/// A mutator that allocates outside its TLAB. It polls, and may collect.
pub(super) struct SlowPath<'s, 'a> {
    pub(super) local: &'s mut Local,
    pub(super) running: &'s mut Running<'a, AnyBarrier>,
    pub(super) engine: &'s Engine,
}

impl SlowPath<'_, '_> {
    /// Makes an object that the TLAB cannot hold. No poll follows its header.
    #[cold]
    #[inline(never)]
    pub(super) fn allocate(mut self, shape: Shape) -> Result<u32> {
        let object = self.take_zeroed(shape)?;
        Memory::new(self.engine.heap()).set_header(object, shape);
        Ok(object as u32)
    }

    /// Replaces the TLAB by one of at least `words`.
    #[cold]
    #[inline(never)]
    pub(super) fn refill(&mut self, words: usize) -> Result<()> {
        let (refinery, geometry) = (self.engine.refinery(), self.engine.heap().geometry());
        let most = Tlab::most_words(geometry);
        require!(words <= most, "at most {} bytes can be reserved", most as u64 * WORD);
        let wanted = self.local.tlab.wanted_words(geometry).max(words);
        let taken = self.insist(words, |space| space.take_eden(refinery, words, wanted))?;
        self.local.tlab.refill(taken);
        Ok(())
    }

    fn take_zeroed(&mut self, shape: Shape) -> Result<usize> {
        let (heap, words) = (self.engine.heap(), shape.words());
        if shape.size() > heap.geometry().heap_size() {
            return Err(Error::OutOfMemory { bytes: shape.size() });
        }
        require!(
            shape.references() <= MAX_REFERENCES,
            "{} references are past the limit of {MAX_REFERENCES} in one object",
            shape.references()
        );
        if shape.is_humongous(heap.geometry()) {
            return self.take_humongous(shape);
        }
        // A large object gets words of its own, so that little of a TLAB is ever given up.
        if words > Tlab::most_words(heap.geometry()) / 8 {
            return self.take_large(words);
        }
        self.refill(words)?;
        let zero = |object| heap.zero(object..object + words);
        Ok(self.local.tlab.bump(words, zero).expect("the TLAB has been refilled"))
    }

    fn take_large(&mut self, words: usize) -> Result<usize> {
        let (refinery, heap) = (self.engine.refinery(), self.engine.heap());
        let taken = self.insist(words, |space| space.take_eden(refinery, words, words))?;
        let era = self.local.era;
        for piece in pieces(taken.clone()) {
            if piece.start > taken.start {
                Memory::new(heap).leave_gap(taken.clone());
                self.poll();
                if self.local.era != era {
                    return self.take_large_in_new_region(words);
                }
            }
            heap.zero(piece);
        }
        Ok(taken.start)
    }

    /// For when a pause has ended the first attempt. None can end this one.
    fn take_large_in_new_region(&mut self, words: usize) -> Result<usize> {
        let heap = self.engine.heap();
        let region = self.insist(words, Space::reserve_eden)?;
        let reservation = Reservation::new(self.engine, Purpose::Eden);
        let object = heap.geometry().words_of(region).start;
        self.engine.refinery().reset_marks(region, RegionKind::Young);
        for piece in pieces(object..object + words) {
            heap.zero(piece);
            self.poll();
        }
        reservation.commit(|space| space.commit_eden(heap, region, words));
        Ok(object)
    }

    fn take_humongous(&mut self, shape: Shape) -> Result<usize> {
        let (heap, geometry) = (self.engine.heap(), self.engine.heap().geometry());
        let count = shape.regions(geometry);
        let first = self.insist(shape.words(), |space| space.reserve_humongous(count))?;
        let reservation = Reservation::new(self.engine, Purpose::Humongous);
        let object = geometry.words_of(first).start;
        let slots = shape.slots(object);
        for region in (first.0..).take(count).map(Region) {
            self.engine.refinery().reset_marks(region, humongous_kind(region, first));
            // The tail too, so that the verifier can tell a wild write there from an old object.
            for piece in pieces(geometry.words_of(region)) {
                heap.zero(piece.clone());
                let slots = slots.start.max(piece.start)..slots.end.min(piece.end);
                heap.declare(Slots { first: slots.start as u32, len: slots.len() as u32 });
                self.poll();
            }
        }
        reservation.commit(|space| space.commit_humongous(heap, first, shape));
        Ok(object)
    }

    /// Collects until `take` succeeds, or until no collection leaves room for `words`.
    fn insist<T>(&mut self, words: usize, take: impl Fn(&mut Space) -> Option<T>) -> Result<T> {
        let engine = self.engine;
        self.local.tlab.make_parsable(engine.heap());
        self.poll();
        loop {
            if let Some(taken) = take(&mut engine.space.lock()) {
                return Ok(taken);
            }
            let era = self.local.era;
            self.local.blocking(self.running, engine, || engine.make_room(words, era))?;
        }
    }

    fn poll(&mut self) {
        self.local.poll(self.running, self.engine);
    }
}

fn pieces(words: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    words.clone().step_by(ZEROED_WORDS).map(move |start| {
        let end = words.end.min(start + ZEROED_WORDS);
        fault!(ZeroingDropsItsFirst => let start = start + usize::from(start > words.start));
        start..end
    })
}
