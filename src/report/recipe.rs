//! Turns rows into plots of one field against another, for figures and pages alike.

use std::collections::HashMap;

use super::baseline::Baseline;
use super::chart::axis::{Axis, Estimate};
use super::chart::plot::{Mark, Miss, Plot, Point, Series};
use super::chart::style::Style;
use super::chart::unit::Unit;
use super::chart::{Caption, Note};
use super::panel::{self, Panel};
use super::results::{Key, Row};
use super::trade_off::TradeOff;
use super::{fields, gap, group};

pub(super) struct Recipe<'a> {
    pub x: &'a str,
    pub y: &'a str,
    /// The setting whose values become the series.
    pub series: &'a str,
    /// If `x` is a figure: the settings that may differ among a series' points.
    pub along: Vec<&'a str>,
    pub baseline: Option<Baseline>,
    trade_off: Option<TradeOff>,
    /// The place of each series, which gives it one style in every plot.
    ranks: HashMap<Key<'a>, usize>,
}

impl<'a> Recipe<'a> {
    /// Each series has the style that it has among `all`.
    pub fn new(all: &[&'a Row], [x, y, series]: [&'a str; 3], along: &[&'a str]) -> Self {
        let coloured = group::matching(all, |row| !(series == "barrier" && row.is_floor()));
        let keys = group::examples(&coloured, series).into_iter().map(|row| row.key(series));
        let ranks = keys.zip(0..).collect();
        Self { x, y, series, along: along.to_vec(), baseline: None, trade_off: None, ranks }
    }

    pub fn trade_off(all: &[&'a Row], kind: TradeOff, y: &'a str) -> Self {
        let [series, _, along @ ..] = kind.settings();
        Self { trade_off: Some(kind), ..Self::new(all, [kind.price(all), y, series], &along) }
    }

    pub fn series_count(&self) -> usize {
        self.ranks.len()
    }

    /// The settings that a baseline may be a value of.
    pub fn axes(&self) -> Vec<&'a str> {
        if self.along.is_empty() { vec![self.series, self.x] } else { vec![self.series] }
    }

    /// The panels that have something to draw. A trade-off never mixes loads.
    pub fn panels<'r>(&self, rows: &[&'r Row]) -> Vec<Panel<'r>> {
        let rows = group::matching(rows, |row| self.is_drawn(row) || row.failed());
        let mut panels = match self.trade_off.map(TradeOff::settings) {
            Some(axes) => panel::loads(&rows).iter().flat_map(|load| load.split(&axes)).collect(),
            None => Panel::of(&rows).split(&[self.axes(), self.along.clone()].concat()),
        };
        panels.retain(|panel| {
            let x = self.x_of(panel);
            panel.rows.iter().any(|row| self.is_drawn(row) && row.applies(x) && !self.is_floor(row))
        });
        panels
    }

    fn x_of(&self, panel: &Panel) -> &'a str {
        self.trade_off.map_or(self.x, |kind| kind.price(&panel.rows))
    }

    /// Whether it bounds a trade-off, as a level line.
    fn is_floor(&self, row: &Row) -> bool {
        self.trade_off.is_some() && row.is_floor()
    }

    fn is_drawn(&self, row: &Row) -> bool {
        let may_be_level = self.along.is_empty() || self.trade_off.is_some();
        let has_x = may_be_level || row.number(self.x).is_some();
        has_x && row.number(self.y).is_some() && (!row.failed() || self.y == "lost")
    }

    /// The height of each row that has one: its `y`, or the ratio of that to its baseline's.
    pub fn heights(&self, panel: &Panel) -> HashMap<*const Row, Estimate> {
        let partners = self.baseline.as_ref().map(|it| it.partners(&panel.rows, &self.axes()));
        let height = |row: &Row| {
            let Some(partners) = &partners else { return estimate(row, self.y) };
            let base = partners.get(&row.identity())?;
            let ratio = gap::ratio(row, base, self.y)?;
            let interval = ratio.interval.filter(|_| row.identity() != base.identity());
            Some(Estimate { value: ratio.estimate, interval })
        };
        let drawn = panel.rows.iter().filter(|row| self.is_drawn(row));
        drawn.filter_map(|row| Some((row.identity(), height(row)?))).collect()
    }

    /// `None` if no row has a place in it.
    pub fn plot(&self, panel: &Panel) -> Option<Plot> {
        let (x, heights) = (self.x_of(panel), self.heights(panel));
        let drawn = group::matching(&panel.rows, |row| heights.contains_key(&row.identity()));
        let rows = group::matching(&drawn, |row| !self.is_floor(row));
        let is_trade_off = self.trade_off.is_some();
        let telling = group::telling_apart(&rows, &[self.series], &self.along);
        let order = if self.along.is_empty() {
            &[x]
        } else if is_trade_off {
            &self.along[..]
        } else {
            &telling
        };
        let labelled = if is_trade_off { &[] } else { &telling[..] };
        let known = [&[self.series], order].concat();
        let variants = group::telling_apart(&rows, &known, &fields::SETTINGS);
        let shown = [&known[..], &variants].concat();

        let (of_setting, names) = self.along.is_empty().then(|| setting_axis(&rows, x)).unzip();
        let point = |row: &Row| {
            let place = match names.as_ref().and_then(Option::as_ref) {
                Some(names) => names.iter().position(|it| *it == row.key(x)).map(|at| at as f64),
                None => row.number(x).filter(|_| !self.is_floor(row) || x == fields::ROOT_SCAN),
            };
            let y = heights[&row.identity()];
            let name = row.describe(if self.is_floor(row) { &["barrier"] } else { &shown });
            let mut tip = format!("{name}: {}", show(y, self.y, self.baseline.is_some()));
            if let Some(place) = place.filter(|_| !self.along.is_empty()) {
                tip += &format!(", at {}", show(place.into(), x, false));
            }
            let label = match labelled {
                [setting] if row.applies(setting) => row.show(setting),
                _ => row.describe(labelled),
            };
            Point { x: place, y, label, tip, miss: miss(row) }
        };
        let mut series = self.floors(&drawn, &point);
        let floors = series.len();
        series.extend(self.curves(&rows, order, &variants, &point));

        let points = Vec::from_iter(series.iter().flat_map(|series| &series.points));
        let across = Vec::from_iter(points.iter().filter_map(|it| Some(Estimate::from(it.x?))));
        across.first()?;
        let (x_axis, mark) = of_setting.unwrap_or_else(|| {
            let mark = if is_trade_off || labelled.len() == 1 { Mark::Lines } else { Mark::Points };
            (Axis::fitting(fields::title(x), &across).logarithmic_if(is_trade_off), mark)
        });
        let y = self.y_axis(&Vec::from_iter(points.iter().map(|it| it.y)));
        let caption = self.caption(panel, &rows, &shown, labelled);
        let mut plot = Plot { caption, x: x_axis, y, mark, series, frontier: Vec::new() };
        if let Some(kind) = self.trade_off {
            kind.judge(&mut plot, floors, &rows, [x, self.y]);
        }
        Some(plot)
    }

    /// Each is a level line, with a mark at its root scan.
    fn floors(&self, rows: &[&Row], point: &dyn Fn(&Row) -> Point) -> Vec<Series> {
        let mut series = Vec::new();
        for runs in group::by(&group::matching(rows, |row| self.is_floor(row)), &["barrier"]) {
            // A floor that ran at several settings is the same thing each time.
            let floor = group::sorted(runs.clone(), &[self.y])[runs.len() / 2];
            let mut points = vec![point(floor)];
            if points[0].x.is_some() {
                // A second whisker, at the line's end, would look like another row.
                points.insert(0, Point { x: None, y: points[0].y.value.into(), ..point(floor) });
            }
            let style = if series.is_empty() { Style::FLOOR } else { Style::other_floor() };
            series.push(Series { name: floor.show("barrier") + " (floor)", style, points });
        }
        series
    }

    /// In the same order in every plot. A rival has a curve for each of its `variants`.
    fn curves(
        &self,
        rows: &[&Row],
        order: &[&str],
        variants: &[&str],
        point: &dyn Fn(&Row) -> Point,
    ) -> Vec<Series> {
        let (mut series, mut rows) = (Vec::new(), rows.to_vec());
        let rank = |row: &Row| self.ranks.get(&row.key(self.series)).copied();
        group::sort(&mut rows, &|a, b| rank(a).cmp(&rank(b)));
        for rival in group::by(&rows, &[self.series]) {
            let curves = group::by(&rival, variants);
            for (index, curve) in curves.iter().enumerate() {
                let points = group::sorted(curve.clone(), order).into_iter().map(point).collect();
                let mut one = self.series(curve[0], points);
                if curves.len() > 1 {
                    one.name += &format!(", {}", curve[0].describe(variants));
                    one.style = one.style.variant(index);
                }
                series.push(one);
            }
        }
        series
    }

    fn caption(&self, panel: &Panel, drawn: &[&Row], shown: &[&str], labelled: &[&str]) -> Caption {
        let mut caption = panel.caption(shown);
        if self.trade_off.is_some() {
            let rivals = Panel { rows: drawn.to_vec(), ..panel.clone() };
            caption = rivals.caption(&[shown, &["defer_young", "refiners"]].concat());
        } else {
            let labels = (labelled.len() == 1).then(|| fields::title(labelled[0]).to_lowercase());
            let is_level = drawn.iter().any(|row| !row.applies(self.x));
            let fast = panel.name_rows(shown, Row::is_fast_path_only);
            let notes = [
                labels.map(|labels| format!("Point labels: {labels}.")),
                is_level.then(|| format!("A level line is a result with no {} setting.", self.x)),
                fast.map(|names| format!("Fast path only: {names}.")),
            ];
            caption.notes.extend(notes.into_iter().flatten().map(Note::Plain));
        }
        if let Some(names) = panel.name_rows(shown, Row::failed) {
            caption.notes.push(Note::Alarm(format!("LOST or added entries, so no time: {names}.")));
        }
        caption
    }

    /// The series that `row` belongs to.
    pub fn series(&self, row: &Row, points: Vec<Point>) -> Series {
        let name = match row.applies(self.series) {
            true => row.describe(&[self.series]),
            false => format!("no {}", self.series),
        };
        let rank = self.ranks.get(&row.key(self.series));
        let floor = if *row.get("floor") == true { Style::other_floor() } else { Style::FLOOR };
        Series { name, style: rank.map_or(floor, |&rank| Style::nth(rank)), points }
    }

    fn y_axis(&self, heights: &[Estimate]) -> Axis {
        let axis = match &self.baseline {
            Some(Baseline { field, name }) => {
                let (quantity, base) = (fields::quantity(self.y), fields::phrase(field, name));
                Axis::of_ratios(format!("{quantity} relative to {base}"), heights)
            }
            None => Axis::fitting(fields::title(self.y), heights),
        };
        axis.logarithmic_if(self.trade_off.is_some())
    }
}

/// The axis of a setting with the marks that suit it, and its values in order if they are not all
/// numbers.
fn setting_axis<'r>(rows: &[&'r Row], field: &str) -> ((Axis, Mark), Option<Vec<Key<'r>>>) {
    let mut examples = group::examples(rows, field);
    let numbers = examples.iter().filter(|row| row.number(field).is_some()).count();
    if numbers > 0 {
        examples = group::sorted(examples, &[field]);
    }
    let (title, labels) = (fields::title(field), examples.iter().map(|row| row.show(field)));
    if numbers == examples.len() {
        let ticks = examples.iter().filter_map(|row| row.number(field)).zip(labels).collect();
        return ((Axis::through(title, ticks), Mark::Lines), None);
    }
    let mark = if numbers > 0 { Mark::Lines } else { Mark::Columns };
    let names = examples.iter().map(|row| row.key(field)).collect();
    ((Axis::of_names(title, labels.collect()), mark), Some(names))
}

/// `1.50 ms (1.41 ms to 1.62 ms)`.
pub(super) fn show(Estimate { value, interval }: Estimate, field: &str, is_ratio: bool) -> String {
    let unit =
        if is_ratio { Unit::Ratio } else { Unit::from_title(&fields::title(field), value).1 };
    let range = interval.map(|it| format!(" ({} to {})", unit.show(it.low), unit.show(it.high)));
    unit.show(value) + &range.unwrap_or_default()
}

pub(super) fn miss(row: &Row) -> Option<Miss> {
    row.missed_rate().then_some(Miss::Rate).or(row.missed_goal().then_some(Miss::Goal))
}

pub(super) fn estimate(row: &Row, field: &str) -> Option<Estimate> {
    Some(Estimate { value: row.number(field)?, interval: row.interval(field) })
}
