//! The chart to choose from: cost against pause for barriers, and time against memory for sets.

use itertools::Itertools;

use super::chart::axis::{Axis, Estimate};
use super::chart::style::Style;
use super::chart::xy::{Mark, Miss, Plot, Point, Series};
use super::chart::{Chart, Note, sheet};
use super::fields::{self, CPU_PER_COLLECTION, CPU_TIME, PACING, WALL_TIME};
use super::panel::Panel;
use super::plot::{Heights, Legend, miss, note_failures};
use super::results::Row;
use super::{group, load, shortfall};
use crate::support::text;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum TradeOff {
    /// CPU time against the root scan, or the whole pause where objects move, for barriers
    Pause,
    /// Wall time against memory, for sets
    Memory,
}

impl TradeOff {
    pub(super) fn cost(self, rows: &[&Row]) -> &'static str {
        // Rivals that collect more often would look cheaper for it.
        let collect_alike =
            || load::split(rows).iter().all(|load| !group::varies(&load.rows, "root_scans"));
        let has_figure = rows.iter().any(|row| row.figure(CPU_PER_COLLECTION).is_some());
        match self {
            Self::Pause if has_figure && collect_alike() => {
                fields::common(rows, &[CPU_PER_COLLECTION]).unwrap_or(CPU_TIME)
            }
            Self::Pause => CPU_TIME,
            Self::Memory => WALL_TIME,
        }
    }

    /// The field across.
    pub(super) fn price_field(self, rows: &[&Row]) -> &'static str {
        match self {
            Self::Pause => fields::pause(&group::matching(rows, |row| !row.is_floor())),
            Self::Memory => fields::MEMORY,
        }
    }

    /// The setting that names the series.
    pub(super) fn rivals(self) -> &'static str {
        if self == Self::Pause { "barrier" } else { "remset" }
    }

    /// The settings that move a rival along its curve.
    fn along(self) -> &'static [&'static str] {
        if self == Self::Pause { &PACING } else { &["remset_budget", "shards"] }
    }

    /// A panel for each run and load.
    pub(super) fn panels<'r>(self, rows: &[&'r Row]) -> Vec<Panel<'r>> {
        let variant = if self == Self::Pause { "defer_young" } else { "group" };
        let axes = [&[self.rivals(), variant], self.along()].concat();
        let mut panels = load::split(rows).iter().flat_map(|it| it.panels(&axes)).collect_vec();
        panels.retain(|panel| {
            let field = self.price_field(&panel.rows);
            panel.rows.iter().any(|row| price(row, field).is_some())
        });
        panels
    }

    /// `None` if no row has a place in it.
    pub(super) fn plot(self, panel: &Panel, legend: &Legend, heights: Heights) -> Option<Plot> {
        let height = |row: &Row| heights.of(row, &panel.rows).filter(|_| !row.failed());
        let rows = group::matching(&panel.rows, |row| height(row).is_some());
        let (floors, rivals): (Vec<&Row>, Vec<&Row>) = rows.iter().partition(|row| row.is_floor());
        let along = self.along();
        let known = [&[self.rivals()], along].concat();
        let variants = group::telling_apart(&rivals, &known, &fields::SETTINGS);
        let shown = [&known[..], &variants].concat();
        let x_field = self.price_field(&panel.rows);
        let point_at = |row: &Row, x: Option<f64>| {
            let y = height(row)?;
            let across = x.map(|x| format!(", at {}", Heights::absolute(x_field).show(x.into())));
            let name = fields::describe(row, if row.is_floor() { &["barrier"] } else { &shown });
            let tip = format!("{name}: {}{}", heights.show(y), across.unwrap_or_default());
            Some(Point { x, y, label: String::new(), tip, miss: miss(row) })
        };

        let point = |row: &Row| point_at(row, price(row, x_field));

        let mut series = Vec::new();
        for (index, mut rows) in group::by(&floors, &["barrier"]).into_iter().enumerate() {
            // A floor that ran at several settings is the same thing each time.
            rows.sort_by(|a, b| a.key(heights.field).cmp(&b.key(heights.field)));
            let floor = rows[rows.len() / 2];
            let least_scan = floor.number(x_field).filter(|_| x_field == fields::ROOT_SCAN);
            let mark = least_scan.and_then(|x| point_at(floor, Some(x)));
            series.push(Series {
                name: format!("{} (floor)", fields::show(rows[0], "barrier")),
                style: if index == 0 { Style::FLOOR } else { Style::other_floor() },
                points: point(floor).into_iter().chain(mark).collect(),
            });
        }
        let first_rival = series.len();
        for rival in legend.divide(&rivals) {
            let curves = group::by(&rival, &variants);
            let has_variants = curves.len() > 1;
            for (index, mut rows) in curves.into_iter().enumerate() {
                rows.sort_by(|a, b| a.keys(along).cmp(&b.keys(along)));
                let points = rows.iter().filter_map(|row| point(row)).collect();
                let mut curve = legend.series(rows[0], points);
                if has_variants {
                    curve.name += &format!(", {}", fields::describe(rows[0], &variants));
                    curve.style = curve.style.variant(index);
                }
                series.push(curve);
            }
        }

        let points = series.iter().flat_map(|series| &series.points).collect_vec();
        let prices: Vec<Estimate> = points.iter().filter_map(|it| Some(it.x?.into())).collect();
        prices.first()?;
        let objection = shortfall::objection(&rivals, self == Self::Pause);
        let eligible = series[first_rival..].iter().flat_map(|series| &series.points);
        let eligible = eligible.filter(|it| it.miss != Some(Miss::Rate) && objection.is_none());
        let frontier = unbeaten(eligible.filter_map(|it| Some((it.x?, it.y.value))).collect());
        let x = Axis::from_zero(fields::title(x_field), &prices).logarithmic_if(true);
        let y = heights.axis(&points.iter().map(|it| it.y).collect_vec()).logarithmic_if(true);

        let rivals_only = Panel::of(rivals.clone());
        let mut caption = rivals_only.caption(&[&shown[..], &["defer_young", "refiners"]].concat());
        caption.title = Panel { rows: rivals, ..panel.clone() }.title();
        let notes = self.notes(&rivals_only.rows, [x_field, heights.field]);
        caption.notes.extend(notes.chain(objection).map(Note::Plain));
        note_failures(&mut caption, panel, &shown);
        Some(Plot { caption, x, y, mark: Mark::Lines, series, frontier })
    }

    fn notes(self, rivals: &[&Row], [across, cost]: [&str; 2]) -> impl Iterator<Item = String> {
        let swept = self.along().iter().filter_map(|setting| {
            let curves = group::by(rivals, &[self.rivals()]);
            let is_swept = curves.iter().any(|curve| group::varies(curve, setting));
            is_swept
                .then(|| format!("Curves join {}.", Panel::of(rivals.into()).values_of(setting)))
        });
        let names = |kind: &dyn Fn(&Row) -> bool| {
            let rows = group::matching(rivals, kind);
            let names = rows.iter().map(|row| fields::show(row, "barrier")).unique().collect_vec();
            (!names.is_empty()).then(|| text::first_few(&names, 6))
        };
        let level = names(&|row| price(row, across).is_none());
        let level = level.map(|names| format!("Level, for want of a figure across: {names}."));
        let unpaused =
            names(&|row| row.facts.leaves_out_its_pause && !cost.ends_with("with_pause"));
        let unpaused = unpaused.map(|names| format!("Next pause left out of the time: {names}."));
        swept.collect_vec().into_iter().chain(level).chain(unpaused)
    }
}

fn price(row: &Row, field: &str) -> Option<f64> {
    row.number(field).filter(|_| !row.is_floor())
}

/// The chart of one load's rows. Each rival has the style that it has among `all`.
pub(super) fn chart(kind: TradeOff, load: &[&Row], all: &[&Row]) -> Option<Chart> {
    let legend = Legend::new(all, kind.rivals());
    let plot = kind.plot(&Panel::of(load.into()), &legend, Heights::absolute(kind.cost(load)))?;
    sheet::each_alone(vec![plot]).pop()
}

/// The points that no other beats on both axes, from left to right.
fn unbeaten(mut points: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    points.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut lowest = f64::INFINITY;
    points.retain(|&(_, y)| {
        let is_lower = y < lowest;
        lowest = lowest.min(y);
        is_lower
    });
    points
}

#[test]
fn the_frontier_keeps_only_what_nothing_beats() {
    let points = vec![(4.0, 1.0), (1.0, 9.0), (2.0, 9.0), (1.0, 8.0), (3.0, 2.0), (5.0, 1.5)];
    assert_eq!(unbeaten(points), [(1.0, 8.0), (3.0, 2.0), (4.0, 1.0)]);
}
