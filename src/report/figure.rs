//! One SVG figure, from any fields.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::collection::require_field;
use super::panel::{DEFINING, Panel};
use super::plot::{Legend, Recipe};
use super::results::Row;
use super::{chart, fields, group, text};

const MOST_PANELS: usize = 18;
const MOST_SERIES: usize = 30;

pub(crate) struct Figure {
    pub svg: String,
    /// How many rows it could not draw.
    pub left_out: usize,
}

/// Plots `y` against `x`, with a panel for each combination of the settings that are on no axis.
/// The panels of one workload share a y axis.
pub(crate) fn draw(rows: &[&Row], x: &str, y: &str, series: Option<&str>) -> Result<Figure> {
    for field in [x, y].into_iter().chain(series) {
        require_field(rows, field)?;
    }
    ensure!(rows.iter().any(|row| row.number(y).is_some()), "--y {y} is not a number");
    let legend = match series {
        Some(field) => Legend::new(rows, field),
        None => Legend::choose(rows, x),
    };
    let (field, count) = (legend.field, legend.len());
    ensure!(
        count <= MOST_SERIES,
        "{field} has {count} values, and a figure holds {MOST_SERIES} series; select with --where"
    );
    let along = free_settings(rows, x, legend.field);
    let recipe = Recipe { x, y, legend: &legend, along: &along };
    let panels = recipe.panels(rows);
    ensure!(!panels.is_empty(), "no result has both {x} and {y}");
    if panels.len() > MOST_PANELS {
        let (count, advice) = (panels.len(), selection_advice(rows, &panels));
        bail!("these results need {count} panels, and a figure holds {MOST_PANELS}; {advice}");
    }
    let placed: Vec<&Row> = panels.iter().flat_map(|panel| &panel.rows).copied().collect();
    let draw_panel = |panel: &Panel| {
        let workloads: HashSet<_> = panel.rows.iter().map(|row| row.key("workload")).collect();
        let peers = group::matching(&placed, |row| workloads.contains(&row.key("workload")));
        recipe.draw_to_scale(panel, &peers)
    };
    let charts: Vec<_> = panels.iter().map(draw_panel).collect();
    let drawn = placed.iter().filter(|row| recipe.is_drawn(row));
    let drawn: HashSet<_> = drawn.map(|row| row.identity()).collect();
    let title = format!("{} against {}", fields::title(y), fields::title(x));
    Ok(Figure { svg: chart::document(&title, &charts), left_out: rows.len() - drawn.len() })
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
