//! Sets charts in a grid, and folds most of a long run of them away by workload.

use indexmap::IndexMap;
use maud::{Markup, html};

use crate::report::chart::Chart;
use crate::report::group;
use crate::report::panel::Panel;
use crate::support::text;

/// Of more charts than this, a few are shown and the rest folded away.
const MOST_OPEN_CHARTS: usize = 12;
const PREVIEW_CHARTS: usize = 4;
const MOST_FOLDS: usize = 30;

/// Each chart, with the workload that it can be folded away under.
pub(super) type Charts = Vec<(String, Chart)>;

pub(super) fn filed(panel: &Panel, chart: Chart) -> (String, Chart) {
    let workload = group::describe_fixed(&panel.rows, &["workload"]);
    (if workload.is_empty() { "All workloads".into() } else { workload }, chart)
}

pub(super) fn render(all: &Charts) -> Markup {
    let mut folds: IndexMap<&str, Vec<&Chart>> = IndexMap::new();
    for (workload, chart) in all {
        folds.entry(workload).or_default().push(chart);
    }
    let mut open: Vec<&Chart> = Vec::new();
    if all.len() <= MOST_OPEN_CHARTS {
        open.extend(folds.drain(..).flat_map(|(_, charts)| charts));
    } else {
        let each = (PREVIEW_CHARTS / folds.len()).max(1);
        for charts in folds.values_mut().take(PREVIEW_CHARTS) {
            open.extend(charts.drain(..each.min(charts.len())));
        }
        folds.retain(|_, charts| !charts.is_empty());
    }
    if folds.len() > MOST_FOLDS {
        folds = IndexMap::from([("All workloads", folds.into_values().flatten().collect())]);
    }
    html! {
        (grid(&open))
        @for (workload, charts) in &folds {
            details {
                summary { (workload) ": " (text::counted(charts.len(), "more chart", "more charts")) }
                (grid(charts))
            }
        }
    }
}

pub(super) fn grid(charts: &[&Chart]) -> Markup {
    html! { div.charts { @for chart in charts { (chart.inline()) } } }
}
