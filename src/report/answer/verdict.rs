//! The headline: what to choose, or why that cannot be said.

use indexmap::IndexMap;
use itertools::Itertools;

use super::picks::Pick;
use super::refinement::Futility;
use super::{Contest, leaves_sets_idle, listed};
use crate::report::fields;
use crate::report::gap::{Gap, NEAR};
use crate::report::ranking::Subject;
use crate::report::results::Row;
use crate::support::statistics::FEWEST_SAMPLES;

pub(in crate::report) struct Verdict {
    pub headline: String,
    /// The names that the headline recommends.
    pub choices: Vec<String>,
    /// Whether more rounds could settle it.
    pub is_open: bool,
    /// Whether the rounds show that any rival will do.
    pub is_tie: bool,
}

impl From<String> for Verdict {
    /// One that recommends nothing, and that more rounds would not change.
    fn from(headline: String) -> Self {
        Self { headline, choices: Vec::new(), is_open: false, is_tie: false }
    }
}

impl<'a> Contest<'a> {
    pub(super) fn verdict(&self, picks: &[Pick<'a>], futility: Option<&Futility>) -> Verdict {
        if let Some(verdict) = self.lack_of_a_choice() {
            return verdict;
        }
        let verdict = match self.indifference() {
            Some(headline) => Verdict { is_tie: true, ..headline.into() },
            None => self.choice(picks),
        };
        let context = match picks.len() == 1 && self.only_the_fast_path_matters() {
            true => Some(format!("Only the fast path matters for {}.", self.input())),
            false => futility.map(|futility| futility.headline.to_owned()),
        };
        Verdict { headline: context.iter().chain([&verdict.headline]).join(" "), ..verdict }
    }

    fn choice(&self, picks: &[Pick<'a>]) -> Verdict {
        let (first, others) = (&picks[0], &picks[1..]);
        let cheap = self.short_names(first.offered());
        let proven = self.short_names([first.row].into_iter().chain(first.tied.iter().copied()));
        let is_unsure = proven.len() < cheap.len();
        let mut light = IndexMap::new();
        for row in others.iter().flat_map(Pick::offered) {
            light.entry(self.short_name(row)).or_insert(row);
        }
        let is_one_choice = light.len() == cheap.len() && light.keys().all(|it| cheap.contains(it));
        let mut choices = cheap.iter().chain(light.keys()).unique().cloned().collect_vec();

        let mut maybe_lighter =
            self.short_names(picks.iter().flat_map(|it| &it.maybe_lighter).copied());
        maybe_lighter.retain(|name| !cheap.contains(name) && !light.contains_key(name));
        let mut doubts = Vec::new();
        let either = listed(&cheap, "or");
        let advice = if !light.is_empty() && !is_one_choice {
            // A name on both sides needs the setting that makes the difference.
            let told_apart = |(name, row): (&String, &&Row)| match cheap.contains(name) {
                true => self.name(row),
                false => name.clone(),
            };
            let light = listed(&light.iter().map(told_apart).collect_vec(), "or");
            doubts.extend(is_unsure.then(|| format!("{} apart", listed(&cheap, "and"))));
            let price = |pick: &Pick| Gap::between(pick.row, first.row, self.trade.cost);
            if others.iter().any(|pick| matches!(price(pick), Gap::Unsure(_))) {
                doubts.push("how much more that costs".to_owned());
            }
            self.offer_trade(first, &either, &light)
        } else if !is_unsure && cheap.len() == 1 {
            format!("Choose {either}.")
        } else if !is_unsure {
            format!("Choose {either}: they tie, within {}%.", 100.0 * NEAR)
        } else if cheap.len() < self.short_names(self.candidates.iter().copied()).len() {
            doubts.push("which is best".to_owned());
            format!("Choose {either}.")
        } else {
            choices.clear();
            doubts.push(format!("{} apart", listed(&cheap, "and")));
            "No winner.".to_owned()
        };
        if !maybe_lighter.is_empty() {
            let gain = match self.subject() {
                Subject::Sets => "needs less memory".to_owned(),
                _ => format!("has a shorter {}", self.burden_name()),
            };
            doubts.push(format!("whether {} {gain}", listed(&maybe_lighter, "or")));
        }
        let is_open = !doubts.is_empty();
        let doubts = doubts.join(", nor ");
        let doubt =
            is_open.then(|| format!(" The rounds cannot tell {doubts}; run more --rounds."));
        Verdict { headline: advice + &doubt.unwrap_or_default(), choices, is_open, is_tie: false }
    }

    fn offer_trade(&self, cheapest: &Pick<'a>, cheap: &str, light: &str) -> String {
        let weight = |row: &Row| self.trade.burden.and_then(|it| row.figure(it.field));
        let named = cheapest.offered().unique_by(|row| self.short_name(row));
        let heaviest =
            named.max_by(|a, b| weight(a).unwrap_or(0.0).total_cmp(&weight(b).unwrap_or(0.0)));
        let burden = heaviest.and_then(|row| self.burden_of(row)).unwrap_or_default();
        match self.subject() {
            Subject::Sets => format!(
                "Choose {cheap} for speed if you can spare {burden}, and {light} for less memory."
            ),
            _ => format!(
                "Choose {cheap} if you can afford a {} of {burden}, and {light} for a shorter one.",
                self.burden_name()
            ),
        }
    }

    fn lack_of_a_choice(&self) -> Option<Verdict> {
        let is_unjudged = |rival: &&Row| {
            matches!(Gap::between(rival, self.candidates[0], self.trade.cost), Gap::TooFewRounds)
        };
        let headline = match &self.candidates[..] {
            _ if self.ranking.field.is_none() => {
                "Paced results differ only in latency. Add --latency to rank them."
            }
            _ if self.subject() == Subject::Sets
                && self.entrants.iter().all(|row| leaves_sets_idle(row)) =>
            {
                "These results cannot decide: they gave the sets no work."
            }
            [] => "None of these can be recommended.",
            [_, rivals @ ..] if rivals.is_empty() || !rivals.iter().all(is_unjudged) => {
                return None;
            }
            _ if self.subject() == Subject::Latency => {
                "No verdict: these latencies have no intervals."
            }
            _ => {
                let headline = format!("Too few rounds to choose. Run {FEWEST_SAMPLES} or more.");
                return Some(Verdict { is_open: true, ..headline.into() });
            }
        };
        Some(headline.to_owned().into())
    }

    fn indifference(&self) -> Option<String> {
        let (best, rivals) = self.candidates.split_first()?;
        let most = self.trade.all_equal(best, rivals);
        let most = most.filter(|_| self.candidates.len() == self.entrants.len())?;
        let (input, percent) = (self.input(), (100.0 * (most - 1.0)).ceil().max(1.0));
        Some(format!("It does not matter for {input}: all are within {percent}% of the best."))
    }

    /// An unconditional mark is its barrier's fast path, and says nothing of the load.
    fn only_the_fast_path_matters(&self) -> bool {
        let filters =
            |row: &&&Row| row.number(fields::MARKED) != Some(1.0) || row.applies("refiners");
        let mut filtering = self.entrants.iter().filter(filters).peekable();
        filtering.peek().is_some() && filtering.all(|row| row.is_fast_path_only())
    }

    fn input(&self) -> &'static str {
        match self.entrants[0] {
            row if row.is_of_a_dump() => "this heap",
            row if row.applies("site_copies") => "this program",
            _ => "this workload",
        }
    }
}
