//! The results in words.

use indexmap::{IndexMap, IndexSet};
use maud::{Markup, html};

use crate::measure::statistics::{FEWEST_SAMPLES, noise};
use crate::report::collection::{Collection, machine_name};
use crate::report::ranking::{self, Gap, Ranking, gap};
use crate::report::results::Row;
use crate::report::text::{self, counted};
use crate::report::{fields, group};

const MOST_OPEN_ITEMS: usize = 12;

/// Rounds that stray from their median by more than this are worth a caution.
const NOISY: f64 = 0.1;

pub(super) fn render(collection: &Collection) -> Markup {
    let rows = collection.rows();
    let (losses, cautions) = (losses(&rows), cautions(collection, &rows));
    let rankings = ranking::by_load(&rows);
    let findings: Vec<Markup> = rankings.iter().filter_map(finding).collect();
    html! {
        p { (scope(collection, &rows)) }
        @if !losses.is_empty() {
            div.alarm {
                p {
                    strong { (counted(losses.len(), "result", "results")) " lost or added entries." }
                    " A result whose remembered sets are wrong has no time, and is not ranked."
                }
                (list(&losses))
            }
        }
        @if !cautions.is_empty() { div.caution { (list(&cautions)) } }
        @if findings.len() > MOST_OPEN_ITEMS { p { (tally(&rankings)) } }
        (list(&findings))
    }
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
    let count = |setting, one, many| counted(group::examples(rows, setting).len(), one, many);
    let machines: IndexSet<String> = collection.files.iter().filter_map(machine_name).collect();
    let place = match Vec::from_iter(machines).join(" and ") {
        names if names.is_empty() => names,
        names => format!(", measured on {names}"),
    };
    let clean = rows.iter().filter(|row| row.number("lost") == Some(0.0)).count();
    format!(
        "{}, for {}, {} and {}{place}. {} checked against the heap and lost no entry.",
        counted(rows.len(), "result", "results"),
        count("barrier", "barrier", "barriers"),
        count("remset", "remembered set", "remembered sets"),
        count("workload", "workload", "workloads"),
        counted(clean, "was", "were"),
    )
}

fn losses(rows: &[&Row]) -> Vec<Markup> {
    let dimensions = fields::dimensions();
    let main = ["workload", "barrier", "remset"];
    let naming = [&main[..], &group::telling_apart(rows, &main, &dimensions)].concat();
    let item =
        |row: &&Row| Some(html! { (fields::describe(row, &naming)) ": " (fields::loss(row)?) });
    rows.iter().filter(|row| row.failed()).filter_map(item).collect()
}

fn cautions(collection: &Collection, rows: &[&Row]) -> Vec<Markup> {
    let mut cautions = Vec::new();
    for file in &collection.files {
        cautions.extend(file.cautions().map(|caution| html! { (file.name) ": " (caution) }));
    }
    let mut warn_of = |concerns: fn(&[f64]) -> bool, problem: String| {
        let count = rows.iter().filter(|row| concerns(&row.times())).count();
        if count > 0 {
            cautions.push(html! { (counted(count, "result has", "results have")) " " (problem) });
        }
    };
    warn_of(
        |times| (1..FEWEST_SAMPLES).contains(&times.len()),
        format!("fewer than {FEWEST_SAMPLES} rounds, and so no interval."),
    );
    warn_of(
        |times| noise(times).is_some_and(|noise| noise > NOISY),
        format!("rounds that vary by more than {}%.", 100.0 * NOISY),
    );
    cautions
}

/// Who is fastest under one load, and how sure that is.
fn finding(ranking: &Ranking) -> Option<Markup> {
    let contenders = ranking.contenders();
    let (&best, rivals) = contenders.split_first()?;
    let name = |row: &Row| html! { em { (ranking.name(row)) } };
    let time = |row: &Row| row.time().map(text::number);
    let gaps: Vec<(&Row, Gap)> = rivals.iter().map(|&row| (row, gap(row, best))).collect();
    let tied = gaps.iter().filter(|(_, gap)| matches!(gap, Gap::Unclear));
    let tied: Vec<String> = tied.map(|(row, _)| ranking.name(row)).collect();
    let unjudged = gaps.iter().any(|(_, gap)| matches!(gap, Gap::TooFewRounds));
    let mut clear = gaps.iter().filter_map(|(row, gap)| match gap {
        Gap::Clear(ratio) => Some((*row, ratio)),
        _ => None,
    });
    let floor = ranking.panel.rows.iter().find(|row| row.is_floor()).and_then(|row| time(row));
    let uses = contenders.iter().filter_map(|&row| Some((row, row.number("use_ms")?)));
    let quickest_to_use = uses.min_by(|a, b| a.1.total_cmp(&b.1));
    let quickest_to_use = quickest_to_use.filter(|_| best.number("use_ms").is_some());
    Some(html! {
        strong { (ranking.panel.title()) ": " }
        (name(best))
        @if rivals.is_empty() { " takes " }
        @else if tied.is_empty() && !unjudged { " is fastest, at " }
        @else { " has the lowest median, " }
        (time(best)?) " ns per store"
        @if fields::is_fast_path_only(best) { " (fast path only)" }
        @if let Some(coarseness) = ranking::coarseness(best, &contenders) { " (" (coarseness) ")" }
        @if !tied.is_empty() { ", with no clear difference from " em { (text::first_few(&tied, 3)) } }
        "."
        @if let Some((next, ratio)) = clear.next() {
            " " (name(next)) " takes " (ratio) " as long"
            @if let Some((last, ratio)) = clear.next_back() { ", and " (name(last)) " " (ratio) }
            "."
        }
        @if let Some((quickest, least)) = quickest_to_use.filter(|_| ranking.compares_sets()) {
            " Its sets take " (text::number(best.number("use_ms")?)) " ms to use"
            @if quickest.identity() != best.identity() {
                ", and those of " (name(quickest)) " " (text::number(least))
            }
            "."
        }
        @if unjudged { " Some results have too few rounds to compare." }
        @if let Some(floor) = floor { " The floor, with no barrier, is " (floor) " ns." }
    })
}

/// How often each contender is clearly ahead of all its rivals.
fn tally(rankings: &[Ranking]) -> String {
    let mut wins: IndexMap<String, usize> = IndexMap::new();
    let mut contests = 0;
    for ranking in rankings {
        let contenders = ranking.contenders();
        let [best, rivals @ ..] = &contenders[..] else { continue };
        contests += usize::from(!rivals.is_empty());
        if !rivals.is_empty() && rivals.iter().all(|row| matches!(gap(row, best), Gap::Clear(_))) {
            *wins.entry(ranking.name(best)).or_default() += 1;
        }
    }
    wins.sort_by(|_, a, _, b| b.cmp(a));
    let decided: usize = wins.values().sum();
    let winners: Vec<String> = wins.iter().map(|(name, wins)| format!("{name} ({wins})")).collect();
    let winners =
        if decided > 0 { format!(": {}", text::first_few(&winners, 6)) } else { "".into() };
    format!("There is a clear winner in {decided} of {contests} comparisons{winners}.")
}
