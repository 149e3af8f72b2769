//! The first screen: what to choose and why, the chart that shows it, and reasons for doubt.

use indexmap::IndexSet;
use itertools::Itertools;
use maud::{Markup, html};

use super::bar_charts;
use super::charted::Charted;
use crate::report::answer::{self, Answer};
use crate::report::briefing::Briefing;
use crate::report::chart::{Chart, sheet};
use crate::report::collection::{Collection, machine_name};
use crate::report::panel::Panel;
use crate::report::ranking::Subject;
use crate::report::recipe::Recipe;
use crate::report::results::Row;
use crate::report::trade_off::TradeOff;
use crate::report::{cautions, fields, group};
use crate::support::text::{self, counted};

const MOST_OPEN_ITEMS: usize = 6;
const MOST_OPEN_ANSWERS: usize = 8;

pub(super) fn render(collection: &Collection, answers: &[Answer], charted: &Charted) -> Markup {
    let rows = collection.rows();
    let losses = losses(&rows);
    let mut cautions = cautions::of_page(&collection.files.iter().collect_vec(), &rows);
    cautions.extend(charted.caution(rows.len()));
    let briefing = collection.files.iter().exactly_one().ok().and_then(Briefing::of);
    html! {
        @if !losses.is_empty() {
            div.alarm {
                p {
                    strong { (counted(losses.len(), "result", "results")) " lost or added entries." }
                    " A result whose remembered sets are wrong has no time, and is not ranked."
                }
                (list(&losses))
            }
        }
        @if let Some(briefing) = &briefing { div.briefing { (briefing.html()) } }
        @match answers {
            _ if briefing.as_ref().is_some_and(|briefing| briefing.is_final) => {},
            [] => h2.headline { "There is nothing to choose: no load has two rivals." },
            [answer] => (in_full(answer, charted)),
            _ => (in_brief(answers, charted)),
        }
        @if !cautions.is_empty() {
            div.caution { ul { @for caution in &cautions { li { "Warning: " (caution.trim_end_matches('.')) "." } } } }
        }
        p.aside { (scope(collection, &rows)) }
    }
}

/// Every load's answer with its reasons and its chart, where the first screen has only headlines.
pub(super) fn each_load(answers: &[Answer], charted: &Charted) -> Markup {
    let (open, folded) = answers.split_at(answers.len().min(MOST_OPEN_ANSWERS));
    let all = |answers: &[Answer]| html! { @for answer in answers { (in_full(answer, charted)) } };
    html! {
        (all(open))
        @if !folded.is_empty() {
            details { summary { (counted(folded.len(), "more load", "more loads")) } (all(folded)) }
        }
    }
}

fn in_full(answer: &Answer, charted: &Charted) -> Markup {
    let headline = html! { p.aside { (answer.title) } h2.headline { (answer.verdict.headline) } };
    let reasons = html! { ul { @for reason in &answer.reasons { li { (reason) } } } };
    beside(headline, chart(answer, charted), reasons)
}

fn in_brief(answers: &[Answer], charted: &Charted) -> Markup {
    let item = |answer: &Answer| html! { strong { (answer.title) ": " } (answer.brief) };
    let headline = html! { h2.headline { (answer::overall(answers)) } };
    // A load that gets past the fast path has the most to show.
    let marks = |answer: &&Answer| !answer.rows.iter().any(|row| row.is_fast_path_only());
    let chart = answers.iter().filter(marks).chain(answers).find_map(|it| chart(it, charted));
    beside(headline, chart, list(&answers.iter().map(item).collect_vec()))
}

/// On a phone they follow each other, so that the chart is still on the first screen.
fn beside(headline: Markup, chart: Option<Chart>, reasons: Markup) -> Markup {
    html! {
        div.answer {
            div { (headline) }
            @if let Some(chart) = chart { (chart.inline()) }
            div { (reasons) }
        }
    }
}

fn chart(answer: &Answer, charted: &Charted) -> Option<Chart> {
    answer.rows.iter().all(|row| charted.holds(row)).then_some(())?;
    let kind = match answer.subject {
        Subject::Barriers => TradeOff::Pause,
        Subject::Sets => TradeOff::Memory,
        Subject::Latency => return bar_charts::times(&answer.rows).pop().map(|(_, chart)| chart),
    };
    let recipe = Recipe::trade_off(&charted.rows, kind, kind.cost(&answer.rows));
    sheet::each_alone(vec![recipe.plot(&Panel::of(&answer.rows))?]).pop()
}

fn list(items: &[Markup]) -> Markup {
    let (open, folded) = items.split_at(items.len().min(MOST_OPEN_ITEMS));
    let bullets = |items: &[Markup]| html! { ul { @for item in items { li { (item) } } } };
    html! {
        (bullets(open))
        @if !folded.is_empty() { details { summary { (folded.len()) " more" } (bullets(folded)) } }
    }
}

fn scope(collection: &Collection, rows: &[&Row]) -> String {
    let kinds = [
        ("barrier", "barrier", "barriers"),
        ("remset", "remembered set", "remembered sets"),
        ("workload", "workload", "workloads"),
    ];
    let counts = kinds.into_iter().filter_map(|(setting, one, many)| {
        let count = group::examples(rows, setting).len();
        (count > 0).then(|| counted(count, one, many))
    });
    let machines: IndexSet<String> = collection.files.iter().filter_map(machine_name).collect();
    let place = match Vec::from_iter(machines).join(" and ") {
        names if names.is_empty() => names,
        names => format!(", measured on {names}"),
    };
    let clean = rows.iter().filter(|row| row.number("lost") == Some(0.0)).count();
    format!(
        "{}, for {}{place}. {} checked against the heap and lost no entry. Figures are medians, \
         with 95% intervals in brackets.",
        counted(rows.len(), "result", "results"),
        text::listed(&counts.collect_vec(), "and", kinds.len()),
        counted(clean, "was", "were"),
    )
}

fn losses(rows: &[&Row]) -> Vec<Markup> {
    let dimensions = fields::dimensions();
    let main = ["workload", "barrier", "remset"];
    let naming = [&main[..], &group::telling_apart(rows, &main, &dimensions)].concat();
    let item = |row: &&Row| Some(html! { (row.describe(&naming)) ": " (row.loss()?) });
    rows.iter().filter(|row| row.failed()).filter_map(item).collect()
}
