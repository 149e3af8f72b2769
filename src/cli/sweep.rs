//! The order of a run's rounds, and stopping it early.

use std::sync::Arc;
use std::time::Instant;
use std::{mem, panic, thread};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use signal_hook::iterator::Handle;

use super::progress::Progress;
use super::{output, signals, study};
use crate::instrument::measure::plan::Trial;
use crate::instrument::measure::results::Outcome;
use crate::instrument::measure::round::Pass;
use crate::support::text;

/// How many timed rounds each trial has.
#[derive(Clone, Copy)]
pub enum Rounds {
    Exactly(usize),
    ByTheClock(study::Clock),
}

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
pub fn measure(
    trials: Vec<Trial>,
    rounds: Rounds,
    latency: bool,
) -> Result<(Vec<Outcome>, Ending)> {
    let mut signals = signals::catch()?;
    let combinations = text::counted(trials.len(), "combination", "combinations");
    let steps = |rounds| trials.len() * passes(rounds, latency);
    let (steps, plan) = match rounds {
        Rounds::Exactly(rounds) => {
            let each = text::counted(rounds, "timed round", "timed rounds");
            (steps(rounds), format!("a warm-up and {each} each, {} rounds in all", steps(rounds)))
        }
        Rounds::ByTheClock(_) => (steps(study::USUAL_ROUNDS), "a few minutes at most".to_owned()),
    };
    output::note(format_args!("measuring {combinations}: {plan}"));
    let progress = Progress::new(steps, "rounds");
    let bar = progress.bar.clone();
    let outcomes = Arc::new(Mutex::new(trials.iter().cloned().map(Outcome::new).collect()));
    let (shared, end_of_wait) = (Arc::clone(&outcomes), CloseOnDrop(signals.handle()));
    let sweeper = thread::Builder::new().name("sweep".to_owned()).spawn(move || {
        let _end_of_wait = end_of_wait;
        run_laps(&trials, rounds, latency, &shared, progress)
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

/// The rounds of one trial, with its warm-up and those for latency.
fn passes(rounds: usize, latency: bool) -> usize {
    1 + rounds + if latency { 2 * rounds.div_ceil(2) } else { 0 }
}

/// Gives every trial a round before any has its next, so that drift falls on all alike.
fn run_laps(
    trials: &[Trial],
    rounds: Rounds,
    latency: bool,
    outcomes: &Mutex<Vec<Outcome>>,
    mut progress: Progress,
) -> Result<()> {
    let bar = progress.bar.clone();
    let mut order: Vec<_> = trials.iter().enumerate().collect();
    // Returns the time of a lap of one pass, unless an interruption has taken the outcomes.
    let mut lap = |passes: &[Pass]| {
        let start = Instant::now();
        for (&(index, trial), &pass) in itertools::iproduct!(&order, passes) {
            let round = progress.step(trial.label(), || trial.round(pass));
            let round = round.with_context(|| trial.label())?;
            match outcomes.lock().get_mut(index) {
                Some(outcome) => outcome.add(pass, round),
                None => return anyhow::Ok(None),
            }
        }
        // Whoever went first goes last, so that no trial always inherits the same one's caches.
        order.reverse();
        Ok(Some(start.elapsed() / passes.len() as u32))
    };
    // The warm-up shares the first lap, so that a sweep that is stopped early has something to show.
    let (mut last, mut done) = (lap(&[Pass::Counting, Pass::Timed])?, 1);
    while last.is_some_and(|time| match rounds {
        Rounds::Exactly(rounds) => done < rounds,
        Rounds::ByTheClock(clock) => clock.allows_another(done, time, &outcomes.lock()),
    }) {
        done += 1;
        bar.set_length(
            bar.length().unwrap_or(0).max((trials.len() * passes(done, latency)) as u64),
        );
        last = lap(&[Pass::Timed])?;
    }
    for _ in 0..if latency { done.div_ceil(2) } else { 0 } {
        if last.is_some() {
            last = lap(&[Pass::Operations, Pass::Lag])?;
        }
    }
    Ok(())
}
