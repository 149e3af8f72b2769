//! How one row's figure stands to another's, of the same run and load.

use super::results::Row;
use crate::support::statistics::{Change, Interval, Ratio};
use crate::support::text;

/// Figures within this share of each other are as good as equal, as they are to `diff` by default.
pub(super) const NEAR: f64 = 0.1;

/// The ratio of two rows' medians, so that it orders rows as their medians do. Its interval is that
/// of the rounds' ratios, in which whatever slowed a whole round cancels.
pub(super) fn ratio(row: &Row, base: &Row, field: &str) -> Option<Ratio> {
    let estimate = row.figure(field)? / base.figure(field).filter(|&figure| figure > 0.0)?;
    let (rounds, base_rounds) = (row.samples(field), base.samples(field));
    let interval = if rounds.is_empty() {
        let both = row.interval(field).zip(base.interval(field));
        both.map(|(own, base)| Interval { low: own.low / base.high, high: own.high / base.low })
    } else {
        let estimator =
            if rounds.len() == base_rounds.len() { Ratio::paired } else { Ratio::unpaired };
        estimator(&rounds, &base_rounds).and_then(|ratio| ratio.interval)
    };
    let widened =
        |Interval { low, high }| Interval { low: estimate.min(low), high: estimate.max(high) };
    Some(Ratio { estimate, interval: interval.map(widened) })
}

/// How a row's figure stands to a lower one.
#[derive(Clone, Copy)]
pub(super) enum Gap {
    /// The interval of their ratio lies above 1.
    Clear(Ratio),
    /// It holds 1, and lies within [`NEAR`].
    Tie,
    /// It is too wide to show either.
    Unsure(Ratio),
    TooFewRounds,
}

impl Gap {
    pub fn between(row: &Row, lower: &Row, field: &str) -> Self {
        match ratio(row, lower, field).filter(|ratio| ratio.interval.is_some()) {
            None => Self::TooFewRounds,
            Some(ratio) if ratio.is_significant() && ratio.estimate > 1.0 => Self::Clear(ratio),
            Some(ratio) if ratio.change(NEAR) == Change::Equivalent => Self::Tie,
            Some(ratio) => Self::Unsure(ratio),
        }
    }
}

/// `2.18× (1.90 to 2.40)`.
pub(super) fn times(Ratio { estimate, interval }: Ratio) -> String {
    let interval = interval.map(|interval| format!(" ({})", text::range(interval, text::number)));
    format!("{}×{}", text::number(estimate), interval.unwrap_or_default())
}
