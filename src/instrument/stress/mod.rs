//! Looking for lost entries on real threads.
//!
//! A test is a series of *runs*, each one pipeline with settings drawn from a [`Matrix`]. A run is
//! a series of *epochs*: new threads run a short script, a drain follows, the sets are checked, and
//! the slots and sets are emptied. Nothing is left to saturate, so no later store hides a loss.
//! Root scans come between, and must find the roots that a walk of the heap does. Some runs end with an epoch on a collector.

mod collections;
mod excerpts;
mod execute;
mod findings;
mod holders;
mod matrix;
mod random_graph;
mod rng;
mod root_scan;
mod run;
mod scenarios;
mod script;
mod slow_stores;
mod watchdog;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use parking_lot::Mutex;

pub(crate) use findings::{Failure, Findings, Tally};
pub(crate) use matrix::{Matrix, NamedLoad};
use rng::Rng;
use slow_stores::SlowStores;
use watchdog::{Ending, Progress};

use crate::barrier::Design;
use crate::remset::Strategy;

/// Long enough to repay starting a pipeline, and short enough that many settings get a turn.
const LONGEST_RUN: Duration = Duration::from_millis(25);

pub(crate) struct StressTest {
    pub matrix: Matrix,
    pub seed: u64,
    pub duration: Duration,
    /// How long nothing may move before that is a stall.
    pub patience: Duration,
}

/// What every run of a test shares.
struct Context {
    /// Kept up to date, since a stalled test never returns.
    findings: Mutex<Findings>,
    progress: Progress,
    /// Nobody waits for more runs.
    is_over: AtomicBool,
    slow_stores: SlowStores,
}

impl Context {
    fn new() -> Result<Self> {
        Ok(Self {
            findings: Mutex::default(),
            progress: Progress::default(),
            is_over: AtomicBool::new(false),
            slow_stores: SlowStores::new()?,
        })
    }
}

/// Runs so many `epochs` of scenarios behind each of `barriers`, whatever time they take. Each has
/// settings of its own, and the next of `remsets`.
pub(crate) fn run_epochs(barriers: &[Design], remsets: &[Strategy], epochs: usize) -> Result<()> {
    let (context, mut rng) = (Context::new()?, Rng::new(1));
    for &barrier in barriers {
        let (remsets, defer_young) = (remsets.to_vec(), vec![false, true]);
        let matrix = Matrix { barriers: vec![barrier], remsets, defer_young, ..Matrix::default() };
        for combination in matrix.combinations().iter().cycle().take(epochs) {
            let run = matrix.draw(combination, &mut rng);
            run.run_scripts(Duration::ZERO, rng.fork(), &context).with_context(|| {
                format!(
                    "barrier {} with remset {}: a script",
                    barrier.name,
                    run.options.remset.name()
                )
            })?;
        }
    }
    Ok(())
}

impl StressTest {
    /// Runs until the time is up, something fails or `is_interrupted` says so. The threads of a
    /// stall are left behind, and after an interruption they finish their run.
    pub fn run(self, is_interrupted: impl FnMut() -> bool) -> Result<Findings> {
        let context = Arc::new(Context::new()?);
        let (patience, shared) = (self.patience, Arc::clone(&context));
        let run_all = move || self.run_all(&shared);
        let ending = watchdog::watch(&context.progress, patience, is_interrupted, run_all)?;
        context.is_over.store(true, Relaxed);
        let was_interrupted = matches!(ending, Ending::Interrupted);
        let failure = match ending {
            Ending::Returned(outcome) => outcome.err().map(Failure::from_error).transpose()?,
            Ending::Interrupted => None,
            Ending::Panicked => Some(Failure::Panic("a pause panicked".to_owned())),
            Ending::Stalled => Some(Failure::Stall(patience)),
        };
        let mut findings = std::mem::take(&mut *context.findings.lock());
        findings.is_interrupted = was_interrupted;
        if let Some(failure) = failure {
            findings.fail(failure);
        }
        Ok(findings)
    }

    /// Gives every combination a run before any has its next.
    fn run_all(&self, context: &Context) -> Result<()> {
        let (start, mut rng) = (Instant::now(), Rng::new(self.seed));
        let mut combinations = self.matrix.combinations();
        rng.shuffle(&mut combinations);
        // Half of a fair share leaves room for the epoch that overruns it.
        let length = LONGEST_RUN.min(self.duration / (2 * combinations.len() as u32));
        for (index, combination) in combinations.iter().enumerate().cycle() {
            let run = self.matrix.draw(combination, &mut rng);
            context.findings.lock().begin(&run, index);
            run.execute(length, rng.fork(), context)?;
            if start.elapsed() >= self.duration || context.is_over.load(Relaxed) {
                break;
            }
        }
        Ok(())
    }
}
