//! Axes: what they hold, whether they are logarithmic, and where their ticks go.

use super::unit::Unit;
use crate::support::statistics::Interval;

/// Figures that span more than this factor get a logarithmic scale.
const WIDE_SPAN: f64 = 50.0;

/// So do ratios above this, which would flatten those near 1.
const LARGE_RATIO: f64 = 5.0;

/// A logarithmic scale spans at least this factor, so that small differences look small.
const NARROWEST_SPAN: f64 = 3.0;

/// How far an interval may stretch an axis past the values. Beyond that it is cut off.
const STRETCH: f64 = 1.5;

/// Sizes beyond this, or below its inverse, are drawn at it. It keeps the arithmetic finite.
const HUGE: f64 = 1e100;

/// A figure, and its interval if it has one.
#[derive(Clone, Copy)]
pub(in crate::report) struct Estimate {
    pub value: f64,
    pub interval: Option<Interval>,
}

impl From<f64> for Estimate {
    fn from(value: f64) -> Self {
        Self { value, interval: None }
    }
}

#[derive(Clone)]
pub(in crate::report) struct Axis {
    title: String,
    /// The user's own title, which stands as it is.
    label: Option<String>,
    values: Values,
    logarithmic: bool,
}

#[derive(Clone)]
enum Values {
    /// `reach` holds the values, with as much of their intervals as deserves room.
    Measured {
        ratios: bool,
        reach: Interval,
    },
    Setting(Vec<(f64, String)>),
    Names(Vec<String>),
}

impl Axis {
    fn new(title: String, values: Values) -> Self {
        Self { title, label: None, values, logarithmic: false }
    }

    /// A linear scale that includes zero. The title ends in the unit, as in `Pause (ms)`.
    pub fn from_zero(title: String, estimates: &[Estimate]) -> Self {
        Self::new(title, Values::Measured { ratios: false, reach: reach(estimates) })
    }

    /// Linear from zero, or logarithmic if that would flatten the smaller figures.
    pub fn fitting(title: String, estimates: &[Estimate]) -> Self {
        let Interval { low, high } = extremes(estimates.iter().map(|estimate| estimate.value));
        Self::from_zero(title, estimates).logarithmic_if(high >= WIDE_SPAN * low)
    }

    /// For multiples of a baseline. It always holds 1.
    pub fn of_ratios(title: String, estimates: &[Estimate]) -> Self {
        let reach = reach(&[estimates, &[1.0.into()]].concat());
        let is_large = estimates.iter().any(|estimate| estimate.value > LARGE_RATIO);
        Self::new(title, Values::Measured { ratios: true, reach }).logarithmic_if(is_large)
    }

    /// A tick at each of a setting's values, which ascend. Doublings are spaced evenly.
    pub fn through(title: String, ticks: Vec<(f64, String)>) -> Self {
        let is_geometric = is_geometric(&ticks);
        Self::new(title, Values::Setting(ticks)).logarithmic_if(is_geometric)
    }

    /// Evenly spaced names, at 0, 1, 2 and so on.
    pub fn of_names(title: String, names: Vec<String>) -> Self {
        Self::new(title, Values::Names(names))
    }

    /// It stays linear if it has to show zero.
    pub fn logarithmic_if(mut self, wanted: bool) -> Self {
        self.logarithmic = (self.logarithmic || wanted) && self.is_positive();
        self
    }

    pub fn label(&mut self, label: &str) {
        self.label = Some(label.to_owned());
    }

    pub fn names(&self) -> Option<&[String]> {
        if let Values::Names(names) = &self.values { Some(names) } else { None }
    }

    /// Makes all the axes logarithmic if any is and all can be, and otherwise none.
    pub fn share_kind<'a>(axes: impl Iterator<Item = &'a mut Self>) {
        let numeric: Vec<_> = axes.filter(|axis| axis.names().is_none()).collect();
        let logarithmic = numeric.iter().any(|axis| axis.logarithmic)
            && numeric.iter().all(|axis| axis.is_positive());
        numeric.into_iter().for_each(|axis| axis.logarithmic = logarithmic);
    }

    /// Widens the axes of measured figures to one range.
    pub fn share_range<'a>(axes: impl Iterator<Item = &'a mut Self>) {
        let reach = |axis: &'a mut Self| match &mut axis.values {
            Values::Measured { reach, .. } => Some(reach),
            _ => None,
        };
        let reaches: Vec<_> = axes.filter_map(reach).collect();
        let whole = extremes(reaches.iter().flat_map(|reach| [reach.low, reach.high]));
        reaches.into_iter().for_each(|reach| *reach = whole);
    }

    fn is_positive(&self) -> bool {
        match &self.values {
            Values::Measured { reach, .. } => reach.low > 0.0,
            Values::Setting(ticks) => ticks.iter().all(|(value, _)| *value > 0.0),
            Values::Names(_) => false,
        }
    }

    fn name_and_unit(&self) -> (String, Unit) {
        match self.values {
            Values::Measured { ratios: true, .. } => (self.title.clone(), Unit::Ratio),
            Values::Measured { reach, .. } => Unit::from_title(&self.title, reach.high),
            _ => (self.title.clone(), Unit::Plain),
        }
    }

    pub(super) fn title(&self) -> String {
        let kind = if self.logarithmic { ", log scale" } else { "" };
        self.label.clone().unwrap_or_else(|| self.name_and_unit().0 + kind)
    }

    /// Where a ratio's baseline lies.
    pub(super) fn baseline(&self) -> Option<f64> {
        matches!(self.values, Values::Measured { ratios: true, .. }).then_some(1.0)
    }

    /// Where bars start. A logarithmic scale has no such place, unless it has a baseline.
    pub(super) fn origin(&self) -> Option<f64> {
        if self.logarithmic { self.baseline() } else { Some(0.0) }
    }

    /// The scale, with up to about `room` ticks if it may choose them.
    pub(super) fn scale(&self, room: f64) -> Scale {
        let (unit, room) = (self.name_and_unit().1, room.clamp(3.0, 8.0));
        match &self.values {
            Values::Measured { reach, .. } if self.logarithmic => logarithmic(*reach, unit, room),
            Values::Measured { reach, .. } => linear(*reach, unit, room),
            Values::Setting(ticks) => {
                let Interval { low, high } = extremes(ticks.iter().map(|(value, _)| *value));
                let range = if self.logarithmic {
                    let padding = (high / low).max(2.0).powf(0.06);
                    Interval { low: low / padding, high: high * padding }
                } else {
                    let padding = if high > low { 0.06 * (high - low) } else { 1.0 };
                    Interval { low: low - padding, high: high + padding }
                };
                Scale { range, logarithmic: self.logarithmic, ticks: ticks.clone() }
            }
            Values::Names(names) => Scale::of_names(names, 0, names.len()),
        }
    }
}

pub(super) struct Scale {
    range: Interval,
    logarithmic: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Scale {
    /// Places for `count` of the names, from the `first` on.
    pub fn of_names(names: &[String], first: usize, count: usize) -> Self {
        let ticks = (0..).map(f64::from).zip(names).skip(first).take(count);
        Self {
            range: Interval { low: first as f64 - 0.5, high: (first + count) as f64 - 0.5 },
            logarithmic: false,
            ticks: ticks.map(|(place, name)| (place, name.clone())).collect(),
        }
    }

    /// How far along a value lies, from 0 to 1. One beyond an end stops there.
    pub fn share(&self, value: f64) -> f64 {
        let warp = |value: f64| if self.logarithmic { value.ln() } else { value };
        let (low, high) = (warp(self.range.low), warp(self.range.high));
        let share = (warp(value) - low) / (high - low);
        if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) }
    }

    pub fn holds(&self, value: f64) -> bool {
        (self.range.low..=self.range.high).contains(&value)
    }
}

fn linear(reach: Interval, unit: Unit, room: f64) -> Scale {
    let (low, most) = (reach.low.min(0.0), if reach.high > 0.0 { reach.high } else { 1.0 });
    let (multiple, _) = unit.multiple(most);
    let rough = (most - low) / multiple / room;
    let power = 10f64.powf(rough.log10().floor());
    let steps = [1.0, 2.0, 5.0].map(|digit| digit * power);
    let step = multiple * steps.into_iter().find(|&step| step >= rough).unwrap_or(10.0 * power);
    let first = (low / step).floor();
    // It ends at a tick if one is near, and otherwise just past the values.
    let high = ((most / step).ceil() * step).min(most + 0.08 * (most - low));
    let values = (0..12).map(|index| (first + f64::from(index)) * step);
    let ticks = values.take_while(|&at| at <= high).map(|at| (at, unit.tick(at, most))).collect();
    Scale { range: Interval { low: first * step, high }, logarithmic: false, ticks }
}

fn logarithmic(reach: Interval, unit: Unit, room: f64) -> Scale {
    let span = reach.high / reach.low;
    let padding = span.powf(0.06).max((NARROWEST_SPAN / span).sqrt());
    let (low, high) = (reach.low / padding, reach.high * padding);
    let series = |base: f64, digits: &[f64], stride: i32| -> Vec<f64> {
        let powers = low.log(base).floor() as i32..=high.log(base).ceil() as i32;
        let powers = powers.filter(|power| power % stride == 0).map(|power| base.powi(power));
        let values = powers.flat_map(|power| digits.iter().map(move |digit| digit * power));
        values.filter(|value| (low..=high).contains(value)).collect()
    };
    // From the most ticks to the fewest.
    let choices: Vec<Vec<f64>> = if unit == Unit::Bytes {
        [1, 2, 3, 5, 10, 20, 100].map(|stride| series(2.0, &[1.0], stride)).into()
    } else {
        let fine: [&[f64]; 3] = [&[1.0, 1.5, 2.0, 3.0, 5.0, 7.0], &[1.0, 2.0, 5.0], &[1.0, 3.0]];
        let coarse = [1, 2, 3, 6, 12, 50].map(|stride| series(10.0, &[1.0], stride));
        fine.iter().map(|digits| series(10.0, digits, 1)).chain(coarse).collect()
    };
    let mut usable = choices.iter().filter(|values| values.len() >= 2);
    let chosen = usable.clone().find(|values| values.len() as f64 <= room + 1.0);
    let values = chosen.or(usable.next_back()).unwrap_or(&choices[0]);
    let ticks = values.iter().map(|&value| (value, unit.tick(value, value))).collect();
    Scale { range: Interval { low, high }, logarithmic: true, ticks }
}

/// Whether the middle value lies nearer the centre of a logarithmic scale than of a linear one.
fn is_geometric(ticks: &[(f64, String)]) -> bool {
    let [(least, _), _, .., (most, _)] = ticks else { return false };
    let middle = ticks[(ticks.len() - 1) / 2].0.midpoint(ticks[ticks.len() / 2].0);
    let linear = (middle - least) / (most - least);
    let logarithmic = (middle / least).ln() / (most / least).ln();
    (logarithmic - 0.5).abs() < (linear - 0.5).abs()
}

fn reach(estimates: &[Estimate]) -> Interval {
    if estimates.is_empty() {
        return Interval { low: 0.0, high: 0.0 };
    }
    let values = extremes(estimates.iter().map(|estimate| estimate.value));
    let intervals = estimates.iter().filter_map(|estimate| estimate.interval);
    let ends = extremes(intervals.flat_map(|interval| [interval.low, interval.high]));
    let tamed = |it: f64| if it > 0.0 { it.clamp(1.0 / HUGE, HUGE) } else { it.max(-HUGE) };
    Interval {
        low: tamed(values.low.min(ends.low.max(values.low / STRETCH))),
        high: tamed(values.high.max(ends.high.min(values.high * STRETCH))),
    }
}

fn extremes(values: impl Iterator<Item = f64>) -> Interval {
    let none = Interval { low: f64::INFINITY, high: f64::NEG_INFINITY };
    values.fold(none, |so_far, it| Interval { low: so_far.low.min(it), high: so_far.high.max(it) })
}
