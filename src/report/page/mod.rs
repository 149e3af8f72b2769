//! The report: one HTML page, with no script and nothing to fetch.

mod bar_charts;
mod charted;
mod folds;
mod line_charts;
mod program;
mod sections;
mod summary;

use indexmap::IndexSet;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value;

use super::collection::Collection;
use super::diff::Diff;
use super::results::{ResultFile, Row};
use super::table::Table;
use super::{answer, chart, export};
use crate::support::text;
use charted::Charted;
use sections::Part;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

const MOST_OPEN_ROWS: usize = 60;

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
            parts.push(part("Side by side", side_by_side(files)));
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
                svg.patterns aria-hidden="true" { (chart::hatches()) }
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
    let workloads: IndexSet<&Value> = rows.iter().map(|row| row.get("workload")).collect();
    let has_rows = |it: &&Value| workloads.contains(&it["workload"]);
    let programs = file.programs.iter().filter(has_rows).map(|it| Part {
        title: format!("Inside {}", text::plain(&it["workload"])),
        body: program::render(it),
    });
    programs.chain(sections::all(&rows)).collect()
}

fn folded(file: &ResultFile, charted: &Charted) -> Markup {
    html! {
        details {
            summary { (file.name) ": " (text::counted(file.rows.len(), "result", "results")) }
            @for part in parts_of(file, charted) { h3 { (part.title) } (part.body) }
        }
    }
}

/// The rows of several files that have all the same settings.
fn side_by_side(files: &[ResultFile]) -> Markup {
    let diffs = Diff::side_by_side(files);
    html! {
        p {
            "Results of different runs are never ranked together. "
            @if diffs.is_empty() {
                "No two of these files have a result with all the same settings."
            } @else {
                "These have all the same settings, and are judged as by " code { "cardmark diff" }
                ". Whatever else differed between the runs looks like a change too."
            }
        }
        @for diff in &diffs { (diff.html(MOST_OPEN_ROWS)) }
    }
}

fn results_table(rows: &[&Row]) -> Markup {
    let (table, fixed) = export::overview(rows);
    html! {
        @if !fixed.is_empty() { p { "Throughout: " (fixed) "." } }
        details open[rows.len() <= MOST_OPEN_ROWS] {
            summary { (text::counted(rows.len(), "result", "results")) }
            (table.html(&|at| rows[at].failed()))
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
    table.html(&|_| false)
}
