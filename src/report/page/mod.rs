//! The report: one HTML page, with no script and nothing to fetch.

mod bar_charts;
mod forecast;
mod line_charts;
mod sections;
mod summary;

use indexmap::{IndexMap, IndexSet};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::{Chart, style};
use super::collection::Collection;
use super::results::{ResultFile, Row};
use super::table::Table;
use super::text;
use sections::Section;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// A section with more charts than this shows a few, and folds the rest away.
const MOST_OPEN_CHARTS: usize = 12;
const PREVIEW_CHARTS: usize = 4;
const MOST_FOLDS: usize = 30;
const MOST_OPEN_ROWS: usize = 60;

pub(crate) fn render(collection: &Collection) -> String {
    let rows = collection.rows();
    let sections = sections::all(&rows);
    let scaling = collection.scaling();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { "cardmark report" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                svg.patterns aria-hidden="true" { (style::hatches()) }
                h1 { "cardmark report" }
                nav {
                    @for (index, section) in sections.iter().enumerate() {
                        a href={ "#section-" (index) } { (section.title) }
                    }
                    @if !scaling.is_empty() { a href="#forecast" { (forecast::TITLE) } }
                    a href="#results" { "All results" }
                    a href="#machines" { "Machines" }
                }
                section #summary { h2 { "Summary" } (summary::render(collection)) }
                @for (index, section) in sections.iter().enumerate() {
                    section id={ "section-" (index) } { (render_section(section)) }
                }
                @if !scaling.is_empty() { section #forecast { (forecast::render(&scaling)) } }
                section #results { h2 { "All results" } (results_table(&rows)) }
                section #machines { h2 { "Machines" } (machines_table(&collection.files)) }
            }
        }
    };
    page.into_string() + "\n"
}

fn render_section(section: &Section) -> Markup {
    let mut folds: IndexMap<&str, Vec<&Chart>> = IndexMap::new();
    for (workload, chart) in &section.charts {
        folds.entry(workload).or_default().push(chart);
    }
    let mut open: Vec<&Chart> = Vec::new();
    if section.charts.len() <= MOST_OPEN_CHARTS {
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
        h2 { (section.title) }
        p { (section.explanation) }
        (grid(&open))
        @for (workload, charts) in &folds {
            details {
                summary { (workload) ": " (text::counted(charts.len(), "more chart", "more charts")) }
                (grid(charts))
            }
        }
    }
}

fn grid(charts: &[&Chart]) -> Markup {
    html! { div.charts { @for chart in charts { (chart.inline()) } } }
}

fn results_table(rows: &[&Row]) -> Markup {
    let Table { columns, fixed } = Table::new(rows);
    html! {
        @if !fixed.is_empty() { p { "Throughout: " (fixed) "." } }
        details open[rows.len() <= MOST_OPEN_ROWS] {
            summary { (text::counted(rows.len(), "result", "results")) }
            div.scroll { table {
                thead { tr { @for column in &columns { th.n[column.numeric] { (column.title) } } } }
                tbody {
                    @for (index, row) in rows.iter().enumerate() {
                        tr.lost[row.failed()] {
                            @for column in &columns { td.n[column.numeric] { (column.cells[index]) } }
                        }
                    }
                }
            } }
        }
    }
}

fn machines_table(files: &[ResultFile]) -> Markup {
    let keys: IndexSet<&String> = files.iter().flat_map(|file| file.machine.keys()).collect();
    html! {
        @if keys.is_empty() {
            p { "The result files do not describe their machines." }
        } @else {
            div.scroll { table {
                thead { tr { th { "File" } @for file in files { th { (file.name) } } } }
                @for key in keys {
                    tr {
                        th { (key) }
                        @for file in files {
                            td { (file.machine.get(key).map(text::plain).unwrap_or_default()) }
                        }
                    }
                }
            } }
        }
    }
}
