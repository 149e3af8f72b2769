//! One figure for a paper: any field against any other, or a trade-off.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::chart::axis::Axis;
use super::chart::sheet::{self, Sheet};
use super::chart::xy::Plot;
use super::chart::{Caption, Note};
pub(crate) use super::chart::{Chart, sheet::Size};
use super::collection::require_field;
use super::fields::{PAUSE_GOAL, WALL_TIME};
use super::panel::{DEFINING, Panel};
use super::plot::{Heights, Legend, Recipe};
use super::relative::{self, Baseline};
use super::results::Row;
use super::trade_off::TradeOff;
use super::{fields, group};
use crate::support::text;

const MOST_PANELS: usize = 18;
const MOST_SERIES: usize = 30;
const MOST_MARKS: usize = 2_000;

/// Workloads whose costs differ by this factor are drawn relative to a baseline.
const VERY_DIFFERENT: f64 = 4.0;

/// In points.
const SMALLEST_LEGIBLE: f64 = 6.0;

/// What the user asked for. The rest is chosen to suit the rows.
pub(crate) struct Request {
    pub trade_off: Option<TradeOff>,
    pub x: Option<String>,
    pub y: Option<String>,
    pub series: Option<String>,
    pub relative_to: Option<String>,
    pub logarithmic: bool,
    pub size: Option<Size>,
    pub title: Option<String>,
    pub x_label: Option<String>,
    pub y_label: Option<String>,
}

pub(crate) struct Figure {
    pub chart: Chart,
    pub warnings: Vec<String>,
}

/// A figure's plots, before they are given their scales and words.
struct Draft<'a> {
    plots: Vec<(Panel<'a>, Plot)>,
    /// Its fields across and upwards.
    axes: [&'a str; 2],
    baseline: Option<Baseline<'a>>,
}

pub(crate) fn draw(all: &[&Row], request: &Request) -> Result<Figure> {
    let named = [&request.x, &request.y, &request.series];
    for field in named.into_iter().flatten() {
        require_field(all, field)?;
    }
    let sweeps_goal = named.iter().all(|it| it.is_none()) && group::varies(all, PAUSE_GOAL);
    let kind = request.trade_off.or(sweeps_goal.then_some(TradeOff::Pause));
    let y = request.y.as_deref().unwrap_or(kind.map_or(WALL_TIME, |kind| kind.cost(all)));
    require_field(all, y)?;
    ensure!(
        all.iter().any(|row| row.number(y).is_some()),
        "--y {y} is not a number, or is a percentile of too few samples"
    );
    let is_off_scale = |row: &Row| request.logarithmic && row.number(y).is_some_and(|it| it <= 0.0);
    let rows = group::matching(all, |row| !is_off_scale(row));
    ensure!(!rows.is_empty(), "--log needs values above zero, and {y} has none");

    let draft = match kind {
        Some(kind) => trade_offs(&rows, kind, y, request)?,
        None => fields_against(&rows, y, request)?,
    };
    let (x, heights) = (draft.axes[0], Heights { field: y, baseline: draft.baseline.as_ref() });
    let drawn = draft.plots.iter().flat_map(|(panel, _)| {
        panel.rows.iter().filter(|row| row.failed() || heights.of(row, &panel.rows).is_some())
    });
    let drawn: HashSet<_> = drawn.map(|row| row.identity()).collect();
    let lacking = match &draft.baseline {
        Some(it) => format!("no {x}, no {y}, or no one row of {} in their run and load", it.name()),
        None => format!("no {x} or no {y}"),
    };
    ensure!(!drawn.is_empty(), "nothing to draw: all the results have {lacking}");
    let left_out = [
        (rows.len() - drawn.len(), lacking),
        (all.len() - rows.len(), format!("no {y} above zero, which --log needs")),
    ];
    let warning = |(count, cause)| {
        format!("left out {} with {cause}", text::counted(count, "result", "results"))
    };
    let mut warnings = left_out.into_iter().filter(|it| it.0 > 0).map(warning).collect_vec();

    let sheet = finish(draft, request);
    let chart = request.size.map_or_else(|| sheet.for_paper(), |size| sheet.sized(size));
    if chart.smallest_text() < SMALLEST_LEGIBLE {
        warnings.push(format!(
            "text is as small as {:.1} pt; give a larger --size, or select fewer results",
            chart.smallest_text()
        ));
    }
    Ok(Figure { chart, warnings })
}

fn trade_offs<'a>(
    rows: &[&'a Row],
    kind: TradeOff,
    y: &'a str,
    request: &Request,
) -> Result<Draft<'a>> {
    let (legend, panels) = (Legend::new(rows, kind.rivals()), kind.panels(rows));
    check_counts(rows, &legend, &panels)?;
    let name = request.relative_to.as_deref();
    let baseline = name.map(|name| Baseline::named(rows, &[kind.rivals()], name)).transpose()?;
    // A frontier over ratios to several rows would put a dearer row below a cheaper one.
    let is_curve = |it: &&Baseline| panels.iter().any(|panel| it.rows_among(&panel.rows) > 1);
    if let Some(curve) = baseline.as_ref().filter(is_curve).filter(|it| !it.is_floor()) {
        bail!(
            "--relative-to {} has several results in one panel, and a trade-off needs one; \
             name a rival that has one, or select with --where",
            curve.name()
        );
    }
    let heights = Heights { field: y, baseline: baseline.as_ref() };
    let plot = |panel: Panel<'a>| kind.plot(&panel, &legend, heights).map(|plot| (panel, plot));
    let plots = panels.into_iter().filter_map(plot).collect();
    Ok(Draft { plots, axes: [kind.price_field(rows), y], baseline })
}

/// Has a panel for each combination of the settings that are on no axis.
fn fields_against<'a>(rows: &[&'a Row], y: &'a str, request: &'a Request) -> Result<Draft<'a>> {
    let x = request.x.as_deref().unwrap_or("workload");
    let legend = match &request.series {
        Some(field) => Legend::new(rows, field),
        None => Legend::choose(rows, x),
    };
    let along = free_settings(rows, x, legend.field);
    let recipe = Recipe { x, y, legend: &legend, along: &along };
    let panels = recipe.panels(rows);
    ensure!(!panels.is_empty(), "no result has both {x} and {y}");
    check_counts(rows, &legend, &panels)?;
    let axes = if along.is_empty() { vec![legend.field, x] } else { vec![legend.field] };
    let baseline = match &request.relative_to {
        Some(name) => Some(Baseline::named(rows, &axes, name)?),
        None if x == "workload" && request.y.is_none() => usual_baseline(rows, &axes, &panels),
        None => None,
    };
    let plot = |panel: Panel<'a>| {
        let mut plot = recipe.plot_against(&panel, baseline.as_ref());
        if baseline.is_some() && x == "workload" {
            relative::add_means(&mut plot);
        }
        (!plot.series.is_empty()).then_some((panel, plot))
    };
    Ok(Draft { plots: panels.into_iter().filter_map(plot).collect(), axes: [x, y], baseline })
}

/// If the workloads' costs are very different: the run's own baseline, or else the first rival, so
/// long as every row can be divided by it.
fn usual_baseline<'a>(
    rows: &[&'a Row],
    axes: &[&'a str],
    panels: &[Panel],
) -> Option<Baseline<'a>> {
    let dearest = |rows: Vec<&Row>| rows.iter().filter_map(|row| row.time()).reduce(f64::max);
    let costs = group::by(rows, &["workload"]).into_iter().filter_map(dearest);
    let (least, most) = costs.minmax().into_option()?;
    let mut candidates = Baseline::candidates(rows, axes);
    if most < VERY_DIFFERENT * least || candidates.len() < 2 {
        return None;
    }
    let own = rows.iter().find_map(|row| row.get("baseline.name").as_str());
    candidates.sort_by_key(|it| (own != Some(&it.name()), it.is_floor()));
    candidates.into_iter().find(|baseline| {
        panels.iter().all(|Panel { rows, .. }| {
            rows.iter().all(|row| row.failed() || baseline.ratio(row, rows, WALL_TIME).is_some())
        })
    })
}

fn check_counts(rows: &[&Row], legend: &Legend, panels: &[Panel]) -> Result<()> {
    let (field, count) = (legend.field, legend.len());
    ensure!(
        count <= MOST_SERIES,
        "{field} has {count} values, and a figure holds {MOST_SERIES} series; select with --where"
    );
    let marks = panels.iter().map(|panel| panel.rows.len()).max().unwrap_or(0);
    ensure!(
        marks <= MOST_MARKS,
        "a panel would have {marks} marks, and holds {MOST_MARKS}; select with --where"
    );
    if panels.len() > MOST_PANELS {
        let (count, advice) = (panels.len(), selection_advice(rows, panels));
        bail!("these results need {count} panels, and a figure holds {MOST_PANELS}; {advice}");
    }
    Ok(())
}

/// All panels share their kinds of scale and their range across. Ratios share their range upwards,
/// and so do the panels of one workload.
fn finish(Draft { mut plots, axes: [x, y], baseline }: Draft, request: &Request) -> Sheet {
    let workloads = |panel: &Panel| match baseline {
        Some(_) => Vec::new(),
        None => {
            panel.rows.iter().map(|row| fields::show(row, "workload")).sorted().dedup().collect()
        }
    };
    for peers in plots.iter_mut().into_group_map_by(|it| workloads(&it.0)).into_values() {
        Axis::share_range(peers.into_iter().map(|(_, plot)| &mut plot.y));
    }
    Axis::share_range(plots.iter_mut().map(|(_, plot)| &mut plot.x));

    let rows = plots.iter().flat_map(|(panel, _)| &panel.rows).copied().collect_vec();
    let mut fixed = vec!["workload", "barrier", "remset", "mutators"];
    fixed.retain(|setting| !group::varies(&rows, setting));
    let throughout = group::describe_fixed(&rows, &fixed);
    let whose =
        if rows.iter().any(|row| row.is_other_system()) { "cardmark's rows" } else { "Throughout" };
    let caption = match (&request.title, &plots[..]) {
        (None, [(_, only)]) => Caption { title: only.caption.title.clone(), notes: Vec::new() },
        (title, _) => {
            let note = (!throughout.is_empty()).then(|| format!("{whose}: {throughout}."));
            let title = text::printable(title.as_deref().unwrap_or_default());
            Caption { title, notes: note.map(Note::Plain).into_iter().collect() }
        }
    };
    let is_alone = plots.len() == 1;
    let dress = |(panel, mut plot): (Panel, Plot)| {
        plot.caption.title = if is_alone { String::new() } else { panel.title_without(&fixed) };
        plot.y = plot.y.logarithmic_if(request.logarithmic);
        for (axis, label) in [(&mut plot.x, &request.x_label), (&mut plot.y, &request.y_label)] {
            label.iter().for_each(|label| axis.label(&text::printable(label)));
        }
        plot
    };
    let mut plots = plots.into_iter().map(dress).collect_vec();
    sheet::align(&mut plots);
    let quantity = |field| fields::title(field).split(" (").next().unwrap_or_default().to_owned();
    let name = match &request.title {
        Some(_) if !caption.title.is_empty() => caption.title.clone(),
        _ => format!("{} against {}", quantity(y), quantity(x)),
    };
    Sheet { name, caption, plots }
}

/// With a measured figure across, each row is a labelled point, so most settings need no panels.
fn free_settings(rows: &[&Row], x: &str, series: &str) -> Vec<&'static str> {
    let mut settings = fields::dimensions();
    if settings.contains(&x) || rows.iter().all(|row| row.number(x).is_none()) {
        return Vec::new();
    }
    settings.retain(|setting| !DEFINING.contains(setting) && *setting != series);
    settings
}

fn selection_advice(rows: &[&Row], panels: &[Panel]) -> String {
    let mut settings = fields::dimensions();
    settings.retain(|setting| panels.iter().any(|panel| panel.split_on.contains(setting)));
    if settings.is_empty() {
        return "they repeat the same settings, so select by another field with --where".into();
    }
    let choices = settings.iter().map(|setting| {
        let examples = group::examples(rows, setting);
        let values: Vec<String> =
            examples.iter().map(|row| text::plain(row.get(setting))).collect();
        format!("\n  {setting}: {}", text::first_few(&values, 12))
    });
    format!("select with --where SETTING=VALUE among:{}", choices.collect::<String>())
}
