//! Rows are matched by their workload's name, which two recordings, dumps or logs may share.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::Value;

use super::{Diff, Pair};
use crate::report::results::ResultFile;
use crate::support::text;

impl Diff<'_> {
    pub(super) fn program_warning(&self) -> Option<String> {
        let (old, new) = (by_name(self.old), by_name(self.new));
        let differs = |pair: &&Pair| {
            let name = pair.new.get("workload");
            old.get(name).zip(new.get(name)).is_some_and(|(old, new)| {
                // A log's map counts the stores of a round, and so changes with --stores.
                let is_log = old["intervals"].is_null() && old["entries"].is_null();
                let is_resized = is_log && pair.old.key("stores") != pair.new.key("stores");
                !is_resized && contents(old) != contents(new)
            })
        };
        let pairs = self.pairs.iter().unique_by(|pair| pair.new.key("workload")).filter(differs);
        let names = pairs.map(|pair| text::plain(pair.new.get("workload"))).collect_vec();
        (!names.is_empty()).then(|| {
            format!(
                "the two runs read different files under the same name, so a change may be the \
                 program's: {}",
                text::first_few(&names, 6)
            )
        })
    }
}

fn by_name(file: &ResultFile) -> HashMap<&Value, &Value> {
    file.programs.iter().map(|program| (&program["workload"], program)).collect()
}

/// Each interval's stores, a dump's entries, and which regions point into which.
fn contents(program: &Value) -> Vec<&Value> {
    let intervals = program["intervals"].as_array().into_iter().flatten();
    let stores = intervals.map(|interval| &interval["stores"]);
    stores.chain([&program["entries"], &program["map"]["entries"]]).collect()
}
