//! The barrier, set or other choice that the rest of a run's rows are divided by.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::fields::CHOICES;
use super::group;
use super::partner::{self, Partners};
use super::results::Row;
use crate::barrier::{Barrier, G1, NoBarrier};
use crate::support::statistics::Ratio;
use crate::support::text;

#[derive(Clone)]
pub(crate) struct Baseline {
    pub(super) field: &'static str,
    /// The field's value, as a report shows it.
    pub(super) name: String,
}

impl Baseline {
    /// A run's: the one that is `wanted`. By default, where barriers are compared, it is `g1` or
    /// else the first that is not `none`; and where only sets are, the first.
    pub fn of_run(wanted: Option<&str>, barriers: &[&str], sets: &[&str]) -> Result<Option<Self>> {
        let [barriers, sets] = [("barrier", barriers), ("remset", sets)].map(|(field, names)| {
            Vec::from_iter(names.iter().map(|&name| Self { field, name: name.into() }))
        });
        if let Some(wanted) = wanted {
            return Self::find("--baseline", wanted, &[barriers, sets].concat()).map(Some);
        }
        let rivals = [barriers, sets].into_iter().find(|names| names.len() > 1).unwrap_or_default();
        Ok(rivals.into_iter().min_by_key(|it| (it.name != G1::NAME, it.name == NoBarrier::NAME)))
    }

    /// A figure's, one for each value of those `axes` that are choices.
    pub(super) fn candidates(rows: &[&Row], axes: &[&str]) -> Vec<Self> {
        let mut candidates = Vec::new();
        for &field in axes.iter().filter_map(|axis| CHOICES.iter().find(|it| *it == axis)) {
            let examples = group::examples(rows, field);
            candidates.extend(examples.iter().map(|row| Self { field, name: row.show(field) }));
        }
        candidates
    }

    pub(super) fn find(flag: &str, wanted: &str, candidates: &[Self]) -> Result<Self> {
        ensure!(
            !candidates.is_empty(),
            "{flag} divides rows of one load, so --series or --x must be one of: {}",
            CHOICES.join(", ")
        );
        let squeezed = |name: &str| name.replace(' ', "").to_lowercase();
        let exact = candidates.iter().find(|it| it.name == wanted);
        let found = exact.or(candidates.iter().find(|it| squeezed(&it.name) == squeezed(wanted)));
        found.cloned().with_context(|| {
            let names = Vec::from_iter(candidates.iter().map(|it| it.name.clone()));
            let (wanted, names) = (text::printable(wanted), text::first_few(&names, 40));
            format!("{flag} '{wanted}' is not among the results; there are: {names}")
        })
    }

    /// Those of `rows` that are its own.
    pub(super) fn rows<'a>(&self, rows: &[&'a Row]) -> Vec<&'a Row> {
        group::matching(rows, |row| row.show(self.field) == self.name)
    }

    pub(super) fn partners<'a>(&self, rows: &[&'a Row], axes: &[&str]) -> Partners<'a> {
        partner::within_a_run(rows, &self.rows(rows), self.field, axes)
    }

    /// Fills in `baseline` for each of a run's `results`, given the `rows` that were read from
    /// them. It stays null where either side has no time.
    pub fn record(&self, rows: &mut [Row], results: &mut Value) {
        let partners = self.partners(&Vec::from_iter(&*rows), &[]);
        for (index, row) in rows.iter().enumerate() {
            let base = partners.get(&row.identity());
            if let Some(it) = base.and_then(|base| Ratio::paired(&row.times(), &base.times())) {
                results[index]["baseline"] =
                    json!({"name": self.name, "ratio": it.estimate, "interval": it.interval});
            }
        }
        for (index, row) in rows.iter_mut().enumerate() {
            row.set("baseline", results[index]["baseline"].clone());
        }
    }
}
