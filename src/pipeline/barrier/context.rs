//! What a running mutator keeps at hand for its barrier.

use std::any::Any;
use std::cell::UnsafeCell;
use std::ops::Range;

use super::LocalBuffer;
use crate::heap::WordView;
use crate::pipeline::refine::Refinery;
use crate::protocol::{Pair, Unit, Views};

const SEARCHED_PAIRS: usize = 256;

/// Slow paths are given the buffer alone, so that the other fields can stay in registers.
pub(crate) struct Context<'a> {
    pub(crate) words: WordView<'a>,
    /// The tables of `refinery`'s protocol.
    pub(crate) views: Views<'a>,
    pub(crate) region_words: u32,
    pub(crate) card_shift: u32,
    pub(crate) refinery: &'a Refinery,
    /// In a cell because a barrier may store again, and so run inside itself.
    buffer: &'a mut UnsafeCell<LocalBuffer>,
}

impl<'a> Context<'a> {
    #[inline(always)]
    pub(crate) fn new(refinery: &'a Refinery, buffer: &'a mut LocalBuffer) -> Self {
        let geometry = refinery.heap.geometry();
        Self {
            words: refinery.heap.view(),
            views: refinery.protocol.views(buffer.side()),
            region_words: 1 << geometry.region_shift,
            card_shift: geometry.card_shift,
            refinery,
            buffer: UnsafeCell::from_mut(buffer),
        }
    }

    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> Context<'_> {
        Context { buffer: &mut *self.buffer, ..*self }
    }

    #[inline(always)]
    pub(crate) fn follow_swap(&mut self) {
        self.views = self.refinery.protocol.views(self.buffer().side());
    }

    #[inline(always)]
    pub(crate) fn buffer(&mut self) -> &mut LocalBuffer {
        self.buffer.get_mut()
    }

    #[inline(always)]
    pub(super) fn queue(&self) -> LocalQueue<'_> {
        LocalQueue(self.buffer)
    }
}

/// A thread's buffer, from [`Marker::queue`](super::Marker::queue). It is one word, so a slow path
/// that is given it leaves the marker in registers.
#[derive(Clone, Copy)]
pub struct LocalQueue<'a>(&'a UnsafeCell<LocalBuffer>);

impl<'a> LocalQueue<'a> {
    /// Adds `unit`, and hands the buffer on if that fills it.
    #[inline(always)]
    pub fn push(self, unit: Unit) {
        self.with(
            #[inline(always)]
            |buffer| buffer.push(unit),
        );
    }

    /// Adds `pair`, and hands the buffer on if that fills it.
    #[inline(always)]
    pub fn push_pair(self, pair: Pair) {
        self.with(
            #[inline(always)]
            |buffer| buffer.push_pair(pair),
        );
    }

    /// Adds `unit` if that needs no call, and says whether it did.
    #[inline(always)]
    pub fn try_push(self, unit: Unit) -> bool {
        self.with(|buffer| buffer.try_push(unit))
    }

    /// Adds `pair` if there is room, and says whether it did. A pause takes the room away.
    #[inline(always)]
    pub fn try_push_pair(self, pair: Pair) -> bool {
        self.with(|buffer| buffer.try_push_pair(pair))
    }

    /// Hands the pairs on if they fill the buffer, and makes room for more if it `wants_room`.
    pub fn renew_pairs(self, wants_room: bool) {
        self.with(|buffer| buffer.renew_pairs(wants_room));
    }

    /// Whether the first word of one of its newest 256 pairs is among `words`.
    pub fn has_pair_from(self, words: Range<usize>) -> bool {
        let (first, len) = (words.start as u32, words.len() as u32);
        let is_from = |pair: &Pair| pair.first().wrapping_sub(first) < len;
        self.with(|buffer| {
            // A long buffer's newest pairs will do, and a loop with no exit compiles to vectors.
            let newest = &buffer.pairs()[buffer.pairs().len().saturating_sub(SEARCHED_PAIRS)..];
            newest.iter().fold(false, |found, pair| found | is_from(pair))
        })
    }

    /// The pair that is `back` places before the next, if the buffer still holds it.
    #[inline(always)]
    pub fn pair_before(self, back: usize) -> Option<Pair> {
        self.with(|buffer| buffer.pairs().get(buffer.pairs().len().wrapping_sub(back)).copied())
    }

    #[inline(always)]
    pub(super) fn count(self, marks: usize) {
        self.with(|buffer| buffer.count(marks));
    }

    #[inline(always)]
    pub(super) fn side(self) -> usize {
        self.with(|buffer| buffer.side())
    }

    /// The protocol's state for this thread.
    #[inline(always)]
    pub(super) fn local(self) -> &'a dyn Any {
        // SAFETY: the state is in a box of its own, which is borrowed mutably only through an
        // exclusive borrow of the context. This queue shares that.
        unsafe { &*self.with(|buffer| buffer.local.as_ptr()) }
    }

    #[inline(always)]
    fn with<R>(self, step: impl FnOnce(&mut LocalBuffer) -> R) -> R {
        // SAFETY: a context stays on one thread, and only this function reaches the buffer through
        // a shared one. Each `step` is in this file, and runs no code of a barrier or a protocol.
        step(unsafe { &mut *self.0.get() })
    }
}
