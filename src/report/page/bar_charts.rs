//! The page's bar charts, each of the rows that ran one load.

use super::sections::{Charts, filed};
use crate::report::chart::Note;
use crate::report::chart::bars::{self, Bar};
use crate::report::chart::style::{Fill, Style};
use crate::report::fields::{self, WALL_TIME};
use crate::report::gap::Gap;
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
    for ranking in rankings(rows).into_iter().map(Ranking::counting_pauses) {
        let (contenders, field) = (ranking.contenders(), ranking.field.unwrap_or(WALL_TIME));
        let mut caption = ranking.panel.caption(&ranking.naming);
        if ranking.panel.rows.iter().any(|row| fields::is_fast_path_only(row)) {
            let note = "† Fast path only: every card was left to the final drain.";
            caption.notes.push(Note::Plain(note.into()));
        }
        for row in &contenders {
            let coarseness = ranking::coarseness(row, &contenders);
            let note = coarseness.map(|remark| format!("{}: {remark}.", ranking.name(row)));
            caption.notes.extend(note.map(Note::Plain));
        }
        if contenders.iter().any(|row| lacks_its_pause(row, field)) {
            let note = "‡ Its next pause is left out, where our final drain is included.";
            caption.notes.push(Note::Plain(note.into()));
        }
        let bars: Vec<_> = ranking.panel.rows.iter().map(|row| bar(&ranking, row, field)).collect();
        for bars in bars.chunks(MOST_BARS) {
            let chart = bars::with_intervals(&caption, fields::title(field), bars);
            charts.push(filed(&ranking.panel, chart));
            caption.title = ranking.panel.title() + ", continued";
        }
    }
    charts
}

fn lacks_its_pause(row: &Row, field: &str) -> bool {
    field == WALL_TIME && row.leaves_out_its_pause()
}

fn bar(ranking: &Ranking, row: &Row, field: &str) -> Bar {
    let is_best = ranking.best().is_some_and(|best| best.identity() == row.identity());
    let remark = match ranking.gap(row) {
        _ if row.is_floor() => "floor".to_owned(),
        _ if row.time().is_none() => "no time".to_owned(),
        _ if row.missed_rate() => "missed its rate".to_owned(),
        _ if row.missed_goal() => "missed its goal".to_owned(),
        Some(Gap::Clear(ratio)) => ratio,
        Some(Gap::Unclear) => "no clear difference".to_owned(),
        Some(Gap::TooFewRounds) => "too few rounds".to_owned(),
        None if is_best => "baseline".to_owned(),
        None => String::new(),
    };
    Bar {
        name: ranking.name(row)
            + if fields::is_fast_path_only(row) { " †" } else { "" }
            + if lacks_its_pause(row, field) { " ‡" } else { "" },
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
