//! The page's charts with a series for each barrier or remembered set.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::folds::{Charts, filed};
use crate::report::chart::axis::Axis;
use crate::report::chart::plot::{Mark, Plot, Point};
use crate::report::chart::{Note, sheet};
use crate::report::fields::{BUSIEST_LOCK, PERCENTILES, WALL_TIME};
use crate::report::group;
use crate::report::panel::Panel;
use crate::report::recipe::{self, Recipe};
use crate::report::results::Row;
use crate::support::text;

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
fn among_rivals<'a>(
    mut recipe: impl FnMut(&'static str) -> (Recipe<'a>, Vec<Panel<'a>>),
    draw: &dyn Fn(&Recipe, &Panel) -> Option<Plot>,
) -> Plots<'a> {
    let (mut plots, mut drawn) = (Vec::new(), HashSet::new());
    for (series, needs_rivals) in [("barrier", true), ("remset", true), ("barrier", false)] {
        let (recipe, mut panels) = recipe(series);
        panels.retain(|panel| {
            let has_rivals = group::varies(&group::without_floors(&panel.rows), series);
            let adds_rows = panel.rows.iter().any(|row| !drawn.contains(&row.identity()));
            adds_rows && (has_rivals || !needs_rivals)
        });
        for panel in panels {
            drawn.extend(panel.rows.iter().map(|row| row.identity()));
            plots.extend(draw(&recipe, &panel).map(|plot| (plot, panel)));
        }
    }
    plots
}

/// Throughput against `x`, wherever `swept` varies within a series. The floor is left out, since
/// it would flatten every other line.
fn curves<'a>(all: &[&'a Row], rows: &[&'a Row], x: &'a str, swept: &'a str) -> Plots<'a> {
    let along: &[&str] = if x == swept { &[] } else { &[swept] };
    let recipe = |series| {
        let recipe = Recipe::new(all, [x, "stores_per_sec", series], along);
        let mut panels = recipe.panels(&group::without_floors(rows));
        let is_swept = |curve: &Vec<&Row>| group::varies(curve, swept);
        panels.retain(|panel| group::by(&panel.rows, &[series]).iter().any(is_swept));
        (recipe, panels)
    };
    among_rivals(recipe, &|recipe, panel| {
        let mut plot = recipe.plot(panel)?;
        plot.caption.notes.extend(busiest_locks(recipe.series, panel).filter(|_| x == "mutators"));
        Some(plot)
    })
}

/// Each series' share at its most mutators.
fn busiest_locks(series: &str, panel: &Panel) -> Option<Note> {
    let share = |curve: Vec<&Row>| {
        let row = group::sorted(curve, &["mutators"]).pop()?;
        Some(format!("{} {}", row.show(series), text::percentage(row.number(BUSIEST_LOCK)?)))
    };
    let shares = Vec::from_iter(group::by(&panel.rows, &[series]).into_iter().filter_map(share));
    let note = format!("Inserts under the busiest lock: {}.", shares.join(", "));
    (!shares.is_empty()).then_some(Note::Plain(note))
}

pub(super) fn sweeps(rows: &[&Row], settings: &[&str]) -> Charts {
    settings.iter().flat_map(|setting| together(curves(rows, rows, setting, setting))).collect()
}

/// The rows for each field that `x` gives. One that failed is named in every chart that it fits.
fn by_field<'a>(
    rows: &[&'a Row],
    x: fn(&Row) -> &'static str,
) -> Vec<(&'static str, Vec<&'a Row>)> {
    let rows_of = |field| (field, group::matching(rows, |row| x(row) == field || row.failed()));
    IndexSet::<_>::from_iter(rows.iter().map(|row| x(row))).into_iter().map(rows_of).collect()
}

pub(super) fn backlogs(all: &[&Row]) -> Charts {
    let parts = by_field(all, |row| group::pause(&[row]));
    together(parts.iter().flat_map(|(x, rows)| curves(all, rows, x, "backlog")).collect())
}

pub(super) fn sets_against(all: &[&Row], x: fn(&Row) -> &'static str) -> Charts {
    let with_sets = group::matching(all, |row| !row.is_floor() && row.applies("remset"));
    let mut plots = Vec::new();
    for (x, rows) in by_field(&with_sets, x) {
        let recipe = Recipe::new(all, [x, WALL_TIME, "remset"], &["shards", "remset_budget"]);
        for panel in recipe.panels(&rows).into_iter().filter(|panel| panel.rows.len() > 1) {
            plots.extend(recipe.plot(&panel).map(|plot| (plot, panel)));
        }
    }
    together(plots)
}

pub(super) fn latencies(all: &[&Row]) -> Charts {
    let plots = |(histogram, title): (&'static str, &str)| {
        let recorded =
            Panel::of(&group::matching(all, |row| !percentiles(row, histogram).is_empty()));
        let recipe = |series| {
            (Recipe::new(all, [histogram, histogram, series], &[]), recorded.split(&[series]))
        };
        among_rivals(recipe, &|recipe, panel| {
            let series =
                panel.rows.iter().map(|row| recipe.series(row, percentiles(row, histogram)));
            let series = Vec::from_iter(series);
            let heights = series.iter().flat_map(|series| &series.points).map(|point| point.y);
            let y = Axis::from_zero(title.into(), &Vec::from_iter(heights)).logarithmic_if(true);
            let x = Axis::of_names("Percentile".into(), PERCENTILES.map(|it| it.1.into()).into());
            let mut caption = panel.caption(&[recipe.series]);
            if series.iter().any(|series| series.points.len() < PERCENTILES.len()) {
                let note = "A percentile of too few samples is left out.";
                caption.notes.push(Note::Plain(note.into()));
            }
            Some(Plot { caption, x, y, mark: Mark::Lines, series, frontier: Vec::new() })
        })
    };
    together(HISTOGRAMS.into_iter().flat_map(plots).collect())
}

fn percentiles(row: &Row, histogram: &str) -> Vec<Point> {
    if row.get(histogram)["count"] == 0 || row.failed() {
        return Vec::new();
    }
    let point = |(index, (key, name, _)): (usize, (&str, &str, f64))| {
        let field = format!("{histogram}.{key}");
        let y = recipe::estimate(row, &field)?;
        let tip = format!("{name}: {}", recipe::show(y, &field, false));
        Some(Point { x: Some(index as f64), y, label: String::new(), tip, miss: recipe::miss(row) })
    };
    PERCENTILES.into_iter().enumerate().filter_map(point).collect()
}
