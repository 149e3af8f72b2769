//! `cardmark list`: the names that the other commands take.

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::{Registry, Verdict, output};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments, registry: &Registry) -> Result<Verdict> {
    let barriers = registry.barriers.iter().map(|barrier| (barrier.name, barrier.description));
    let remsets = registry.remsets.iter().map(|set| (set.name(), set.description()));
    let workloads = registry.workloads.iter().map(|it| (it.recipe.name, it.recipe.description));
    let groups: [(_, _, Vec<_>); 3] = [
        ("barriers", "Barriers (--barrier)", barriers.collect()),
        ("remsets", "Remembered sets (--remset)", remsets.collect()),
        ("workloads", "Workloads (--workload)", workloads.collect()),
    ];
    if arguments.json {
        let entry =
            |&(name, description): &(&str, &str)| json!({"name": name, "description": description});
        let document: Map<_, _> = groups
            .iter()
            .map(|(key, _, items)| (key.to_string(), items.iter().map(entry).collect()))
            .collect();
        output::print(Value::Object(document))?;
    } else {
        let line = |(name, description): &(&str, &str)| format!("  {name:14} {description}");
        let mut sections = groups
            .iter()
            .map(|(_, title, items)| format!("{title}\n{}", items.iter().map(line).join("\n")));
        output::print(sections.join("\n\n"))?;
    }
    Ok(Verdict::Passed)
}
