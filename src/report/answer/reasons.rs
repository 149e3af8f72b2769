//! The figures behind a headline, as sentences.

use itertools::Itertools;

use super::picks::Pick;
use super::{Contest, MOST_NAMES, Subject, disqualified};
use crate::report::fields::{self, CPU_TIME, WALL_TIME, WITH_PAUSE};
use crate::report::gap::Gap;
use crate::report::results::Row;
use crate::report::{ranking, text};

/// Of more picks than this, those before the last are skipped.
const MOST_PICKS: usize = 4;

impl Contest<'_> {
    pub(super) fn reasons(&self, picks: &[Pick]) -> Vec<String> {
        let Some((first, lighter)) = picks.split_first() else { return self.exclusions() };
        let is_shown =
            |(index, _): &(usize, _)| index + 2 < MOST_PICKS || index + 1 == lighter.len();
        let lighter = lighter.iter().enumerate().filter(is_shown).map(|(_, pick)| pick);
        let picks = [first].into_iter().chain(lighter).map(|pick| self.explain(pick, first.row));
        let context =
            [self.costliest(first.row), self.other_systems(first.row), self.floor(first.row)];
        picks.chain(self.exclusions()).chain(context.into_iter().flatten()).collect()
    }

    fn explain(&self, pick: &Pick, cheapest: &Row) -> String {
        let (row, is_cheapest) = (pick.row, pick.row.identity() == cheapest.identity());
        let burden = self.burden_of(row).unwrap_or_default();
        let role = match (self.subject, is_cheapest) {
            (Subject::Latency, _) => "Lowest latency".to_owned(),
            (Subject::Barriers, true) => "Cheapest".to_owned(),
            (Subject::Barriers, false) => format!("Cheapest with a drain as short as {burden}"),
            (Subject::Sets, true) => "Fastest".to_owned(),
            (Subject::Sets, false) => format!("Fastest in as little as {burden}"),
        };
        let mut words = format!("{role}: {}, at {}", self.name(row), self.cost(row));
        if is_cheapest && !burden.is_empty() {
            let with = if self.subject == Subject::Sets { "in" } else { "with a drain of" };
            words += &format!(", {with} {burden}");
        } else if !is_cheapest {
            words += &match Gap::between(row, cheapest, self.trade.cost) {
                Gap::Clear(ratio) => format!(", which is {ratio} as much"),
                Gap::Unclear => ", which is not clearly more".to_owned(),
                Gap::TooFewRounds => String::new(),
            };
        }
        words += ".";
        if let Some(time) = row.figure("use_ms").filter(|_| self.subject == Subject::Sets) {
            words += &format!(" Its sets take {} to use.", fields::amount("use_ms", time));
        }
        if let Some(coarseness) = ranking::coarseness(row, &self.entrants) {
            words += &format!(" Mind its budget ({coarseness}).");
        }
        if fields::is_fast_path_only(row) {
            words += " It left every card to the drain (fast path only).";
        }
        let is_judged = |rival: &&&Row| Gap::between(rival, row, self.trade.cost) == Gap::Unclear;
        let own = self.short_names([row].iter());
        let mut level = self.short_names(pick.level.iter().filter(is_judged));
        level.retain(|name| !own.contains(name));
        if !level.is_empty() {
            let names = text::listed(&level, "or", MOST_NAMES);
            words += &format!(" No clear difference from {names}.");
        }
        words
    }

    fn cost(&self, row: &Row) -> String {
        let amount = |field| row.figure(field).map(|it| fields::amount(field, it));
        let cost = amount(self.trade.cost).unwrap_or_default();
        match self.trade.cost {
            CPU_TIME => {
                format!(
                    "{cost} of CPU time a store ({} wall)",
                    amount(WALL_TIME).unwrap_or_default()
                )
            }
            WALL_TIME if row.get("barrier").is_null() => format!("{cost} a reference"),
            WALL_TIME => format!("{cost} a store"),
            percentile => {
                let name = percentile.rsplit('.').next().unwrap_or_default();
                format!("a {name} of {cost} an operation")
            }
        }
    }

    /// What is at stake: the most that a bad choice costs.
    fn costliest(&self, cheapest: &Row) -> Option<String> {
        let (row, field) = (*self.candidates.last()?, self.trade.cost);
        let Gap::Clear(ratio) = Gap::between(row, cheapest, field) else { return None };
        let extra = row.figure(field)? - cheapest.figure(field)?;
        let stores = row.number("stores").filter(|_| self.subject != Subject::Latency);
        let total = stores.map(|stores| {
            let things = if row.get("barrier").is_null() { "references" } else { "stores" };
            let (extra, stores) = (text::duration(extra * stores), text::number(stores));
            format!(": {extra} more over these {stores} {things}")
        });
        let (name, total) = (self.name(row), total.unwrap_or_default());
        Some(format!("The costliest, {name}, takes {ratio} as much{total}."))
    }

    fn exclusions(&self) -> Vec<String> {
        let excluded = self
            .entrants
            .iter()
            .filter_map(|row| disqualified(row, self.subject).map(|cause| (cause, self.name(row))));
        let excluded = excluded.collect_vec();
        let sentence = |cause: &str| {
            let names = excluded.iter().filter(|it| it.0 == cause).map(|it| it.1.clone());
            let names = names.collect_vec();
            let who = if names.len() == 1 { "it" } else { "they" };
            format!("Ruled out, since {who} {cause}: {}.", text::listed(&names, "and", MOST_NAMES))
        };
        excluded.iter().map(|it| it.0).unique().map(sentence).collect()
    }

    /// They are not ours to choose from, and their times may leave a pause out.
    fn other_systems(&self, ours: &Row) -> Option<String> {
        let others = self.ranking.contenders().into_iter().filter(|row| row.is_other_system());
        let timed = others.filter_map(|row| Some((row, row.figure(WITH_PAUSE).or(row.time())?)));
        let (row, time) = timed.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let pause = match row.figure(WITH_PAUSE) {
            Some(_) => ", with the card work of its next pause",
            None if row.leaves_out_its_pause() => ", which leaves out its next pause",
            None => "",
        };
        let (name, time) = (self.name(row), text::duration(time));
        let alike = row.figure(WITH_PAUSE).and(ours.figure(WITH_PAUSE)).map(text::duration);
        let alike = alike.map(|time| format!(" Counted so, {} takes {time}.", self.name(ours)));
        let alike = alike.unwrap_or_default();
        Some(format!(
            "The fastest other system is {name}, at {time} of wall time a store{pause}.{alike}"
        ))
    }

    fn floor(&self, cheapest: &Row) -> Option<String> {
        let floors = self.ranking.panel.rows.iter().filter(|row| *row.get("barrier") == "none");
        let cost = floors.filter_map(|row| row.figure(self.trade.cost)).next()?;
        let doubt = match cheapest.figure(self.trade.cost).is_some_and(|least| least < cost) {
            true => " A barrier that comes below it costs less than this run can measure.",
            false => "",
        };
        let cost = fields::amount(self.trade.cost, cost);
        Some(format!("The floor, with no barrier, is {cost}.{doubt}"))
    }
}
