//! Which charts a report has. A section appears only if the results hold its data.

use crate::report::chart::axis::{Axis, Estimate};
use crate::report::chart::bars::{self, Bar};
use crate::report::chart::style::{Fill, Style};
use crate::report::chart::xy::{Mark, Plot, Point};
use crate::report::chart::{Chart, Note};
use crate::report::fields::{self, SETTINGS, WALL_TIME};
use crate::report::panel::{self, Panel};
use crate::report::plot::{Legend, Recipe, estimate};
use crate::report::ranking::{self, Gap, Ranking, gap};
use crate::report::results::Row;
use crate::report::{group, text};

const MOST_BARS: usize = 20;

const EXITS: [(&str, &str); 5] = [
    ("exits.null", "null value"),
    ("exits.same_region", "same region"),
    ("exits.young", "young source"),
    ("exits.dirty", "already dirty"),
    ("exits.marked", "marked"),
];

const HISTOGRAMS: [(&str, &str); 3] = [
    ("latency.operation_ns", "Operation latency (ns)"),
    ("latency.lag_ns", "Refinement lag (ns)"),
    ("latency.pause_ns", "Pause (ns)"),
];

const PERCENTILES: [(&str, &str); 4] =
    [("p50", "50%"), ("p99", "99%"), ("p999", "99.9%"), ("max", "max")];

/// Each chart, with the workload that it can be folded away under.
type Charts = Vec<(String, Chart)>;

pub(super) struct Section {
    pub title: &'static str,
    pub explanation: &'static str,
    pub charts: Charts,
}

pub(super) fn all(rows: &[&Row]) -> Vec<Section> {
    let section = |title, charts, explanation| Section { title, explanation, charts };
    let swept = swept_settings(rows);
    let (threads, others): (Vec<_>, Vec<_>) =
        swept.into_iter().partition(|setting| ["mutators", "refiners"].contains(setting));
    let mut sections = vec![
        section(
            "Time per store",
            times(rows),
            "Median wall time, final drain included. Whiskers are 95% confidence intervals, here \
             and below. Beside each bar is its time as a multiple of the fastest, with its interval.",
        ),
        section("Scaling with threads", sweeps(rows, &threads), "All mutators' stores together."),
        section(
            "Latency",
            latencies(rows),
            "An operation is 64 stores. Lag runs from the store that dirties a card to its insert.",
        ),
        section(
            "Throughput against pause",
            backlogs(rows),
            "A larger backlog leaves more cards for the pause. Up and to the left is better.",
        ),
        section(
            "Time against memory",
            memory(rows),
            "The remembered sets after the final drain. Down and to the left is better.",
        ),
        section(
            "Where stores leave the barrier",
            exits(rows),
            "Counted in an untimed pass. Only a store that marks its card makes work for refinement.",
        ),
        section("Other sweeps", sweeps(rows, &others), "Throughput as one setting varies."),
    ];
    sections.retain(|section| !section.charts.is_empty());
    sections
}

fn filed(panel: &Panel, chart: Chart) -> (String, Chart) {
    let workload = group::describe_fixed(&panel.rows, &["workload"]);
    (if workload.is_empty() { "All workloads".into() } else { workload }, chart)
}

/// Everything that competes in one chart, or the barriers alone if that is too many.
fn rankings<'a>(rows: &[&'a Row]) -> Vec<Ranking<'a>> {
    let rankings = ranking::by_load(rows);
    let is_crowded = |ranking: &Ranking| {
        ranking.panel.rows.len() > MOST_BARS && group::varies(&ranking.contenders(), "barrier")
    };
    match rankings.iter().any(is_crowded) {
        true => ranking::among(rows, &["barrier", "defer_young", "file"]),
        false => rankings,
    }
}

fn times(rows: &[&Row]) -> Charts {
    let mut charts = Vec::new();
    for ranking in rankings(rows) {
        let contenders = ranking.contenders();
        let mut caption = ranking.panel.caption(&ranking.naming);
        if ranking.panel.rows.iter().any(|row| fields::is_fast_path_only(row)) {
            let note = "† Fast path only: every card was left to the final drain.";
            caption.notes.push(Note::Plain(note.into()));
        }
        let bars: Vec<_> =
            ranking.panel.rows.iter().map(|r| bar(&ranking, r, &contenders)).collect();
        for bars in bars.chunks(MOST_BARS) {
            let chart = bars::with_intervals(&caption, fields::title(WALL_TIME), bars);
            charts.push(filed(&ranking.panel, chart));
            caption.title = ranking.panel.title() + ", continued";
        }
    }
    charts
}

fn bar(ranking: &Ranking, row: &Row, contenders: &[&Row]) -> Bar {
    let remark = match contenders {
        _ if row.is_floor() => "floor".to_owned(),
        _ if row.time().is_none() => "no time".to_owned(),
        [] | [_] => String::new(),
        [best, ..] if std::ptr::eq(*best, row) => "baseline".to_owned(),
        [best, ..] => match gap(row, best) {
            Gap::Clear(ratio) => ratio,
            Gap::Unclear => "no clear difference".to_owned(),
            Gap::TooFewRounds => "too few rounds".to_owned(),
        },
    };
    Bar {
        name: ranking.name(row) + if fields::is_fast_path_only(row) { " †" } else { "" },
        estimate: row.time().and(estimate(row, WALL_TIME)),
        fill: if row.is_floor() { Style::FLOOR.fill } else { Fill::PLAIN },
        remark: fields::loss(row).map_or(Note::Plain(remark), Note::Alarm),
    }
}

/// The numeric settings that were varied in their own right. The backlog has its own section.
fn swept_settings(rows: &[&Row]) -> Vec<&'static str> {
    let mut swept = group::telling_apart(rows, &["machine"], &SETTINGS);
    swept.retain(|setting| !["backlog", "seed"].contains(setting));
    swept.retain(|setting| rows.iter().any(|row| row.number(setting).is_some()));
    swept
}

/// Draws the panels in which some series has several values of `setting`.
fn draw_varying(rows: &[&Row], recipe: &Recipe, setting: &str) -> Charts {
    let is_curve = |series: &Vec<&Row>| group::varies(series, setting);
    let has_curve =
        |panel: &&Panel| group::by(&panel.rows, &[recipe.legend.field]).iter().any(is_curve);
    let panels = recipe.panels(rows);
    panels.iter().filter(has_curve).map(|panel| filed(panel, recipe.draw(panel))).collect()
}

fn sweeps(rows: &[&Row], settings: &[&str]) -> Charts {
    // The floor's throughput would flatten every other line.
    let contenders = group::matching(rows, |row| !row.is_floor());
    let sweep = |&x: &&str| {
        let legend =
            if x == "shards" { Legend::new(rows, "remset") } else { Legend::choose(rows, x) };
        draw_varying(
            &contenders,
            &Recipe { x, y: "stores_per_sec", legend: &legend, along: &[] },
            x,
        )
    };
    settings.iter().flat_map(sweep).collect()
}

fn backlogs(rows: &[&Row]) -> Charts {
    let legend = Legend::choose(rows, "");
    let contenders = group::matching(rows, |row| !row.is_floor());
    // Without collections, the final drain is the only pause.
    let collects = |row: &Row| row.number("pause_ms").is_some();
    let against = |(x, wanted): (&str, bool)| {
        let rows = group::matching(&contenders, |row| collects(row) == wanted || row.lost() > 0);
        let recipe = Recipe { x, y: "stores_per_sec", legend: &legend, along: &["backlog"] };
        draw_varying(&rows, &recipe, "backlog")
    };
    [("drain_ms", false), ("pause_ms", true)].into_iter().flat_map(against).collect()
}

fn memory(rows: &[&Row]) -> Charts {
    let legend = Legend::new(rows, "remset");
    let along = &["shards", "remset_budget"];
    let recipe = Recipe { x: "remset_bytes", y: WALL_TIME, legend: &legend, along };
    let with_sets = group::matching(rows, |row| !row.is_floor() && fields::applies(row, "remset"));
    let panels = recipe.panels(&with_sets);
    let comparisons = panels.iter().filter(|panel| panel.rows.len() > 1);
    comparisons.map(|panel| filed(panel, recipe.draw(panel))).collect()
}

fn latencies(rows: &[&Row]) -> Charts {
    let legend = Legend::choose(rows, "");
    let mut charts = Vec::new();
    for (histogram, title) in HISTOGRAMS {
        let rows = group::matching(rows, |row| !percentiles(row, histogram).is_empty());
        for panel in panel::split(&rows, &[legend.field]) {
            let series =
                panel.rows.iter().map(|row| legend.series(row, percentiles(row, histogram)));
            let series: Vec<_> = series.collect();
            let heights: Vec<_> = series.iter().flat_map(|one| &one.points).map(|p| p.y).collect();
            let x = Axis::of_names("Percentile".into(), PERCENTILES.map(|p| p.1.into()).into());
            let plot =
                Plot { x, y: Axis::fitting(title.into(), &heights), mark: Mark::Lines, series };
            charts.push(filed(&panel, plot.draw(&panel.caption(&[legend.field]))));
        }
    }
    charts
}

fn percentiles(row: &Row, histogram: &str) -> Vec<Point> {
    let histogram = row.get(histogram);
    if histogram["count"] == 0 || row.lost() > 0 {
        return Vec::new();
    }
    let point = |(index, (key, name)): (usize, (&str, &str))| {
        let value = histogram[key].as_f64()?;
        let tip = format!("{name}: {} ns", text::number(value));
        let y = Estimate { value, interval: None };
        Some(Point { x: Some(index as f64), y, label: String::new(), tip })
    };
    PERCENTILES.into_iter().enumerate().filter_map(point).collect()
}

fn exits(rows: &[&Row]) -> Charts {
    let counted = group::matching(rows, |row| row.get("exits").is_object() && row.lost() == 0);
    let mut charts = Vec::new();
    for ranking in rankings(&counted) {
        let percentages =
            |row: &Row| EXITS.map(|(field, _)| 100.0 * row.number(field).unwrap_or(0.0));
        let bars =
            ranking.panel.rows.iter().map(|row| (ranking.name(row), percentages(row).into()));
        let caption = ranking.panel.caption(&ranking.naming);
        for bars in Vec::from_iter(bars).chunks(MOST_BARS) {
            let chart =
                bars::stacked(&caption, "Stores (%)".into(), &EXITS.map(|exit| exit.1), bars);
            charts.push(filed(&ranking.panel, chart));
        }
    }
    charts
}
