//! Reasons to doubt a run's figures that are known before it starts, each with what to do about it.

use itertools::Itertools;

use super::selection::Selection;
use crate::instrument::measure::machine;
use crate::instrument::measure::plan::Trial;
use crate::support::text;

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
