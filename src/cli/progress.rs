//! How far a long job has come: a bar on a terminal, and an occasional line in a log.

use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use super::output;
use crate::support::text;

const LINE_EVERY: Duration = Duration::from_secs(5);

pub struct Progress {
    pub bar: ProgressBar,
    /// What is counted, in the plural.
    unit: &'static str,
    last_line: Instant,
}

impl Progress {
    pub fn new(steps: usize, unit: &'static str) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left  {wide_msg}");
        let bar = ProgressBar::new(steps as u64).with_finish(ProgressFinish::AndClear);
        let bar = bar.with_style(style.expect("the template is valid"));
        Self { bar, unit, last_line: Instant::now() }
    }

    /// Does one step. Nothing is drawn while it runs, so nothing disturbs its timing.
    pub fn step<T>(&mut self, label: String, work: impl FnOnce() -> T) -> T {
        if self.bar.is_hidden() && self.last_line.elapsed() >= LINE_EVERY {
            let (done, steps) = (self.bar.position(), self.bar.length().unwrap_or(0));
            let left = HumanDuration(self.bar.eta());
            output::note(format_args!("{done} of {steps} {} done, about {left} left", self.unit));
            self.last_line = Instant::now();
        }
        self.bar.set_message(text::printable(&label));
        let outcome = work();
        self.bar.inc(1);
        outcome
    }
}
