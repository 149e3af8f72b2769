//! The page's bar charts, each of the rows that ran one load.

use super::folds::{Charts, filed};
use crate::report::chart::Note;
use crate::report::chart::bars::{self, Bar};
use crate::report::chart::style::{Fill, Style};
use crate::report::fields::{self, WALL_TIME};
use crate::report::group;
use crate::report::ranking::{self, Ranking};
use crate::report::recipe::estimate;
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
        let field = ranking.field.unwrap_or(WALL_TIME);
        let mut caption = ranking.panel.caption(&ranking.naming);
        caption.notes.extend(ranking.objection.clone().map(Note::Plain));
        let bar = |row: &&Row| Bar {
            name: ranking.name(row),
            estimate: row.time().and(estimate(row, field)),
            fill: if row.is_floor() { Style::FLOOR.fill } else { Fill::PLAIN },
            remark: match (row.loss(), row.time()) {
                (Some(loss), _) => Note::Alarm(loss),
                (None, None) => Note::Plain("no time".into()),
                (None, Some(_)) => Note::Plain(ranking.remarks(row)),
            },
        };
        for bars in Vec::from_iter(ranking.panel.rows.iter().map(bar)).chunks(MOST_BARS) {
            let chart = bars::with_intervals(&caption, fields::title(field), bars);
            charts.push(filed(&ranking.panel, chart));
            caption.title = ranking.panel.title() + ", continued";
        }
    }
    charts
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
