//! Rows that did not do what was asked of them: keep to a rate, or meet a pause goal.

use super::fields::{self, WALL_TIME};
use super::results::Row;
use super::text;

/// Mutators that make less than this share of `--rate` did not reach it.
pub(crate) const RATE_REACHED: f64 = 0.95;

impl Row {
    pub fn missed_rate(&self) -> bool {
        self.share_of_rate().is_some_and(|share| share < RATE_REACHED)
    }

    pub fn missed_goal(&self) -> bool {
        *self.get("pause_goal_missed") == true
    }

    /// What it missed, in words.
    pub(super) fn shortfalls(&self) -> impl Iterator<Item = String> {
        let rate = self.share_of_rate().filter(|_| self.missed_rate());
        let rate =
            rate.map(|share| format!("missed its rate, at {}%", text::number(100.0 * share)));
        let goal = self.missed_goal().then(|| match self.count("drains") {
            0 => "missed its goal".to_owned(),
            drains => {
                let late = drains.saturating_sub(self.count("drains_within_goal"));
                format!("missed its goal in {late} of {drains} drains")
            }
        });
        rate.into_iter().chain(goal)
    }

    /// The share of its rate that the mutators made, the drains aside.
    fn share_of_rate(&self) -> Option<f64> {
        let rate = self.number("rate")?;
        let stores = self.number("stores_made").or(self.number("stores"));
        let drains = self.number("total_drain_ms").or(self.number(fields::LAST_DRAIN));
        let draining = drains.zip(stores).map_or(0.0, |(drains, stores)| 1e6 * drains / stores);
        let storing = self.figure(WALL_TIME)? - draining;
        (storing > 0.0).then(|| 1e9 / storing / rate)
    }
}
