//! Estimating a table's dirty cards by the clock, so that mutators need not count their marks.

use std::time::{Duration, Instant};

use super::Refinery;
use crate::protocol::CardTable;

/// The time between two looks. The longest is the control period of JDK 26's G1.
const SHORTEST_WAIT: Duration = Duration::from_micros(200);
const LONGEST_WAIT: Duration = Duration::from_millis(53);

/// A look takes at most this part of the watcher's time.
const DUTY: u32 = 20;

/// A sample is of whole cache lines of the table.
const LINE_CARDS: usize = 64;
const MOST_LINES: usize = 2048;

/// One sampled line stands for at most this part of the limit, if so few lines allow.
const RESOLUTION: usize = 8;

/// The first worker's view of the table that mutators are marking.
pub(super) struct Watch {
    pub(super) next_look: Instant,
    last_look: Instant,
    wait: Duration,
    marks: usize,
    /// Moves the sample from one look to the next.
    looks: usize,
}

impl Watch {
    pub(super) fn new() -> Self {
        let now = Instant::now();
        Self { next_look: now, last_look: now, wait: Duration::ZERO, marks: 0, looks: 0 }
    }

    /// Tells the backlog how many cards are dirty, and looks again halfway to its limit.
    pub(super) fn look_if_due(&mut self, refinery: &Refinery) {
        let start = Instant::now();
        let Some(table) = refinery.protocol.cards(refinery.sides.active()) else { return };
        if start < self.next_look {
            return;
        }
        let limit = refinery.backlog.unit_limit();
        let marks = self.estimate(refinery, table, limit);
        refinery.backlog.set_marks(marks);

        // Fewer marks than before are all new, since the tables have been swapped.
        let new_marks = marks.checked_sub(self.marks).unwrap_or(marks);
        let spans_left = limit.saturating_sub(marks) as f64 / new_marks.max(1) as f64;
        let halfway = (start - self.last_look).mul_f64(spans_left.min(1e6) / 2.0);
        let longest = refinery.goal.map_or(LONGEST_WAIT, |goal| LONGEST_WAIT.min(4 * goal));
        let wanted = if marks == 0 { longest } else { halfway.min(longest) };
        self.wait = wanted.min(2 * self.wait).max(SHORTEST_WAIT);
        self.next_look = start + self.wait.max(start.elapsed() * DUTY);
        (self.last_look, self.marks) = (start, marks);
    }

    fn estimate(&mut self, refinery: &Refinery, table: &CardTable, limit: usize) -> usize {
        let (heap, geometry) = (&refinery.heap, refinery.heap.geometry());
        let line = LINE_CARDS << geometry.card_shift;
        let used = || heap.sources(0..geometry.regions()).map(|region| heap.used_words(region));
        let lines: usize = used().map(|words| words.len().div_ceil(line)).sum();
        // An odd stride falls in step with no layout of regions.
        let finest = (limit / (RESOLUTION * LINE_CARDS)).min(lines / (MOST_LINES / RESOLUTION));
        let stride = finest.max(lines / MOST_LINES) | 1;
        self.looks += 1;
        let (mut skipped, mut dirty) = (self.looks % stride, Vec::new());
        for words in used() {
            let lines = words.len().div_ceil(line);
            for first in (skipped..lines).step_by(stride).map(|it| words.start + it * line) {
                table.find_dirty(first..words.end.min(first + line), &mut dirty);
            }
            skipped = (skipped + stride - lines % stride) % stride;
        }
        dirty.len() * stride
    }
}
