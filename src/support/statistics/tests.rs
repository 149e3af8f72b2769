//! Known values, and error rates on seeded synthetic noise.

use std::f64::consts::{PI, TAU};
use std::hash::{DefaultHasher, Hasher};

use super::*;

const ROUNDS: [usize; 9] = [3, 4, 5, 6, 7, 9, 12, 20, 30];
const TRIALS: usize = 4000;

/// Noise of a few percent. Each shape has a median of exactly 1.
#[derive(Clone, Copy, Debug)]
enum Shape {
    Normal,
    /// One round in ten is interrupted, and takes up to three times as long.
    Spikes,
    /// One-sided, with no finite variance.
    Pareto,
    Cauchy,
}

const SHAPES: [Shape; 4] = [Shape::Normal, Shape::Spikes, Shape::Pareto, Shape::Cauchy];

struct Timer {
    shape: Shape,
    draws: DefaultHasher,
}

impl Timer {
    fn new(shape: Shape) -> Self {
        Self { shape, draws: DefaultHasher::new() }
    }

    fn uniform(&mut self) -> f64 {
        self.draws.write_u8(0);
        self.draws.finish() as f64 / u64::MAX as f64
    }

    fn time(&mut self) -> f64 {
        let (first, second) = (self.uniform(), self.uniform());
        match self.shape {
            Shape::Normal => 1.0 + 0.02 * (-2.0 * first.ln()).sqrt() * (TAU * second).cos(),
            Shape::Spikes if first > 0.9 => 1.1 + 1.9 * second,
            Shape::Spikes => 0.97 + 0.06 * first,
            Shape::Pareto => 1.0 + 0.02 * (first.powf(-0.5) - 2f64.sqrt()),
            Shape::Cauchy => (0.01 * (PI * (first - 0.5)).tan().clamp(-500.0, 500.0)).exp(),
        }
    }

    fn rounds(&mut self, count: usize, scale: f64) -> Vec<f64> {
        (0..count).map(|_| scale * self.time()).collect()
    }
}

fn rate(shape: Shape, mut trial: impl FnMut(&mut Timer) -> bool) -> f64 {
    let mut timer = Timer::new(shape);
    (0..TRIALS).filter(|_| trial(&mut timer)).count() as f64 / TRIALS as f64
}

fn covers(interval: Option<Interval>, truth: f64) -> bool {
    interval.is_some_and(|Interval { low, high }| (low..=high).contains(&truth))
}

/// Asserts a rate for every shape and number of rounds.
fn assert_rate(
    name: &str,
    rounds: &[usize],
    expected: std::ops::RangeInclusive<f64>,
    trial: impl Fn(&mut Timer, usize) -> bool,
) {
    let mut rates = Vec::new();
    for shape in SHAPES {
        for &count in rounds {
            rates.push((shape, count, rate(shape, |timer| trial(timer, count))));
        }
    }
    let lowest = rates.iter().min_by(|a, b| a.2.total_cmp(&b.2)).unwrap();
    let highest = rates.iter().max_by(|a, b| a.2.total_cmp(&b.2)).unwrap();
    println!("{name}: from {lowest:?} to {highest:?}");
    assert!(expected.contains(&lowest.2) && expected.contains(&highest.2), "{name}: {rates:?}");
}

type Estimator = fn(&[f64], &[f64]) -> Option<Ratio>;
const ESTIMATORS: [(&str, Estimator); 2] =
    [("paired", Ratio::paired), ("unpaired", Ratio::unpaired)];

#[test]
fn median_and_noise_ignore_an_outlier() {
    assert_eq!(median(&[]), None);
    assert_eq!(median(&[4.0, 1.0, 900.0, 2.0]), Some(3.0));
    assert_eq!(noise(&[10.0, 9.0, 11.0, 10.0, 900.0]), Some(1.4826 / 10.0));
}

#[test]
fn two_samples_prove_nothing() {
    assert_eq!(median_interval(&[1.0, 1.0]), None);
    assert_eq!(noise(&[1.0, 1.0]), None);
    for (_, estimator) in ESTIMATORS {
        let ratio = estimator(&[9.0, 9.0], &[1.0, 1.0, 1.0]).unwrap();
        assert_eq!(ratio.change(0.1), Change::Inconclusive);
        assert_eq!(ratio.smallest_visible_change(), None);
        assert!(!ratio.is_significant());
        assert_eq!(estimator(&[], &[1.0]), None);
        assert_eq!(estimator(&[1.0], &[0.0]), None);
    }
}

#[test]
fn constant_samples_and_zeros_have_intervals() {
    assert_eq!(median_interval(&[0.0; 3]), Some(Interval { low: 0.0, high: 0.0 }));
    assert_eq!(median_interval(&[0.0, 0.0, 1.0]).unwrap().low, 0.0);
    for (_, estimator) in ESTIMATORS {
        for count in [3, 5000] {
            let change =
                |time| estimator(&vec![time; count], &vec![1.0; count]).unwrap().change(0.1);
            let expected = [Change::Faster, Change::Equivalent, Change::Equivalent, Change::Slower];
            assert_eq!([0.5, 1.0, 1.05, 2.0].map(change), expected);
        }
    }
}

#[test]
fn a_change_is_visible_from_the_stated_size() {
    let baseline = Timer::new(Shape::Normal).rounds(9, 1.0);
    let scaled = |scale: f64| -> Vec<f64> { baseline.iter().map(|time| time * scale).collect() };
    let ratio = |scale| Ratio::unpaired(&scaled(scale), &baseline).unwrap();
    let smallest = ratio(1.0).smallest_visible_change().unwrap();
    assert!(ratio(1.0 + 1.01 * smallest).is_significant());
    assert!(!ratio(1.0 + 0.99 * smallest).is_significant());
}

#[test]
fn pairing_cancels_drift() {
    let (baseline, times) = ([1.0, 2.0, 3.0, 4.0, 5.0], [1.2, 2.4, 3.6, 4.8, 6.0]);
    assert_eq!(Ratio::paired(&times, &baseline).unwrap().change(0.1), Change::Slower);
    assert_eq!(Ratio::unpaired(&times, &baseline).unwrap().change(0.1), Change::Inconclusive);
}

// Over this many trials, a true 95% measures within 1.5 points of it.
#[test]
fn intervals_cover_the_truth() {
    let expected = 0.935..=0.995;
    let covers_median =
        |timer: &mut Timer, count| covers(median_interval(&timer.rounds(count, 3.0)), 3.0);
    assert_rate("median", &ROUNDS[1..], expected.clone(), covers_median);
    // Three samples cannot reveal a skew, and Student's t assumes that there is none.
    assert_rate("median of three", &[3], 0.92..=0.995, covers_median);
    for (name, estimator) in ESTIMATORS {
        assert_rate(name, &ROUNDS, expected.clone(), |timer, count| {
            let ratio = estimator(&timer.rounds(count, 3.0), &timer.rounds(count, 2.0));
            covers(ratio.unwrap().interval, 1.5)
        });
    }
}

#[test]
fn false_alarms_are_rare() {
    for (name, estimator) in ESTIMATORS {
        assert_rate(&format!("{name} false alarms"), &ROUNDS, 0.0..=0.02, |timer, count| {
            let ratio = estimator(&timer.rounds(count, 1.0), &timer.rounds(count, 1.0));
            matches!(ratio.unwrap().change(0.05), Change::Faster | Change::Slower)
        });
    }
}

#[test]
fn twenty_rounds_catch_a_slowdown_of_a_tenth() {
    for (name, estimator) in ESTIMATORS {
        assert_rate(&format!("{name} catches"), &[20, 30], 0.95..=1.0, |timer, count| {
            let ratio = estimator(&timer.rounds(count, 1.1), &timer.rounds(count, 1.0));
            ratio.unwrap().change(0.05) == Change::Slower
        });
    }
}

#[test]
fn student_quantiles_match_the_tables() {
    for (freedom, risk, t) in [(2, 0.025, 4.303), (5, 0.025, 2.571), (10, 0.0005, 4.587)] {
        assert!((student_quantile(freedom, risk) - t).abs() < 1e-3, "{freedom} {risk}");
    }
}

#[test]
fn many_rows_raise_no_more_alarms_than_one() {
    const ROWS: usize = 10;
    for rounds in [4, 12] {
        let alarms = |comparisons| {
            rate(Shape::Normal, |timer| {
                (0..ROWS).any(|_| {
                    let (new, old) = (timer.rounds(rounds, 1.0), timer.rounds(rounds, 1.0));
                    Ratio::paired_among(comparisons, &new, &old).unwrap().is_significant()
                })
            })
        };
        assert!(alarms(ROWS) < 0.06 && alarms(1) > 0.3, "{rounds} rounds");
    }
}

#[test]
fn four_looks_raise_no_more_alarms_than_one() {
    let alarms = |comparisons| {
        rate(Shape::Normal, |timer| {
            let (new, old) = (timer.rounds(200, 1.0), timer.rounds(200, 1.0));
            [50, 100, 150, 200].into_iter().any(|rounds| {
                let ratio = Ratio::paired_among(comparisons, &new[..rounds], &old[..rounds]);
                ratio.unwrap().is_significant()
            })
        })
    };
    let (widened, plain) = (alarms(4), alarms(1));
    println!("four looks: {widened} false alarms, and {plain} without widening");
    assert!(widened < 0.05 && plain > 0.1);
}
