//! What to choose under each load, and why.

mod picks;
mod reasons;

use indexmap::IndexMap;
use itertools::Itertools;

use self::picks::{Burden, Pick, Trade};
use super::fields::{self, CPU_TIME, LAST_DRAIN, LONGEST_DRAIN, MEMORY, WALL_TIME};
use super::gap::Gap;
use super::ranking::{self, PACING, Ranking};
use super::results::Row;
use super::{group, text};
use crate::measure::statistics::FEWEST_SAMPLES;

const SHORT_DRAIN_MS: f64 = 1.0;
const LITTLE_MEMORY: f64 = (1 << 20) as f64;

/// The most names that a headline offers for one purpose.
const MOST_NAMES: usize = 4;

/// What is being chosen, and so what is weighed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    /// CPU time against the drain.
    Barriers,
    /// Wall time against memory.
    Sets,
    /// The latency of paced operations.
    Latency,
}

pub(super) struct Answer<'a> {
    /// The load.
    pub title: String,
    pub subject: Subject,
    pub rows: Vec<&'a Row>,
    pub headline: String,
    pub reasons: Vec<String>,
    /// The names that the headline recommends.
    choices: Vec<String>,
}

/// One for each load that has rivals.
pub(super) fn all<'a>(rows: &[&'a Row]) -> Vec<Answer<'a>> {
    ranking::choices(rows).into_iter().filter_map(Contest::new).map(Contest::answer).collect()
}

/// Several loads' answers in one sentence.
pub(super) fn overall(answers: &[Answer]) -> String {
    let mut times_chosen: IndexMap<&str, usize> = IndexMap::new();
    for name in answers.iter().flat_map(|answer| &answer.choices) {
        *times_chosen.entry(name).or_default() += 1;
    }
    let (most, all) = (times_chosen.values().copied().max().unwrap_or(0), answers.len());
    let names = times_chosen.iter().filter(|(_, times)| **times == most);
    let names = names.map(|(name, _)| name.to_string()).collect_vec();
    let is = if names.len() == 1 { "is" } else { "are each" };
    let names = text::listed(&names, "and", MOST_NAMES);
    match most {
        0 => format!("None of the {all} comparisons gives a reason to choose."),
        _ if most == all => format!("{names} {is} among the choices in every comparison."),
        _ => format!(
            "It depends on the load. {names} {is} among the choices in {most} of {all} comparisons."
        ),
    }
}

/// One load's rivals.
struct Contest<'a> {
    ranking: Ranking<'a>,
    subject: Subject,
    trade: Trade,
    /// Ours, other than the floor.
    entrants: Vec<&'a Row>,
    /// Those of them that may be recommended, cheapest first.
    candidates: Vec<&'a Row>,
}

impl<'a> Contest<'a> {
    fn new(ranking: Ranking<'a>) -> Option<Self> {
        let entrants =
            group::matching(&ranking.panel.rows, |row| !row.is_floor() && !row.is_other_system());
        entrants.get(1)?;
        let timed = group::matching(&entrants, |row| row.time().is_some());
        let all_have = |field| timed.iter().all(|row| row.number(field).is_some());
        let varies = |setting: &&str| group::varies(&entrants, setting);
        let (subject, cost, burden) = if ranking.field != Some(WALL_TIME) {
            (Subject::Latency, ranking.field.unwrap_or(WALL_TIME), None)
        } else if ranking.compares_sets() && !varies(&"barrier") && !PACING.iter().any(varies) {
            let memory = Burden { field: MEMORY, negligible: LITTLE_MEMORY, step: 2.0 / 3.0 };
            (Subject::Sets, WALL_TIME, Some(memory))
        } else {
            let field = if all_have(LONGEST_DRAIN) { LONGEST_DRAIN } else { LAST_DRAIN };
            let pause = Burden { field, negligible: SHORT_DRAIN_MS, step: 0.5 };
            (Subject::Barriers, if all_have(CPU_TIME) { CPU_TIME } else { WALL_TIME }, Some(pause))
        };
        let mut candidates = group::matching(&timed, |row| disqualified(row, subject).is_none());
        let cost_of = |row: &Row| row.figure(cost).unwrap_or(f64::INFINITY);
        candidates.sort_by(|a, b| cost_of(a).total_cmp(&cost_of(b)));
        Some(Self { ranking, subject, trade: Trade { cost, burden }, entrants, candidates })
    }

    fn answer(self) -> Answer<'a> {
        let is_ranked = self.ranking.field.is_some();
        let picks = if is_ranked { self.trade.picks(&self.candidates) } else { Vec::new() };
        let (headline, choices) = self.verdict(&picks);
        let reasons = self.reasons(&picks);
        let (title, subject) = (self.ranking.panel.title(), self.subject);
        Answer { title, subject, rows: self.ranking.panel.rows, headline, reasons, choices }
    }

    /// The headline, and the names that it recommends.
    fn verdict(&self, picks: &[Pick]) -> (String, Vec<String>) {
        if let Some(headline) = self.lack_of_a_choice() {
            return (headline, Vec::new());
        }
        let is_outdone = |pair: &&[Pick]| self.trade.comes_free(pair[1].row, picks[0].row);
        let picks = &picks[picks.windows(2).take_while(is_outdone).count()..];
        let cheapest = self.one_of_each([&picks[0].row].into_iter().chain(&picks[0].level));
        // Leaving out a rival that is level would pass noise off as a lead.
        let lighter = picks[1..].iter().flat_map(|pick| [&pick.row].into_iter().chain(&pick.level));
        let lightest = self.one_of_each(lighter);
        let [first, lighter] = [&cheapest, &lightest].map(|rows| self.short_names(rows.iter()));
        let either = |names: &[String]| text::listed(names, "or", MOST_NAMES);
        // A name on both sides needs the setting that makes the difference.
        let told_apart = |(row, name): (&&Row, &String)| match first.contains(name) {
            true => self.name(row),
            false => name.clone(),
        };
        let light = either(&lightest.iter().zip(&lighter).map(told_apart).collect_vec());
        let weight = |row: &&Row| self.trade.burden.and_then(|it| row.figure(it.field));
        let heaviest = cheapest
            .into_iter()
            .max_by(|a, b| weight(a).unwrap_or_default().total_cmp(&weight(b).unwrap_or_default()));
        let (cheap, burden) =
            (either(&first), heaviest.and_then(|row| self.burden_of(row)).unwrap_or_default());
        let has_one_name =
            lighter.iter().all(|name| first.contains(name)) && first.len() <= lighter.len();
        let headline = if !lighter.is_empty() && !has_one_name {
            match self.subject {
                Subject::Sets => format!(
                    "Choose {cheap} for speed if you can spare {burden}, and {light} for less memory."
                ),
                _ => format!(
                    "Choose {cheap} if you can afford a drain of {burden}, and {light} for a shorter one."
                ),
            }
        } else if first.len() == 1 {
            format!("Choose {cheap}.")
        } else if first.len() < self.short_names(self.entrants.iter()).len() {
            format!("Choose {cheap}: there is no clear difference.")
        } else {
            let headline = "No clear winner: the rounds are too noisy to tell. Run more --rounds.";
            return (self.after_idle_refinement(headline), Vec::new());
        };
        (self.after_idle_refinement(&headline), first.into_iter().chain(lighter).unique().collect())
    }

    /// Why nothing is recommended, if so.
    fn lack_of_a_choice(&self) -> Option<String> {
        if self.ranking.field.is_none() {
            return Some(
                "Paced results differ only in latency. Add --latency to rank them.".into(),
            );
        }
        let is_idle = self.entrants.iter().all(|row| fields::is_fast_path_only(row));
        if is_idle && !group::varies(&self.entrants, "barrier") {
            return Some(match self.subject == Subject::Barriers && self.has_nothing_to_refine() {
                true => format!("It does not matter for {}: nothing is refined.", self.input()),
                false => "These results cannot decide: they ran the fast path only.".to_owned(),
            });
        }
        let Some((best, rivals)) = self.candidates.split_first() else {
            return Some("None of these can be recommended.".to_owned());
        };
        let is_unjudged =
            |rival: &&Row| Gap::between(rival, best, self.trade.cost) == Gap::TooFewRounds;
        if !rivals.is_empty() && rivals.iter().all(is_unjudged) {
            return Some(match self.subject {
                Subject::Latency => "No verdict: these latencies have no intervals.".to_owned(),
                _ => format!("Too few rounds to choose. Run {FEWEST_SAMPLES} or more."),
            });
        }
        let most = self.trade.all_equal(best, rivals);
        let most = most.filter(|_| self.candidates.len() == self.entrants.len())?;
        let (input, percent) = (self.input(), (100.0 * (most - 1.0)).ceil().max(1.0));
        Some(format!("It does not matter for {input}: all are within {percent}% of the best."))
    }

    /// Whether every card was left to drains that were short all the same.
    fn has_nothing_to_refine(&self) -> bool {
        self.entrants.iter().all(|row| {
            let is_short = row.figure(row.pause_field()).is_some_and(|it| it <= SHORT_DRAIN_MS);
            is_short && fields::is_fast_path_only(row)
        })
    }

    fn after_idle_refinement(&self, headline: &str) -> String {
        match self.has_nothing_to_refine() {
            true => format!("Only the fast path matters for {}. {headline}", self.input()),
            false => headline.to_owned(),
        }
    }

    fn input(&self) -> &'static str {
        match self.entrants[0] {
            row if row.get("barrier").is_null() => "this heap",
            row if fields::applies(row, "site_copies") => "this program",
            _ => "this workload",
        }
    }

    fn burden_of(&self, row: &Row) -> Option<String> {
        let field = self.trade.burden?.field;
        Some(fields::amount(field, row.figure(field)?))
    }

    /// The setting that a row is known by.
    fn main_setting(&self) -> &'static str {
        let sets_alone =
            group::varies(&self.entrants, "remset") && !group::varies(&self.entrants, "barrier");
        if self.subject == Subject::Sets || sets_alone { "remset" } else { "barrier" }
    }

    /// `fenceless (pause goal 2 ms)`.
    fn name(&self, row: &Row) -> String {
        let main = self.main_setting();
        let others = self.ranking.naming.iter().copied().filter(|setting| *setting != main);
        match fields::describe(row, &others.collect_vec()) {
            others if others.is_empty() => fields::show(row, main),
            others => format!("{} ({others})", fields::show(row, main)),
        }
    }

    /// The first row with each short name.
    fn one_of_each<'r>(&self, rows: impl Iterator<Item = &'r &'r Row>) -> Vec<&'r Row> {
        rows.copied().unique_by(|row| self.short_names([*row].iter())).collect()
    }

    /// The rows' barriers or sets, or their full names if they all have the same one.
    fn short_names<'r>(&self, rows: impl Iterator<Item = &'r &'r Row>) -> Vec<String> {
        let main = self.main_setting();
        let is_enough = group::varies(&self.entrants, main);
        let name = |row: &&Row| if is_enough { fields::show(row, main) } else { self.name(row) };
        rows.map(name).unique().collect()
    }
}

/// Why a row may not be recommended.
fn disqualified(row: &Row, subject: Subject) -> Option<&'static str> {
    match () {
        () if row.failed() => Some("lost or added entries"),
        () if row.time().is_none() => Some("had no time"),
        () if row.missed_goal() => Some("missed the pause goal"),
        () if row.missed_rate() => Some("missed the rate"),
        () if subject == Subject::Sets && fields::is_fast_path_only(row) => {
            Some("ran the fast path only")
        }
        () => None,
    }
}
