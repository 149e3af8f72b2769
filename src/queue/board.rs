//! Work that has been prepared, and that any refiner may finish once its handshake has passed.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Backlog, Note, Unit};
use crate::safepoint::{Safepoint, Ticket};
use crate::sync::Ordering::Relaxed;
use crate::sync::capacity;

/// The most units that are cleaned together, and so share one sort and one fence or handshake. Up
/// to this a batch is the whole queue, as a swap of tables takes every mark.
const BATCH: usize = capacity(1 << 16, 2);

/// The most notes that are sorted and inserted in one step: about as long as a piece of cards.
const NOTE_BATCH: usize = capacity(1 << 13, 2);

/// With fewer tasks than this, the next batch is cleaned first, so that its handshake overlaps them.
const LOW_WATER: usize = capacity(5, 1);

/// With more tasks than this, no batch is cleaned. A mutator that is slow to answer could otherwise
/// mark each card again as it is cleaned, and fill the board without end.
const HIGH_WATER: usize = 1024;

#[derive(Default)]
pub(super) struct Board {
    tasks: VecDeque<Task>,
    /// The newest ticket known to have passed.
    passed: Option<Ticket>,
    /// Swaps and sweeps that are posted or under way. The tables swap again only at zero.
    sweeps: usize,
    closed: bool,
}

pub(crate) struct Task {
    pub(crate) job: Job,
    /// The handshake that must pass first.
    pub(crate) ticket: Option<Ticket>,
}

pub(crate) enum Job {
    /// Units that have been cleaned.
    Scan(Vec<Unit>),
    /// Part of the table that mutators have left, with its share of their marks.
    Sweep { table: usize, regions: Range<usize>, marks: usize },
}

impl Job {
    fn weight(&self) -> usize {
        match self {
            Self::Scan(units) => units.len(),
            Self::Sweep { marks, .. } => *marks,
        }
    }
}

/// What a refiner should do next.
pub(crate) enum Next {
    /// Insert what these buffers of notes call for.
    Insert(Vec<Vec<Note>>),
    Finish(Job),
    /// Clean these buffers of units and [`Backlog::post`] them.
    Clean(Vec<Vec<Unit>>),
    /// Swap the tables over this many marks, and [`Backlog::post_after_sweep`].
    Swap(usize),
    Wait(Ticket),
    Idle,
}

impl Backlog {
    pub(crate) fn next(&self, safepoint: &Safepoint, swaps_tables: bool) -> Next {
        let mut board = self.board.lock();
        let may_start = self.may_start_batch(&board);
        let awaited = board
            .tasks
            .front()
            .and_then(|task| task.ticket)
            .filter(|&ticket| Some(ticket) > board.passed && !safepoint.has_passed(ticket));
        // Notes come far faster than cards, and would overflow while a batch of those is scanned.
        let next = if self.is_over_limit(&self.notes) {
            Next::Insert(self.notes.take(NOTE_BATCH))
        } else if may_start && (awaited.is_some() || board.tasks.len() < LOW_WATER) {
            if swaps_tables {
                board.sweeps = 1;
                Next::Swap(self.take_marks())
            } else {
                Next::Clean(self.dirty.take(BATCH))
            }
        } else if let Some(ticket) = awaited {
            return Next::Wait(ticket);
        } else if let Some(task) = board.tasks.pop_front() {
            board.passed = board.passed.max(task.ticket);
            self.posted.store(self.posted.load(Relaxed) - task.job.weight(), Relaxed);
            Next::Finish(task.job)
        } else {
            return Next::Idle;
        };
        // Workers wake one another in turn, and only while there is work for one more.
        self.wake_if_needed(&board);
        next
    }

    pub(crate) fn post(&self, tasks: Vec<Task>) {
        self.add_tasks(&mut self.board.lock(), tasks);
    }

    /// Ends a swap or a sweep, and posts the tasks that came of it.
    pub(crate) fn post_after_sweep(&self, tasks: Vec<Task>) {
        let mut board = self.board.lock();
        board.sweeps += tasks.iter().filter(|task| matches!(task.job, Job::Sweep { .. })).count();
        board.sweeps -= 1;
        self.add_tasks(&mut board, tasks);
    }

    /// Sleeps until there is work. Returns false once the backlog is closed.
    pub(crate) fn wait_for_work(&self) -> bool {
        let mut board = self.board.lock();
        while !board.closed && !self.needs_worker(&board) {
            self.has_work.wait(&mut board);
        }
        !board.closed
    }

    pub(crate) fn close(&self) {
        self.board.lock().closed = true;
        self.has_work.notify_all();
    }

    /// Returns the cleaned units, in a pause. Sweeps are dropped: the drain sweeps both tables.
    pub(super) fn clear_board(&self) -> Vec<Unit> {
        let mut board = self.board.lock();
        board.sweeps = 0;
        self.posted.store(0, Relaxed);
        let scans = board.tasks.drain(..).filter_map(|task| match task.job {
            Job::Scan(units) => Some(units),
            Job::Sweep { .. } => None,
        });
        scans.flatten().collect()
    }

    fn add_tasks(&self, board: &mut Board, tasks: Vec<Task>) {
        let weight: usize = tasks.iter().map(|task| task.job.weight()).sum();
        self.posted.store(self.posted.load(Relaxed) + weight, Relaxed);
        board.tasks.extend(tasks);
        self.wake_if_needed(board);
    }

    fn may_start_batch(&self, board: &Board) -> bool {
        board.sweeps == 0 && board.tasks.len() <= HIGH_WATER && self.is_over_limit(&self.dirty)
    }

    fn needs_worker(&self, board: &Board) -> bool {
        !board.tasks.is_empty() || self.may_start_batch(board) || self.is_over_limit(&self.notes)
    }

    fn wake_if_needed(&self, board: &Board) {
        if self.needs_worker(board) {
            self.has_work.notify_one();
        }
    }
}
