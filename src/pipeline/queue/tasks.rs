//! Work that has been prepared, and that any refiner may finish once its handshake has passed.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::batch::Piece;
use super::{Backlog, Batch, PIECE, Pair, Unit, Work};
use crate::ground::safepoint::{Safepoint, Ticket};
use crate::remset::Entry;
use crate::sync::Ordering::Relaxed;
use crate::sync::capacity;

/// With fewer pieces than this, the next batch is cleaned first, so that its handshake overlaps them.
const LOW_WATER: usize = capacity(5, 1);

/// With more pieces than this, no batch is cleaned. A mutator that is slow to answer could otherwise
/// mark each card again as it is cleaned, and fill this queue without end.
const HIGH_WATER: usize = 1024;

/// Enough to count every slot of a heap many times over.
const UNIT_BITS: u32 = 36;

#[derive(Default)]
pub(super) struct TaskQueue {
    tasks: VecDeque<Task>,
    /// The newest ticket known to have passed.
    passed: Option<Ticket>,
    /// Swaps and sweeps that are posted or under way. The sides swap again only at zero.
    sweeps: usize,
    /// Workers that have woken for work, and not yet come back for more.
    busy: usize,
    /// Set as a pause ends, and cleared by a worker that watches.
    has_paused: bool,
    closed: bool,
}

/// Why a worker has woken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Waking {
    Work,
    /// It watches the table, and a pause has emptied that.
    Paused,
    Closed,
}

pub(crate) struct Task {
    pub(crate) job: Job,
    /// The handshake that must pass first.
    pub(crate) ticket: Option<Ticket>,
}

pub(crate) enum Job {
    /// What has been cleaned or swept. It stays in the queue while it has pieces to claim.
    Refine(Arc<Batch>),
    /// Part of the side that mutators have left, with its share of their marks.
    Sweep { side: usize, regions: Range<usize>, marks: usize },
    /// Entries that a pause has put off.
    Enter(Vec<Entry>),
}

impl Task {
    /// None if there is nothing to refine.
    pub(crate) fn to_refine(work: Work, ticket: Option<Ticket>) -> Vec<Self> {
        let job = (!work.is_empty()).then(|| Job::Refine(Arc::new(Batch::new(work))));
        Vec::from_iter(job.map(|job| Self { job, ticket }))
    }
}

/// Its units, and above them its pairs, so that one word can count both.
fn load_of((units, pairs): Piece<'_>) -> usize {
    units.len() + (pairs.len() << UNIT_BITS)
}

/// What a refiner should do next.
pub(crate) enum Next {
    /// Read this piece of the batch, and then any that [`Backlog::claim`] gives.
    Refine(Arc<Batch>, usize),
    Sweep {
        side: usize,
        regions: Range<usize>,
    },
    Enter(Vec<Entry>),
    /// Clean these buffers of units and [`Backlog::post`] them.
    Clean(Vec<Vec<Unit>>),
    /// The same for pairs.
    CleanPairs(Vec<Vec<Pair>>),
    /// Swap the sides over this many marks, and [`Backlog::post_after_sweep`].
    Swap(usize),
    Wait(Ticket),
    /// Other refiners had finished the first task.
    Again,
    Idle,
}

impl Backlog {
    pub(crate) fn next(&self, safepoint: &Safepoint, swaps_sides: bool) -> Next {
        let mut queue = self.tasks.lock();
        let may_start = self.may_start_batch(&queue);
        let awaited = queue
            .tasks
            .front()
            .and_then(|task| task.ticket)
            .filter(|&ticket| Some(ticket) > queue.passed && !safepoint.has_passed(ticket));
        // Notes come far faster than cards, and would overflow while a batch of those is scanned.
        let next = if self.may_start_pairs() {
            Next::CleanPairs(self.pairs.take(self.limits.pairs.batch.get()))
        } else if may_start && (awaited.is_some() || self.pieces() < LOW_WATER) {
            if swaps_sides {
                queue.sweeps = 1;
                Next::Swap(self.take_marks())
            } else {
                Next::Clean(self.units.take(self.limits.units.batch.get()))
            }
        } else if let Some(ticket) = awaited {
            return Next::Wait(ticket);
        } else if let Some(task) = queue.tasks.pop_front() {
            queue.passed = queue.passed.max(task.ticket);
            match task.job {
                Job::Refine(ref batch) => {
                    let Some(piece) = self.claim(batch) else { return Next::Again };
                    let next = Next::Refine(Arc::clone(batch), piece);
                    if !batch.is_last(piece) {
                        queue.tasks.push_front(task);
                    }
                    next
                }
                Job::Sweep { side, regions, marks } => {
                    self.posted.fetch_sub(marks, Relaxed);
                    Next::Sweep { side, regions }
                }
                Job::Enter(entries) => Next::Enter(entries),
            }
        } else {
            return Next::Idle;
        };
        // Workers wake one another in turn, and only while there is work for one more.
        self.wake_if_needed(&queue);
        next
    }

    pub(crate) fn claim(&self, batch: &Batch) -> Option<usize> {
        batch.claim().inspect(|&it| _ = self.posted.fetch_sub(load_of(batch.piece(it)), Relaxed))
    }

    /// Whether a refiner in the middle of a batch should ask what to do next.
    pub(crate) fn has_better_work(&self) -> bool {
        self.may_start_pairs() || self.pieces() < LOW_WATER && self.has_too_many_units()
    }

    pub(crate) fn post(&self, tasks: Vec<Task>) {
        self.add_tasks(&mut self.tasks.lock(), tasks);
    }

    /// Ends a swap or a sweep, and posts the tasks that came of it.
    pub(crate) fn post_after_sweep(&self, tasks: Vec<Task>) {
        let mut queue = self.tasks.lock();
        queue.sweeps += tasks.iter().filter(|task| matches!(task.job, Job::Sweep { .. })).count();
        queue.sweeps -= 1;
        self.add_tasks(&mut queue, tasks);
    }

    /// Sleeps until this worker is needed or, if it watches the table, until its `next_look`.
    pub(crate) fn wait_for_work(&self, was_busy: bool, next_look: Option<Instant>) -> Waking {
        let mut queue = self.tasks.lock();
        queue.busy -= usize::from(was_busy);
        let waking = loop {
            if queue.closed {
                break Waking::Closed;
            } else if next_look.is_some() && std::mem::take(&mut queue.has_paused) {
                break Waking::Paused;
            } else if self.needs_worker(&queue) {
                break Waking::Work;
            }
            match next_look {
                Some(due) if self.has_work.wait_until(&mut queue, due).timed_out() => {
                    break Waking::Work;
                }
                Some(_) => {}
                None => self.has_work.wait(&mut queue),
            }
        };
        queue.busy += 1;
        waking
    }

    /// Has the watcher start again, as a pause ends.
    pub(crate) fn wake_watcher(&self) {
        self.tasks.lock().has_paused = true;
        self.has_work.notify_all();
    }

    pub(crate) fn close(&self) {
        self.tasks.lock().closed = true;
        self.has_work.notify_all();
    }

    /// Returns the cleaned pieces, in a pause. Sweeps are dropped: it does them itself.
    pub(super) fn clear_tasks(&self, put_off: &mut Vec<Entry>) -> Work {
        let mut queue = self.tasks.lock();
        self.was_sweeping.store(std::mem::take(&mut queue.sweeps) > 0, Relaxed);
        self.posted.store(0, Relaxed);
        let mut cleaned = Work::default();
        for task in queue.tasks.drain(..) {
            match task.job {
                Job::Refine(batch) => {
                    let (units, pairs) = batch.unclaimed();
                    cleaned.units.extend_from_slice(units);
                    cleaned.pairs.extend_from_slice(pairs);
                }
                Job::Enter(entries) => put_off.extend(entries),
                Job::Sweep { .. } => {}
            }
        }
        cleaned
    }

    /// The units and the pairs in the tasks.
    pub(super) fn posted_counts(&self) -> (isize, isize) {
        let posted = self.posted.load(Relaxed);
        ((posted % (1 << UNIT_BITS)) as isize, (posted >> UNIT_BITS) as isize)
    }

    fn pieces(&self) -> usize {
        let (units, pairs) = self.posted_counts();
        ((units + pairs) as usize).div_ceil(PIECE)
    }

    fn add_tasks(&self, queue: &mut TaskQueue, tasks: Vec<Task>) {
        let load = |task: &Task| match &task.job {
            Job::Refine(batch) => load_of((&batch.work().units, &batch.work().pairs)),
            Job::Sweep { marks, .. } => *marks,
            Job::Enter(_) => 0,
        };
        self.posted.fetch_add(tasks.iter().map(load).sum(), Relaxed);
        queue.tasks.extend(tasks);
        self.wake_if_needed(queue);
    }

    fn may_start_batch(&self, queue: &TaskQueue) -> bool {
        queue.sweeps == 0 && self.pieces() <= HIGH_WATER && self.has_too_many_units()
    }

    fn has_too_many_units(&self) -> bool {
        self.units.count() > self.limits.units.count.get() as isize
    }

    fn may_start_pairs(&self) -> bool {
        self.pieces() <= HIGH_WATER && self.pairs.count() > self.limits.pairs.count.get() as isize
    }

    fn needs_worker(&self, queue: &TaskQueue) -> bool {
        let hurry = self.limits.hurry.get() as isize;
        (!queue.tasks.is_empty() || self.may_start_batch(queue) || self.may_start_pairs())
            && (hurry == 0 || queue.busy == 0 || self.load().0 > hurry)
    }

    pub(super) fn wake_if_needed(&self, queue: &TaskQueue) {
        if self.needs_worker(queue) {
            self.has_work.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::queue::Limits;

    #[test]
    fn posted_units_and_pairs_each_have_their_own_weight() {
        let mut limits = Limits::fixed(Some(100), 0);
        (limits.units.weight, limits.pairs.weight) = (3, 50);
        let backlog = Backlog::new(limits);
        let piece = Work { units: vec![0; 7], pairs: vec![Pair::new(0, 0); 2] };
        backlog.post(Task::to_refine(piece, None));
        let job = Job::Sweep { side: 0, regions: 0..1, marks: 1000 };
        backlog.post(vec![Task { job, ticket: None }]);
        assert_eq!(backlog.load(), (1007 * 3 + 2 * 50, 0));
    }
}
