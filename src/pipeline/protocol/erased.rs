//! A protocol with its type erased, for all that is not a fast path.

use std::any::Any;
use std::ops::Range;
use std::ptr;
use std::time::Instant;

use super::{
    BitView, ByteView, CardTable, Order, Pair, Pending, Reader, Refinement, Resumed, Schedule,
    Sight, Unit, Work,
};
use crate::heap::{CardState, RegionKind, Slot};
use crate::sync::Mutex;

/// The tables of one side that a mutator keeps in registers: those that its protocol declares.
#[derive(Clone, Copy)]
pub(crate) struct Views<'a> {
    pub(crate) cards: Option<ByteView<'a>>,
    pub(crate) bytes: Option<ByteView<'a>>,
    pub(crate) bits: Option<BitView<'a>>,
}

/// One thread's [`Refinement::Local`]. The mutex is never locked: it keeps handles `Sync`.
pub(crate) struct LocalState(Mutex<Box<dyn Any + Send>>);

/// A refiner's is made when it is first used.
impl Default for LocalState {
    fn default() -> Self {
        Self(Mutex::new(Box::new(())))
    }
}

impl LocalState {
    #[inline(always)]
    pub(crate) fn as_ptr(&mut self) -> *const dyn Any {
        ptr::from_ref(&**self.0.get_mut())
    }

    fn get<P: Refinement>(&mut self) -> &mut P::Local {
        let local = self.0.get_mut();
        if !local.is::<P::Local>() {
            *local = Box::new(P::Local::default());
        }
        local.downcast_mut().expect("it has just been made")
    }
}

/// [`Refinement`], as an object.
pub(crate) trait AnyRefinement: Send + Sync {
    fn views(&self, side: usize) -> Views<'_>;
    /// The card table, if the protocol keeps exact slots.
    fn young_cards(&self) -> Option<&CardTable>;
    fn is_watched(&self) -> bool;
    fn watch(&self, local: &mut LocalState, sight: &Sight) -> Option<(usize, Instant)>;
    fn resume(&self, local: &mut LocalState, resumed: Resumed);
    fn new_local(&self) -> LocalState;
    fn reset(&self, kind: RegionKind, words: Range<usize>, in_use: Range<usize>);
    fn flush(&self, local: &mut LocalState, side: usize) -> usize;
    fn clean(&self, reader: &Reader<'_>, local: &mut LocalState, batch: &mut Work) -> Order;
    fn sweep(&self, side: usize, words: Range<usize>, units: &mut Vec<Unit>);
    fn refine(&self, reader: &mut Reader<'_>, units: &[Unit]);
    fn refine_pairs(&self, reader: &mut Reader<'_>, pairs: &[Pair]);
    fn drain(&self, pending: Pending) -> Work;
    fn scan_roots(&self, reader: &mut Reader<'_>, side: usize, words: Range<usize>);
    fn remember(&self, reader: &mut Reader<'_>, slots: &[Slot]);
    fn bytes(&self) -> usize;
    fn state(&self, words: Range<usize>) -> CardState;
}

impl<P: Refinement> AnyRefinement for P {
    fn views(&self, side: usize) -> Views<'_> {
        Views {
            cards: P::CARDS.map(|table| table(self, side).view()),
            bytes: P::BYTES.map(|table| table(self, side).view()),
            bits: P::BITS.map(|table| table(self, side).view()),
        }
    }

    fn young_cards(&self) -> Option<&CardTable> {
        const {
            let is_card_queue = matches!(P::SCHEDULE, Schedule::Queued) && P::CARDS.is_some();
            assert!(!P::EXACT_SLOTS || is_card_queue, "EXACT_SLOTS needs a queue and CARDS");
        }
        P::CARDS.filter(|_| P::EXACT_SLOTS).map(|table| table(self, 0))
    }

    fn is_watched(&self) -> bool {
        P::WATCH.is_some()
    }

    fn watch(&self, local: &mut LocalState, sight: &Sight) -> Option<(usize, Instant)> {
        P::WATCH.map(|watch| watch(self, local.get::<P>(), sight))
    }

    fn resume(&self, local: &mut LocalState, resumed: Resumed) {
        Refinement::resume(self, local.get::<P>(), resumed);
    }

    fn new_local(&self) -> LocalState {
        LocalState(Mutex::new(Box::new(P::Local::default())))
    }

    fn reset(&self, kind: RegionKind, words: Range<usize>, in_use: Range<usize>) {
        Refinement::reset(self, kind, words, in_use);
    }

    fn flush(&self, local: &mut LocalState, side: usize) -> usize {
        Refinement::flush(self, local.get::<P>(), side)
    }

    fn clean(&self, reader: &Reader<'_>, local: &mut LocalState, batch: &mut Work) -> Order {
        Refinement::clean(self, reader, local.get::<P>(), batch)
    }

    fn sweep(&self, side: usize, words: Range<usize>, units: &mut Vec<Unit>) {
        Refinement::sweep(self, side, words, units);
    }

    fn refine(&self, reader: &mut Reader<'_>, units: &[Unit]) {
        Refinement::refine(self, reader, units);
    }

    fn refine_pairs(&self, reader: &mut Reader<'_>, pairs: &[Pair]) {
        Refinement::refine_pairs(self, reader, pairs);
    }

    fn drain(&self, pending: Pending) -> Work {
        Refinement::drain(self, pending)
    }

    fn scan_roots(&self, reader: &mut Reader<'_>, side: usize, words: Range<usize>) {
        Refinement::scan_roots(self, reader, side, words);
    }

    fn remember(&self, reader: &mut Reader<'_>, slots: &[Slot]) {
        Refinement::remember(self, reader, slots);
    }

    fn bytes(&self) -> usize {
        Refinement::bytes(self)
    }

    fn state(&self, words: Range<usize>) -> CardState {
        Refinement::state(self, words)
    }
}
