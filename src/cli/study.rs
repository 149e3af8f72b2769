//! `run --trace FILE --out page.html`: the study that suits the file, sized to take a few minutes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::selection::Selection;
use crate::measure::plan::{Load, Trial};
use crate::recording::survey::Interval;

const BARRIERS: [&str; 6] = ["none", "card", "cond-card", "g1", "dual-table", "fenceless"];
const PAUSE_GOALS_US: [u64; 3] = [500, 2_000, 20_000];

/// The stores and held references that all rounds together may set up, play and check. That is
/// a few minutes' work on two cores. A count, unlike a clock, sizes every run alike.
const BUDGET: u64 = 1_500_000_000;

/// Inserting and checking a dump's entry takes about as long as this many of those.
const ENTRY_WEIGHT: u64 = 3;

/// This many of a looped log's stores take about as long as one of those.
const LOOPED_STORES: u64 = 10;

const FEWEST_ROUNDS: u64 = 5;
const MOST_ROUNDS: u64 = 15;

/// Fills in the barriers and the pause goals, unless they were given or sets are
/// being compared. A heap dump heeds neither, and runs every set.
pub fn select(given: &Selection) -> Selection {
    let mut selection = given.clone();
    if !given.compares_sets() {
        if given.barrier.is_empty() {
            selection.barrier = BARRIERS.map(str::to_owned).into();
        }
        if given.backlog.is_empty() && given.defer_young.is_empty() && given.pause_goal.is_empty() {
            selection.pause_goal = PAUSE_GOALS_US.map(Duration::from_micros).into();
        }
    }
    selection
}

/// Shortens each recording to the first intervals that fit, and warns of those that it did.
pub fn shorten(trials: &mut [Trial]) -> Option<String> {
    let most = BUDGET / (trials.len().max(1) as u64 * (1 + FEWEST_ROUNDS));
    let (mut shortened, mut cuts) = (HashMap::new(), Vec::new());
    // The old loads are kept, so that no new one takes the address of one.
    let loads = trials.iter().map(|trial| Arc::clone(&trial.load)).collect_vec();
    for (trial, load) in trials.iter_mut().zip(&loads) {
        let Some(playback) = load.workload.recorded() else { continue };
        let stores = stores_within(most, &playback.survey().intervals);
        if stores >= load.stores {
            continue;
        }
        let shorter = shortened.entry(Arc::as_ptr(load)).or_insert_with(|| {
            let workload = Arc::clone(&load.workload);
            let mut shorter = Load::new(&load.name, workload, Some(stores), load.work);
            (shorter.rate, shorter.placement) = (load.rate, load.placement.clone());
            Arc::new(shorter)
        });
        trial.load = Arc::clone(shorter);
        let (name, all) = (crate::report::text::printable(&load.name), playback.survey().stores());
        cuts.push(format!("the first {stores} of {name}'s {all} stores"));
    }
    let cuts = cuts.into_iter().unique().join(" and ");
    (!cuts.is_empty()).then(|| format!("to save time, a round plays {cuts}; --stores plays more"))
}

/// As many as the budget allows.
pub fn rounds(trials: &[Trial]) -> usize {
    let lap: u64 = trials.iter().map(|trial| effort(&trial.load)).fold(0, u64::saturating_add);
    (BUDGET / lap.max(1)).saturating_sub(1).clamp(FEWEST_ROUNDS, MOST_ROUNDS) as usize
}

fn effort(load: &Load) -> u64 {
    match (load.workload.recorded(), load.workload.dumped()) {
        (Some(playback), _) => {
            let (mut stores, mut held) = (0, 0);
            for interval in &playback.survey().intervals {
                held += if stores < load.stores { interval.held } else { 0 };
                stores += interval.counts.stores;
            }
            load.stores + held
        }
        (_, Some(dump)) => ENTRY_WEIGHT * dump.entries(),
        _ => load.stores / LOOPED_STORES,
    }
}

/// Whole intervals, since a drain's length depends on all of one. The first with a store is played
/// whole even if it does not fit.
fn stores_within(most_effort: u64, intervals: &[Interval]) -> u64 {
    let (mut stores, mut effort) = (0, 0);
    for interval in intervals {
        effort += interval.counts.stores + interval.held;
        if effort > most_effort && stores > 0 {
            break;
        }
        stores += interval.counts.stores;
    }
    stores
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recording::Counts;

    #[test]
    fn a_round_ends_with_an_interval() {
        let intervals = [0, 10, 20, 30].map(|stores| Interval {
            counts: Counts { stores, cards: 0 },
            held: 5,
            remembered: 0,
            is_whole: true,
            vm_cards: None,
        });
        assert_eq!([1, 44, 45, 80].map(|most| stores_within(most, &intervals)), [10, 10, 30, 60]);
    }
}
