//! The workloads that run on the collector.

use crate::{assert_refused, json, rows, text, with_input};

const SMALL: &str = "--rounds 1 --stores 300k --heap 64MiB --young 1MiB";

#[test]
fn each_collects_and_keeps_its_data() {
    let workloads = "--workload churn,lru,trees,humongous --sources 2 --region 256KiB";
    let rows =
        rows(&format!("{workloads} {SMALL} --barrier fenceless --track all,young --mutators 2"));
    assert_eq!(rows.len(), 8);
    for row in &rows {
        assert_eq!((&row["lost"], &row["heap"]), (&0.into(), &(64 << 20).into()), "{row}");
        assert!(row["collections"].as_u64() > Some(0), "{row}");
        assert!(row["pause_ms"].as_f64() > Some(0.0), "{row}");
        assert!(row["root_scans"].as_u64() > Some(1), "{row}");
        assert!(row["longest_pause_ms"].as_f64() >= row["pause_ms"].as_f64(), "{row}");
    }
}

#[test]
fn sources_sets_the_size_of_lrus_cache() {
    let flags = "--workload lru --barrier card --mutators 1 --rounds 1 --stores 10 --region 64KiB";
    let rows = rows(&format!("{flags} --heap 16MiB --track all --sources 4,16"));
    assert_eq!([&rows[0]["sources"], &rows[1]["sources"]], [4, 16]);
    let [small, large] = [0, 1].map(|index| rows[index]["remset_entries"].as_u64().unwrap());
    assert!(large > 3 * small && small > 0, "{small} and {large}");
    let too_large = with_input("run --workload lru --sources 16384", "");
    assert_refused(&too_large, "a cache of 16384 regions fits in no heap");
}

#[test]
fn churn_large_remembers_every_card_of_its_table() {
    let row = &rows(
        "--workload churn-large --barrier card --rounds 1 --stores 10k --heap 256MiB --track all",
    )[0];
    assert_eq!((&row["lost"], &row["young"]), (&0.into(), &(64 << 20).into()));
    assert!(row["remset_entries"].as_u64() > Some(1 << 15));
}

#[test]
fn every_barrier_that_remembers_runs_and_none_is_left_out() {
    let rows = rows(&format!("--workload churn --barrier all {SMALL}"));
    assert!(rows.len() >= 7 && rows.iter().all(|row| row["barrier"] != "none" && row["lost"] == 0));
}

#[test]
fn pauses_reach_the_latencies_and_the_table() {
    let arguments = format!("--workload churn --barrier g1 --latency {SMALL}");
    let row = &rows(&arguments)[0];
    let count = |histogram: &str| row["latency"][histogram]["count"].as_u64().unwrap();
    // Two passes record latency, and each ends in a root scan.
    assert_eq!(count("pause_ns"), 2 * (row["collections"].as_u64().unwrap() + 1));
    assert!(count("operation_ns") >= 300_000 / 64 && count("lag_ns") > 0);
    assert!(row["exits"]["dirty"].as_f64() > Some(0.9));

    let output = with_input(&format!("run {arguments}"), "");
    let table = text(&output.stdout);
    assert!(table.contains("collections") && table.contains("pause ms"), "{table}");
}

#[test]
fn stress_runs_collections() {
    for arguments in ["", "--workload churn --heap 16MiB --young 1MiB --mutators 3"] {
        let command = format!("stress --json --seconds 1 --barrier fenceless {arguments}");
        let document = json(&with_input(&command, ""));
        assert!(document["collections"].as_u64() > Some(0) && document["lost"] == 0, "{document}");
    }
}

#[test]
fn bad_sizes_are_refused() {
    for (arguments, cause) in [
        ("--barrier none", "needs a barrier that remembers"),
        ("--heap 8MiB --young 8MiB", "no region to spare"),
        ("--young 4KiB", "less than one region"),
        ("--heap 16GiB", "under 16 GiB"),
        ("--heap 2MiB", "the heap is 2 MiB, so raise --heap"),
        ("--track old", "the choices are all, young, candidates"),
    ] {
        assert_refused(&with_input(&format!("run --workload churn {arguments}"), ""), cause);
    }
}
