//! A trial's rounds, summed up as a row of a result file.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::check::Check;
use super::latency::Latency;
use super::placement;
use super::plan::{Trial, keep_only};
use super::round::{Exits, Pass, Round};
use crate::support::statistics::{median, median_interval};

/// The version of the result file's format.
pub(crate) const FORMAT: u32 = 2;

/// In the order of [`Exit`](crate::barrier::Exit).
const EXIT_NAMES: [&str; 5] = ["null", "same_region", "young", "dirty", "marked"];

/// The figures that mean something for a heap dump.
const DUMP_FIGURES: &[&str] = &[
    "stores_per_sec",
    "wall_ns_per_store",
    "cpu_ns_per_store",
    "root_scan_cards",
    "core_share",
    "iterate_ms",
    "clear_ms",
    "inserts",
    "duplicate_inserts",
    "contended_inserts",
    "busiest_shard_share",
    "remset_entries",
    "remset_bytes",
];

/// The rows of the outcomes that have had a timed round.
pub(crate) fn rows(outcomes: &[Outcome]) -> Vec<Value> {
    let row = |outcome: &Outcome| {
        let mut row = outcome.row()?;
        row["program_share"] = json!(outcome.program_share(outcomes));
        Some(row)
    };
    outcomes.iter().filter_map(row).collect()
}

/// All that a trial has shown so far.
pub(crate) struct Outcome {
    pub trial: Trial,
    timed: Vec<Round>,
    exits: Exits,
    latency: Option<Latency>,
    /// Summed over every pass, the warm-up too.
    lost: u64,
    spurious: u64,
    /// The first failed check.
    pub failure: Option<String>,
}

impl Outcome {
    pub fn new(trial: Trial) -> Self {
        Self {
            trial,
            timed: Vec::new(),
            exits: Exits::default(),
            latency: None,
            lost: 0,
            spurious: 0,
            failure: None,
        }
    }

    fn add_check(&mut self, check: Check) {
        self.lost += check.lost;
        self.spurious += check.spurious;
        self.failure = self.failure.take().or(check.failure);
    }

    pub fn add(&mut self, pass: Pass, mut round: Round) {
        self.add_check(std::mem::take(&mut round.check));
        match pass {
            Pass::Counting => self.exits = round.exits,
            Pass::Timed => self.timed.push(round),
            Pass::Checking => {}
            Pass::Operations | Pass::Lag => {
                round.latency.iter().for_each(|it| self.latency.get_or_insert_default().add(it));
            }
        }
    }

    /// The row, once there has been a timed round.
    fn row(&self) -> Option<Value> {
        let samples: Vec<_> = self.timed.iter().map(|round| self.sample(round)).collect();
        let mut row = self.trial.settings();
        let mut intervals = Map::new();
        for figure in samples.first()?.keys() {
            let values = samples.iter().map(|sample| &sample[figure]);
            let numbers: Vec<f64> = values.clone().filter_map(Value::as_f64).collect();
            row.insert(figure.clone(), middle(values));
            intervals.insert(figure.clone(), json!(median_interval(&numbers)));
        }
        let has_sets = self.trial.barrier.properties.remembers;
        row.insert("lost".into(), json!(has_sets.then_some(self.lost)));
        row.insert("spurious".into(), json!(has_sets.then_some(self.spurious)));
        row.extend(self.goal_fields());
        row.insert("exits".into(), json!(self.exit_shares().filter(|_| has_sets)));
        if let Some(latency) = &self.latency {
            let summary = self.failure.is_none().then(|| latency.summary());
            row.insert("latency".into(), json!(summary));
        }
        row.insert("cpus".into(), json!(self.cpus()));
        row.insert("baseline".into(), Value::Null);
        row.insert("intervals".into(), json!(intervals));
        row.insert("samples".into(), json!(samples));
        Some(Value::Object(row))
    }

    /// Its CPU time beyond that of `none`, as a share of the recorded program's own.
    fn program_share(&self, all: &[Self]) -> Option<f64> {
        let Trial { load, options, .. } = &self.trial;
        let jvm = load.workload.recorded()?.survey().closing.jvm.as_ref()?;
        let own = jvm.cpu_ns_per_store.filter(|_| load.rate.is_none())?;
        let floor = all.iter().find(|Self { trial, .. }| {
            !trial.barrier.properties.remembers
                && Arc::ptr_eq(&trial.load, load)
                && trial.options.pause_threads == options.pause_threads
        })?;
        Some((self.cpu_ns_per_store()? - floor.cpu_ns_per_store()?) / own)
    }

    fn cpu_ns_per_store(&self) -> Option<f64> {
        let times = Vec::from_iter(self.timed.iter().map(|round| round.times.cpu_ns_per_store));
        median(&times).filter(|_| self.failure.is_none())
    }

    /// Under a pause goal, how the root scans of all rounds stood to it.
    fn goal_fields(&self) -> Map<String, Value> {
        let Some(goal) = self.trial.goal().filter(|_| self.failure.is_none()) else {
            return Map::new();
        };
        let scans = self.timed.iter().flat_map(|round| &round.root_scans);
        let (all, within) = (scans.clone().count(), scans.filter(|&&it| it <= goal).count());
        let is_missed = 10 * within < 9 * all;
        fields(
            &json!({"root_scans_timed": all, "root_scans_within_goal": within, "pause_goal_missed": is_missed}),
        )
    }

    fn sample(&self, round: &Round) -> Map<String, Value> {
        let mut sample = fields(&round.times);
        // Roots or sets that are wrong were not found in a time worth knowing.
        if self.failure.is_some() {
            sample.values_mut().for_each(|time| *time = Value::Null);
        }
        sample.extend(fields(&round.counts));
        if self.trial.load.workload.dumped().is_some() {
            keep_only(DUMP_FIGURES, &mut sample);
        }
        sample
    }

    fn cpus(&self) -> Option<Value> {
        let [mutators, refiners] = self.trial.cpus().map(placement::show);
        (!mutators.is_empty()).then(|| json!({"mutators": mutators, "refiners": refiners}))
    }

    /// Copies pass through no filter, so a workload of them has no shares.
    fn exit_shares(&self) -> Option<Map<String, Value>> {
        let total: u64 = self.exits.iter().sum();
        let share =
            |(name, count): (&str, u64)| (name.to_owned(), json!(count as f64 / total as f64));
        (total > 0).then(|| EXIT_NAMES.into_iter().zip(self.exits).map(share).collect())
    }
}

fn fields(figures: &impl Serialize) -> Map<String, Value> {
    json!(figures).as_object().cloned().unwrap_or_default()
}

/// The median, which for counts is a whole number.
fn middle<'a>(values: impl Iterator<Item = &'a Value> + Clone) -> Value {
    let middle = median(&values.clone().filter_map(Value::as_f64).collect::<Vec<_>>());
    if values.clone().all(Value::is_u64) {
        json!(middle.map(|count| count as u64))
    } else {
        json!(middle)
    }
}
