//! What the fields of a result row mean: which are settings, and each one's title and unit.

use serde_json::Value;

use super::results::Row;
use super::text;

pub(crate) const WALL_TIME: &str = "wall_ns_per_store";

/// Every setting. One whose default depends on another comes after it.
pub(crate) const SETTINGS: [&str; 23] = [
    "workload",
    "barrier",
    "remset",
    "mutators",
    "refiners",
    "shards",
    "backlog",
    "defer_young",
    "remset_budget",
    "region",
    "card",
    "buffer",
    "sources",
    "targets",
    "skew",
    "work",
    "rate",
    "heap",
    "young",
    "track",
    "pin",
    "stores",
    "seed",
];

/// What null means for a setting where it is a choice. Elsewhere, the setting does not apply.
pub(super) fn meaning_of_null(setting: &str) -> Option<&'static str> {
    match setting {
        "rate" => Some("flat out"),
        "remset_budget" => Some("unlimited"),
        "pin" => Some("none"),
        _ => None,
    }
}

pub(super) fn applies(row: &Row, setting: &str) -> bool {
    !row.get(setting).is_null() || meaning_of_null(setting).is_some()
}

/// A setting's value as people write it: `1 MiB`, `unbounded`.
pub(super) fn show(row: &Row, setting: &str) -> String {
    let value = row.get(setting);
    match (setting, value.as_u64()) {
        ("region" | "card" | "heap" | "young" | "remset_budget", Some(bytes)) => text::size(bytes),
        ("rate" | "stores", Some(count)) => text::count(count),
        _ if *value == Value::Null => meaning_of_null(setting).unwrap_or("–").to_owned(),
        _ => text::plain(value),
    }
}

/// Those of the settings that apply to the row, in words: `hot, g1, 2 mutators, card 512 B`.
pub(crate) fn describe(row: &Row, settings: &[&str]) -> String {
    let settings = settings.iter().filter(|setting| applies(row, setting));
    settings.map(|setting| phrase(row, setting)).collect::<Vec<_>>().join(", ")
}

fn phrase(row: &Row, setting: &str) -> String {
    let value = show(row, setting);
    match setting {
        "workload" | "barrier" | "remset" | "machine" | "file" => value,
        "mutators" | "refiners" | "shards" | "stores" if value == "1" => {
            format!("1 {}", setting.trim_end_matches('s'))
        }
        "mutators" | "refiners" | "shards" | "stores" => format!("{value} {setting}"),
        _ => format!("{} {value}", setting.replace('_', "-")),
    }
}
