//! Hunting lost entries on real threads.
//!
//! A hunt is a row of *bouts*, each one pipeline with settings drawn from a [`Menu`]. A bout is a
//! row of *epochs*: new threads play a short script, a drain follows, the sets are checked, and the
//! slots and sets are emptied. Nothing is left to saturate, so no later store hides a loss.
//! Some bouts end with an epoch on a collector.

mod ballast;
mod bout;
pub(crate) mod collections;
mod dice;
mod excerpts;
mod findings;
mod menu;
mod scenes;
mod script;
pub(crate) mod stage;
mod tangle;
mod watchdog;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use ballast::Ballast;
use dice::Dice;
pub(crate) use findings::{Failure, Findings, Tally};
pub(crate) use menu::{Menu, NamedLoad};
use watchdog::{Ending, Pulse};

/// Long enough to repay starting a pipeline, and short enough that many settings get a turn.
const LONGEST_BOUT: Duration = Duration::from_millis(25);

pub(crate) struct Hunt {
    pub menu: Menu,
    pub seed: u64,
    pub duration: Duration,
    /// How long nothing may move before that is a stall.
    pub patience: Duration,
}

/// What every bout of a hunt shares.
struct Context {
    /// Kept up to date, since a stalled hunt never returns.
    findings: Mutex<Findings>,
    pulse: Pulse,
    ballast: Ballast,
}

impl Hunt {
    /// Hunts until the time is up or something fails. The threads of a stall are left behind.
    pub fn run(self) -> Result<Findings> {
        let context = Arc::new(Context {
            findings: Mutex::default(),
            pulse: Pulse::default(),
            ballast: Ballast::new()?,
        });
        let (patience, shared) = (self.patience, Arc::clone(&context));
        let failure = match watchdog::watch(&context.pulse, patience, move || self.bouts(&shared))?
        {
            Ending::Returned(outcome) => outcome.err().map(Failure::from_error).transpose()?,
            Ending::Panicked => Some(Failure::Panic("a pause panicked".to_owned())),
            Ending::Stalled => Some(Failure::Stall(patience)),
        };
        let mut findings = std::mem::take(&mut *context.findings.lock());
        if let Some(failure) = failure {
            findings.fail(failure);
        }
        Ok(findings)
    }

    /// Gives every combination a bout before any has its next.
    fn bouts(&self, context: &Context) -> Result<()> {
        let (start, mut dice) = (Instant::now(), Dice::new(self.seed));
        let mut combinations = self.menu.combinations();
        dice.shuffle(&mut combinations);
        // Half of a fair share leaves room for the epoch that overruns it.
        let length = LONGEST_BOUT.min(self.duration / (2 * combinations.len() as u32));
        for (index, combination) in combinations.iter().enumerate().cycle() {
            let bout = self.menu.draw(combination, &mut dice);
            context.findings.lock().begin(&bout, index);
            bout.run(length, dice.fork(), context)?;
            if start.elapsed() >= self.duration {
                break;
            }
        }
        Ok(())
    }
}
