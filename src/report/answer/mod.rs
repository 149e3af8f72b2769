//! What to choose under each load, and why.

mod picks;
mod reasons;
mod refinement;
mod verdict;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use self::picks::{Burden, Trade};
use self::verdict::Verdict;
use super::fields::{self, MEMORY, WALL_TIME};
use super::group;
use super::ranking::{self, Ranking, Subject};
use super::results::Row;
use crate::support::text;

const SHORT_PAUSE_MS: f64 = 1.0;
const LITTLE_MEMORY: f64 = (1 << 20) as f64;

/// The most names that a headline offers for one purpose.
const MOST_NAMES: usize = 4;

pub(super) struct Answer<'a> {
    /// The load.
    pub title: String,
    pub subject: Subject,
    pub rows: Vec<&'a Row>,
    pub verdict: Verdict,
    /// The headline with the figures that it weighs, for where the reasons have no room.
    pub brief: String,
    pub reasons: Vec<String>,
}

/// One for each load that has rivals.
pub(super) fn all<'a>(rows: &[&'a Row]) -> Vec<Answer<'a>> {
    ranking::choices(rows).into_iter().filter_map(Contest::new).map(Contest::answer).collect()
}

pub(crate) fn needs_more_rounds(rows: &[Row]) -> bool {
    all(&rows.iter().collect_vec()).iter().any(|answer| answer.verdict.is_open)
}

/// Several loads' answers in one sentence.
pub(super) fn overall(answers: &[Answer]) -> String {
    let mut times_chosen: IndexMap<&str, usize> = IndexMap::new();
    for name in answers.iter().flat_map(|answer| &answer.verdict.choices) {
        *times_chosen.entry(name).or_default() += 1;
    }
    let (most, all) = (times_chosen.values().copied().max().unwrap_or(0), answers.len());
    let decided = answers.iter().filter(|answer| !answer.verdict.choices.is_empty()).count();
    let names = times_chosen.iter().filter(|(_, times)| **times == most);
    let names = names.map(|(name, _)| name.to_string()).collect_vec();
    let is = if names.len() == 1 { "is" } else { "are each" };
    let chosen = format!("{} {is} among the choices", text::listed(&names, "and", MOST_NAMES));
    // Want of evidence must not read as a tie.
    let ties = answers.iter().filter(|answer| answer.verdict.is_tie).count();
    let open = all - decided - ties;
    let unanswered = if open > 0 { format!(" {open} gave no answer.") } else { String::new() };
    let found = match most {
        _ if open == all => return format!("None of the {all} comparisons gives an answer."),
        0 => format!("The choice does not matter in {ties} of {all} comparisons."),
        _ if most == all => format!("{chosen} in every comparison."),
        _ if most == decided => format!("{chosen} in {most} of {all} comparisons."),
        _ => format!("It depends on the load. {chosen} in {most} of {all} comparisons."),
    };
    let tied = (most > 0 && ties > 0).then(|| format!(" In {ties} it does not matter."));
    found + &tied.unwrap_or_default() + &unanswered
}

/// One load's rivals.
struct Contest<'a> {
    ranking: Ranking<'a>,
    trade: Trade,
    /// Ours, other than the floor.
    entrants: Vec<&'a Row>,
    /// Those of them that may be recommended, cheapest first.
    candidates: Vec<&'a Row>,
    /// The setting that a row is known by, and whether the entrants differ in it.
    known_by: &'static str,
    differ_in_name: bool,
}

impl<'a> Contest<'a> {
    fn new(ranking: Ranking<'a>) -> Option<Self> {
        let entrants = group::matching(&ranking.panel.rows, Row::is_rival);
        entrants.get(1)?;
        let burden = match ranking.subject {
            Subject::Latency => None,
            Subject::Sets => {
                Some(Burden { field: MEMORY, negligible: LITTLE_MEMORY, step: 2.0 / 3.0 })
            }
            Subject::Barriers => {
                let field = group::pause(&entrants);
                Some(Burden { field, negligible: SHORT_PAUSE_MS, step: 0.8 })
            }
        };
        let trade = Trade { cost: ranking.field.unwrap_or(WALL_TIME), burden };
        let candidates =
            group::matching(&entrants, |row| disqualified(row, ranking.subject).is_none());
        let sets_alone = group::varies(&entrants, "remset") && !group::varies(&entrants, "barrier");
        let known_by =
            if ranking.subject == Subject::Sets || sets_alone { "remset" } else { "barrier" };
        let differ_in_name = group::varies(&entrants, known_by);
        Some(Self { ranking, trade, entrants, candidates, known_by, differ_in_name })
    }

    fn answer(self) -> Answer<'a> {
        let (verdict, figures, reasons): (Verdict, _, _) = match self.ranking.objection.clone() {
            Some(objection) => (objection.into(), None, self.exclusions()),
            None => {
                let is_ranked = self.ranking.field.is_some();
                let picks = if is_ranked { self.trade.picks(&self.candidates) } else { Vec::new() };
                let futility = self.futile_refinement();
                let verdict = self.verdict(&picks, futility.as_ref());
                (verdict, self.figures(&picks), self.reasons(&picks, futility))
            }
        };
        let brief = [&verdict.headline].into_iter().chain(&figures).join(" ");
        let Ranking { panel, subject, .. } = self.ranking;
        let title = panel.title();
        Answer { title, subject, rows: panel.rows, verdict, brief, reasons }
    }

    fn subject(&self) -> Subject {
        self.ranking.subject
    }

    fn burden_name(&self) -> &'static str {
        match self.trade.burden {
            Some(Burden { field: fields::ROOT_SCAN, .. }) => "root scan",
            _ => "pause",
        }
    }

    fn burden_of(&self, row: &Row) -> Option<String> {
        row.amount(self.trade.burden?.field)
    }

    /// `fenceless (pause goal 2 ms)`.
    fn name(&self, row: &Row) -> String {
        let others = self.ranking.naming.iter().copied().filter(|it| *it != self.known_by);
        match row.describe(&others.collect_vec()) {
            others if others.is_empty() => row.show(self.known_by),
            others => format!("{} ({others})", row.show(self.known_by)),
        }
    }

    /// The row's barrier or set, or its full name if all have the same one.
    fn short_name(&self, row: &Row) -> String {
        if self.differ_in_name { row.show(self.known_by) } else { self.name(row) }
    }

    fn short_names(&self, rows: impl IntoIterator<Item = &'a Row>) -> IndexSet<String> {
        rows.into_iter().map(|row| self.short_name(row)).collect()
    }
}

/// Why a row may not be recommended. A missed pause goal is no reason: a row is placed by the pause
/// that it had.
fn disqualified(row: &Row, subject: Subject) -> Option<&'static str> {
    match () {
        () if row.failed() => Some("lost or added entries"),
        () if row.time().is_none() => Some("had no time"),
        () if row.missed_rate() => Some("missed the rate"),
        () if subject == Subject::Sets && leaves_sets_idle(row) => Some("gave the sets no work"),
        () => None,
    }
}

fn leaves_sets_idle(row: &Row) -> bool {
    row.facts.has_idle_sets || row.is_fast_path_only()
}

fn listed<'n>(names: impl IntoIterator<Item = &'n String>, conjunction: &str) -> String {
    text::listed(&names.into_iter().cloned().collect_vec(), conjunction, MOST_NAMES)
}
