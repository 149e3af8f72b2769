//! Estimating a table's dirty cards by the clock, so that mutators need not count their marks.

use std::time::{Duration, Instant};

use crate::protocol::{CardTable, Sight};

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

/// Samples a card table, for [`Refinement::WATCH`](crate::protocol::Refinement::WATCH).
#[derive(Default)]
pub struct Watcher {
    last_look: Option<Instant>,
    wait: Duration,
    marks: usize,
    /// Moves the sample from one look to the next.
    looks: usize,
}

impl Watcher {
    /// Returns how many cards are dirty, and when to look again: halfway to the limit.
    pub fn look(&mut self, table: &CardTable, sight: &Sight) -> (usize, Instant) {
        let start = Instant::now();
        let marks = self.estimate(table, sight);

        // Fewer marks than before are all new, since the tables have been swapped.
        let new_marks = marks.checked_sub(self.marks).unwrap_or(marks);
        let spans_left = sight.limit.saturating_sub(marks) as f64 / new_marks.max(1) as f64;
        let halfway = (start - self.last_look.unwrap_or(start)).mul_f64(spans_left.min(1e6) / 2.0);
        let longest = sight.goal.map_or(LONGEST_WAIT, |goal| LONGEST_WAIT.min(4 * goal));
        let wanted = if marks == 0 { longest } else { halfway.min(longest) };
        self.wait = wanted.min(2 * self.wait).max(SHORTEST_WAIT);
        (self.last_look, self.marks) = (Some(start), marks);
        (marks, start + self.wait.max(start.elapsed() * DUTY))
    }

    fn estimate(&mut self, table: &CardTable, sight: &Sight) -> usize {
        let line = LINE_CARDS * sight.card_words;
        let lines: usize = sight.words.iter().map(|words| words.len().div_ceil(line)).sum();
        // An odd stride falls in step with no layout of regions.
        let finest = sight.limit / (RESOLUTION * LINE_CARDS);
        let stride = finest.min(lines / (MOST_LINES / RESOLUTION)).max(lines / MOST_LINES) | 1;
        self.looks += 1;
        let (mut skipped, mut dirty) = (self.looks % stride, Vec::new());
        for words in &sight.words {
            let lines = words.len().div_ceil(line);
            for first in (skipped..lines).step_by(stride).map(|it| words.start + it * line) {
                table.find_dirty(first..words.end.min(first + line), &mut dirty);
            }
            skipped = (skipped + stride - lines % stride) % stride;
        }
        dirty.len() * stride
    }
}
