//! Divides rows by a baseline's row of the same run and load.

use anyhow::{Result, bail};
use itertools::Itertools;
use statrs::statistics::Statistics;

use super::chart::Note;
use super::chart::axis::{Axis, Estimate};
use super::chart::xy::{Plot, Point};
use super::fields::{self, applies};
use super::ranking::CHOICES;
use super::results::Row;
use super::{gap, group, load};
use crate::support::text;

/// Beside the load, these change how much a barrier has to do.
const DUTIES: [&str; 3] = [fields::TRACK, "site_copies", "scan"];

pub(super) struct Baseline<'a> {
    field: &'a str,
    example: &'a Row,
    /// The figure's other axes, on which a row and its baseline must agree.
    beside: Vec<&'a str>,
}

impl<'a> Baseline<'a> {
    /// One for each value of those `axes` that are choices.
    pub fn candidates(rows: &[&'a Row], axes: &[&'a str]) -> Vec<Self> {
        let of = |&field: &&'a str| {
            let beside: Vec<_> = axes.iter().copied().filter(|axis| *axis != field).collect();
            let examples = group::examples(rows, field).into_iter();
            examples.map(move |example| Self { field, example, beside: beside.clone() })
        };
        axes.iter().filter(|axis| CHOICES.contains(axis)).flat_map(of).collect()
    }

    pub fn named(rows: &[&'a Row], axes: &[&'a str], name: &str) -> Result<Self> {
        let mut candidates = Self::candidates(rows, axes);
        let squeezed = |text: &str| text.replace(' ', "");
        if let Some(at) = candidates.iter().position(|it| squeezed(&it.name()) == squeezed(name)) {
            return Ok(candidates.swap_remove(at));
        }
        if candidates.is_empty() {
            bail!(
                "--relative-to divides rows of one load, so --series or --x must be one of: {}",
                CHOICES.join(", ")
            );
        }
        let names = text::first_few(&candidates.iter().map(Self::name).collect_vec(), 30);
        bail!("--relative-to '{}' is not in this figure; there are: {names}", text::printable(name))
    }

    pub fn name(&self) -> String {
        fields::show(self.example, self.field)
    }

    /// How many of `rows` are its own.
    pub fn rows_among(&self, rows: &[&Row]) -> usize {
        rows.iter().filter(|row| row.key(self.field) == self.example.key(self.field)).count()
    }

    pub fn is_floor(&self) -> bool {
        self.example.is_floor()
    }

    /// The axis for such ratios of the field `y`.
    pub fn axis(&self, y: &str, ratios: &[Estimate]) -> Axis {
        let title = fields::title(y);
        let quantity = title.rsplit_once(" (").map_or(&*title, |(quantity, _)| quantity);
        let baseline = fields::phrase(self.example, self.field);
        Axis::of_ratios(format!("{quantity} relative to {baseline}"), ratios)
    }

    /// The ratio of the medians, with the interval of the rounds' ratios.
    pub fn ratio(&self, row: &Row, among: &[&Row], y: &str) -> Option<Estimate> {
        let base = self.partner(row, among)?;
        let ratio = gap::ratio(row, base, y)?;
        let interval = ratio.interval.filter(|_| row.identity() != base.identity());
        Some(Estimate { value: ratio.estimate, interval })
    }

    /// The baseline's row with the most settings in common, unless two have as many.
    fn partner<'r>(&self, row: &Row, among: &[&'r Row]) -> Option<&'r Row> {
        let is_comparable = |base: &&Row| {
            let agrees =
                |it: &&str| !applies(row, it) || !applies(base, it) || row.key(it) == base.key(it);
            base.key(self.field) == self.example.key(self.field)
                && !base.failed()
                && load::LOAD.iter().chain(&DUTIES).chain(&self.beside).all(agrees)
        };
        let likeness = |base: &&Row| {
            let settings = fields::SETTINGS.iter();
            settings.filter(|setting| row.key(setting) == base.key(setting)).count()
        };
        let closest = among.iter().copied().filter(is_comparable).max_set_by_key(likeness);
        closest.into_iter().exactly_one().ok()
    }
}

/// Adds a last name across, with the geometric mean of each series that has all the others.
pub(super) fn add_means(plot: &mut Plot) {
    let Some(names @ [_, _, ..]) = plot.x.names() else { return };
    let (count, names) = (names.len(), [names, &["geometric mean".to_owned()]].concat());
    let mut partial = Vec::new();
    for series in &mut plot.series {
        let mean = series.points.iter().map(|point| point.y.value).geometric_mean();
        if series.points.len() < count || !mean.is_normal() {
            partial.push(series.name.clone());
            continue;
        }
        series.points.push(Point {
            x: Some(count as f64),
            y: mean.into(),
            label: String::new(),
            tip: format!("{}, geometric mean: {}×", series.name, text::number(mean)),
            miss: series.points.iter().find_map(|point| point.miss),
        });
    }
    if partial.len() < plot.series.len() {
        plot.x = Axis::of_names(fields::title("workload"), names);
    }
    if !partial.is_empty() {
        let names = text::first_few(&partial, 6);
        plot.caption.notes.push(Note::Plain(format!("No mean, for want of a workload: {names}.")));
    }
}
