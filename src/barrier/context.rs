//! What a running mutator keeps at hand for its barrier.

use std::any::Any;
use std::cell::UnsafeCell;

use super::{Exit, LocalBuffer};
use crate::heap::WordView;
use crate::protocol::{Pair, Unit, Views};
use crate::refine::Refinery;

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
    pub(crate) fn push(&self, unit: Unit) {
        self.with_buffer(
            #[inline(always)]
            |buffer| buffer.push(unit),
        );
    }

    #[inline(always)]
    pub(crate) fn push_pair(&self, pair: Pair) {
        self.with_buffer(
            #[inline(always)]
            |buffer| buffer.push_pair(pair),
        );
    }

    #[inline(always)]
    pub(crate) fn try_note(&self, note: Pair, card_shift: u32) -> Option<Exit> {
        self.with_buffer(
            #[inline(always)]
            |buffer| buffer.try_note(note, card_shift),
        )
    }

    #[inline(always)]
    pub(crate) fn push_in_place_of_note(&self, unit: Unit) {
        self.with_buffer(
            #[inline(always)]
            |buffer| buffer.push_in_place_of_note(unit),
        );
    }

    #[inline(always)]
    pub(crate) fn is_hot(&self, card: Unit) -> bool {
        self.with_buffer(
            #[inline(always)]
            |buffer| buffer.is_hot(card),
        )
    }

    #[inline(always)]
    pub(crate) fn count(&self, marks: usize) {
        self.with_buffer(|buffer| buffer.count(marks));
    }

    /// The protocol's state for this thread, unless it is out already, and the thread's side.
    #[inline(always)]
    pub(crate) fn take_local(&self) -> (Option<Box<dyn Any + Send>>, usize) {
        self.with_buffer(|buffer| (buffer.local.place().take(), buffer.side()))
    }

    #[inline(always)]
    pub(crate) fn return_local(&self, local: Box<dyn Any + Send>) {
        // The place is empty, and dropping what was there would compile a destructor's call in.
        std::mem::forget(self.with_buffer(|buffer| buffer.local.place().replace(local)));
    }

    #[inline(always)]
    fn with_buffer<R>(&self, step: impl FnOnce(&mut LocalBuffer) -> R) -> R {
        // SAFETY: a context stays on one thread, and only this function reaches the buffer through
        // a shared one. Each `step` is in this file, and runs no code of a barrier or a protocol.
        step(unsafe { &mut *self.buffer.get() })
    }
}
