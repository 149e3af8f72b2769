//! `run --trace FILE --out page.html`: the study that suits the file, in a few minutes by the
//! clock.

use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::json;

use super::output;
use super::selection::Selection;
use crate::instrument::measure::footprint;
use crate::instrument::measure::plan::{Load, Trial};
use crate::instrument::measure::results::{self, FORMAT, Outcome};
use crate::instrument::measure::round::Pass;
use crate::report::answer;
use crate::report::results::ResultFile;
use crate::support::statistics::FEWEST_SAMPLES;

const BARRIERS: [&str; 6] = ["none", "card", "cond-card", "g1", "dual-table", "fenceless"];
const PAUSE_GOALS_US: [u64; 3] = [500, 2_000, 20_000];

/// No lap of rounds starts that would end after this.
const TIME: Duration = Duration::from_secs(180);

/// Except to reach the fewest rounds that give an answer at all.
const OVERTIME: Duration = Duration::from_secs(300);

/// The stores by which a long interval's time is judged.
const SAMPLE: u64 = 8 << 20;

/// Rounds are sized for the first. More follow, up to the second, while they might settle a doubt.
pub const USUAL_ROUNDS: usize = 7;
const MOST_ROUNDS: usize = 50;

/// Fills in the barriers and the pause goals, unless they were given or sets are
/// being compared. A heap dump heeds neither, and runs every set.
pub fn select(given: &Selection) -> Selection {
    let mut selection = given.clone();
    if !given.compares_sets() {
        if given.barrier.is_empty() {
            selection.barrier = BARRIERS.map(str::to_owned).into();
        }
        if !given.sets_refinement() {
            selection.pause_goal = PAUSE_GOALS_US.map(Duration::from_micros).into();
        }
    }
    selection
}

/// A study's time.
#[derive(Clone, Copy)]
pub struct Clock {
    start: Instant,
    /// Latency has rounds of its own, which take as long again.
    passes: u32,
}

impl Clock {
    pub fn start(latency: bool) -> Self {
        Self { start: Instant::now(), passes: 1 + u32::from(latency) }
    }

    /// Shortens each recording to the first intervals that there is time for, and warns of those
    /// that it did.
    pub fn shorten(self, trials: &mut [Trial]) -> Option<String> {
        let rounds = self.passes * (trials.len() * (1 + USUAL_ROUNDS)) as u32;
        // The last of a load's trials has a barrier, where the first is often the floor.
        let pilots = trials.iter().rev().unique_by(|trial| Arc::as_ptr(&trial.load)).cloned();
        let mut cuts = Vec::new();
        for pilot in pilots.collect_vec() {
            let Some(playback) = pilot.load.workload.recorded() else { continue };
            let survey = playback.survey();
            let intervals = survey.intervals.iter().map(|interval| interval.counts.stores);
            let time = |stores| time(&pilot, stores);
            // Part of an interval has a shorter root scan, so one is cut only if no answer would come.
            let most = OVERTIME / (self.passes * (trials.len() * (1 + FEWEST_SAMPLES)) as u32);
            let first = intervals.clone().find(|&stores| stores > 0).unwrap_or(0);
            let stores = part_within(most, first, time)
                .unwrap_or_else(|| stores_within(TIME / rounds, intervals, time));
            if stores >= pilot.load.stores {
                continue;
            }
            let shorter = shortened(&pilot.load, stores);
            for trial in trials.iter_mut().filter(|trial| Arc::ptr_eq(&trial.load, &pilot.load)) {
                trial.load = Arc::clone(&shorter);
            }
            let (name, all) = (&pilot.load.name, survey.stores());
            cuts.push(format!("the first {stores} of {name}'s {all} stores"));
        }
        let cuts = cuts.into_iter().rev().unique().join(" and ");
        (!cuts.is_empty())
            .then(|| format!("to save time, a round plays {cuts}; --stores plays more"))
    }

    /// Whether a further lap should follow those `done`, given how long it would take.
    pub fn allows_another(self, done: usize, lap: Duration, outcomes: &[Outcome]) -> bool {
        goes_on(done, self.passes * (self.start.elapsed() + lap), || {
            let document = json!({"format": FORMAT, "results": results::rows(outcomes)});
            let file = ResultFile::from_value("run", document);
            file.is_ok_and(|file| answer::needs_more_rounds(&file.rows))
        })
    }
}

/// `end` is when the study would end with one more lap.
fn goes_on(done: usize, end: Duration, is_in_doubt: impl FnOnce() -> bool) -> bool {
    match done {
        ..FEWEST_SAMPLES => end <= OVERTIME,
        FEWEST_SAMPLES..USUAL_ROUNDS => end <= TIME,
        USUAL_ROUNDS..MOST_ROUNDS => end <= TIME && is_in_doubt(),
        _ => false,
    }
}

/// How many of a long interval's `stores` a round can play in the time `allowed`, if not all.
fn part_within(
    allowed: Duration,
    stores: u64,
    time: impl Fn(u64) -> Option<Duration>,
) -> Option<u64> {
    let taken = (stores > 2 * SAMPLE).then(|| time(SAMPLE))??;
    let fitting = (SAMPLE as f64 * allowed.div_duration_f64(taken)) as u64;
    (fitting < stores).then_some(fitting.max(1))
}

/// The stores of as many whole intervals as a round can play in the time `allowed`, found by timing
/// ever more of them. The first with a store is played even if it takes longer.
fn stores_within(
    allowed: Duration,
    intervals: impl Iterator<Item = u64>,
    mut time: impl FnMut(u64) -> Option<Duration>,
) -> u64 {
    let ends = intervals.scan(0, |sum, stores| {
        *sum += stores;
        Some(*sum)
    });
    let ends = ends.filter(|&stores| stores > 0).dedup().collect_vec();
    let (mut fitting, mut count) = (ends.first().copied().unwrap_or(0), 1);
    while ends.len() > 1 {
        let stores = ends[count - 1];
        let Some(taken) = time(stores).filter(|&taken| taken <= allowed) else { break };
        fitting = stores;
        // A round's time may follow its intervals or its stores, so neither outgrows the time left.
        let growth = allowed.div_duration_f64(taken).min(4.0);
        let by_stores = ends.partition_point(|&end| end as f64 <= growth * stores as f64);
        let next = by_stores.min((growth * count as f64) as usize);
        let next = if growth >= 2.0 { next.max(count + 1) } else { next }.min(ends.len());
        if next <= count {
            break;
        }
        count = next;
    }
    fitting
}

/// How long a round of `stores` takes, with its set-up and checks, if it can be run.
fn time(pilot: &Trial, stores: u64) -> Option<Duration> {
    let trial = Trial::new(pilot.barrier, pilot.options.clone(), shortened(&pilot.load, stores));
    footprint::check_all(std::slice::from_ref(&trial)).ok()?;
    let start = Instant::now();
    let round = trial.round(Pass::Timed).ok()?;
    if let Some(failure) = round.check.failure {
        output::note(format_args!("warning: a trial round of {}: {failure}", trial.label()));
    }
    Some(start.elapsed())
}

fn shortened(load: &Load, stores: u64) -> Arc<Load> {
    let mut shorter = Load::new(&load.name, Arc::clone(&load.workload), Some(stores), load.work);
    (shorter.rate, shorter.placement) = (load.rate, load.placement.clone());
    Arc::new(shorter)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The stores that fit a second, and the time spent finding that out.
    fn sized(intervals: &[u64], milliseconds: impl Fn(u64) -> u64) -> (u64, Duration) {
        let mut spent = Duration::ZERO;
        let stores = stores_within(Duration::from_secs(1), intervals.iter().copied(), |stores| {
            let taken = Duration::from_millis(milliseconds(stores));
            spent += taken;
            Some(taken)
        });
        (stores, spent)
    }

    #[test]
    fn a_round_has_the_whole_intervals_that_the_clock_allows() {
        let uneven = [0, 10, 20, 30];
        let fitting = [500, 30, 10].map(|each| sized(&uneven, |stores| each * stores).0);
        assert_eq!(fitting, [10, 30, 60]);
        assert_eq!(sized(&[1, 1_000_000], |stores| stores).0, 1);
    }

    #[test]
    fn only_an_interval_that_is_far_too_long_is_cut() {
        let time = |stores| Some(Duration::from_secs(stores / SAMPLE));
        let part = |stores| part_within(Duration::from_secs(5), stores, time);
        assert_eq!([1, 5, 100].map(|it| part(it * SAMPLE)), [None, None, Some(5 * SAMPLE)]);
    }

    #[test]
    fn many_intervals_or_a_busy_machine_shorten_a_round() {
        for (milliseconds_each, fitting) in [(1, 1_000), (5, 200), (100, 10)] {
            let (stores, spent) = sized(&[1; 10_000], |stores| milliseconds_each * stores);
            assert!((fitting - 1..=fitting).contains(&stores), "{stores}");
            assert!(spent < Duration::from_secs(4), "{spent:?}");
        }
    }

    #[test]
    fn rounds_are_added_while_there_is_doubt_and_time() {
        let rounds = |lap: u64, is_in_doubt| {
            let end = |done: usize| Duration::from_secs(lap * (done as u64 + 1));
            (1..).find(|&done| !goes_on(done, end(done), || is_in_doubt)).unwrap()
        };
        assert_eq!([1, 10, 40, 90, 400].map(|lap| rounds(lap, true)), [50, 18, 4, 3, 1]);
        assert_eq!([1, 40].map(|lap| rounds(lap, false)), [7, 4]);
    }
}
