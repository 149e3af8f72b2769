//! The rows of several result files together, and selection among them.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;

use super::results::{ResultFile, Row};
use super::{fields, group};
use crate::support::text;

/// Result files whose rows, if there are several files, have a `file` and a `machine` field.
pub(crate) struct Collection {
    pub files: Vec<ResultFile>,
}

impl Collection {
    pub fn new(mut files: Vec<ResultFile>) -> Self {
        // Folders name people and hosts, so a report keeps them only to tell files apart.
        let short_names: IndexSet<String> = files.iter().map(short_name).collect();
        if short_names.len() == files.len() {
            files.iter_mut().zip(short_names).for_each(|(file, name)| file.name = name);
        }
        if files.len() > 1 {
            files.iter_mut().for_each(mark_origin);
        }
        Self { files }
    }

    pub fn rows(&self) -> Vec<&Row> {
        self.files.iter().flat_map(|file| &file.rows).collect()
    }

    /// Drops the rows that fail the condition. It is an error to drop them all.
    pub fn select(&mut self, condition: &Condition) -> Result<()> {
        let (rows, field) = (self.rows(), condition.field.as_str());
        require_field(&rows, field)?;
        if !rows.iter().any(|row| condition.holds(row)) {
            let examples = group::examples(&rows, field);
            let found: Vec<_> = examples.iter().map(|row| row.show(field)).collect();
            let wanted = condition.values.join(" or ");
            bail!("no result has {field} {wanted}; there are: {}", text::first_few(&found, 20));
        }
        for file in &mut self.files {
            file.rows.retain(|row| condition.holds(row));
        }
        Ok(())
    }
}

fn short_name(file: &ResultFile) -> String {
    Path::new(&file.name).file_name().unwrap_or_default().display().to_string()
}

fn mark_origin(file: &mut ResultFile) {
    let machine = machine_name(file);
    for row in &mut file.rows {
        row.set("file", file.name.as_str().into());
        if let Some(machine) = &machine {
            row.set("machine", machine.as_str().into());
        }
    }
}

pub(super) fn machine_name(file: &ResultFile) -> Option<String> {
    let cpu = text::printable(file.machine.get("cpu")?.as_str()?);
    Some(match file.machine.get("cores").and_then(|cores| cores.as_u64()) {
        Some(cores) => format!("{cpu} ({})", text::counted(cores as usize, "core", "cores")),
        None => cpu,
    })
}

/// Fails, listing the valid names, unless some row has a value for the field.
pub(super) fn require_field(rows: &[&Row], field: &str) -> Result<()> {
    let is_leaf = |row: &&Row| !(row.get(field).is_array() || row.get(field).is_object());
    if rows.iter().any(|row| row.applies(field) && is_leaf(row)) {
        return Ok(());
    }
    let leaves = rows.iter().flat_map(|row| row.flatten()).filter(|(_, value)| !value.is_null());
    let names: IndexSet<String> = leaves.map(|(name, _)| text::printable(&name)).collect();
    bail!(
        "no result has a value for '{field}'; the fields are: {}",
        Vec::from_iter(names).join(", ")
    )
}

/// `workload=hot,mixed`: a field, and the values that it may have.
#[derive(Clone)]
pub(crate) struct Condition {
    field: String,
    values: Vec<String>,
}

impl Condition {
    /// A value may be written as in the file or as in a report: `1048576` or `1MiB`.
    fn holds(&self, row: &Row) -> bool {
        let value = row.get(&self.field);
        let shown = row.show(&self.field).replace(' ', "");
        self.values.iter().any(|wanted| {
            let same_number = wanted.parse().is_ok_and(|number| value.as_f64() == Some(number));
            let same_text = value == wanted || *wanted == text::plain(value);
            same_number || same_text || wanted.replace(' ', "") == shown
        })
    }
}

impl FromStr for Condition {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (field, values) = text.split_once('=').context("expected FIELD=VALUE")?;
        ensure!(!values.is_empty(), "expected a value after the =");
        // The whole text counts too, since a trace's name may hold a comma.
        let values: IndexSet<&str> = values.split(',').map(str::trim).chain([values]).collect();
        Ok(Self { field: field_name(field), values: values.into_iter().map(Into::into).collect() })
    }
}

/// Lets a setting be spelled like its flag: `defer-young`.
pub(super) fn field_name(text: &str) -> String {
    let underscored = text.trim().replace('-', "_");
    if fields::SETTINGS.contains(&underscored.as_str()) { underscored } else { text.trim().into() }
}
