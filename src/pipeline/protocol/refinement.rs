//! What the pipeline asks of a protocol.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::{BitTable, ByteTable, CardTable, Pair, Pending, Reader, Unit, Work};
use crate::Result;
use crate::heap::{CardState, Heap, RegionKind, Slot};

/// A protocol's tables, and the refiners' half of its barriers.
///
/// The pipeline calls it once for a batch or a piece of one, on any thread. A range of *words*
/// holds indices as [`Slot::index`](crate::heap::Slot::index) gives them. A *side* is 0, or under
/// [`Schedule::Swapped`] 0 or 1.
#[allow(unused_variables, clippy::type_complexity)]
pub trait Refinement: Sized + Send + Sync + 'static {
    /// When marks are refined.
    const SCHEDULE: Schedule;
    /// A side's card table, for [`Marker::card`](crate::barrier::Marker::card) and the other steps
    /// on cards. Mutators keep its base in a register, as they do for the next two.
    const CARDS: Option<fn(&Self, usize) -> &CardTable> = None;
    /// A side's table for [`Marker::bytes`](crate::barrier::Marker::bytes).
    const BYTES: Option<fn(&Self, usize) -> &ByteTable> = None;
    /// A side's table for [`Marker::bits`](crate::barrier::Marker::bits).
    const BITS: Option<fn(&Self, usize) -> &BitTable> = None;
    /// Under [`Schedule::Swapped`], how the first worker estimates the marks, so that mutators need
    /// not count them. Its state starts afresh after each pause.
    const WATCH: Watch<Self> = None;
    /// Whether references into young regions are kept as exact slots, in a heap that
    /// [gives old regions no sets](Heap::tracking_young_only). It is for [`Schedule::Queued`] with
    /// [`Refinement::CARDS`], whose units are cards and whose pairs are notes.
    ///
    /// The pipeline then takes such slots from notes, from the cards that a [`Reader`] scans, and
    /// in place of [`Refinement::remember`]. Where cards are cheaper it keeps those, and
    /// [defers](CardState::DEFERRED) them.
    const EXACT_SLOTS: bool = false;

    /// State that each mutator and each refiner has to itself. A barrier
    /// [shares it](crate::barrier::Marker::local), so put what that changes in cells.
    type Local: Default + Send + 'static;

    /// Makes the tables. [`Refinement::reset`] follows for each region.
    ///
    /// # Errors
    /// If the system refuses address space.
    fn new(heap: &Heap) -> Result<Self>;

    /// The region of `words` is about to be `kind`, and nothing is pending for it. Marks over
    /// `in_use` must be written. The rest are still as new, and cost no memory if left so.
    ///
    /// Marking young regions only saves work: every read checks its source's kind for itself.
    fn reset(&self, kind: RegionKind, words: Range<usize>, in_use: Range<usize>);

    /// A mutator is about to park. Moves what it holds in `local` into the tables of `side`, where
    /// a pause finds it, and returns the number of new marks.
    fn flush(&self, local: &mut Self::Local, side: usize) -> usize {
        0
    }

    /// A mutator has been parked, or is new, and is about to run.
    fn resume(&self, local: &mut Self::Local, resumed: Resumed) {}

    /// Under [`Schedule::Queued`], begins a batch: clears its marks so that the next store is seen,
    /// and says what must happen before it is read. It comes in rough address order, holds units or
    /// pairs but not both, and may be changed at will.
    fn clean(&self, reader: &Reader<'_>, local: &mut Self::Local, batch: &mut Work) -> Order {
        Order::Immediate
    }

    /// Clears the marks over `words` in a side that no mutator is marking, and appends their units.
    /// The words are those of one region that is neither young nor free, up to its last slot.
    fn sweep(&self, side: usize, words: Range<usize>, units: &mut Vec<Unit>) {}

    /// Reads a piece of cleaned or swept units. By default they are cards.
    fn refine(&self, reader: &mut Reader<'_>, units: &[Unit]) {
        reader.scan_cards(units, None);
    }

    /// Reads a piece of cleaned pairs. By default they are [notes](Pair::note).
    fn refine_pairs(&self, reader: &mut Reader<'_>, pairs: &[Pair]) {
        reader.read_notes(pairs, None);
    }

    /// In a pause, clears the marks of all that is queued or deferred, and returns what to read,
    /// for a root scan as for a drain. Unless the schedule is [`Schedule::Queued`], each side is
    /// then swept or [scanned](Refinement::scan_roots).
    fn drain(&self, pending: Pending) -> Work {
        pending.into_work()
    }

    /// In a root scan, clears the marks over `words` in `side`, and gives `reader` the cards, slots
    /// or runs that they stand for. The words are as for [`Refinement::sweep`], and by default it
    /// sweeps them and reads the units.
    fn scan_roots(&self, reader: &mut Reader<'_>, side: usize, words: Range<usize>) {
        let mut units = Vec::new();
        self.sweep(side, words, &mut units);
        self.refine(reader, &units);
    }

    /// A collection has left `slots` pointing at young survivors. Marks, queues or defers them, so
    /// that the next root scan finds them. By default their cards go into the sets.
    fn remember(&self, reader: &mut Reader<'_>, slots: &[Slot]) {
        reader.read_slots(&Vec::from_iter(slots.iter().map(|slot| slot.index())), None);
    }

    /// The memory that its tables take. By default, that of the three which it may declare.
    fn bytes(&self) -> usize {
        let of_side = |side| {
            Self::CARDS.map_or(0, |table| table(self, side).bytes())
                + Self::BYTES.map_or(0, |table| table(self, side).bytes())
                + Self::BITS.map_or(0, |table| table(self, side).bytes())
        };
        of_side(0) + if Self::SCHEDULE == Schedule::Swapped { of_side(1) } else { 0 }
    }

    /// For the verifier, the state of the card that is `words`: clean unless a barrier would pass
    /// over some store to it.
    fn state(&self, words: Range<usize>) -> CardState;
}

/// Returns the marks in the mutators' side, and when to look again.
pub type Watch<P> = Option<fn(&P, &mut <P as Refinement>::Local, &Sight) -> (usize, Instant)>;

/// What a worker that [watches](Refinement::WATCH) has to go by.
#[derive(Debug)]
#[non_exhaustive]
pub struct Sight {
    /// The side that mutators are marking.
    pub side: usize,
    /// The words that can have marks, for each region.
    pub words: Vec<Range<usize>>,
    /// The words in a card.
    pub card_words: usize,
    /// The marks past which the sides are swapped.
    pub limit: usize,
    /// The [pause goal](crate::Options::pause_goal).
    pub goal: Option<Duration>,
}

/// What a mutator learns as it [resumes](Refinement::resume).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Resumed {
    /// Whether a worker [watches](Refinement::WATCH) the marks.
    pub is_watched: bool,
}

/// When a protocol's marks are refined.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Schedule {
    /// Never: nothing is remembered.
    Never,
    /// They stay in the tables until a pause sweeps those.
    AtDrain,
    /// Barriers queue them. Past the backlog, a refiner cleans a batch and then reads it.
    Queued,
    /// Barriers count them. Past the backlog, a refiner sends mutators to the other side by a
    /// handshake, and sweeps the side that they leave.
    Swapped,
}

/// What comes between cleaning a batch and reading it, so that no store falls between the two.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Order {
    /// Nothing. Each store queued something of its own, and the queue orders the read after it.
    Immediate,
    /// A SeqCst fence. The barrier must have one between its store and its load of the mark.
    Fence,
    /// A handshake with every mutator. The barrier needs no fence.
    Handshake,
}
