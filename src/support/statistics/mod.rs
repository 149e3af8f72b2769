//! Medians, 95% confidence intervals and verdicts, from the samples of a few rounds.
//!
//! Timing noise is one-sided and heavy-tailed, so intervals come from ranks, which assume no
//! distribution. Where there are too few samples for ranks to reach 95%, Student's t on logarithms
//! widens their range. One or two samples get no interval. Nothing here is random.

use std::fmt;

use serde::{Serialize, Serializer};
use statrs::distribution::{Binomial, ContinuousCDF, Discrete, Normal, StudentsT};
use statrs::statistics::Statistics;

/// The fewest samples that get an interval.
pub(crate) const FEWEST_SAMPLES: usize = 3;

/// The chance that a 95% interval misses on one given side.
const TAIL: f64 = 0.025;

/// A 95% confidence interval.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Serialize for Interval {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        [self.low, self.high].serialize(serializer)
    }
}

impl Interval {
    fn around(centre: f64, radius: f64) -> Self {
        Self { low: centre - radius, high: centre + radius }
    }

    fn including(self, value: f64) -> Self {
        Self { low: self.low.min(value), high: self.high.max(value) }
    }

    fn exp(self) -> Self {
        Self { low: self.low.exp(), high: self.high.exp() }
    }
}

/// The median, unless there are no samples.
pub(crate) fn median(samples: &[f64]) -> Option<f64> {
    let sorted = sorted(samples.iter().copied());
    let upper = sorted.get(sorted.len() / 2)?;
    Some(upper.midpoint(sorted[(sorted.len() - 1) / 2]))
}

/// The interval of the median of a figure that cannot be negative.
pub(crate) fn median_interval(samples: &[f64]) -> Option<Interval> {
    interval_missing_by(TAIL, samples)
}

/// The interval of the median that misses on each side with a chance of `risk`.
fn interval_missing_by(risk: f64, samples: &[f64]) -> Option<Interval> {
    if samples.len() < FEWEST_SAMPLES {
        return None;
    }
    let sorted = sorted(samples.iter().copied());
    if let Some(interval) = sign_interval(&sorted, risk) {
        return Some(interval);
    }
    let interval = match logarithms(&sorted) {
        Some(logarithms) => student_interval(&logarithms, risk).exp(),
        None => {
            let Interval { low, high } = student_interval(&sorted, risk);
            Interval { low: low.max(0.0), high }
        }
    };
    Some(interval.including(sorted[0]).including(sorted[sorted.len() - 1]))
}

/// How far rounds stray from their median, as a share of it: 0.05 is 5%.
///
/// This is the median absolute deviation, scaled to equal the standard deviation of normal noise.
pub(crate) fn noise(samples: &[f64]) -> Option<f64> {
    let centre = median(samples).filter(|&centre| centre > 0.0)?;
    let deviations: Vec<f64> = samples.iter().map(|sample| (sample - centre).abs()).collect();
    (samples.len() >= FEWEST_SAMPLES).then_some(1.4826 * median(&deviations)? / centre)
}

/// What a ratio of times shows, against a threshold.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Change {
    /// Significantly faster, and estimated to be so by more than the threshold.
    Faster,
    /// Significantly slower, and estimated to be so by more than the threshold.
    Slower,
    /// The whole interval is within the threshold.
    Equivalent,
    Inconclusive,
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Faster => "faster",
            Self::Slower => "slower",
            Self::Equivalent => "equivalent",
            Self::Inconclusive => "inconclusive",
        })
    }
}

/// A time divided by a baseline's: above 1 is slower.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Ratio {
    pub estimate: f64,
    /// `None` with too few samples.
    pub interval: Option<Interval>,
}

impl Ratio {
    /// The median of each round's ratio, for samples from one interleaved run. Whatever slowed a
    /// whole round cancels. `None` unless both sides have times, all positive.
    pub fn paired(times: &[f64], baseline: &[f64]) -> Option<Self> {
        Self::paired_among(1, times, baseline)
    }

    /// The same, for one of several `comparisons`. The intervals are widened by Bonferroni's rule,
    /// so that all of them hold together 95% of the time.
    pub fn paired_among(comparisons: usize, times: &[f64], baseline: &[f64]) -> Option<Self> {
        let rounds = logarithms(times)?.into_iter().zip(logarithms(baseline)?);
        let ratios: Vec<f64> = rounds.map(|(time, baseline)| (time - baseline).exp()).collect();
        let interval = interval_missing_by(TAIL / comparisons as f64, &ratios);
        Some(Self { estimate: median(&ratios)?, interval })
    }

    /// The ratio of the medians, for samples from separate runs. `None` unless both sides have
    /// times, all positive.
    pub fn unpaired(times: &[f64], baseline: &[f64]) -> Option<Self> {
        let estimate = median(times)? / median(baseline)?;
        let shift = shift_interval(&logarithms(times)?, &logarithms(baseline)?);
        Some(Self { estimate, interval: shift.map(|shift| shift.exp().including(estimate)) })
    }

    /// Whether the interval excludes 1. If not, there is no clear difference.
    pub fn is_significant(&self) -> bool {
        self.interval.is_some_and(|Interval { low, high }| low > 1.0 || high < 1.0)
    }

    /// The verdict against a threshold, where 0.1 is 10%. Swapping the sides mirrors it.
    pub fn change(&self, threshold: f64) -> Change {
        let (fast, slow) = (1.0 / (1.0 + threshold), 1.0 + threshold);
        match self.interval {
            Some(Interval { low, .. }) if low > 1.0 && self.estimate > slow => Change::Slower,
            Some(Interval { high, .. }) if high < 1.0 && self.estimate < fast => Change::Faster,
            Some(Interval { low, high }) if fast <= low && high <= slow => Change::Equivalent,
            _ => Change::Inconclusive,
        }
    }

    /// The smallest change, where 0.1 is 10%, that would have been significant in either direction
    /// with this much noise.
    pub fn smallest_visible_change(&self) -> Option<f64> {
        let Interval { low, high } = self.interval?;
        Some((self.estimate / low).max(high / self.estimate) - 1.0)
    }
}

/// The sign test's interval of a median, which needs six samples for 95%. It is interpolated
/// between ranks as by Hettmansperger and Sheather (1986), so that it is no wider than it must be.
fn sign_interval(sorted: &[f64], risk: f64) -> Option<Interval> {
    let count = sorted.len() as f64;
    // The chance that fewer than `rank` samples lie below the true median is `tail`.
    let (mut rank, mut tail) = (0, 0.0);
    let below = Binomial::new(0.5, sorted.len() as u64).ok()?;
    while tail + below.pmf(rank as u64) <= risk {
        tail += below.pmf(rank as u64);
        rank += 1;
    }
    if rank == 0 {
        return None;
    }
    let spare = (risk - tail) / below.pmf(rank as u64);
    let inner_weight = (count - rank as f64) * spare;
    let weight = inner_weight / (inner_weight + rank as f64 * (1.0 - spare));
    let between =
        |outer: usize, inner: usize| sorted[outer] + weight * (sorted[inner] - sorted[outer]);
    let top = sorted.len() - rank;
    Some(Interval { low: between(rank - 1, rank), high: between(top, top - 1) })
}

/// The Mann-Whitney interval of the shift from `right` to `left`, or Welch's with too few samples.
fn shift_interval(left: &[f64], right: &[f64]) -> Option<Interval> {
    if left.len().min(right.len()) < FEWEST_SAMPLES {
        return None;
    }
    let (left, right) = (thinned(left), thinned(right));
    let shifts = sorted(left.iter().flat_map(|a| right.iter().map(move |b| a - b)));
    let pairs = shifts.len() as f64;
    let deviation = (pairs * (left.len() + right.len() + 1) as f64 / 12.0).sqrt();
    let outside = (pairs - 1.0) / 2.0 - Normal::standard().inverse_cdf(1.0 - TAIL) * deviation;
    if outside < 0.0 {
        let welch = welch_interval(&left, &right);
        return Some(welch.including(shifts[0]).including(shifts[shifts.len() - 1]));
    }
    let outside = outside as usize;
    Some(Interval { low: shifts[outside], high: shifts[shifts.len() - 1 - outside] })
}

/// At most 200 evenly spaced ranks, since every pair of samples is compared. This can only widen
/// an interval.
fn thinned(samples: &[f64]) -> Vec<f64> {
    let step = samples.len().div_ceil(200);
    sorted(samples.iter().copied()).into_iter().skip(step / 2).step_by(step).collect()
}

fn student_interval(samples: &[f64], risk: f64) -> Interval {
    let radius = student_quantile(samples.len() - 1, risk) * variance_of_mean(samples).sqrt();
    Interval::around(samples.mean(), radius)
}

fn welch_interval(left: &[f64], right: &[f64]) -> Interval {
    let variance = variance_of_mean(left) + variance_of_mean(right);
    let share = |side: &[f64]| variance_of_mean(side).powi(2) / (side.len() - 1) as f64;
    let freedom = (variance.powi(2) / (share(left) + share(right))).round() as usize;
    Interval::around(
        left.mean() - right.mean(),
        student_quantile(freedom.max(2), TAIL) * variance.sqrt(),
    )
}

/// The value that Student's t exceeds with a chance of `risk`.
fn student_quantile(freedom: usize, risk: f64) -> f64 {
    let student = StudentsT::new(0.0, 1.0, freedom as f64).expect("there are several samples");
    -student.inverse_cdf(risk)
}

fn variance_of_mean(samples: &[f64]) -> f64 {
    samples.variance() / samples.len() as f64
}

fn logarithms(samples: &[f64]) -> Option<Vec<f64>> {
    samples.iter().map(|&sample| (sample > 0.0).then(|| sample.ln())).collect()
}

fn sorted(samples: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sorted: Vec<f64> = samples.collect();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

#[cfg(test)]
mod tests;
