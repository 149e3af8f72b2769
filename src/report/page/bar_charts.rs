//! The page's bar charts, each of the rows that ran one load.

use super::sections::{Charts, filed};
use crate::report::chart::Note;
use crate::report::chart::bars::{self, Bar};
use crate::report::chart::style::{Fill, Style};
use crate::report::fields::{self, WALL_TIME};
use crate::report::group;
use crate::report::plot::estimate;
use crate::report::ranking::{self, Ranking};
use crate::report::results::Row;

const MOST_BARS: usize = 20;

const EXITS: [(&str, &str); 5] = [
    ("exits.null", "null value"),
    ("exits.same_region", "same region"),
    ("exits.young", "young source"),
    ("exits.dirty", "already dirty"),
    ("exits.marked", "marked"),
];

/// Everything that competes in one chart, or the barriers alone if that is too many.
fn rankings<'a>(rows: &[&'a Row]) -> Vec<Ranking<'a>> {
    let rankings = ranking::by_load(rows);
    let is_crowded = |ranking: &Ranking| {
        ranking.panel.rows.len() > MOST_BARS && group::varies(&ranking.contenders(), "barrier")
    };
    match rankings.iter().any(is_crowded) {
        true => ranking::among(rows, &["barrier", "defer_young"]),
        false => rankings,
    }
}

pub(super) fn times(rows: &[&Row]) -> Charts {
    let mut charts = Vec::new();
    for ranking in rankings(rows) {
        let (contenders, field) = (ranking.contenders(), ranking.field.unwrap_or(WALL_TIME));
        let mut caption = ranking.panel.caption(&ranking.naming);
        if ranking.panel.rows.iter().any(|row| row.is_fast_path_only()) {
            let note = "† Fast path only: under one store in a thousand made a mark.";
            caption.notes.push(Note::Plain(note.into()));
        }
        for row in &contenders {
            let coarseness = ranking.coarseness(row);
            let note = coarseness.map(|remark| format!("{}: {remark}.", ranking.name(row)));
            caption.notes.extend(note.map(Note::Plain));
        }
        if contenders.iter().any(|row| row.facts.leaves_out_its_pause) {
            let note = "‡ Its next pause is left out.";
            caption.notes.push(Note::Plain(note.into()));
        }
        caption.notes.extend(ranking.objection.clone().map(Note::Plain));
        let bars: Vec<_> = ranking.panel.rows.iter().map(|row| bar(&ranking, row, field)).collect();
        for bars in bars.chunks(MOST_BARS) {
            let chart = bars::with_intervals(&caption, fields::title(field), bars);
            charts.push(filed(&ranking.panel, chart));
            caption.title = ranking.panel.title() + ", continued";
        }
    }
    charts
}

fn bar(ranking: &Ranking, row: &Row, field: &str) -> Bar {
    let remark = match () {
        () if row.time().is_none() => "no time".to_owned(),
        () if row.missed_rate() => "missed its rate".to_owned(),
        () if row.starvation().is_some() => "short of cores".to_owned(),
        () => ranking.standing(row).unwrap_or_default(),
    };
    Bar {
        name: ranking.name(row)
            + if row.is_fast_path_only() { " †" } else { "" }
            + if row.facts.leaves_out_its_pause { " ‡" } else { "" },
        estimate: row.time().and(estimate(row, field)),
        fill: if row.is_floor() { Style::FLOOR.fill } else { Fill::PLAIN },
        remark: fields::loss(row).map_or(Note::Plain(remark), Note::Alarm),
    }
}

pub(super) fn exits(rows: &[&Row]) -> Charts {
    let counted = group::matching(rows, |row| row.get("exits").is_object() && !row.failed());
    let mut charts = Vec::new();
    for ranking in rankings(&counted) {
        let percentages =
            |row: &Row| EXITS.map(|(field, _)| 100.0 * row.number(field).unwrap_or(0.0));
        let bars =
            ranking.panel.rows.iter().map(|row| (ranking.name(row), percentages(row).into()));
        let caption = ranking.panel.caption(&ranking.naming);
        for bars in Vec::from_iter(bars).chunks(MOST_BARS) {
            let chart =
                bars::stacked(&caption, "Stores (%)".into(), &EXITS.map(|exit| exit.1), bars);
            charts.push(filed(&ranking.panel, chart));
        }
    }
    charts
}
