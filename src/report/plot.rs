//! Plots one field of a panel's rows against another.

use std::collections::HashMap;

use super::chart::axis::{Axis, Estimate};
use super::chart::style::Style;
use super::chart::unit::Unit;
use super::chart::xy::{Mark, Miss, Plot, Point, Series};
use super::chart::{Caption, Note};
use super::fields::{self, applies};
use super::group;
use super::panel::{self, Panel};
use super::relative::Baseline;
use super::results::{Key, Row};

/// The setting whose values become the series, each with one style in every panel.
pub(super) struct Legend<'a> {
    pub field: &'a str,
    ranks: HashMap<Key<'a>, usize>,
}

impl<'a> Legend<'a> {
    pub fn new(rows: &[&'a Row], field: &'a str) -> Self {
        let coloured = group::matching(rows, |row| !(field == "barrier" && row.is_floor()));
        let keys = group::examples(&coloured, field).into_iter().map(|row| row.key(field));
        Self { field, ranks: keys.zip(0..).collect() }
    }

    /// By barrier or by set, whichever varies and is not already on the x axis.
    pub fn choose(rows: &[&'a Row], x: &str) -> Self {
        let contenders = group::matching(rows, |row| !row.is_floor());
        let mut fields = ["barrier", "remset", "workload"].into_iter().filter(|field| *field != x);
        let fallback = if x == "barrier" { "workload" } else { "barrier" };
        Self::new(rows, fields.find(|field| group::varies(&contenders, field)).unwrap_or(fallback))
    }

    pub fn len(&self) -> usize {
        self.ranks.len()
    }

    /// The rows of each series, in the same order in every panel.
    pub fn divide<'r>(&self, rows: &[&'r Row]) -> Vec<Vec<&'r Row>> {
        let mut series = group::by(rows, &[self.field]);
        series.sort_by_key(|rows| self.ranks.get(&rows[0].key(self.field)).copied());
        series
    }

    pub fn series(&self, row: &Row, points: Vec<Point>) -> Series {
        let name = match applies(row, self.field) {
            true => fields::phrase(row, self.field),
            false => format!("no {}", self.field),
        };
        let rank = self.ranks.get(&row.key(self.field));
        let floor = if *row.get("floor") == true { Style::other_floor() } else { Style::FLOOR };
        Series { name, style: rank.map_or(floor, |&rank| Style::nth(rank)), points }
    }
}

/// What stands upwards: a field, or its ratio to a baseline's.
#[derive(Clone, Copy)]
pub(super) struct Heights<'a> {
    pub field: &'a str,
    pub baseline: Option<&'a Baseline<'a>>,
}

impl<'a> Heights<'a> {
    pub fn absolute(field: &'a str) -> Self {
        Self { field, baseline: None }
    }

    /// A ratio needs the baseline's row to be `among` the others.
    pub fn of(self, row: &Row, among: &[&Row]) -> Option<Estimate> {
        match self.baseline {
            Some(baseline) => baseline.ratio(row, among, self.field),
            None => estimate(row, self.field),
        }
    }

    pub fn axis(self, heights: &[Estimate]) -> Axis {
        match self.baseline {
            Some(baseline) => baseline.axis(self.field, heights),
            None => Axis::fitting(fields::title(self.field), heights),
        }
    }

    /// `1.50 ms (1.41 ms to 1.62 ms)`.
    pub fn show(self, Estimate { value, interval }: Estimate) -> String {
        let own = Unit::from_title(&fields::title(self.field), value).1;
        let show = |amount| if self.baseline.is_some() { Unit::Ratio } else { own }.show(amount);
        let range = interval.map(|it| format!(" ({} to {})", show(it.low), show(it.high)));
        show(value) + &range.unwrap_or_default()
    }
}

pub(super) struct Recipe<'a> {
    pub x: &'a str,
    pub y: &'a str,
    pub legend: &'a Legend<'a>,
    /// If `x` is a figure: the settings that may differ among a series' points, and label them.
    pub along: &'a [&'a str],
}

impl Recipe<'_> {
    /// The panels that have something to draw.
    pub fn panels<'r>(&self, rows: &[&'r Row]) -> Vec<Panel<'r>> {
        let rows = group::matching(rows, |row| self.is_drawn(row) || row.failed());
        let mut panels = panel::split(&rows, &self.axes());
        let is_placed = |row: &&Row| self.is_drawn(row) && applies(row, self.x);
        panels.retain(|panel| panel.rows.iter().any(is_placed));
        panels
    }

    pub fn is_drawn(&self, row: &Row) -> bool {
        let has_x = self.along.is_empty() || row.number(self.x).is_some();
        has_x && row.number(self.y).is_some() && (!row.failed() || self.y == "lost")
    }

    fn axes(&self) -> Vec<&str> {
        let varied = if self.along.is_empty() { &[self.x] } else { self.along };
        [&[self.legend.field], varied].concat()
    }

    pub fn plot(&self, panel: &Panel) -> Plot {
        self.plot_against(panel, None)
    }

    pub fn plot_against(&self, panel: &Panel, baseline: Option<&Baseline>) -> Plot {
        let heights = Heights { field: self.y, baseline };
        let height = |row: &Row| heights.of(row, &panel.rows).filter(|_| self.is_drawn(row));
        let rows = group::matching(&panel.rows, |row| height(row).is_some());
        let labelled = group::telling_apart(&rows, &[self.legend.field], self.along);
        let order = if self.along.is_empty() { &[self.x] } else { &labelled[..] };
        let shown = [&[self.legend.field], order].concat();
        let across = match self.along {
            [] => Across::setting(&rows, self.x),
            _ => Across::figure(&rows, self.x, labelled.len() == 1),
        };
        let series = self.legend.divide(&rows).into_iter().map(|mut rows| {
            rows.sort_by(|a, b| a.keys(order).cmp(&b.keys(order)));
            let point = |row: &&Row| {
                let y = height(row)?;
                let label = match &labelled[..] {
                    [setting] if applies(row, setting) => fields::show(row, setting),
                    _ => fields::describe(row, &labelled),
                };
                let tip = format!("{}: {}", fields::describe(row, &shown), heights.show(y));
                Some(Point { x: across.position(row, self.x), y, label, tip, miss: miss(row) })
            };
            self.legend.series(rows[0], rows.iter().filter_map(point).collect())
        });
        let series: Vec<Series> = series.collect();
        let points = series.iter().flat_map(|series| &series.points);
        let y = heights.axis(&Vec::from_iter(points.map(|point| point.y)));
        let caption = self.caption(panel, &labelled, &shown);
        Plot { caption, x: across.axis, y, mark: across.mark, series, frontier: Vec::new() }
    }

    fn caption(&self, panel: &Panel, labelled: &[&str], shown: &[&str]) -> Caption {
        let mut caption = panel.caption(shown);
        let mut note = |text| caption.notes.push(Note::Plain(text));
        if let [setting] = labelled {
            note(format!("Point labels: {}.", fields::title(setting).to_lowercase()));
        }
        if panel.rows.iter().any(|row| self.is_drawn(row) && !applies(row, self.x)) {
            note(format!("A level line is a result with no {} setting.", self.x));
        }
        if let Some(names) = panel.name_rows(shown, Row::is_fast_path_only) {
            note(format!("Fast path only: {names}."));
        }
        note_failures(&mut caption, panel, shown);
        caption
    }
}

pub(super) fn note_failures(caption: &mut Caption, panel: &Panel, shown: &[&str]) {
    if let Some(names) = panel.name_rows(shown, |row| row.failed()) {
        caption.notes.push(Note::Alarm(format!("LOST or added entries, so no time: {names}.")));
    }
}

pub(super) fn miss(row: &Row) -> Option<Miss> {
    row.missed_rate().then_some(Miss::Rate).or(row.missed_goal().then_some(Miss::Goal))
}

pub(super) fn estimate(row: &Row, field: &str) -> Option<Estimate> {
    Some(Estimate { value: row.number(field)?, interval: row.interval(field) })
}

/// The x axis, and how rows find their places on it.
struct Across<'r> {
    axis: Axis,
    mark: Mark,
    /// The values in order, if they are not all numbers.
    names: Option<Vec<Key<'r>>>,
}

impl<'r> Across<'r> {
    fn figure(rows: &[&Row], field: &str, joined: bool) -> Self {
        let values = Vec::from_iter(rows.iter().filter_map(|row| Some(row.number(field)?.into())));
        let mark = if joined { Mark::Lines } else { Mark::Points };
        Self { axis: Axis::fitting(fields::title(field), &values), mark, names: None }
    }

    fn setting(rows: &[&'r Row], field: &str) -> Self {
        let mut examples = group::examples(rows, field);
        let numbers = examples.iter().filter(|row| row.number(field).is_some()).count();
        if numbers > 0 {
            examples.sort_by(|a, b| a.key(field).cmp(&b.key(field)));
        }
        let (title, labels) =
            (fields::title(field), examples.iter().map(|r| fields::show(r, field)));
        if numbers == examples.len() {
            let ticks = examples.iter().filter_map(|row| row.number(field)).zip(labels).collect();
            return Self { axis: Axis::through(title, ticks), mark: Mark::Lines, names: None };
        }
        Self {
            axis: Axis::of_names(title, labels.collect()),
            mark: if numbers > 0 { Mark::Lines } else { Mark::Columns },
            names: Some(examples.iter().map(|row| row.key(field)).collect()),
        }
    }

    fn position(&self, row: &Row, field: &str) -> Option<f64> {
        let Some(names) = &self.names else { return row.number(field) };
        names.iter().position(|name| *name == row.key(field)).map(|index| index as f64)
    }
}
