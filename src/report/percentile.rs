//! The percentiles of `--latency`, and which of them have enough samples to be shown.

use super::results::Row;

/// A percentile needs this many samples above it.
const SAMPLES_BEYOND: f64 = 10.0;

/// Each one's field, its name, and the samples that there are for each one above it.
pub(super) const PERCENTILES: [(&str, &str, f64); 4] =
    [("p50", "p50", 2.0), ("p99", "p99", 100.0), ("p999", "p99.9", 1000.0), ("max", "max", 0.0)];

/// What paced rows are ranked by: the first that they all have.
pub(super) const RANKING: [&str; 2] = ["latency.operation_ns.p99", "latency.operation_ns.p50"];

/// A field such as `latency.lag_ns.p99`.
pub(super) struct Percentile<'a> {
    histogram: &'a str,
    key: &'a str,
    fewest_samples: f64,
}

impl<'a> Percentile<'a> {
    pub fn named(field: &'a str) -> Option<Self> {
        let (histogram, key) = field.rsplit_once('.').filter(|_| field.starts_with("latency."))?;
        let (.., one_in) = PERCENTILES.into_iter().find(|percentile| percentile.0 == key)?;
        Some(Self { histogram, key, fewest_samples: SAMPLES_BEYOND * one_in })
    }

    pub fn lacks_samples(&self, row: &Row) -> bool {
        row.get(self.histogram)["count"].as_f64().is_some_and(|count| count < self.fewest_samples)
    }

    pub fn bound(&self, row: &Row, end: usize) -> Option<f64> {
        row.get(self.histogram)["intervals"][self.key][end].as_f64()
    }
}
