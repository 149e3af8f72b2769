//! How one row's figure stands to another's, of the same run and load.

use super::results::Row;
use super::text;
use crate::measure::statistics::{Interval, Ratio};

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
#[derive(PartialEq)]
pub(super) enum Gap {
    /// Their ratio, in words.
    Clear(String),
    Unclear,
    TooFewRounds,
}

impl Gap {
    pub fn between(row: &Row, lower: &Row, field: &str) -> Self {
        match ratio(row, lower, field) {
            Some(ratio @ Ratio { estimate, interval: Some(interval) })
                if ratio.is_significant() && estimate > 1.0 =>
            {
                let interval = text::range(interval, text::number);
                Self::Clear(format!("{}× ({interval})", text::number(estimate)))
            }
            Some(Ratio { interval: Some(_), .. }) => Self::Unclear,
            _ => Self::TooFewRounds,
        }
    }

    pub fn is_clear(&self) -> bool {
        matches!(self, Self::Clear(_))
    }
}
