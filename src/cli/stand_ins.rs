//! The rows that stand for a recorded JVM's own G1, and for what its user could change today.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::selection::Selection;
use crate::Options;
use crate::barrier::{Barrier, DualTable, G1};
use crate::instrument::measure::plan::{Load, Trial};
use crate::programs::recording::Jvm;

/// A study gets them beside its own rows. So does a run of a timed program that names no barrier,
/// in which every barrier takes the JVM's goal.
pub fn add(trials: &mut Vec<Trial>, given: &Selection, is_study: bool) {
    let loads = trials.iter().map(|trial| Arc::clone(&trial.load)).unique_by(Arc::as_ptr);
    for load in loads.collect_vec() {
        let playback = load.workload.recorded();
        let Some(jvm) = playback.and_then(|it| it.survey().closing.jvm.as_ref()) else { continue };
        let goal = pause_goal(jvm).filter(|_| !given.sets_refinement() && !given.compares_sets());
        if is_study {
            for barrier in [G1::NAME, DualTable::NAME].into_iter().filter(|_| goal.is_some()) {
                add_variant(trials, &load, barrier, goal);
            }
        } else if goal.is_some() && given.barrier.is_empty() && jvm.cpu_ns_per_store.is_some() {
            for trial in trials.iter_mut().filter(|trial| Arc::ptr_eq(&trial.load, &load)) {
                trial.options.pause_goal = goal;
            }
        } else {
            continue;
        }
        add_variant(trials, &load, G1::NAME, None);
    }
}

fn pause_goal(jvm: &Jvm) -> Option<Duration> {
    let goal = jvm.pending_goal_ms.unwrap_or(Jvm::USUAL_PENDING_GOAL_MS);
    Duration::try_from_secs_f64(goal / 1e3).ok().filter(|it| Options::PAUSE_GOALS.contains(it))
}

/// Repeats a barrier's row that has a goal, with this one or with no refinement.
fn add_variant(trials: &mut Vec<Trial>, load: &Arc<Load>, barrier: &str, goal: Option<Duration>) {
    let is_model = |trial: &Trial| {
        Arc::ptr_eq(&trial.load, load)
            && trial.barrier.name == barrier
            && trial.options.pause_goal.is_some()
    };
    let is_there = trials.iter().any(|trial| is_model(trial) && trial.options.pause_goal == goal);
    if let Some(place) = trials.iter().position(is_model).filter(|_| !is_there) {
        let Trial { barrier, options, .. } = trials[place].clone();
        let options = Options { backlog: goal.and(options.backlog), pause_goal: goal, ..options };
        // A barrier's first row is the baseline, which should be the JVM as it is.
        trials.insert(
            place + usize::from(goal.is_none()),
            Trial::new(barrier, options, Arc::clone(load)),
        );
    }
}
