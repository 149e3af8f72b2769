//! All that differs between the formats of a result file. It is settled once, as a row is loaded.
//!
//! Format 1 timed the *drain*, which put every pending card into the sets. No collector's pause does
//! that, so format 2 times the root scan.

use serde_json::{Map, Value};

use super::fields::{GROUP, LONGEST_DRAIN, MEAN_PAUSE, ROOT_SCAN, ROOT_SCAN_CARDS, TRACK};

/// What reports ask of any row, whichever fields its format has for it.
#[derive(Clone)]
pub(super) struct Facts {
    /// Whether its times are of drains, which say nothing of a pause.
    pub is_drained: bool,
    /// The field with the longest time that the mutators were stopped for the protocol.
    pub longest_stop: &'static str,
    /// The field that says what its sets cost to use.
    pub use_of_sets: &'static str,
    /// The part of a round's wall time that the schedule of a `--rate` does not cover.
    pub stopped_ms: f64,
    /// How often it overran its pause goal: `7 of 10 root scans`.
    pub overruns: Option<String>,
    /// The least share of its running time for which a timed thread had a core.
    pub core_share: Option<f64>,
    /// Where the file does not record them, they were most likely one for each core.
    pub pause_threads: Option<f64>,
    /// Whether nothing was inserted into its sets while the mutators ran.
    pub has_idle_sets: bool,
    /// Whether it is another system's, whose time stops short of the pause that scans its cards.
    pub leaves_out_its_pause: bool,
}

impl Facts {
    pub fn of(row: &Value) -> Self {
        let number = |field: &str| row[field].as_f64();
        let stopped_ms = match number(MEAN_PAUSE) {
            // The collector's pauses fall within the schedule.
            Some(_) => number("last_root_scan_ms"),
            None => number("mean_root_scan_ms").zip(number("root_scans")).map(|it| it.0 * it.1),
        };
        Self {
            is_drained: false,
            longest_stop: ROOT_SCAN,
            use_of_sets: if number(ROOT_SCAN).is_some() { ROOT_SCAN } else { ROOT_SCAN_CARDS },
            stopped_ms: stopped_ms.unwrap_or(0.0),
            overruns: overruns(row, "root_scans_timed", "root_scans_within_goal", "root scans"),
            core_share: number("core_share"),
            pause_threads: number("pause_threads"),
            has_idle_sets: number("inserts") == Some(0.0),
            leaves_out_its_pause: false,
        }
    }
}

/// Brings a row of format 1 up to date. The earliest files lack some fields: they tracked every
/// region, each with a set of its own, and drained once.
pub(super) fn migrate(row: &mut Value, machine: &Map<String, Value>) -> Facts {
    let tracks = is_ours(row) || row.get(TRACK).is_some();
    let missing = [
        (TRACK, Value::from(tracks.then_some("all"))),
        (GROUP, Value::from(row.get("remset").and_then(Value::as_str).map(|_| "none"))),
        (LONGEST_DRAIN, row.get("drain_ms").cloned().unwrap_or_default()),
    ];
    for (field, value) in missing {
        if !value.is_null() && row[field].is_null() {
            row[field] = value;
        }
    }
    let number = |field: &str| row[field].as_f64();
    let threads = number("mutators").map(|count| count + number("refiners").unwrap_or(0.0));
    let cores = machine.get("cores").and_then(Value::as_f64);
    let has_next_pause = number("next_pause_ms").or(number("ns_per_store_with_pause"));
    Facts {
        is_drained: true,
        longest_stop: LONGEST_DRAIN,
        use_of_sets: "use_ms",
        stopped_ms: number("total_drain_ms").or(number("drain_ms")).unwrap_or(0.0),
        overruns: overruns(row, "drains", "drains_within_goal", "drains"),
        core_share: cores.zip(threads).map(|(cores, threads)| cores / threads),
        pause_threads: number("pause_threads").or(cores),
        has_idle_sets: row["fast_path_only"] == true,
        leaves_out_its_pause: has_next_pause.is_some() && !is_ours(row) && row["floor"] != true,
    }
}

/// Another system, such as a JVM, has none of our sets.
pub(super) fn is_ours(row: &Value) -> bool {
    !row["remset"].is_null() || row["barrier"] == "none"
}

fn overruns(row: &Value, all: &str, within_goal: &str, stops: &str) -> Option<String> {
    let (all, within_goal) = (row[all].as_f64()?, row[within_goal].as_f64()?);
    Some(format!("{} of {all} {stops}", all - within_goal))
}
