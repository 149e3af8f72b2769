//! Scales, and where their ticks go.

use crate::measure::statistics::Interval;
use crate::report::text;

/// Figures that span more than this factor get a logarithmic scale.
const WIDE_SPAN: f64 = 50.0;

/// How far an interval may stretch an axis past the values. Beyond that it is cut off.
const STRETCH: f64 = 1.5;

/// A figure, and its interval if it has one.
#[derive(Clone, Copy)]
pub(in crate::report) struct Estimate {
    pub value: f64,
    pub interval: Option<Interval>,
}

pub(in crate::report) struct Axis {
    pub(super) title: String,
    pub(super) ticks: Vec<(f64, String)>,
    /// Whether every tick needs its label, as names do.
    pub(super) named: bool,
    low: f64,
    high: f64,
    logarithmic: bool,
}

impl Axis {
    /// A linear scale that includes zero, as bars need.
    pub fn from_zero(title: String, estimates: &[Estimate]) -> Self {
        let (least, most) = reach(estimates);
        let (least, most) = (least.min(0.0), if most > 0.0 { most } else { 1.0 });
        let rough = (most - least) / 6.0;
        let power = 10f64.powf(rough.log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|digit| digit * power);
        let step = steps.into_iter().find(|&step| step >= rough).unwrap_or(10.0 * power);
        let (first, last) = ((least / step).floor(), (most / step).ceil());
        let values = (0..=8).map(|index| first + f64::from(index)).take_while(|&at| at <= last);
        let ticks = values.map(|at| tick(at * step)).collect();
        Self {
            title,
            ticks,
            named: false,
            low: first * step,
            high: last * step,
            logarithmic: false,
        }
    }

    /// Linear from zero, or logarithmic if that would flatten the smaller figures.
    pub fn fitting(title: String, estimates: &[Estimate]) -> Self {
        let (smallest, largest) = extremes(estimates.iter().map(|estimate| estimate.value));
        if smallest <= 0.0 || largest < WIDE_SPAN * smallest {
            return Self::from_zero(title, estimates);
        }
        let (least, most) = reach(estimates);
        let (low, high) = (least / 1.2, most * 1.2);
        let (first, last) = (low.log10().floor() as i32, high.min(f64::MAX).log10().ceil() as i32);
        let digits: &[f64] = if high < 1000.0 * low { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let decades = (first..=last).step_by(1 + last.abs_diff(first) as usize / 12);
        let values = decades.flat_map(|power| digits.iter().map(move |d| d * 10f64.powi(power)));
        let ticks = values.filter(|value| (low..=high).contains(value)).map(tick).collect();
        Self { title: title + ", log scale", ticks, named: false, low, high, logarithmic: true }
    }

    /// A tick at each of a setting's values, which ascend. Doublings are spaced evenly.
    pub fn through(title: String, ticks: Vec<(f64, String)>) -> Self {
        let (least, most) = extremes(ticks.iter().map(|(value, _)| *value));
        let logarithmic = least > 0.0 && is_geometric(&ticks);
        let (title, low, high) = if logarithmic {
            let padding = (most / least).powf(0.05);
            (title + ", log scale", least / padding, most * padding)
        } else {
            let padding = if most > least { 0.05 * (most - least) } else { 1.0 };
            (title, least - padding, most + padding)
        };
        Self { title, ticks, named: false, low, high, logarithmic }
    }

    /// Evenly spaced names, at 0, 1, 2 and so on.
    pub fn of_names(title: String, names: Vec<String>) -> Self {
        let high = names.len() as f64 - 0.5;
        let ticks = (0..).map(f64::from).zip(names).collect();
        Self { title, ticks, named: true, low: -0.5, high, logarithmic: false }
    }

    /// How far along a value lies, from 0 to 1. One beyond an end stops there.
    pub(super) fn share(&self, value: f64) -> f64 {
        let warp = |value: f64| if self.logarithmic { value.ln() } else { value };
        let share = (warp(value) - warp(self.low)) / (warp(self.high) - warp(self.low));
        if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) }
    }

    pub(super) fn holds(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

/// Whether the middle value lies nearer the centre of a logarithmic scale than of a linear one.
fn is_geometric(ticks: &[(f64, String)]) -> bool {
    let [(least, _), _, .., (most, _)] = ticks else { return false };
    let middle = ticks[(ticks.len() - 1) / 2].0.midpoint(ticks[ticks.len() / 2].0);
    let linear = (middle - least) / (most - least);
    let logarithmic = (middle / least).ln() / (most / least).ln();
    (logarithmic - 0.5).abs() < (linear - 0.5).abs()
}

fn tick(value: f64) -> (f64, String) {
    let label = text::number(value);
    let digits = label.trim_end_matches(char::is_alphabetic);
    let short = match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.'),
        false => digits,
    };
    (value, format!("{short}{}", &label[digits.len()..]))
}

/// The range of the values, with as much of their intervals as deserves room.
fn reach(estimates: &[Estimate]) -> (f64, f64) {
    let (least, most) = extremes(estimates.iter().map(|estimate| estimate.value));
    let intervals = estimates.iter().filter_map(|estimate| estimate.interval);
    let (low, high) = extremes(intervals.flat_map(|interval| [interval.low, interval.high]));
    (least.min(low.max(least / STRETCH)), most.max(high.min(most * STRETCH)))
}

fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let none = (f64::INFINITY, f64::NEG_INFINITY);
    values.fold(none, |(least, most), value| (least.min(value), most.max(value)))
}
