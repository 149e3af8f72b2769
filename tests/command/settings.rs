//! Defaults that depend on the barrier or the machine, and runs that the machine cannot hold.

use itertools::Itertools;
use serde_json::json;

use crate::{assert_refused, rows, with_input};

const SHORT: &str = "--rounds 1 --stores 10k";

#[test]
fn dual_table_defers_unless_told_otherwise_and_still_has_its_baseline() {
    let run = |flags| rows(&format!("--barrier g1,dual-table --workload hot {SHORT} {flags}"));
    let shipped = run("");
    assert_eq!([&shipped[0]["defer_young"], &shipped[1]["defer_young"]], ["off", "on"]);
    assert_eq!(shipped[1]["baseline"]["name"], "g1");
    assert_eq!(run("--defer-young off")[1]["defer_young"], "off");
}

#[test]
fn a_barrier_that_ships_with_no_refinement_has_no_backlog_unless_given_one() {
    let run = |flags| {
        rows(&format!("--barrier g1,field-log --workload hot --mutators 1 {SHORT} {flags}"))
    };
    let shipped = run("");
    assert_eq!(
        [&shipped[0]["backlog"], &shipped[1]["backlog"]],
        [&json!(4096), &json!("unbounded")]
    );
    assert_eq!(shipped[1]["baseline"]["name"], "g1");
    assert_eq!(run("--backlog 64")[1]["backlog"], 64);
}

#[test]
fn barriers_get_a_collectors_sets_and_sets_get_the_contracts() {
    for (flags, track, group) in [
        ("--workload hot", "young", "young"),
        ("--trace tests/data/recordings/version-1.cmr", "young", "young"),
        ("--workload mesh", "all", "none"),
        ("--workload churn --heap 16MiB", "candidates", "young"),
        ("--workload hot --track all", "all", "none"),
        ("--workload hot --group none", "young", "none"),
        ("--workload hot --remset bitmap,global", "all", "none"),
        ("--workload hot --remset striped --shards 2,4", "all", "none"),
        ("--workload hot --remset global --scaling", "all", "none"),
        ("--workload hot --remset bitmap,global --track young --group young", "young", "young"),
    ] {
        for row in rows(&format!("--barrier g1 --sources 2 --rounds 1 --stores 100 {flags}")) {
            assert_eq!([&row["track"], &row["group"]], [track, group], "{flags}");
        }
    }
}

#[test]
fn the_default_run_compares_barriers_on_the_real_programs() {
    let rows = rows("--rounds 1 --stores 100");
    let names =
        |field: &str| rows.iter().map(|row| row[field].as_str().unwrap()).unique().join(" ");
    assert_eq!(names("workload"), "cache sparse compiler concurrent database");
    assert_eq!(names("barrier"), "none card cond-card g1 dual-table fenceless");
    assert_eq!(names("scan"), "objects");
}

#[test]
fn objects_cannot_be_walked_where_there_are_none() {
    assert_eq!(
        rows(&format!("--barrier g1 --workload hot --scan bitmap {SHORT}"))[0]["scan"],
        "bitmap"
    );
    assert_refused(&with_input("run --workload hot --scan objects", ""), "workload hot has none");
}

#[test]
fn a_write_log_can_leave_its_old_regions_untracked() {
    let rows = rows(
        "--barrier g1 --trace data/traces/h2.json.gz --rounds 1 --stores 200k --track all,young,candidates",
    );
    assert_eq!(rows.len(), 2, "without a collector there are no candidates");
    assert!(rows[1]["remset_entries"].as_u64() < rows[0]["remset_entries"].as_u64());
}

#[test]
fn each_row_has_its_pause_threads() {
    let run = |flags| rows(&format!("--barrier g1 --workload hot {SHORT} {flags}"));
    assert_eq!(run("")[0]["pause_threads"], std::thread::available_parallelism().unwrap().get());
    let swept = run("--pause-threads 1,3");
    assert_eq!([&swept[0]["pause_threads"], &swept[1]["pause_threads"]], [&json!(1), &json!(3)]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_run_that_cannot_fit_is_refused_beforehand() {
    // It calls for 2.6e11 entries.
    let flags =
        "--workload mesh --remset bitmap --region 16KiB --card 16 --sources 16000 --stores 500G";
    assert_refused(&with_input(&format!("run {flags}"), ""), "of memory is available");
}
