//! One thread's refinement, a step at a time.

use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use super::pacing::Stepped;
use super::watch::Watch;
use super::{PIECE, Refinery};
use crate::protocol::{LocalState, Order, Reader, Role, Schedule, Surroundings};
use crate::queue::{Job, Next, Pair, Task, Unit, Waking, Work, order};
use crate::remset::Entry;
use crate::safepoint::Ticket;
use crate::scan::{ScanPath, Scanner};
use crate::sync::{Ordering, fence};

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
        let mut watch = watches.then(Watch::new);
        for was_busy in std::iter::once(false).chain(std::iter::repeat(true)) {
            let next_look = watch.as_ref().map(|watch| watch.next_look);
            let waking = refinery.backlog.wait_for_work(was_busy, next_look);
            if waking == Waking::Closed {
                return;
            }
            let Ok(unpaused) = refinery.safepoint.hold_off_pauses() else { return };
            if let Some(watch) = &mut watch {
                if waking == Waking::Drained {
                    *watch = Watch::new();
                }
                watch.look_if_due(refinery);
            }
            let step = self.step(refinery);
            drop(unpaused);
            if let Step::Blocked(ticket) = step {
                refinery.wait_for(ticket);
            }
        }
    }

    /// Does one bounded piece of work, and holds none afterwards. The caller holds pauses off.
    pub(crate) fn step(&mut self, refinery: &Refinery) -> Step {
        let Refinery { backlog, safepoint, schedule, .. } = refinery;
        let step = refinery.contain_panic(|| {
            match backlog.next(safepoint, *schedule == Schedule::Swapped) {
                Next::Clean(units) => {
                    let units = order::units(units.concat());
                    self.begin(refinery, Work { units, pairs: Vec::new() });
                }
                Next::CleanPairs(pairs) => {
                    let pairs = order::pairs(&pairs.concat(), refinery.heap.geometry());
                    self.begin(refinery, Work { units: Vec::new(), pairs });
                }
                Next::Swap(marks) => Self::swap(refinery, marks),
                Next::Finish(Job::Sweep { side, regions, .. }) => {
                    let swept = Work { units: refinery.sweep(side, regions), pairs: Vec::new() };
                    backlog.post_after_sweep(pieces(&swept, None));
                }
                Next::Finish(Job::Refine(piece)) => {
                    let step = self.refine(refinery, &piece.units, &piece.pairs);
                    refinery.pace(|pacer| pacer.add_step(step));
                }
                Next::Finish(Job::Enter(entries)) => self.enter(refinery, &entries),
                Next::Wait(ticket) => return Step::Blocked(ticket),
                Next::Idle => return Step::Idle,
            }
            Step::Worked
        });
        step.unwrap_or(Step::Idle)
    }

    /// Cleans a batch, orders that against the mutators, and posts the batch in pieces.
    fn begin(&mut self, refinery: &Refinery, mut batch: Work) {
        fault!(ScanBeforeClean => self.refine(refinery, &batch.units, &batch.pairs));
        let reader = Reader::new(refinery.surroundings(), &mut self.scanner, self.role);
        let order = refinery.protocol.clean(&reader, &mut self.local, &mut batch);
        fault!(ScanBeforeClean => return);
        fault!(NoRefinerFence => let order = Order::Immediate);
        let ticket = match order {
            // A batch of pairs is short enough for one step.
            Order::Immediate if batch.units.is_empty() => {
                let step = Stepped { are_notes: true, ..self.refine(refinery, &[], &batch.pairs) };
                refinery.backlog.count_repeats(step.duplicates, step.pairs);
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
        refinery.backlog.post(pieces(&batch, ticket));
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

    /// Has the protocol read what is cleaned, a piece at a time.
    pub(super) fn refine(
        &mut self,
        refinery: &Refinery,
        units: &[Unit],
        pairs: &[Pair],
    ) -> Stepped {
        let (start, mut reader) = (Instant::now(), self.reader(refinery));
        fault!(RefinementDropsItsLast => let units = &units[..units.len() - usize::from(units.len() >= PIECE)]);
        units.chunks(PIECE).for_each(|piece| refinery.protocol.refine(&mut reader, piece));
        pairs.chunks(PIECE).for_each(|piece| refinery.protocol.refine_pairs(&mut reader, piece));
        let (Reader { inserts, duplicates, .. }, time) = (reader, start.elapsed());
        let (units, pairs) = (units.len(), pairs.len());
        Stepped { units, pairs, are_notes: false, time, inserts, duplicates }
    }
}

fn pieces(work: &Work, ticket: Option<Ticket>) -> Vec<Task> {
    let units = work.units.chunks(PIECE).map(|it| Work { units: it.to_vec(), pairs: Vec::new() });
    let pairs = work.pairs.chunks(PIECE).map(|it| Work { units: Vec::new(), pairs: it.to_vec() });
    units.chain(pairs).map(|piece| Task { job: Job::Refine(piece), ticket }).collect()
}

impl Refinery {
    fn surroundings(&self) -> Surroundings<'_> {
        let Self { heap, backlog, sets, sides, counters, .. } = self;
        let (defers_young, is_paced) =
            (self.defers_young.load(Ordering::Relaxed), self.goal.is_some());
        Surroundings { heap, backlog, sets, sides, counters, defers_young, is_paced }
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
