//! Reads result files. Rows stay JSON objects, so that any field can be plotted or exported.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use super::fields::{self, MARKED, PAUSE_THREADS, SETTINGS, WALL_TIME};
use super::format::{self, Facts};
use crate::instrument::measure::results::FORMAT;
use crate::support::input::FileKind;
use crate::support::input::{self, Input};
use crate::support::statistics::{Interval, median_interval};
use crate::support::text;

const LARGEST_FILE: u64 = 256 << 20;

/// Marks that are rarer than this cost too little to see, even at fifty times the fast path.
const RARE_MARKS: f64 = 1e-3;

/// The document that one `run` writes.
pub(crate) struct ResultFile {
    /// What messages and captions call it.
    pub name: String,
    pub format: u32,
    pub machine: Map<String, Value>,
    pub warnings: Vec<String>,
    pub interrupted: bool,
    pub rows: Vec<Row>,
    /// What `inspect` knows of each recording, heap dump and write log.
    pub programs: Vec<Value>,
}

impl ResultFile {
    pub fn read(path: &Path) -> Result<Self> {
        Input::with(path, &[FileKind::Results], |bytes| {
            let mut json = Vec::new();
            input::text(bytes).take(LARGEST_FILE + 1).read_to_end(&mut json)?;
            ensure!(json.len() as u64 <= LARGEST_FILE, "it is over {} MiB", LARGEST_FILE >> 20);
            ensure!(!json.trim_ascii().is_empty(), "it is empty");
            match serde_json::from_slice(&json) {
                Err(error) if error.is_eof() => bail!("the JSON is cut off: {error}"),
                document => {
                    Self::from_value(&input::name(path), document.context("it is not valid JSON")?)
                }
            }
        })
    }

    pub fn from_value(name: &str, mut document: Value) -> Result<Self> {
        let format = match document["format"].as_f64() {
            Some(format) if (1..=FORMAT).any(|known| f64::from(known) == format) => format as u32,
            Some(format) if format > f64::from(FORMAT) => {
                bail!("its format is {format}, and this build reads {FORMAT}; use a newer cardmark")
            }
            _ => bail!("its \"format\" is not from 1 to {FORMAT}; is it from `cardmark run`?"),
        };
        let machine = document["machine"].as_object().cloned().unwrap_or_default();
        let Value::Array(rows) = document["results"].take() else {
            bail!("\"results\" must be a list");
        };
        let rows = rows.into_iter().enumerate();
        let rows = rows.map(|(at, row)| {
            Row::new(row, format, &machine).with_context(|| format!("results[{at}]"))
        });
        let rows = rows.collect::<Result<_>>()?;
        let warnings = document["warnings"].as_array().into_iter().flatten();
        Ok(Self {
            name: name.to_owned(),
            format,
            machine,
            warnings: warnings.map(text::plain).collect(),
            interrupted: document["interrupted"] == true,
            rows,
            programs: document["programs"].as_array().cloned().unwrap_or_default(),
        })
    }

    /// The run's own warnings, and whether it was cut short.
    pub fn cautions(&self) -> impl Iterator<Item = &str> {
        let interrupted = self.interrupted.then_some("the run was interrupted before its end");
        interrupted.into_iter().chain(self.warnings.iter().map(String::as_str))
    }
}

/// One combination of settings, and its figures.
#[derive(Clone)]
pub(crate) struct Row {
    fields: Value,
    pub(super) facts: Facts,
}

impl Row {
    /// Checks the fields that verdicts rest on, so that a damaged one cannot pass as missing.
    fn new(mut row: Value, format: u32, machine: &Map<String, Value>) -> Result<Self> {
        ensure!(row.is_object(), "it must be an object");
        for name in ["barrier", "workload"] {
            // A heap dump's rows have a null barrier.
            let is_moot = name == "barrier" && row.get(name).is_some_and(Value::is_null);
            ensure!(
                is_moot || row[name].is_string(),
                "\"{name}\" must be a name, not {}",
                row[name]
            );
        }
        check_amount(&row, "lost")?;
        check_amount(&row, "spurious")?;
        check_amount(&row, WALL_TIME)?;
        let samples = &row["samples"];
        ensure!(samples.is_array() || samples.is_null(), "\"samples\" must be a list");
        for (at, sample) in samples.as_array().into_iter().flatten().enumerate() {
            ensure!(sample.is_object(), "samples[{at}] must be an object");
            check_amount(sample, WALL_TIME).with_context(|| format!("samples[{at}]"))?;
        }
        // A file that has been through a data frame has 1.0 mutators.
        for name in SETTINGS.into_iter().filter(|&name| name != "skew") {
            let is_whole = |number: &f64| number.fract() == 0.0 && (0.0..9e15).contains(number);
            if let Some(number) = row[name].as_f64().filter(is_whole) {
                row[name] = (number as u64).into();
            }
        }
        let facts = if format == 1 { format::migrate(&mut row, machine) } else { Facts::of(&row) };
        Ok(Self { fields: row, facts })
    }

    /// A field such as `backlog` or `latency.lag_ns.p99`. A missing one is null.
    pub fn get(&self, field: &str) -> &Value {
        look_up(&self.fields, field)
    }

    pub(super) fn applies(&self, setting: &str) -> bool {
        !self.get(setting).is_null() || fields::meaning_of_null(setting).is_some()
    }

    /// A percentile has none if it was taken from too few samples.
    pub fn number(&self, field: &str) -> Option<f64> {
        let is_unfounded = fields::percentile(field).is_some_and(|(histogram, _, needed)| {
            self.get(histogram)["count"].as_f64().is_some_and(|count| count < needed)
        });
        self.get(field).as_f64().filter(|_| !is_unfounded)
    }

    /// A number to rank by. A row that lost entries has none.
    pub fn figure(&self, field: &str) -> Option<f64> {
        self.number(field).filter(|_| !self.failed())
    }

    /// The figure in each round that has it.
    pub fn samples(&self, field: &str) -> Vec<f64> {
        let rounds = self.fields["samples"].as_array().into_iter().flatten();
        rounds.filter_map(|round| look_up(round, field).as_f64()).collect()
    }

    /// The interval of a figure that is a median over the rounds, or of a percentile.
    pub fn interval(&self, field: &str) -> Option<Interval> {
        if let Some((histogram, key, _)) = fields::percentile(field) {
            let ends = &self.get(histogram)["intervals"][key];
            let (low, high) = (ends[0].as_f64()?, ends[1].as_f64()?);
            return self.number(field).and(Some(Interval { low, high }));
        }
        let is_median = !["lost", "spurious"].contains(&field) && self.number(field).is_some();
        median_interval(&self.samples(field)).filter(|_| is_median)
    }

    /// The wall time per store. A row that lost entries has none.
    pub fn time(&self) -> Option<f64> {
        self.figure(WALL_TIME)
    }

    /// Each round's wall time per store, or the median alone if the rounds were not kept.
    pub fn times(&self) -> Vec<f64> {
        let Some(median) = self.time() else {
            return Vec::new();
        };
        let samples = self.samples(WALL_TIME);
        if samples.is_empty() { vec![median] } else { samples }
    }

    /// Whether its sets lost entries, or held spurious ones.
    pub fn failed(&self) -> bool {
        self.count("lost") > 0 || self.count("spurious") > 0
    }

    pub(super) fn count(&self, field: &str) -> usize {
        self.number(field).map_or(0, |count| count.ceil() as usize)
    }

    /// Whether the row has no barrier, and so bounds the others without competing.
    pub fn is_floor(&self) -> bool {
        self.fields["barrier"] == "none" || self.fields["floor"] == true
    }

    /// Whether it was measured on another system, such as a JVM, which has none of our sets.
    pub fn is_other_system(&self) -> bool {
        !format::is_ours(&self.fields)
    }

    /// Whether it is one of ours to choose from.
    pub(super) fn is_rival(&self) -> bool {
        !self.is_floor() && !self.is_other_system()
    }

    pub(super) fn is_of_a_dump(&self) -> bool {
        self.get("barrier").is_null()
    }

    /// Whether next to no store went past its barrier's filters.
    pub(super) fn is_fast_path_only(&self) -> bool {
        !self.is_floor() && self.number(MARKED).is_some_and(|share| share < RARE_MARKS)
    }

    /// Tells this row from another with the same fields.
    pub(super) fn identity(&self) -> *const Self {
        self
    }

    pub(super) fn set(&mut self, field: &str, value: Value) {
        self.fields[field] = value;
    }

    /// Every value outside `samples`, by its dotted name.
    pub(super) fn flatten(&self) -> Vec<(String, &Value)> {
        let mut leaves = Vec::new();
        let fields = self.fields.as_object().into_iter().flatten();
        for (name, value) in fields.filter(|(name, _)| *name != "samples") {
            collect_leaves(name.clone(), value, &mut leaves);
        }
        leaves
    }

    pub fn key(&self, field: &str) -> Key<'_> {
        match self.get(field) {
            Value::Null if field == PAUSE_THREADS => {
                self.facts.pause_threads.map_or(Key::Null, |it| Key::Number(it.to_bits()))
            }
            Value::Null => Key::Null,
            Value::String(text) => Key::Text(text.into()),
            other => match other.as_f64() {
                Some(number) => Key::Number(number.to_bits()),
                None => Key::Text(other.to_string().into()),
            },
        }
    }

    pub fn keys(&self, fields: &[&str]) -> Vec<Key<'_>> {
        fields.iter().map(|field| self.key(field)).collect()
    }
}

/// A field's value, for matching and grouping. `1` equals `1.0`. Numbers that are not negative sort
/// by size, ahead of text.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Key<'a> {
    Number(u64),
    Text(Cow<'a, str>),
    Null,
}

fn look_up<'a>(object: &'a Value, field: &str) -> &'a Value {
    if !field.contains('.') {
        return &object[field];
    }
    field.split('.').fold(object, |value, step| match step.parse::<usize>() {
        Ok(index) if value.is_array() => &value[index],
        _ => &value[step],
    })
}

fn collect_leaves<'a>(name: String, value: &'a Value, leaves: &mut Vec<(String, &'a Value)>) {
    match value {
        Value::Object(fields) => {
            for (step, inner) in fields {
                collect_leaves(format!("{name}.{step}"), inner, leaves);
            }
        }
        Value::Array(items) => {
            for (step, inner) in items.iter().enumerate() {
                collect_leaves(format!("{name}.{step}"), inner, leaves);
            }
        }
        _ => leaves.push((name, value)),
    }
}

fn check_amount(object: &Value, name: &str) -> Result<()> {
    let value = &object[name];
    let valid = value.is_null() || value.as_f64().is_some_and(|amount| amount >= 0.0);
    ensure!(valid, "\"{name}\" must be null or a number from 0 up, not {value}");
    Ok(())
}
