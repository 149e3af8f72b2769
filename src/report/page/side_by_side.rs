//! The rows of several files that have all the same settings.

use maud::{Markup, html};

use crate::report::diff::Diff;
use crate::report::results::ResultFile;
use crate::support::text;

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
    let (old, new) = (text::printable(&diff.old.name), text::printable(&diff.new.name));
    html! {
        details open[diff.matched() <= super::MOST_OPEN_ROWS] {
            summary { (new) " against " (old) }
            @for warning in diff.disparities() { p.caution { "Warning: " (warning) "." } }
            (diff.table(&old, &new).html(|_| false))
        }
    }
}
