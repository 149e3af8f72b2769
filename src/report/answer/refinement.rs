//! Whether concurrent refinement shortens the pause at all.

use super::Contest;
use super::picks::Burden;
use crate::report::fields::{PACING, ROOT_SCAN_CARDS};
use crate::report::gap::{self, NEAR};
use crate::report::results::Row;
use crate::report::{group, ranking::Subject};

/// Refinement that is not worth having.
pub(super) struct Futility {
    pub headline: &'static str,
    pub reason: String,
}

impl<'a> Contest<'a> {
    /// It takes evidence: the rounds must rule out a pause that is shorter by a step.
    pub(super) fn futile_refinement(&self) -> Option<Futility> {
        let burden = self.trade.burden.filter(|_| self.subject() == Subject::Barriers)?;
        let Burden { field, negligible, step } = burden;
        let pause = |row: &Row| row.figure(field).unwrap_or(f64::INFINITY);
        let shorter = |a: &&Row, b: &&Row| pause(a).total_cmp(&pause(b));

        let unrefined = self.unrefined().into_iter().min_by(shorter)?;
        let refined = group::matching(&self.candidates, |row| {
            refines(row) && row.identity() != unrefined.identity()
        });
        let best = refined.iter().copied().min_by(shorter)?;
        let gains_nothing = |row: &&Row| {
            gap::ratio(row, unrefined, field).is_some_and(|ratio| {
                ratio.estimate * (1.0 + NEAR) >= 1.0
                    && ratio.interval.is_some_and(|it| it.low > step)
            })
        };
        let headline = match refined.iter().all(gains_nothing) {
            true => "Refinement buys nothing.",
            false if pause(unrefined) <= negligible => "Refinement buys under 1 ms.",
            false => return None,
        };
        let reason = format!(
            "Refinement leaves at best a {} of {}, with {}, where {} leaves {}.",
            self.burden_name(),
            self.burden_of(best)?,
            self.name(best),
            self.name(unrefined),
            self.burden_of(unrefined)?,
        );
        Some(Futility { headline, reason })
    }

    /// The rows that leave their cards to the pause. A barrier on slots or objects gains by other
    /// means, and is no measure of refinement. A lone barrier is measured by its laxest pacing.
    fn unrefined(&self) -> Vec<&'a Row> {
        if group::varies(&self.candidates, "barrier") {
            let reads_cards = |row: &Row| row.number(ROOT_SCAN_CARDS) != Some(0.0);
            return group::matching(&self.candidates, |row| !refines(row) && reads_cards(row));
        }
        let laxest = self.candidates.iter().copied().max_by_key(|row| row.keys(&PACING));
        let is_swept = PACING.iter().any(|setting| group::varies(&self.candidates, setting));
        // One that refined even so would hide what the first part of that work bought.
        let is_idle = |row: &&Row| row.number("inserts") == Some(0.0);
        laxest.filter(|_| is_swept).filter(is_idle).into_iter().collect()
    }
}

/// An unbounded backlog leaves everything to the pause.
fn refines(row: &Row) -> bool {
    PACING.iter().any(|setting| row.number(setting).is_some())
}
