//! The page's charts with a series for each barrier or remembered set.

use std::collections::HashSet;

use itertools::Itertools;

use super::sections::{Charts, filed};
use crate::report::chart::axis::Axis;
use crate::report::chart::xy::{Mark, Plot, Point};
use crate::report::chart::{Note, sheet};
use crate::report::fields::{self, WALL_TIME};
use crate::report::group;
use crate::report::panel::{self, Panel};
use crate::report::percentile::PERCENTILES;
use crate::report::plot::{Heights, Legend, Recipe, estimate, miss};
use crate::report::results::Row;

const THROUGHPUT: &str = "stores_per_sec";

const HISTOGRAMS: [(&str, &str); 3] = [
    ("latency.operation_ns", "Operation latency (ns)"),
    ("latency.lag_ns", "Refinement lag (ns)"),
    ("latency.pause_ns", "Pause (ns)"),
];

/// Plots that are yet to be given their kinds of scale, each with its rows.
type Plots<'a> = Vec<(Plot, Panel<'a>)>;

/// Neighbouring charts, which share their kinds of scale.
fn together(plots: Plots) -> Charts {
    let (plots, panels): (Vec<_>, Vec<_>) = plots.into_iter().unzip();
    panels.iter().zip(sheet::each_alone(plots)).map(|(panel, chart)| filed(panel, chart)).collect()
}

/// Draws each row among other barriers if there are any, else among other sets, else alone.
fn compare<'a>(
    rows: &[&'a Row],
    panels: impl Fn(&Legend) -> Vec<Panel<'a>>,
    draw: impl Fn(&Legend, &Panel) -> Plot,
) -> Plots<'a> {
    let mut charts = Vec::new();
    let mut drawn = HashSet::new();
    for (field, needs_rivals) in [("barrier", true), ("remset", true), ("barrier", false)] {
        let legend = Legend::new(rows, field);
        let mut panels = panels(&legend);
        panels.retain(|panel| {
            let has_rivals = group::varies(&contenders(&panel.rows), field);
            let adds_rows = panel.rows.iter().any(|row| !drawn.contains(&row.identity()));
            adds_rows && (has_rivals || !needs_rivals)
        });
        for panel in panels {
            drawn.extend(panel.rows.iter().map(|row| row.identity()));
            charts.push((draw(&legend, &panel), panel));
        }
    }
    charts
}

fn contenders<'a>(rows: &[&'a Row]) -> Vec<&'a Row> {
    group::matching(rows, |row| !row.is_floor())
}

/// Throughput against `x`, wherever `swept` varies within a series. The floor is left out, since
/// it would flatten every other line.
fn curves<'a>(all: &[&'a Row], rows: &[&'a Row], x: &str, swept: &str) -> Plots<'a> {
    let along: &[&str] = if x == swept { &[] } else { &[swept] };
    let rows = contenders(rows);
    let panels = |legend: &Legend| {
        let mut panels = Recipe { x, y: THROUGHPUT, legend, along }.panels(&rows);
        panels.retain(|panel| {
            let series = legend.divide(&panel.rows);
            series.iter().any(|series| group::varies(series, swept))
        });
        panels
    };
    compare(all, panels, |legend, panel| Recipe { x, y: THROUGHPUT, legend, along }.plot(panel))
}

pub(super) fn sweeps(rows: &[&Row], settings: &[&str]) -> Charts {
    settings.iter().flat_map(|setting| together(curves(rows, rows, setting, setting))).collect()
}

pub(super) fn backlogs(rows: &[&Row]) -> Charts {
    let pause = |row: &Row| fields::pause(&[row]);
    let against = |x| {
        let comparable = group::matching(rows, |row| pause(row) == x || row.failed());
        curves(rows, &comparable, x, "backlog")
    };
    together(rows.iter().map(|row| pause(row)).unique().flat_map(against).collect())
}

pub(super) fn memory(rows: &[&Row]) -> Charts {
    sets_against(rows, "remset_bytes")
}

pub(super) fn uses(rows: &[&Row]) -> Charts {
    let against = |x| {
        let has_figure = |row: &Row| row.facts.use_of_sets == x && row.number(x).is_some();
        sets_against(&group::matching(rows, has_figure), x)
    };
    rows.iter().map(|row| row.facts.use_of_sets).unique().flat_map(against).collect()
}

fn sets_against(rows: &[&Row], x: &str) -> Charts {
    let legend = Legend::new(rows, "remset");
    let along = &["shards", "remset_budget"];
    let recipe = Recipe { x, y: WALL_TIME, legend: &legend, along };
    let with_sets = group::matching(rows, |row| !row.is_floor() && fields::applies(row, "remset"));
    let panels = recipe.panels(&with_sets);
    let comparisons = panels.into_iter().filter(|panel| panel.rows.len() > 1);
    together(comparisons.map(|panel| (recipe.plot(&panel), panel)).collect())
}

pub(super) fn latencies(rows: &[&Row]) -> Charts {
    let charts_of = |(histogram, title): (&str, &str)| {
        let recorded = group::matching(rows, |row| !percentiles(row, histogram).is_empty());
        let draw = |legend: &Legend, panel: &Panel| {
            let series =
                panel.rows.iter().map(|row| legend.series(row, percentiles(row, histogram)));
            let series: Vec<_> = series.collect();
            let points = series.iter().flat_map(|series| &series.points);
            let y = Axis::fitting(title.into(), &Vec::from_iter(points.map(|point| point.y)));
            let x = Axis::of_names(
                "Percentile".into(),
                PERCENTILES.map(|(_, name, _)| name.into()).into(),
            );
            let mut caption = panel.caption(&[legend.field]);
            if series.iter().any(|series| series.points.len() < PERCENTILES.len()) {
                let note = "A percentile of too few samples is left out.";
                caption.notes.push(Note::Plain(note.into()));
            }
            Plot {
                caption,
                x,
                y: y.logarithmic_if(true),
                mark: Mark::Lines,
                series,
                frontier: Vec::new(),
            }
        };
        compare(rows, |legend| panel::split(&recorded, &[legend.field]), draw)
    };
    together(HISTOGRAMS.into_iter().flat_map(charts_of).collect())
}

fn percentiles(row: &Row, histogram: &str) -> Vec<Point> {
    if row.get(histogram)["count"] == 0 || row.failed() {
        return Vec::new();
    }
    let point = |(index, (key, name, _)): (usize, (&str, &str, f64))| {
        let field = format!("{histogram}.{key}");
        let y = estimate(row, &field)?;
        let tip = format!("{name}: {}", Heights::absolute(&field).show(y));
        Some(Point { x: Some(index as f64), y, label: String::new(), tip, miss: miss(row) })
    };
    PERCENTILES.into_iter().enumerate().filter_map(point).collect()
}
