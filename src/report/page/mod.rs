//! The report: one HTML page, with no script and nothing to fetch.

mod bar_charts;
mod charted;
mod line_charts;
mod program;
mod sections;
mod side_by_side;
mod summary;

use indexmap::{IndexMap, IndexSet};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value;

use super::chart::{Chart, style};
use super::collection::Collection;
use super::results::{ResultFile, Row};
use super::table::Table;
use super::{answer, overview};
use crate::support::text;
use charted::Charted;
use sections::Section;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// A section with more charts than this shows a few, and folds the rest away.
const MOST_OPEN_CHARTS: usize = 12;
const PREVIEW_CHARTS: usize = 4;
const MOST_FOLDS: usize = 30;
const MOST_OPEN_ROWS: usize = 60;

/// A heading that the page's links lead to, and what stands under it.
struct Part {
    title: String,
    body: Markup,
}

pub(crate) fn render(collection: &Collection) -> String {
    let rows = collection.rows();
    let (answers, charted) = (answer::all(&rows), Charted::new(collection));
    let part = |title: &str, body| Part { title: title.to_owned(), body };
    let mut parts = Vec::new();
    if answers.len() > 1 {
        parts.push(part("Each load", summary::each_load(&answers, &charted)));
    }
    match &collection.files[..] {
        [file] => parts.extend(parts_of(file, &charted)),
        files => {
            parts.push(part("Side by side", side_by_side::render(files)));
            parts
                .push(part("Each file", html! { @for file in files { (folded(file, &charted)) } }));
        }
    }
    parts.push(part("All results", results_table(&rows)));
    parts.push(part("Machines", machines_table(&collection.files)));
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
                section #summary { (summary::render(collection, &answers, &charted)) }
                nav {
                    @for (index, part) in parts.iter().enumerate() {
                        a href={ "#section-" (index) } { (part.title) }
                    }
                }
                @for (index, part) in parts.iter().enumerate() {
                    section id={ "section-" (index) } { h2 { (part.title) } (part.body) }
                }
            }
        }
    };
    text::escaped(&page.into_string()) + "\n"
}

/// The charts of one run. No chart mixes two.
fn parts_of(file: &ResultFile, charted: &Charted) -> Vec<Part> {
    let rows = Vec::from_iter(file.rows.iter().filter(|row| charted.holds(row)));
    let part =
        |section: Section| Part { title: section.title.into(), body: render_section(&section) };
    let workloads: IndexSet<&Value> = rows.iter().map(|row| row.get("workload")).collect();
    let has_rows = |it: &&Value| workloads.contains(&it["workload"]);
    let programs = file.programs.iter().filter(has_rows).map(|it| Part {
        title: format!("Inside {}", text::plain(&it["workload"])),
        body: program::render(it),
    });
    programs.chain(sections::all(&rows).into_iter().map(part)).collect()
}

fn folded(file: &ResultFile, charted: &Charted) -> Markup {
    html! {
        details {
            summary { (file.name) ": " (text::counted(file.rows.len(), "result", "results")) }
            @for part in parts_of(file, charted) { h3 { (part.title) } (part.body) }
        }
    }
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
    let (table, fixed) = overview::table(rows);
    html! {
        @if !fixed.is_empty() { p { "Throughout: " (fixed) "." } }
        details open[rows.len() <= MOST_OPEN_ROWS] {
            summary { (text::counted(rows.len(), "result", "results")) }
            (table.html(|row| row.failed()))
        }
    }
}

fn machines_table(files: &[ResultFile]) -> Markup {
    let keys: IndexSet<&String> = files.iter().flat_map(|file| file.machine.keys()).collect();
    if keys.is_empty() {
        return html! { p { "The result files do not describe their machines." } };
    }
    let keys = Vec::from_iter(keys);
    let mut table = Table::new(&keys).words("File", |key| Some(text::printable(key)));
    for file in files {
        table = table.words(&file.name, |key| file.machine.get(*key).map(text::plain));
    }
    table.html(|_| false)
}
