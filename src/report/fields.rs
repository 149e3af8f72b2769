//! What the fields of a result row mean: which are settings, and each one's title and unit.

use serde_json::Value;

use super::results::Row;
use crate::support::text;

pub(crate) const WALL_TIME: &str = "wall_ns_per_store";
pub(super) const CPU_TIME: &str = "cpu_ns_per_store";
pub(super) const CPU_PER_COLLECTION: &str = "cpu_ms_per_collection";
pub(super) const ROOT_SCAN: &str = "root_scan_ms";
pub(super) const ROOT_SCAN_CARDS: &str = "root_scan_cards";
pub(super) const MEAN_PAUSE: &str = "pause_ms";
pub(super) const LONGEST_PAUSE: &str = "longest_pause_ms";
pub(super) const MEMORY: &str = "remset_bytes";
pub(super) const MARKED: &str = "exits.marked";

/// Of format 1.
pub(super) const LONGEST_DRAIN: &str = "longest_drain_ms";

pub(super) const PAUSE_GOAL: &str = "pause_goal_ms";
pub(super) const TRACK: &str = "track";
pub(super) const GROUP: &str = "group";

/// The two ways to say how much is left to the pause.
pub(super) const PACING: [&str; 2] = [PAUSE_GOAL, "backlog"];

/// Every setting. One whose default depends on another comes after it.
pub(crate) const SETTINGS: [&str; 29] = [
    "workload",
    "barrier",
    "remset",
    "mutators",
    "refiners",
    "pause_threads",
    "shards",
    PAUSE_GOAL,
    "backlog",
    "defer_young",
    "remset_budget",
    GROUP,
    "region",
    "card",
    "buffer",
    "sources",
    "targets",
    "skew",
    "object",
    "work",
    "rate",
    "heap",
    "young",
    TRACK,
    "site_copies",
    "scan",
    "pin",
    "stores",
    "seed",
];

/// The settings, and the two fields that say where a row of a report came from.
pub(super) fn dimensions() -> Vec<&'static str> {
    [&["machine"][..], &SETTINGS, &["file"]].concat()
}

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
        ("region" | "card" | "heap" | "young" | "object" | "remset_budget", Some(bytes)) => {
            text::size(bytes)
        }
        ("rate" | "stores", Some(count)) => text::count(count),
        (PAUSE_GOAL, _) if value.is_number() => format!("{} ms", text::plain(value)),
        _ if *value == Value::Null => meaning_of_null(setting).unwrap_or("–").to_owned(),
        _ => text::plain(value),
    }
}

/// Those of the settings that apply to the row, in words: `hot, g1, 2 mutators, card 512 B`.
pub(crate) fn describe(row: &Row, settings: &[&str]) -> String {
    let settings = settings.iter().filter(|setting| applies(row, setting));
    settings.map(|setting| phrase(row, setting)).collect::<Vec<_>>().join(", ")
}

pub(super) fn phrase(row: &Row, setting: &str) -> String {
    let value = show(row, setting);
    match setting {
        "workload" | "barrier" | "remset" | "machine" | "file" => value,
        "mutators" | "refiners" | "shards" | "stores" if value == "1" => {
            format!("1 {}", setting.trim_end_matches('s'))
        }
        "mutators" | "refiners" | "shards" | "stores" => format!("{value} {setting}"),
        PAUSE_GOAL => format!("pause goal {value}"),
        _ => format!("{} {value}", setting.replace('_', "-")),
    }
}

/// A figure with the unit that suits it: `1.20 ms`, `3.40 MiB`.
pub(super) fn amount(row: &Row, field: &str) -> Option<String> {
    let value = row.figure(field)?;
    Some(match field.split(['.', '_']).find(|word| ["ns", "ms", "bytes"].contains(word)) {
        Some("ns") => text::duration(value),
        Some("ms") => text::milliseconds(value) + " ms",
        Some(_) => text::rough_size(value),
        None => text::number(value),
    })
}

/// A percentile with its interval.
pub(super) fn latency(row: &Row, field: &str) -> Option<String> {
    Some(text::duration_within(row.figure(field)?, row.interval(field)))
}

/// The first of `fields` that every row with a time has.
pub(super) fn common(rows: &[&Row], fields: &[&'static str]) -> Option<&'static str> {
    let timed = || rows.iter().filter(|row| row.time().is_some());
    fields.iter().copied().find(|field| timed().all(|row| row.number(field).is_some()))
}

/// The pause that rivals are weighed by: the whole of it where they all move objects, and otherwise
/// the root scan.
pub(super) fn pause(rivals: &[&Row]) -> &'static str {
    let was_had = |field: &&str| rivals.iter().any(|row| row.figure(field) > Some(0.0));
    let whole = common(rivals, &[LONGEST_PAUSE, MEAN_PAUSE]).filter(was_had);
    whole.unwrap_or(rivals.first().map_or(ROOT_SCAN, |row| row.facts.longest_stop))
}

/// What stands in for the time of a row that failed.
pub(super) fn loss(row: &Row) -> Option<String> {
    let (field, verb) =
        if row.count("lost") > 0 { ("lost", "LOST") } else { ("spurious", "ADDED") };
    let entries = text::counted(row.count(field), "entry", "entries");
    row.failed().then(|| format!("{verb} {entries}"))
}

/// What an axis or a column calls a field, with its unit.
pub(super) fn title(field: &str) -> String {
    let known = match field {
        WALL_TIME => "Wall time (ns per store)",
        "cpu_ns_per_store" => "CPU time (ns per store)",
        "mutator_ns_per_store" => "Mutator time (ns per store)",
        "stores_per_sec" => "Throughput (stores per second)",
        CPU_PER_COLLECTION => "CPU time for each collection (ms)",
        ROOT_SCAN => "Longest root scan (ms)",
        ROOT_SCAN_CARDS => "Cards that root scans read",
        "barrier_bytes" => "Barrier memory (bytes)",
        "drain_ms" => "Final drain (ms)",
        "longest_drain_ms" => "Longest drain (ms)",
        "total_drain_ms" => "All drains (ms)",
        "ns_per_store_with_pause" => "With its next pause (ns per store)",
        "pause_card_ns_per_store" => "Card work in the next pause (ns per store)",
        PAUSE_GOAL => "Pause goal",
        "cpu_ns_per_store_with_pause" => "CPU time with the next pause's cards (ns per store)",
        "object" => "Object size",
        "use_ms" => "Time to use the sets (ms)",
        "pause_threads" => "Pause threads",
        "site_copies" => "Copies of the barrier",
        "group" => "Regions that share a set",
        "track" => "Tracked regions",
        "pause_ms" => "Mean pause (ms)",
        "remset_bytes" => "Remembered-set memory (bytes)",
        "remset_budget" => "Remembered-set budget (bytes)",
        "remset_entries" => "Remembered-set entries",
        "remset" => "Remembered set",
        "mutators" => "Mutators (threads)",
        "refiners" => "Refiners (threads)",
        "backlog" => "Backlog (cards)",
        "buffer" => "Buffer (cards)",
        "region" => "Region size",
        "card" => "Card size",
        "heap" => "Heap size",
        "young" => "Young generation size",
        "sources" => "Sources (regions)",
        "targets" => "Targets (regions)",
        "skew" => "Skew (Zipf exponent)",
        "work" => "Work (steps between stores)",
        "rate" => "Rate (stores per second)",
        _ => return title_from_name(field),
    };
    known.to_owned()
}

/// `latency.lag_ns.p99` becomes `Latency lag p99 (ns)`.
fn title_from_name(field: &str) -> String {
    let is_unit = |word: &&str| ["ns", "ms", "bytes", "share"].contains(word);
    let (units, words): (Vec<&str>, Vec<&str>) = field.split(['.', '_']).partition(is_unit);
    let mut title = text::printable(&words.join(" "));
    if let Some(initial) = title.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    match units.first().copied().or(field.starts_with("exits.").then_some("share of stores")) {
        Some(unit) => format!("{title} ({unit})"),
        None => title,
    }
}
