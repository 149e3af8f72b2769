//! One thread's refinement, a step at a time.

use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use super::pacing::Stepped;
use super::{PIECE, Refinery};
use crate::ground::safepoint::Ticket;
use crate::pipeline::queue::{Batch, Job, Next, Pair, Task, Unit, Waking, Work, order};
use crate::pipeline::scan::{ScanPath, Scanner};
use crate::protocol::{LocalState, Order, Reader, Role, Schedule, Sight, Surroundings};
use crate::remset::Entry;
use crate::sync::{Ordering, fence};

/// The most pieces in a step, so that the pacer hears of them in time.
const STEP_PIECES: usize = 64;

/// How a step ended.
pub(crate) enum Step {
    Worked,
    /// All that is left waits for this handshake.
    Blocked(Ticket),
    Idle,
}

pub(crate) struct Refiner {
    role: Role,
    scanner: Scanner,
    local: LocalState,
}

impl Refiner {
    pub(crate) fn new(role: Role) -> Self {
        Self { role, scanner: Scanner::new(ScanPath::fastest()), local: LocalState::default() }
    }

    /// A worker's whole life. One that `watches` also estimates the marks.
    pub(crate) fn work(mut self, refinery: &Refinery, watches: bool) {
        let mut next_look = watches.then(Instant::now);
        for was_busy in std::iter::once(false).chain(std::iter::repeat(true)) {
            match refinery.backlog.wait_for_work(was_busy, next_look) {
                Waking::Closed => return,
                Waking::Paused => {
                    (self.local, next_look) = (LocalState::default(), Some(Instant::now()))
                }
                Waking::Work => {}
            }
            let Ok(unpaused) = refinery.safepoint.hold_off_pauses() else { return };
            if next_look.is_some_and(|due| due <= Instant::now()) {
                next_look = refinery.contain_panic(|| self.look(refinery)).flatten();
            }
            let step = self.step(refinery, &|| !refinery.safepoint.is_pause_wanted());
            drop(unpaused);
            if let Step::Blocked(ticket) = step {
                refinery.wait_for(ticket);
            }
        }
    }

    /// Tells the backlog how many marks the protocol sees, and returns when to look again.
    fn look(&mut self, refinery: &Refinery) -> Option<Instant> {
        let Refinery { heap, backlog, goal, .. } = refinery;
        let sight = Sight {
            side: refinery.sides.active(),
            words: refinery.words_to_sweep(0..heap.geometry().regions()).collect(),
            card_words: 1 << heap.geometry().card_shift,
            limit: backlog.unit_limit(),
            goal: *goal,
        };
        let (marks, next_look) = refinery.protocol.watch(&mut self.local, &sight)?;
        backlog.set_marks(marks);
        Some(next_look)
    }

    /// Does a bounded amount of work, and holds none afterwards. Past the first piece, it asks
    /// whether it `goes_on`. The caller holds pauses off.
    pub(crate) fn step(&mut self, refinery: &Refinery, goes_on: &dyn Fn() -> bool) -> Step {
        let Refinery { backlog, safepoint, schedule, .. } = refinery;
        let step = refinery.contain_panic(|| {
            match backlog.next(safepoint, *schedule == Schedule::Swapped) {
                Next::Clean(units) => {
                    let mut units = order::units(units.concat());
                    refinery.young().inspect(|young| young.absorb(&mut units));
                    self.begin(refinery, Work { units, pairs: Vec::new() });
                }
                Next::CleanPairs(buffers) => self.begin_pairs(refinery, &buffers),
                Next::Swap(marks) => Self::swap(refinery, marks),
                Next::Sweep { side, regions } => {
                    let swept = Work { units: refinery.sweep(side, regions), pairs: Vec::new() };
                    backlog.post_after_sweep(Task::to_refine(swept, None));
                }
                Next::Refine(batch, first) => self.share(refinery, &batch, first, goes_on),
                Next::Enter(entries) => self.enter(refinery, &entries),
                Next::Again => {}
                Next::Wait(ticket) => return Step::Blocked(ticket),
                Next::Idle => return Step::Idle,
            }
            Step::Worked
        });
        step.unwrap_or(Step::Idle)
    }

    /// Reads piece `first` of a batch, and then as many more as it should. It takes no lock for them.
    fn share(
        &mut self,
        refinery: &Refinery,
        batch: &Batch,
        first: usize,
        goes_on: &dyn Fn() -> bool,
    ) {
        let (backlog, mut last) = (&refinery.backlog, first);
        let more = std::iter::from_fn(|| {
            let is_wanted = !batch.is_last(last) && goes_on() && !backlog.has_better_work();
            last = is_wanted.then(|| backlog.claim(batch))??;
            Some(last)
        });
        let pieces = [first].into_iter().chain(more).take(STEP_PIECES);
        let step = self.read(refinery, &mut pieces.map(|piece| batch.piece(piece)));
        refinery.pace(|pacer| pacer.add_step(step));
    }

    fn begin_pairs(&mut self, refinery: &Refinery, buffers: &[Vec<Pair>]) {
        let start = Instant::now();
        let pairs = self.reader(refinery).file_notes(buffers);
        let filed = buffers.iter().map(Vec::len).sum::<usize>() - pairs.len();
        if filed > 0 {
            let step = Stepped {
                pairs: filed,
                are_notes: true,
                time: start.elapsed(),
                ..Stepped::default()
            };
            refinery.pace(|pacer| pacer.add_step(step));
        }
        let pairs = order::pairs(&pairs, refinery.heap.geometry());
        self.begin(refinery, Work { units: Vec::new(), pairs });
    }

    /// Cleans a batch, orders that against the mutators, and posts the batch in pieces.
    fn begin(&mut self, refinery: &Refinery, mut batch: Work) {
        if batch.is_empty() {
            return;
        }
        fault!(ScanBeforeClean => self.refine(refinery, &batch.units, &batch.pairs));
        let reader = Reader::new(refinery.surroundings(), &mut self.scanner, self.role);
        let order = refinery.protocol.clean(&reader, &mut self.local, &mut batch);
        drop(reader);
        fault!(ScanBeforeClean => return);
        fault!(NoRefinerFence => let order = Order::Immediate);
        let ticket = match order {
            // A batch of pairs is short enough for one step.
            Order::Immediate if batch.units.is_empty() => {
                let step = Stepped { are_notes: true, ..self.refine(refinery, &[], &batch.pairs) };
                return refinery.pace(|pacer| pacer.add_step(step));
            }
            Order::Immediate => None,
            Order::Fence => {
                // Pairs with the fence in the `g1` barrier. If that one is first, the scan sees its
                // store. If this one is, the barrier sees the card clean and queues it again.
                fence(Ordering::SeqCst);
                None
            }
            Order::Handshake => Some(refinery.start_handshake()),
        };
        refinery.backlog.post(Task::to_refine(batch, ticket));
    }

    fn swap(refinery: &Refinery, marks: usize) {
        let side = refinery.sides.swap();
        let ticket = Some(refinery.start_handshake());
        let sweeps = refinery.sweeps();
        let marks = marks.div_ceil(sweeps.len());
        let tasks = sweeps.map(|regions| Task { job: Job::Sweep { side, regions, marks }, ticket });
        refinery.backlog.post_after_sweep(tasks.collect());
    }

    pub(super) fn reader<'a>(&'a mut self, refinery: &'a Refinery) -> Reader<'a> {
        Reader::new(refinery.surroundings(), &mut self.scanner, self.role)
    }

    /// Inserts entries that a pause has put off.
    pub(super) fn enter(&mut self, refinery: &Refinery, entries: &[Entry]) {
        let mut reader = self.reader(refinery);
        entries.chunks(4 * PIECE).for_each(|piece| reader.enter(piece));
    }

    /// Has the protocol read what is cleaned.
    pub(super) fn refine(
        &mut self,
        refinery: &Refinery,
        units: &[Unit],
        pairs: &[Pair],
    ) -> Stepped {
        let units = units.chunks(PIECE).map(|units| (units, &[][..]));
        self.read(refinery, &mut units.chain(pairs.chunks(PIECE).map(|pairs| (&[][..], pairs))))
    }

    fn read(
        &mut self,
        refinery: &Refinery,
        pieces: &mut dyn Iterator<Item = (&[Unit], &[Pair])>,
    ) -> Stepped {
        let (start, mut step, mut reader) =
            (Instant::now(), Stepped::default(), self.reader(refinery));
        for (units, pairs) in pieces {
            fault!(RefinementDropsItsLast => let units = &units[..units.len() - usize::from(units.len() >= PIECE)]);
            if !units.is_empty() {
                refinery.protocol.refine(&mut reader, units);
            }
            if !pairs.is_empty() {
                refinery.protocol.refine_pairs(&mut reader, pairs);
            }
            (step.units, step.pairs) = (step.units + units.len(), step.pairs + pairs.len());
        }
        Stepped {
            time: start.elapsed(),
            inserts: reader.inserts(),
            duplicates: reader.duplicates(),
            ..step
        }
    }
}

impl Refinery {
    fn surroundings(&self) -> Surroundings<'_> {
        let Self { heap, backlog, sets, sides, counters, .. } = self;
        let (deferrals, is_paced) = (self.deferrals.load(Ordering::Relaxed), self.goal.is_some());
        Surroundings {
            heap,
            backlog,
            sets,
            young: self.young(),
            sides,
            counters,
            deferrals,
            is_paced,
        }
    }

    fn start_handshake(&self) -> Ticket {
        self.counters.handshakes.add(1);
        self.safepoint.take_ticket()
    }

    /// Blocks a worker between steps, or a parked mutator, until `ticket` has passed.
    pub(crate) fn wait_for(&self, ticket: Ticket) {
        let start = Instant::now();
        self.safepoint.wait_for(ticket);
        self.counters.handshake_wait_ns.add(start.elapsed().as_nanos() as usize);
    }

    /// Turns a panic, in a remembered set say, into an error from every later pause.
    pub(crate) fn contain_panic<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        outcome.inspect_err(|_| self.counters.panics.add(1)).ok()
    }
}
