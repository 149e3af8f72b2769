//! A recording, in words and as JSON.

use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use super::sites::{Caller, Line, ranked};
use super::{percent, shares};
use crate::programs::dump::summary::MAP_SIDE;
use crate::programs::recording::survey::{Interval, Mix};
use crate::programs::recording::{Counts, RootCensus, Roots, Survey};
use crate::support::text;

/// The sites, the callers of each and the intervals that a terminal gets.
const SITES: usize = 15;
const CALLERS: usize = 3;
const INTERVALS: usize = 20;

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    interval: &'a Interval,
    #[serde(flatten)]
    roots: Roots,
}

fn rows<'a>(survey: &'a Survey, roots: &RootCensus) -> Vec<Row<'a>> {
    survey
        .intervals
        .iter()
        .zip(&roots.intervals)
        .map(|(interval, &roots)| Row { interval, roots })
        .collect()
}

pub(super) fn as_json(survey: &Survey, roots: &RootCensus) -> String {
    let document = json!({
        "source": survey.header.source,
        "region_size": survey.header.region_size,
        "card": survey.header.card_size,
        "stores": survey.stores(),
        "threads": survey.threads.len(),
        "jvm": survey.closing.jvm,
        "mix": survey.mix,
        "intervals": rows(survey, roots),
        "sites": ranked(survey, roots),
        "map": survey.map(MAP_SIDE),
    });
    document.to_string()
}

pub(super) fn outline(survey: &Survey) -> String {
    format!(
        "{} from {} in {}.\nRecorded from {}, with regions of {} and cards of {}.",
        text::counted(survey.stores() as usize, "store", "stores"),
        text::counted(survey.threads.len(), "thread", "threads"),
        text::counted(survey.intervals.len(), "interval", "intervals"),
        text::printable(&survey.header.source),
        text::size(survey.header.region_size),
        text::size(survey.header.card_size),
    )
}

pub(super) fn in_words(survey: &Survey, roots: &RootCensus) -> String {
    let Mix { elided, copied, null, same_region, young_source, to_young, to_old } = survey.mix;
    let mix = [
        ("barrier dropped", elided),
        ("copied", copied),
        ("null", null),
        ("same region", same_region),
        ("young source", young_source),
        ("remembered, to young", to_young),
        ("remembered, to old", to_old),
    ];
    let mix = shares("Mix of stores", mix, survey.stores());
    let sections = [sites(survey, roots), intervals(&rows(survey, roots)), mix];
    [outline(survey)].into_iter().chain(sections.into_iter().flatten()).join("\n\n")
}

fn sites(survey: &Survey, roots: &RootCensus) -> Option<String> {
    let mut sites = ranked(survey, roots);
    sites.retain(|site| site.counts.cards > 0);
    let all_cards: u64 = sites.iter().map(|site| site.counts.cards).sum();
    if all_cards == 0 {
        return Some("No store dirties a card, so there is nothing to refine.".to_owned());
    }
    let caller = |Caller { site, cards }: &Caller| {
        let share = percent(*cards, all_cards);
        format!("\n  {cards:>10} {share} {:33}    from {}", "", text::printable(site))
    };
    let line = |line: &Line| {
        let (Counts { stores, cards }, roots) = (line.counts, line.sole_roots);
        let (share, scan) = (percent(cards, all_cards), text::percentage(line.root_scan_share));
        let callers = line.callers.iter().take(CALLERS).map(caller).join("");
        let site = text::printable(line.site);
        format!("  {cards:>10} {share} {stores:>11} {roots:>10} {scan:>10}  {site}{callers}")
    };
    let heading = "Sites, by the cards that they dirty, with the roots and the root scan that would \
                   go without each\n       cards  share      stores      roots  root scan  site";
    Some(table(heading, sites.iter().map(line), SITES))
}

fn intervals(rows: &[Row]) -> Option<String> {
    let has_vm = rows.iter().any(|row| row.interval.vm_cards.or(row.roots.vm_roots).is_some());
    let vm = |cards: &str, roots: &str| match has_vm {
        true => format!(" {cards:>11} {roots:>11}"),
        false => String::new(),
    };
    let line = |(index, Row { interval, roots }): (usize, &Row)| {
        let (Counts { stores, cards }, Roots { roots, vm_roots }) = (interval.counts, roots);
        let known = |count: Option<u64>| count.map_or("-".to_owned(), |count| count.to_string());
        let vm = vm(&known(interval.vm_cards), &known(*vm_roots));
        let part = if interval.is_whole { "" } else { "  (cut short)" };
        format!("  {:>8} {stores:>11} {cards:>10} {roots:>10}{vm}{part}", index + 1)
    };
    let heading = format!(
        "Intervals, from one collection to the next\n  interval      stores      cards      roots{}",
        vm("VM's cards", "VM's roots")
    );
    (!rows.is_empty()).then(|| table(&heading, rows.iter().enumerate().map(line), INTERVALS))
}

fn table(heading: &str, lines: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let rest =
        (lines.len() > most).then(|| format!("  and {} more, in --json", lines.len() - most));
    format!("{heading}\n{}", lines.take(most).chain(rest).join("\n"))
}
