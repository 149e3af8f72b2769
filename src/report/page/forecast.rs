//! The page's section on more cores than were measured.

use maud::{Markup, html};

use super::line_charts::together;
use super::render_section;
use super::sections::Section;
use crate::report::plot::{Legend, Recipe};
use crate::report::results::Row;
use crate::report::scaling::{self, CEILING, FORECAST, Study, WORKERS};

pub(super) const TITLE: &str = "Forecast for more cores";

pub(super) fn render(points: &[&Row]) -> Markup {
    let legend = Legend::new(points, "remset");
    let mut charts = Vec::new();
    for y in [FORECAST, CEILING] {
        let recipe = Recipe { x: WORKERS, y, legend: &legend, along: &[] };
        let plots = recipe.panels(points).into_iter().map(|panel| (recipe.plot(&panel), panel));
        charts.extend(together(plots.collect()));
    }
    charts.sort_by(|a, b| a.0.cmp(&b.0));
    html! {
        (render_section(&Section { title: TITLE, explanation: scaling::EXPLANATION, charts }))
        @for study in scaling::studies(points) { (table(&study)) }
    }
}

fn table(Study { title, columns, notes }: &Study) -> Markup {
    html! {
        h3 { (title) }
        div.scroll { table {
            thead { tr { @for column in columns { th.n[column.numeric] { (column.title) } } } }
            tbody {
                @for index in 0..columns[0].cells.len() {
                    tr { @for column in columns { td.n[column.numeric] { (column.cells[index]) } } }
                }
            }
        } }
        @for note in notes { p { (note) } }
    }
}
