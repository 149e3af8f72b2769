//! The rows of several files that have all the same settings.

use maud::{Markup, html};

use crate::report::diff::{Diff, HEADINGS};
use crate::report::results::ResultFile;

pub(super) fn render(files: &[ResultFile]) -> Markup {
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
        @for diff in &diffs { (table(diff)) }
    }
}

fn table(diff: &Diff) -> Markup {
    let lines = diff.lines();
    let is_figure = |column: usize| (1..HEADINGS.len() - 1).contains(&column);
    let [unit, _, _, rest @ ..] = HEADINGS;
    let headings = [unit, &diff.old.name, &diff.new.name].into_iter().chain(rest);
    html! {
        details open[lines.len() <= super::MOST_OPEN_ROWS] {
            summary { (diff.new.name) " against " (diff.old.name) }
            @if let Some(warning) = diff.machine_warning() { p.caution { "Warning: " (warning) "." } }
            div.scroll { table {
                thead { tr { @for (at, heading) in headings.enumerate() { th.n[is_figure(at)] { (heading) } } } }
                tbody {
                    @for line in &lines {
                        tr { @for (at, cell) in line.iter().enumerate() { td.n[is_figure(at)] { (cell) } } }
                    }
                }
            } }
        }
    }
}
