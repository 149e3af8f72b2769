//! One thread's refinement, a step at a time.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use super::census::Census;
use super::scan::Found;
use super::{PIECE, Refinery, ScanPath, Scanner, order};
use crate::barrier::Protocol;
use crate::queue::{Job, Next, Note, Task, Unit};
use crate::safepoint::Ticket;
use crate::sync::{Ordering, fence};

/// On whose time cards are refined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Worker,
    Mutator,
    Drain,
}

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
    census: Census,
}

impl Refiner {
    pub(crate) fn new(role: Role) -> Self {
        Self { role, scanner: Scanner::new(ScanPath::fastest()), census: Census::default() }
    }

    /// A worker's whole life.
    pub(crate) fn work(mut self, refinery: &Refinery) {
        while refinery.backlog.wait_for_work() {
            let Ok(unpaused) = refinery.safepoint.hold_off_pauses() else { return };
            let step = self.step(refinery);
            drop(unpaused);
            if let Step::Blocked(ticket) = step {
                refinery.wait_for(ticket);
            }
        }
    }

    /// Does one bounded piece of work, and holds no cards afterwards. The caller holds pauses off.
    pub(crate) fn step(&mut self, refinery: &Refinery) -> Step {
        let swaps_tables = refinery.protocol == Protocol::SwappedTables;
        let step = refinery.contain_panic(|| {
            match refinery.backlog.next(&refinery.safepoint, swaps_tables) {
                Next::Insert(notes) => self.insert_notes(refinery, &notes.concat()),
                Next::Clean(units) => self.clean(refinery, units.concat()),
                Next::Swap(marks) => Self::swap(refinery, marks),
                Next::Finish(Job::Sweep { table, regions, .. }) => {
                    Self::sweep(refinery, table, regions)
                }
                Next::Finish(Job::Scan(units)) => self.scan(refinery, &units),
                Next::Wait(ticket) => return Step::Blocked(ticket),
                Next::Idle => return Step::Idle,
            }
            Step::Worked
        });
        step.unwrap_or(Step::Idle)
    }

    fn clean(&mut self, refinery: &Refinery, units: Vec<Unit>) {
        let mut units = order::units(units);
        if let [table] = refinery.marks.tables()
            && refinery.backlog.is_asked_for_notes()
        {
            refinery.backlog.advise_notes(self.census.estimate(table, &units));
        }
        fault!(ScanBeforeClean => Self::new(Role::Worker).scan(refinery, &units));
        refinery.marks.clean(&mut units);
        fault!(ScanBeforeClean => return);
        let ticket = if refinery.protocol == Protocol::Fenced {
            fault!(NoRefinerFence => return refinery.backlog.post(scans(&units, None)));
            // Pairs with the fence in the `g1` barrier. If that one is first, the scan sees its
            // store. If this one is, the barrier sees the card clean and queues it again.
            fence(Ordering::SeqCst);
            None
        } else {
            Some(refinery.start_handshake())
        };
        refinery.backlog.post(scans(&units, ticket));
    }

    fn swap(refinery: &Refinery, marks: usize) {
        let table = refinery.marks.swap_tables();
        let ticket = Some(refinery.start_handshake());
        let sweeps = refinery.sweeps();
        let marks = marks.div_ceil(sweeps.len());
        let tasks =
            sweeps.map(|regions| Task { job: Job::Sweep { table, regions, marks }, ticket });
        refinery.backlog.post_after_sweep(tasks.collect());
    }

    fn sweep(refinery: &Refinery, table: usize, regions: Range<usize>) {
        let units = refinery.marks.sweep(&refinery.heap, table, regions);
        refinery.backlog.post_after_sweep(scans(&units, None));
    }

    /// Scans cleaned units and inserts what they point to.
    pub(super) fn scan(&mut self, refinery: &Refinery, units: &[Unit]) {
        let (heap, defer_young) = (&refinery.heap, self.defers_young(refinery));
        let found = if refinery.protocol == Protocol::SlotLog {
            self.scanner.read_slots(heap, units, defer_young)
        } else {
            self.scanner.scan_units(heap, units, defer_young)
        };
        refinery.remember(found);
        refinery.counters.refined[self.role as usize].add(units.len());
    }

    pub(super) fn insert_notes(&mut self, refinery: &Refinery, notes: &[Note]) {
        let notes = order::notes(notes);
        let defer_young = self.defers_young(refinery);
        fault!(WorkerDropsNotes => if self.role != Role::Drain { return });
        for piece in notes.chunks(PIECE) {
            refinery.remember(self.scanner.read_notes(&refinery.heap, piece, defer_young));
        }
        refinery.counters.refined[self.role as usize].add(notes.len());
        refinery.counters.noted.add(notes.len());
    }

    fn defers_young(&self, refinery: &Refinery) -> bool {
        refinery.defer_young && self.role != Role::Drain
    }
}

fn scans(units: &[Unit], ticket: Option<Ticket>) -> Vec<Task> {
    units.chunks(PIECE).map(|piece| Task { job: Job::Scan(piece.to_vec()), ticket }).collect()
}

impl Refinery {
    /// Inserts or defers what a refiner has found.
    fn remember(&self, found: &mut Found) {
        let Self { heap, counters, .. } = self;
        fault!(YoungTargetFiltered => crate::faults::drop_young(heap, &mut found.entries));
        fault!(SourceMapped => crate::faults::drop_own_object(heap, &mut found.entries));
        if !found.deferred.is_empty() {
            self.marks.defer(&mut found.deferred);
            self.backlog.defer(&found.deferred);
        }
        if !heap.tracks_old {
            found.entries.retain(|entry| heap.is_tracked(entry.target));
        }
        if !found.entries.is_empty() {
            let tally = self.sets.read().insert(&found.entries);
            counters.inserts.add(found.entries.len());
            counters.duplicates.add(tally.duplicates);
            counters.contended.add(tally.contended);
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

    /// Turns a panic, in a remembered set say, into an error from every later drain.
    pub(super) fn contain_panic<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        outcome.inspect_err(|_| self.counters.panics.add(1)).ok()
    }
}
