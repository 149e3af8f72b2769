//! Reads result files. Rows stay JSON objects, so that any field can be plotted or exported.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use super::fields::{
    GROUP, GROUP_OF_OLDER_ROWS, LAST_DRAIN, LONGEST_DRAIN, SETTINGS, TRACK, TRACK_OF_OLDER_ROWS,
    WALL_TIME, WITH_PAUSE,
};
use super::percentile::Percentile;
use super::text;
use crate::file_kind::FileKind;
use crate::input::{self, Input};
use crate::measure::results::FORMAT;
use crate::measure::statistics::{Interval, median_interval};

const LARGEST_FILE: u64 = 256 << 20;

/// The document that one `run` writes.
pub(crate) struct ResultFile {
    /// What messages and captions call it.
    pub name: String,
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
        match document["format"].as_f64() {
            Some(format) if format == f64::from(FORMAT) => {}
            Some(format) if format > f64::from(FORMAT) => {
                bail!("its format is {format}, and this build reads {FORMAT}; use a newer cardmark")
            }
            _ => bail!("its \"format\" is not the number {FORMAT}; is it from `cardmark run`?"),
        }
        let Value::Array(rows) = document["results"].take() else {
            bail!("\"results\" must be a list");
        };
        let rows = rows.into_iter().enumerate();
        let rows = rows.map(|(at, row)| Row::new(row).with_context(|| format!("results[{at}]")));
        let warnings = document["warnings"].as_array().into_iter().flatten();
        Ok(Self {
            name: name.to_owned(),
            machine: document["machine"].as_object().cloned().unwrap_or_default(),
            warnings: warnings.map(text::plain).collect(),
            interrupted: document["interrupted"] == true,
            rows: rows.collect::<Result<_>>()?,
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
pub(crate) struct Row(Value);

impl Row {
    /// Checks the fields that verdicts rest on, so that a damaged one cannot pass as missing.
    fn new(mut row: Value) -> Result<Self> {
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
        Ok(Self(row))
    }

    /// A field such as `backlog` or `latency.lag_ns.p99`. A missing one is null.
    pub fn get(&self, field: &str) -> &Value {
        static ALL: LazyLock<Value> = LazyLock::new(|| TRACK_OF_OLDER_ROWS.into());
        static NONE: LazyLock<Value> = LazyLock::new(|| GROUP_OF_OLDER_ROWS.into());
        // Another system's row has no `track` at all, and neither setting.
        match (field, self.stored(field)) {
            (TRACK, Value::Null) if self.0.get(TRACK).is_some() => &ALL,
            (GROUP, Value::Null) if self.0.get(TRACK).is_some() => &NONE,
            (_, stored) => stored,
        }
    }

    /// The same, as the file has it.
    pub fn stored(&self, field: &str) -> &Value {
        look_up(&self.0, field)
    }

    /// A percentile has none if it was taken from too few samples.
    pub fn number(&self, field: &str) -> Option<f64> {
        let is_unfounded = Percentile::named(field).is_some_and(|it| it.lacks_samples(self));
        self.get(field).as_f64().filter(|_| !is_unfounded)
    }

    /// A number to rank by. A row that lost entries has none.
    pub fn figure(&self, field: &str) -> Option<f64> {
        self.number(field).filter(|_| !self.failed())
    }

    /// The field that has its longest drain. Older rows had only one.
    pub fn pause_field(&self) -> &'static str {
        if self.number(LONGEST_DRAIN).is_some() { LONGEST_DRAIN } else { LAST_DRAIN }
    }

    /// The figure in each round that has it.
    pub fn samples(&self, field: &str) -> Vec<f64> {
        let rounds = self.0["samples"].as_array().into_iter().flatten();
        rounds.filter_map(|round| look_up(round, field).as_f64()).collect()
    }

    /// The interval of a figure that is a median over the rounds, or of a percentile.
    pub fn interval(&self, field: &str) -> Option<Interval> {
        if let Some(percentile) = Percentile::named(field) {
            let (low, high) = (percentile.bound(self, 0)?, percentile.bound(self, 1)?);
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
        self.0["barrier"] == "none" || self.0["floor"] == true
    }

    /// Whether it was measured on another system, such as a JVM, which has none of our sets.
    pub fn is_other_system(&self) -> bool {
        self.0["remset"].is_null() && self.0["barrier"] != "none"
    }

    /// Whether it is another system's, whose time stops short of the pause that scans its cards.
    pub fn leaves_out_its_pause(&self) -> bool {
        let has_next_pause = ["next_pause_ms", WITH_PAUSE].iter().any(|it| self.0[it].is_number());
        has_next_pause && self.is_other_system() && !self.is_floor()
    }

    /// Tells this row from another with the same fields.
    pub(super) fn identity(&self) -> *const Self {
        self
    }

    pub(super) fn set(&mut self, field: &str, text: &str) {
        self.0[field] = text.into();
    }

    /// Every value outside `samples`, by its dotted name.
    pub(super) fn flatten(&self) -> Vec<(String, &Value)> {
        let mut leaves = Vec::new();
        let fields = self.0.as_object().into_iter().flatten();
        for (name, value) in fields.filter(|(name, _)| *name != "samples") {
            collect_leaves(name.clone(), value, &mut leaves);
        }
        leaves
    }

    pub fn key(&self, field: &str) -> Key<'_> {
        match self.get(field) {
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
