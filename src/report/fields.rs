//! What the fields of a result row mean: which are settings, and each one's title and unit.

use crate::support::text;

pub(crate) const WALL_TIME: &str = "wall_ns_per_store";
pub(super) const CPU_TIME: &str = "cpu_ns_per_store";
pub(super) const CPU_PER_COLLECTION: &str = "cpu_ms_per_collection";
pub(super) const ROOT_SCAN: &str = "root_scan_ms";
pub(super) const ROOT_SCAN_CARDS: &str = "root_scan_cards";
pub(super) const MEAN_PAUSE: &str = "pause_ms";
pub(super) const LONGEST_PAUSE: &str = "longest_pause_ms";
pub(super) const MEMORY: &str = "remset_bytes";
pub(super) const BUSIEST_LOCK: &str = "busiest_shard_share";
pub(super) const PROGRAM_SHARE: &str = "program_share";
pub(super) const MARKED: &str = "exits.marked";

/// Of format 1.
pub(super) const LONGEST_DRAIN: &str = "longest_drain_ms";

pub(super) const PAUSE_GOAL: &str = "pause_goal_ms";
pub(super) const PAUSE_THREADS: &str = "pause_threads";
pub(super) const TRACK: &str = "track";
pub(super) const GROUP: &str = "group";

/// The two ways to say how much is left to the pause.
pub(super) const PACING: [&str; 2] = [PAUSE_GOAL, "backlog"];

/// The key and the name of each percentile of `--latency`, and the samples that put ten above it.
pub(super) const PERCENTILES: [(&str, &str, f64); 4] =
    [("p50", "p50", 20.0), ("p99", "p99", 1e3), ("p999", "p99.9", 1e4), ("max", "max", 0.0)];

/// The settings that can be chosen for a load.
pub(super) const CHOICES: [&str; 8] =
    ["barrier", "remset", PAUSE_GOAL, "backlog", "shards", "defer_young", "remset_budget", GROUP];

/// The fields that say which run a row is from, and which stores it made.
pub(super) const LOAD: [&str; 14] = [
    "machine", "file", "workload", "mutators", "region", "sources", "targets", "skew", "work",
    "rate", "heap", "young", "stores", "seed",
];

/// Every setting. One whose default depends on another comes after it.
pub(crate) const SETTINGS: [&str; 29] = [
    "workload",
    "barrier",
    "remset",
    "mutators",
    "refiners",
    PAUSE_THREADS,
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

/// A setting with its value, in words: `g1`, `2 mutators`, `card 512 B`.
pub(super) fn phrase(setting: &str, value: &str) -> String {
    match setting {
        "workload" | "barrier" | "remset" | "machine" | "file" => value.to_owned(),
        "mutators" | "refiners" | "shards" | "stores" if value == "1" => {
            format!("1 {}", setting.trim_end_matches('s'))
        }
        "mutators" | "refiners" | "shards" | "stores" => format!("{value} {setting}"),
        PAUSE_GOAL => format!("pause goal {value}"),
        _ => format!("{} {value}", setting.replace('_', "-")),
    }
}

/// For a field such as `latency.lag_ns.p99`: its histogram, its key there, and the samples that it
/// needs.
pub(super) fn percentile(field: &str) -> Option<(&str, &str, f64)> {
    let (histogram, key) = field.strip_prefix("latency.").and(field.rsplit_once('.'))?;
    PERCENTILES.iter().find(|it| it.0 == key).map(|it| (histogram, key, it.2))
}

/// A field's title without its unit.
pub(super) fn quantity(field: &str) -> String {
    title(field).split(" (").next().unwrap_or_default().to_owned()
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
        PROGRAM_SHARE => "Share of the program's CPU time",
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
