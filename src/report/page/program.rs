//! What a recording, a heap dump or a write log is made of.

use itertools::Itertools;
use maud::{Markup, html};
use serde_json::Value;

use super::folds;
use crate::report::causes::{self, count, items};
use crate::report::chart::bars::{self, Bar};
use crate::report::chart::heat::{self, Matrix};
use crate::report::chart::{Caption, Chart, Note};
use crate::support::text;

/// More intervals than this are averaged, several to a bar.
const MOST_BARS: usize = 20;

pub(super) fn render(program: &Value) -> Markup {
    let cards = items(&program["intervals"]).iter().map(|it| count(&it["cards"])).collect_vec();
    let charts = [intervals(&cards), map(program)].into_iter().flatten().collect_vec();
    html! {
        p { (text::plain(&program["description"])) }
        (folds::grid(&charts.iter().collect_vec()))
        @if let Some(sites) = causes::sites(program, None, usize::MAX) {
            h3 { "Where the cards come from" }
            div.causes { (sites.html(&|_| false)) }
            p.notes { (causes::NOTES.join(" ")) }
        }
        @if let Some(classes) = causes::classes(program) {
            h3 { "Where the entries come from" }
            div.causes { (classes.html(&|_| false)) }
        }
    }
}

fn intervals(cards: &[f64]) -> Option<Chart> {
    let each = cards.len().div_ceil(MOST_BARS).max(1);
    let bar = |(index, cards): (usize, &[f64])| {
        let (first, last) = (index * each + 1, index * each + cards.len());
        let name = if first == last { first.to_string() } else { format!("{first} to {last}") };
        Bar::plain(name, cards.iter().sum::<f64>() / cards.len() as f64)
    };
    let bars = cards.chunks(each).enumerate().map(bar).collect_vec();
    let note = "The distinct cards that G1's barrier dirties, from one collection to the next.";
    let title = if each == 1 { "Cards" } else { "Mean cards" };
    let caption = caption("Cards in each interval", note);
    (!bars.is_empty()).then(|| bars::with_intervals(&caption, title.into(), &bars))
}

fn map(program: &Value) -> Option<Chart> {
    let lines = items(&program["map"]["entries"]);
    let each = program["map"]["regions_per_cell"].as_u64()?.clamp(1, 1 << 20) as usize;
    let mut cells = Vec::new();
    for (source, line) in lines.iter().enumerate() {
        let counts = items(line).iter().take(lines.len()).map(count).enumerate();
        let counts = counts.filter(|&(_, count)| count > 0.0);
        cells.extend(counts.map(|(target, count)| (source * each, target * each, count)));
    }
    let matrix = Matrix {
        across: "Target region".into(),
        down: "Source region".into(),
        counted: text::plain(&program["map_counts"]),
        size: lines.len() * each,
        cells,
    };
    let note = "Regions are numbered by address, without those that take no part.";
    let caption = caption("Which regions point into which", note);
    (!matrix.cells.is_empty()).then(|| heat::map(&caption, &matrix))
}

fn caption(title: &str, note: &str) -> Caption {
    Caption { title: title.into(), notes: vec![Note::Plain(note.into())] }
}
