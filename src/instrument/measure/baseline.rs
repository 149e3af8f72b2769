//! Each row's wall time as a ratio to one barrier's, or one set's, under the same settings.

use std::collections::HashMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde_json::{Value, json};

use super::plan::Trial;
use super::results::Outcome;
use crate::barrier::{Barrier, G1, NoBarrier};
use crate::support::statistics::Ratio;

/// Only some barriers heed the first, and only some sets the second. Deferral's default depends on
/// the barrier, and one with no concurrent refinement has no settings for that. `none` has no sets.
const OBJECT: &[&str] = &["object"];
const OF_SETS: &[&str] = &["shards", "remset_budget"];
const OF_ANY_SET: &[&str] = &["remset", "group"];
const DEFERRAL: &[&str] = &["defer_young"];
const OF_REFINEMENT: &[&str] = &["refiners", "backlog", "buffer", "pause_goal_ms"];

/// What a row and its baseline may differ in, the closest first.
const OVERLOOKED: [&[&[&str]]; 8] = [
    &[],
    &[OBJECT],
    &[OBJECT, DEFERRAL],
    &[OBJECT, OF_SETS],
    &[OBJECT, DEFERRAL, OF_SETS],
    &[OBJECT, DEFERRAL, OF_REFINEMENT],
    &[OBJECT, DEFERRAL, OF_REFINEMENT, OF_SETS],
    &[OBJECT, DEFERRAL, OF_REFINEMENT, OF_SETS, OF_ANY_SET],
];

#[derive(Clone, Copy)]
pub(crate) struct Baseline {
    /// `barrier` or `remset`.
    setting: &'static str,
    name: &'static str,
}

impl Baseline {
    /// The one that is `wanted`. By default, where barriers are compared, it is `g1` or else the
    /// first that is not `none`; and where only sets are, the first.
    pub fn choose(wanted: Option<&str>, trials: &[Trial]) -> Result<Option<Self>> {
        let named = |setting, name_of: fn(&Trial) -> &'static str| {
            trials.iter().map(name_of).unique().map(|name| Self { setting, name }).collect_vec()
        };
        let barriers = named("barrier", |trial| trial.barrier.name);
        let sets = named("remset", |trial| trial.options.remset.name());
        let Some(wanted) = wanted else {
            let rivals = [barriers, sets].into_iter().find(|names| names.len() > 1);
            let rank = |rival: &Self| (rival.name != G1::NAME, rival.name == NoBarrier::NAME);
            return Ok(rivals.into_iter().flatten().min_by_key(rank));
        };
        let all = [barriers, sets].concat();
        let found = all.iter().find(|one| one.name.eq_ignore_ascii_case(wanted.trim()));
        found.copied().map(Some).with_context(|| {
            let names = all.iter().map(|one| one.name).join(", ");
            format!("--baseline {wanted:?} is not in this run; choose from {names}")
        })
    }

    /// The `baseline` field of each outcome's row. It is null where either side has no time.
    pub fn ratios(self, outcomes: &[Outcome]) -> Vec<Value> {
        let mut bases = HashMap::new();
        for base in outcomes.iter().filter(|base| base.trial.settings()[self.setting] == self.name)
        {
            for key in self.keys(&base.trial) {
                bases.entry(key).or_insert(base);
            }
        }
        let field = |outcome: &Outcome| {
            let base = self.keys(&outcome.trial).iter().find_map(|key| bases.get(key))?;
            let ratio = Ratio::paired(&outcome.wall_times(), &base.wall_times())?;
            Some(json!({"name": self.name, "ratio": ratio.estimate, "interval": ratio.interval}))
        };
        outcomes.iter().map(|outcome| json!(field(outcome))).collect()
    }

    /// What a trial has in common with its baseline: all the other settings or, failing that, most.
    fn keys(self, trial: &Trial) -> [String; 8] {
        OVERLOOKED.map(|overlooked| {
            let (mut settings, mut overlooked) = (trial.settings(), overlooked.concat());
            // A set that is swept over its shards is the baseline only at the first count.
            if self.setting == "remset" {
                overlooked.extend(OF_SETS);
            }
            settings.retain(|name, _| name != self.setting && !overlooked.contains(&name.as_str()));
            Value::Object(settings).to_string()
        })
    }
}
