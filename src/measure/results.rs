//! A trial's rounds, summed up as a row of a result file.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::plan::Trial;
use super::round::{Exits, Pass, Round};
use super::statistics::median;
use crate::barrier::Protocol;

/// The version of the result file's format.
pub(crate) const FORMAT: u32 = 1;

/// In the order of [`Exit`](crate::barrier::Exit).
const EXIT_NAMES: [&str; 5] = ["null", "same_region", "young", "dirty", "marked"];

/// All that a trial has shown so far.
pub(crate) struct Outcome {
    pub trial: Trial,
    timed: Vec<Round>,
    exits: Exits,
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
            lost: 0,
            spurious: 0,
            failure: None,
        }
    }

    pub fn add(&mut self, pass: Pass, mut round: Round) {
        self.lost += round.check.lost;
        self.spurious += round.check.spurious;
        self.failure = self.failure.take().or(round.check.failure.take());
        match pass {
            Pass::Counting => self.exits = round.exits,
            Pass::Timed => self.timed.push(round),
        }
    }

    /// The row, once there has been a timed round.
    pub fn row(&self) -> Option<Value> {
        let samples: Vec<_> = self.timed.iter().map(|round| self.sample(round)).collect();
        let mut row = self.trial.settings();
        for figure in samples.first()?.keys() {
            row.insert(figure.clone(), middle(samples.iter().map(|sample| &sample[figure])));
        }
        let has_sets = self.trial.barrier.protocol != Protocol::Off;
        let is_fast_path_only = row["cards_refined"] == row["cards_drained"];
        row.insert("lost".into(), json!(has_sets.then_some(self.lost)));
        row.insert("spurious".into(), json!(has_sets.then_some(self.spurious)));
        row.insert("fast_path_only".into(), json!(is_fast_path_only));
        row.insert("exits".into(), json!(self.exit_shares().filter(|_| has_sets)));
        row.insert("samples".into(), json!(samples));
        Some(Value::Object(row))
    }

    fn sample(&self, round: &Round) -> Map<String, Value> {
        let mut sample = fields(&round.times);
        // Sets that are wrong were not made in a time worth knowing.
        if self.failure.is_some() {
            sample.values_mut().for_each(|time| *time = Value::Null);
        }
        sample.extend(fields(&round.counts));
        sample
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
