//! The speed-ups of `run --scaling`, as tables: measured, forecast, and at the ceiling.

use itertools::Itertools;

use super::results::Row;
use super::table::Column;
use super::{fields, group, panel, text};

pub(super) const WORKERS: &str = "workers";
pub(super) const MEASURED: &str = "measured_speed_up";
pub(super) const FORECAST: &str = "forecast_speed_up";
pub(super) const CEILING: &str = "ceiling_speed_up";

/// The settings that tell the sets of one table apart.
const SETS: [&str; 3] = ["remset", "shards", "remset_budget"];

/// The counts of workers beyond the machine's that get a column.
const SHOWN: [f64; 3] = [16.0, 64.0, 256.0];

pub(super) const EXPLANATION: &str = "Speed-ups are of the inserts alone, over one worker. A ceiling \
    follows from measurement: the busiest lock's share of the work, or the most-written cache \
    line's. A forecast comes from a model, which leaves out memory bandwidth and NUMA.";

/// The sets that were given one load's batches.
pub(super) struct Study {
    pub title: String,
    pub columns: Vec<Column>,
    /// Why some have no forecast.
    pub notes: Vec<String>,
}

pub(super) fn studies(points: &[&Row]) -> Vec<Study> {
    let panels = panel::split(points, &[&SETS[..], &[WORKERS]].concat());
    panels.iter().map(|panel| study(&panel.title(), &panel.rows)).collect()
}

fn study(title: &str, points: &[&Row]) -> Study {
    let naming = [&["remset"][..], &group::telling_apart(points, &["remset"], &SETS)].concat();
    let sets = group::by(points, &naming);
    let name = |set: &[&Row]| fields::describe(set[0], &naming);
    let mut columns = Vec::new();
    let mut add = |title: String, numeric, cell: &dyn Fn(&[&Row]) -> Option<String>| {
        let cells = sets.iter().map(|set| cell(set).unwrap_or("–".to_owned())).collect();
        columns.push(Column { title, numeric, cells });
    };
    add(String::new(), false, &|set| Some(name(set)));
    add("ms on\n1 worker".into(), true, &|set| set[0].number("one_worker_ms").map(text::number));

    let counts = group::by(points, &[WORKERS]);
    let counts =
        counts.iter().filter_map(|at| Some((at[0].number(WORKERS)?, at[0].number(MEASURED))));
    let counts = counts.filter(|&(workers, _)| workers > 1.0).collect_vec();
    let mut wanted = Vec::new();
    for &(workers, measured) in &counts {
        wanted.extend(measured.map(|_| ("measured", MEASURED, workers)));
        if measured.is_some() || SHOWN.contains(&workers) {
            wanted.push(("forecast", FORECAST, workers));
        }
    }
    wanted.extend(counts.last().map(|&(workers, _)| ("ceiling", CEILING, workers)));
    for (kind, field, workers) in wanted {
        add(format!("{kind}\nfor {workers}"), true, &|set| {
            let point = set.iter().find(|point| point.number(WORKERS) == Some(workers))?;
            Some(format!("{}×", text::number(point.number(field)?)))
        });
    }
    for (what, field) in [("lock", "busiest_lock_share"), ("line", "busiest_line_share")] {
        let share = |set: &[&Row]| Some(format!("{:.2}%", 100.0 * set[0].number(field)?));
        add(format!("busiest\n{what}"), true, &share);
    }

    let withheld =
        sets.iter().filter_map(|set| Some((set[0].get("forecast_withheld").as_str()?, name(set))));
    let withheld = withheld.collect_vec();
    let note = |&reason: &&str| {
        let mut names = withheld.iter().filter(|it| it.0 == reason).map(|it| &it.1);
        format!(
            "Only a ceiling for {}, and no forecast: {}.",
            names.join("; "),
            text::printable(reason)
        )
    };
    let notes = withheld.iter().map(|(reason, _)| reason).unique().map(note).collect();
    Study { title: format!("{title}: speed-up by workers"), columns, notes }
}
