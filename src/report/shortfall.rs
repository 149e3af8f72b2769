//! Rows that fell short of what was asked of them, or of what advice needs.

use super::fields::WALL_TIME;
use super::group;
use super::results::Row;
use crate::support::text;

/// Mutators that make less than this share of `--rate` did not reach it.
const RATE_REACHED: f64 = 0.95;

/// Below this, waiting for a core adds more to a time than the differences that advice rests on.
const ENOUGH_CORE_SHARE: f64 = 0.8;

/// Stopping and starting threads takes tens of microseconds at each collection, which is more than
/// a barrier costs in a shorter interval or over fewer stores.
const SHORTEST_INTERVAL_NS: f64 = 250e3;
const FEWEST_STORES: f64 = 1e3;

impl Row {
    pub fn missed_rate(&self) -> bool {
        self.rate_shortfall().is_some()
    }

    pub fn missed_goal(&self) -> bool {
        *self.get("pause_goal_missed") == true
    }

    /// The share of the time that a thread had a core, if that was too little.
    pub(super) fn starvation(&self) -> Option<f64> {
        self.facts.core_share.filter(|&share| share < ENOUGH_CORE_SHARE)
    }

    /// What a reader must know beside its figures.
    pub(super) fn remarks(&self) -> impl Iterator<Item = String> {
        let rate = self.rate_shortfall();
        let rate =
            rate.map(|share| format!("missed its rate, at {}%", text::number(100.0 * share)));
        let goal = self.missed_goal().then(|| match &self.facts.overruns {
            Some(overruns) => format!("missed its goal in {overruns}"),
            None => "missed its goal".to_owned(),
        });
        let cores = self.starvation().map(|_| "short of cores".to_owned());
        let pause = self.facts.leaves_out_its_pause.then(|| "next pause left out".to_owned());
        let fast_path = self.is_fast_path_only().then(|| "fast path only".to_owned());
        [rate, goal, cores, pause, fast_path].into_iter().flatten()
    }

    fn stores(&self) -> Option<f64> {
        self.number("stores_made").or(self.number("stores"))
    }

    /// The share of its rate that the mutators made while they ran, if that was too little.
    pub(super) fn rate_shortfall(&self) -> Option<f64> {
        let rate = self.number("rate")?;
        let stopped = self.stores().map_or(0.0, |stores| 1e6 * self.facts.stopped_ms / stores);
        let storing = self.figure(WALL_TIME)? - stopped;
        (storing > 0.0).then(|| 1e9 / storing / rate).filter(|&share| share < RATE_REACHED)
    }

    /// The stores and the nanoseconds from one collection to the next, if they are too few to time.
    /// Paced operations are timed one by one.
    fn short_interval(&self) -> Option<(f64, f64)> {
        let stores = self.stores()? / self.number("root_scans").unwrap_or(1.0).max(1.0);
        let time = stores * self.time().filter(|_| self.number("rate").is_none())?;
        (stores < FEWEST_STORES || time < SHORTEST_INTERVAL_NS).then_some((stores, time))
    }
}

/// Why the times of the rivals among these rows cannot bear advice, if they cannot. One spoilt row
/// is enough, since it might have been the best.
pub(super) fn objection(rows: &[&Row], weighs_pauses: bool) -> Option<String> {
    let rivals = group::matching(rows, Row::is_rival);
    if weighs_pauses && rivals.iter().any(|row| row.facts.is_drained) {
        let cause = "format 1 timed a drain, which is not the pause that a collection would have";
        return Some(format!("No advice: {cause}. Run it again."));
    }
    if let Some(share) = rivals.iter().filter_map(|row| row.starvation()).reduce(f64::min) {
        return Some(format!(
            "No advice: a thread had a core for only {:.0}% of its time. Stop other programs, or \
             use fewer threads.",
            100.0 * share
        ));
    }
    let (stores, time) = rivals.iter().find_map(|row| row.short_interval())?;
    Some(format!(
        "No advice: an interval of {} in {} is too short to time. Measure more stores between \
         collections.",
        text::counted(stores.round() as usize, "store", "stores"),
        text::duration(time)
    ))
}
