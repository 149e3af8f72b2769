//! The figures behind a headline, as sentences.

use indexmap::IndexMap;
use itertools::Itertools;

use super::picks::Pick;
use super::refinement::Futility;
use super::{Contest, disqualified, listed};
use crate::report::fields::{self, CPU_PER_COLLECTION, CPU_TIME, WALL_TIME};
use crate::report::gap::{self, Gap};
use crate::report::ranking::Subject;
use crate::report::results::Row;

/// Of more picks than this, those before the last are skipped.
const MOST_PICKS: usize = 4;

impl<'a> Contest<'a> {
    pub(super) fn reasons(&self, picks: &[Pick<'a>], futility: Option<Futility>) -> Vec<String> {
        let Some(&Pick { row: cheapest, .. }) = picks.first() else { return self.exclusions() };
        let is_shown = |(index, _): &(usize, _)| index + 1 < MOST_PICKS || index + 1 == picks.len();
        let picks = picks.iter().enumerate().filter(is_shown);
        let picks = picks.map(|(_, pick)| self.explain(pick, cheapest));
        let context = [
            futility.map(|futility| futility.reason),
            self.costliest(cheapest),
            self.other_systems(),
            self.floor(cheapest),
        ];
        picks.chain(self.exclusions()).chain(context.into_iter().flatten()).collect()
    }

    /// What the two ends of the trade cost, and the pauses that they leave.
    pub(super) fn figures(&self, picks: &[Pick]) -> Option<String> {
        let (first, others) =
            picks.split_first().filter(|_| self.subject() == Subject::Barriers)?;
        let ends = [first].into_iter().chain(others.last()).map(|&Pick { row, .. }| {
            let (cost, pause) = (row.amount(CPU_PER_COLLECTION)?, self.burden_of(row)?);
            let (name, kind) = (self.name(row), self.burden_name());
            Some(format!("{cost} of CPU time and a {kind} of {pause} with {name}"))
        });
        Some(format!("Each collection costs {}.", ends.collect::<Option<Vec<_>>>()?.join(", or ")))
    }

    fn explain(&self, pick: &Pick<'a>, cheapest: &Row) -> String {
        let (row, is_cheapest) = (pick.row, pick.row.identity() == cheapest.identity());
        let (burden, kind) = (self.burden_of(row).unwrap_or_default(), self.burden_name());
        let role = match (self.subject(), is_cheapest) {
            (Subject::Latency, _) => "Lowest latency".to_owned(),
            (_, true) if row.identity() != self.candidates[0].identity() => {
                "As good as any".to_owned()
            }
            (Subject::Barriers, true) => "Cheapest".to_owned(),
            (Subject::Barriers, false) => format!("Cheapest with a {kind} as short as {burden}"),
            (Subject::Sets, true) => "Fastest".to_owned(),
            (Subject::Sets, false) => format!("Fastest in as little as {burden}"),
        };
        let outcome = match Gap::between(row, cheapest, self.trade.cost) {
            _ if is_cheapest => self.with_burden(row),
            Gap::Clear(ratio) => format!(", which is {} as much", gap::times(ratio)),
            Gap::Unsure(ratio) => format!(
                ", which looks like {} as much, but the rounds cannot tell",
                gap::times(ratio)
            ),
            Gap::Tie | Gap::TooFewRounds => String::new(),
        };
        let mut words = format!("{role}: {}, at {}{outcome}.", self.name(row), self.cost(row));
        if let Some(cost) = self.use_of_sets(row) {
            words += &cost;
        }
        if let Some(coarseness) = self.ranking.coarseness(row) {
            words += &format!(" Mind its budget ({coarseness}).");
        }
        let mut named = self.short_names([row]);
        for (rivals, standing) in
            [(&pick.tied, "It ties with"), (&pick.unsure, "The rounds cannot tell it from")]
        {
            let names = rivals.iter().map(|rival| self.short_name(rival));
            let names = names.filter(|name| named.insert(name.clone())).collect_vec();
            if !names.is_empty() {
                words += &format!(" {standing} {}.", listed(&names, "and"));
            }
        }
        words
    }

    fn cost(&self, row: &Row) -> String {
        let cost = row.amount(self.trade.cost).unwrap_or_default();
        match (self.trade.cost, row.amount(CPU_PER_COLLECTION)) {
            (CPU_TIME, Some(each)) => {
                format!("{each} of CPU time for each collection ({cost} a store)")
            }
            (CPU_TIME, None) => format!("{cost} of CPU time a store"),
            (WALL_TIME, _) if row.is_of_a_dump() => format!("{cost} a reference"),
            (WALL_TIME, _) => format!("{cost} a store"),
            (percentile, _) => {
                let name = percentile.rsplit('.').next().unwrap_or_default();
                format!("a {name} of {cost} an operation")
            }
        }
    }

    fn with_burden(&self, row: &Row) -> String {
        self.burden_of(row).map_or(String::new(), |burden| match self.subject() {
            Subject::Sets => format!(", in {burden}"),
            _ => format!(", with a {} of {burden}", self.burden_name()),
        })
    }

    fn use_of_sets(&self, row: &Row) -> Option<String> {
        let field = Some(row.facts.use_of_sets).filter(|_| self.subject() == Subject::Sets)?;
        let amount = row.amount(field)?;
        match field {
            fields::ROOT_SCAN => Some(format!(" Its root scan takes {amount}.")),
            fields::ROOT_SCAN_CARDS => Some(format!(" A root scan would read {amount} cards.")),
            _ => None,
        }
    }

    /// What is at stake: the most that a bad choice costs.
    fn costliest(&self, cheapest: &Row) -> Option<String> {
        let (row, field) = (*self.candidates.last()?, self.trade.cost);
        let Gap::Clear(ratio) = Gap::between(row, cheapest, field) else { return None };
        let (name, ratio) = (self.name(row), gap::times(ratio));
        let (cost, burden) = (self.cost(row), self.with_burden(row));
        Some(format!("The costliest, {name}, takes {ratio} as much: {cost}{burden}."))
    }

    pub(super) fn exclusions(&self) -> Vec<String> {
        let mut by_cause: IndexMap<&str, Vec<String>> = IndexMap::new();
        for row in &self.entrants {
            if let Some(cause) = disqualified(row, self.subject()) {
                by_cause.entry(cause).or_default().push(self.name(row));
            }
        }
        let sentence = |(cause, names): (&str, Vec<String>)| {
            let who = if names.len() == 1 { "it" } else { "they" };
            format!("Ruled out, since {who} {cause}: {}.", listed(&names, "and"))
        };
        by_cause.into_iter().map(sentence).collect()
    }

    /// They are not ours to choose from.
    fn other_systems(&self) -> Option<String> {
        let row = self.ranking.contenders().into_iter().find(|row| row.is_other_system())?;
        let (name, cost, burden) = (self.name(row), self.cost(row), self.with_burden(row));
        Some(format!("The cheapest other system is {name}, at {cost}{burden}."))
    }

    fn floor(&self, cheapest: &Row) -> Option<String> {
        let floor = self.ranking.panel.rows.iter().find(|row| *row.get("barrier") == "none")?;
        let doubt = match cheapest.figure(self.trade.cost)? < floor.figure(self.trade.cost)? {
            true => " A barrier that comes below it costs less than this run can measure.",
            false => "",
        };
        let pause = (self.subject() == Subject::Barriers).then(|| self.with_burden(floor));
        let (cost, pause) = (self.cost(floor), pause.unwrap_or_default());
        Some(format!("The floor, with no barrier, is {cost}{pause}.{doubt}"))
    }
}
