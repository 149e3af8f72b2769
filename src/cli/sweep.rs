//! The order of a run's rounds, and stopping it early.

use std::sync::Arc;
use std::{iter, mem, panic, thread};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use signal_hook::iterator::Handle;

use super::progress::Progress;
use super::{output, signals};
use crate::measure::plan::Trial;
use crate::measure::results::Outcome;
use crate::measure::round::Pass;
use crate::report::text;

/// How a sweep ended.
pub enum Ending {
    Finished,
    Interrupted,
    /// A round could not be run.
    Broken(anyhow::Error),
}

/// Measures `trials`, and returns what they had shown when the sweep ended.
///
/// The rounds run on a thread of their own. A signal leaves that thread behind, so that it takes
/// effect at once, however long a round is.
pub fn measure(trials: Vec<Trial>, rounds: usize, latency: bool) -> Result<(Vec<Outcome>, Ending)> {
    let mut signals = signals::catch()?;
    let laps = laps(rounds, latency);
    let steps = trials.len() * laps.concat().len();
    output::note(format_args!(
        "measuring {}: a warm-up and {} each, {steps} rounds in all",
        text::counted(trials.len(), "combination", "combinations"),
        text::counted(rounds, "timed round", "timed rounds"),
    ));
    let progress = Progress::new(steps, "rounds");
    let bar = progress.bar.clone();
    let outcomes = Arc::new(Mutex::new(trials.iter().cloned().map(Outcome::new).collect()));
    let (shared, end_of_wait) = (Arc::clone(&outcomes), CloseOnDrop(signals.handle()));
    let sweeper = thread::Builder::new().name("sweep".to_owned()).spawn(move || {
        let _end_of_wait = end_of_wait;
        run_laps(&trials, &laps, &shared, progress)
    })?;

    let ending = match signals.forever().next() {
        Some(_) => Ending::Interrupted,
        None => {
            let result = sweeper.join().unwrap_or_else(|panic| panic::resume_unwind(panic));
            result.map_or_else(Ending::Broken, |()| Ending::Finished)
        }
    };
    bar.finish_and_clear();
    Ok((mem::take(&mut *outcomes.lock()), ending))
}

struct CloseOnDrop(Handle);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// What each trial does on each lap of them all. The warm-up shares the first, so that a sweep
/// that is stopped early has something to show.
fn laps(rounds: usize, latency: bool) -> Vec<&'static [Pass]> {
    let mut laps: Vec<&[Pass]> = vec![&[Pass::Counting, Pass::Timed]];
    laps.resize(rounds, &[Pass::Timed]);
    if latency {
        laps.extend(iter::repeat_n(&[Pass::Operations, Pass::Lag][..], rounds.div_ceil(2)));
    }
    laps
}

/// Gives every trial a round before any has its next, so that drift falls on all alike.
fn run_laps(
    trials: &[Trial],
    laps: &[&[Pass]],
    outcomes: &Mutex<Vec<Outcome>>,
    mut progress: Progress,
) -> Result<()> {
    let mut order: Vec<_> = trials.iter().enumerate().collect();
    for &passes in laps {
        for (&(index, trial), &pass) in itertools::iproduct!(&order, passes) {
            let round = progress.step(label(trial), || trial.round(pass));
            let round = round.with_context(|| label(trial))?;
            match outcomes.lock().get_mut(index) {
                Some(outcome) => outcome.add(pass, round),
                // An interruption has taken them.
                None => return Ok(()),
            }
        }
        // Whoever went first goes last, so that no trial always inherits the same one's caches.
        order.reverse();
    }
    Ok(())
}

pub fn label(trial: &Trial) -> String {
    let workload = text::printable(&trial.load.name);
    let sets = trial.options.remset.name();
    match trial.load.workload.dumped() {
        Some(_) => format!("{sets} on {workload}"),
        None => format!("{} with {sets} on {workload}", trial.barrier.name),
    }
}
