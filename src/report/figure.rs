//! One figure for a paper: any field against any other, or a trade-off.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::baseline::Baseline;
use super::chart::axis::Axis;
use super::chart::plot::{Plot, Point};
use super::chart::sheet::{self, Sheet, Size};
use super::chart::{Caption, Chart, Note};
use super::collection::{field_name, require_field};
use super::fields::{PAUSE_GOAL, WALL_TIME};
use super::panel::{DEFINING, Panel};
use super::recipe::Recipe;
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

// What the user asked for. The rest is chosen to suit the rows.
#[derive(clap::Args, Default, PartialEq)]
pub(crate) struct Request {
    /// Draw a trade-off and its frontier, for each load [default: pause, if the goal was swept]
    #[arg(long, value_name = "KIND", conflicts_with_all = ["x", "series"])]
    trade_off: Option<TradeOff>,
    /// The field across, such as shards or remset_bytes [default: workload]
    #[arg(long, value_name = "FIELD", value_parser = field)]
    x: Option<String>,
    /// The field upwards, such as latency.operation_ns.p99 [default: wall_ns_per_store]
    #[arg(long, value_name = "FIELD", value_parser = field)]
    y: Option<String>,
    /// The field whose values each get a line or a colour [default: barrier or remset]
    #[arg(long, value_name = "FIELD", value_parser = field)]
    series: Option<String>,
    /// Divide each result by this barrier's or set's, of the same run and load
    #[arg(long, value_name = "NAME")]
    relative_to: Option<String>,
    /// Use a logarithmic scale upwards
    #[arg(long)]
    log: bool,
    /// The size in pixels, or in mm, cm, in or pt, as in 85x60mm [default: one column of a paper]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// The words above the figure; "" for none
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// The title of the axis across
    #[arg(long, value_name = "TEXT")]
    x_label: Option<String>,
    /// The title of the axis upwards
    #[arg(long, value_name = "TEXT")]
    y_label: Option<String>,
}

fn field(name: &str) -> Result<String> {
    Ok(field_name(name))
}

pub(crate) struct Figure {
    pub chart: Chart,
    pub warnings: Vec<String>,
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
    let is_off_scale = |row: &Row| request.log && row.number(y).is_some_and(|it| it <= 0.0);
    let rows = group::matching(all, |row| !is_off_scale(row));
    ensure!(!rows.is_empty(), "--log needs values above zero, and {y} has none");

    let mut recipe = match kind {
        Some(kind) => Recipe::trade_off(&rows, kind, y),
        None => {
            let x = request.x.as_deref().unwrap_or("workload");
            let series = request.series.as_deref().unwrap_or_else(|| usual_series(&rows, x));
            Recipe::new(&rows, [x, y, series], &free_settings(&rows, x, series))
        }
    };
    let (x, panels) = (recipe.x, recipe.panels(&rows));
    check_counts(&rows, &recipe, &panels)?;
    let candidates = Baseline::candidates(&rows, &recipe.axes());
    recipe.baseline = match &request.relative_to {
        Some(name) => Some(Baseline::find("--relative-to", name, &candidates)?),
        None if x == "workload" && request.y.is_none() => {
            usual_baseline(&rows, candidates, &recipe.axes(), &panels)
        }
        None => None,
    };
    let (mut plots, mut drawn) = (Vec::new(), HashSet::new());
    for panel in panels {
        // A frontier over ratios to several rows would put a dearer row below a cheaper one.
        if let Some(curve) = recipe.baseline.as_ref().filter(|_| kind.is_some()) {
            ensure!(
                group::without_floors(&curve.rows(&panel.rows)).len() < 2,
                "--relative-to {} has several results in one panel, and a trade-off needs one; \
                 name a rival that has one, or select with --where",
                curve.name
            );
        }
        let Some(mut plot) = recipe.plot(&panel) else { continue };
        if recipe.baseline.is_some() && x == "workload" {
            add_means(&mut plot);
        }
        drawn.extend(recipe.heights(&panel).into_keys());
        drawn.extend(panel.rows.iter().filter(|row| row.failed()).map(|row| row.identity()));
        plots.push((panel, plot));
    }
    let lacking = match &recipe.baseline {
        Some(it) => format!("no {x}, no {y}, or no one row of {} in their run and load", it.name),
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

    let sheet = finish(plots, &recipe, request);
    let chart = request.size.map_or_else(|| sheet.for_paper(), |size| sheet.sized(size));
    if chart.smallest_text() < SMALLEST_LEGIBLE {
        warnings.push(format!(
            "text is as small as {:.1} pt; give a larger --size, or select fewer results",
            chart.smallest_text()
        ));
    }
    Ok(Figure { chart, warnings })
}

/// The barrier or the set, whichever varies and is not already across.
fn usual_series(rows: &[&Row], x: &str) -> &'static str {
    let contenders = group::without_floors(rows);
    let mut fields = ["barrier", "remset", "workload"].into_iter().filter(|field| *field != x);
    let fallback = if x == "barrier" { "workload" } else { "barrier" };
    fields.find(|field| group::varies(&contenders, field)).unwrap_or(fallback)
}

/// If the workloads' costs are very different: the run's own baseline, or else the first rival, so
/// long as every row can be divided by it.
fn usual_baseline(
    rows: &[&Row],
    mut candidates: Vec<Baseline>,
    axes: &[&str],
    panels: &[Panel],
) -> Option<Baseline> {
    let dearest = |rows: Vec<&Row>| rows.iter().filter_map(|row| row.time()).reduce(f64::max);
    let costs = group::by(rows, &["workload"]).into_iter().filter_map(dearest);
    let (least, most) = costs.minmax().into_option()?;
    if most < VERY_DIFFERENT * least || candidates.len() < 2 {
        return None;
    }
    candidates.retain(|baseline| {
        panels.iter().all(|Panel { rows, .. }| {
            let partners = baseline.partners(rows, axes);
            let base = |row: &Row| partners.get(&row.identity()).and_then(|base| base.time());
            rows.iter().all(|row| row.failed() || base(row) > Some(0.0))
        })
    });
    let own = rows.iter().find_map(|row| row.get("baseline.name").as_str());
    candidates.into_iter().min_by_key(|it| (own != Some(&it.name), it.rows(rows)[0].is_floor()))
}

/// Adds a last name across, with the geometric mean of each series that has all the others.
fn add_means(plot: &mut Plot) {
    let Some(names @ [_, _, ..]) = plot.x.names() else { return };
    let (count, names) = (names.len(), [names, &["geometric mean".to_owned()]].concat());
    let mut partial = Vec::new();
    for series in &mut plot.series {
        let logarithms = series.points.iter().map(|point| point.y.value.ln());
        let mean = (logarithms.sum::<f64>() / count as f64).exp();
        if series.points.len() < count || !mean.is_normal() {
            partial.push(series.name.clone());
            continue;
        }
        series.points.push(Point {
            x: Some(count as f64),
            y: mean.into(),
            label: String::new(),
            tip: format!("{}, geometric mean: {}×", series.name, text::number(mean)),
            miss: series.points.iter().find_map(|point| point.miss),
        });
    }
    if partial.len() < plot.series.len() {
        plot.x = Axis::of_names(fields::title("workload"), names);
    }
    if !partial.is_empty() {
        let names = text::first_few(&partial, 6);
        plot.caption.notes.push(Note::Plain(format!("No mean, for want of a workload: {names}.")));
    }
}

fn check_counts(rows: &[&Row], recipe: &Recipe, panels: &[Panel]) -> Result<()> {
    let (field, count) = (recipe.series, recipe.series_count());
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
fn finish(mut plots: Vec<(Panel, Plot)>, recipe: &Recipe, request: &Request) -> Sheet {
    let mut peers: HashMap<BTreeSet<String>, Vec<&mut Axis>> = HashMap::new();
    for (panel, plot) in &mut plots {
        let rows = panel.rows.iter().filter(|_| recipe.baseline.is_none());
        peers.entry(rows.map(|row| row.show("workload")).collect()).or_default().push(&mut plot.y);
    }
    peers.into_values().for_each(|axes| Axis::share_range(axes.into_iter()));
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
        plot.y = plot.y.logarithmic_if(request.log);
        for (axis, label) in [(&mut plot.x, &request.x_label), (&mut plot.y, &request.y_label)] {
            label.iter().for_each(|label| axis.label(&text::printable(label)));
        }
        plot
    };
    let mut plots = plots.into_iter().map(dress).collect_vec();
    sheet::align(&mut plots);
    let name = match &request.title {
        Some(_) if !caption.title.is_empty() => caption.title.clone(),
        _ => format!("{} against {}", fields::quantity(recipe.y), fields::quantity(recipe.x)),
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
