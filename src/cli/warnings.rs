//! Reasons to doubt a run's figures, each with what to do about it.

use itertools::Itertools;
use serde_json::Value;

use super::selection::Selection;
use super::sweep::label;
use crate::measure::machine;
use crate::measure::plan::Trial;
use crate::measure::results::Outcome;
use crate::measure::statistics::noise;
use crate::report::cautions::NOISY;
use crate::report::shortfall::{ENOUGH_CORE_SHARE, RATE_REACHED};
use crate::report::text;

/// Those that are known before anything runs.
pub fn before(selection: &Selection, trials: &[Trial]) -> Vec<String> {
    let flags = selection.unheeded(trials).into_iter().map(str::to_owned).collect_vec();
    let unheeded = (!flags.is_empty()).then(|| {
        let (has, it) = if flags.len() == 1 { ("has", "it") } else { ("have", "them") };
        let flags = text::listed(&flags, "and", flags.len());
        format!("{flags} {has} no effect on the chosen workloads and sets; leave {it} out")
    });
    let debug_build = cfg!(debug_assertions).then(|| {
        "this is a debug build, so its times mean little; build with cargo's --release".to_owned()
    });
    let assumed = trials.iter().filter_map(|trial| {
        let sentences = trial.load.workload.dumped()?.assumed().join(" ");
        Some(format!("{}: {sentences}", text::printable(&trial.load.name)))
    });
    unheeded
        .into_iter()
        .chain(assumed.unique())
        .chain(debug_build)
        .chain(crowding(trials))
        .collect()
}

/// Those that the rounds showed.
pub fn after(outcomes: &[Outcome]) -> Vec<String> {
    noisiness(outcomes).into_iter().chain(missed_rate(outcomes)).collect()
}

/// Those that the rows show.
pub fn of_rows(rows: &[Value]) -> Vec<String> {
    let results = |concerns: fn(&&Value) -> bool| {
        let count = rows.iter().filter(concerns).count();
        (count > 0).then(|| text::counted(count, "result", "results"))
    };
    let late = results(|row| row["pause_goal_missed"] == true).map(|results| {
        format!("--pause-goal was not met by nine root scans in ten in {results}; try a longer one")
    });
    let starved =
        results(|row| row["core_share"].as_f64().is_some_and(|it| it < ENOUGH_CORE_SHARE));
    let starved = starved.map(|results| {
        format!("threads did not get their cores in {results}; stop other programs, or use fewer threads")
    });
    late.into_iter().chain(starved).collect()
}

fn crowding(trials: &[Trial]) -> Option<String> {
    let machine_cores = machine::cores();
    let crowd = |trial: &Trial| {
        let pinned = trial.load.placement.as_ref().map(|pin| pin.cpus.iter().unique().count());
        (trial.threads(), pinned.unwrap_or(usize::MAX).min(machine_cores))
    };
    let (threads, cores) =
        trials.iter().map(crowd).filter(|(threads, cores)| threads > cores).max()?;
    Some(format!(
        "up to {threads} threads share {}, so those times include waits for the scheduler and do \
         not show scaling; keep --mutators plus --refiners within {cores}",
        text::counted(cores, "core", "cores")
    ))
}

fn noisiness(outcomes: &[Outcome]) -> Option<String> {
    let excess = |outcome: &Outcome| noise(&outcome.wall_times()).filter(|&noise| noise > NOISY);
    let (count, worst, noise) = worst(outcomes, excess)?;
    Some(format!(
        "noise between rounds is over {:.0}% in {count}, and {:.0}% for {}; stop other programs, \
         try --pin spread, or raise --stores or --rounds",
        100.0 * NOISY,
        100.0 * noise,
        label(&worst.trial)
    ))
}

fn missed_rate(outcomes: &[Outcome]) -> Option<String> {
    let shortfall = |outcome: &Outcome| {
        let share = outcome.mutators_rate()? / outcome.trial.load.rate? as f64;
        (share < RATE_REACHED).then_some(1.0 - share)
    };
    let (count, worst, _) = worst(outcomes, shortfall)?;
    Some(format!(
        "--rate was not reached in {count}: {} made {} of {} stores a second, so its latency \
         grows with the length of the round; lower --rate",
        label(&worst.trial),
        text::number(worst.mutators_rate()?),
        text::count(worst.trial.load.rate?)
    ))
}

/// How many outcomes have a `fault`, in words, then the one with the largest, and its size.
fn worst(
    outcomes: &[Outcome],
    fault: impl Fn(&Outcome) -> Option<f64>,
) -> Option<(String, &Outcome, f64)> {
    let faulty = outcomes.iter().filter_map(|outcome| Some((outcome, fault(outcome)?)));
    let faulty = faulty.collect_vec();
    let &(worst, size) = faulty.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some((text::counted(faulty.len(), "result", "results"), worst, size))
}
