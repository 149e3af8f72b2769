//! `--latency` and `--rate`. Times are only checked against bounds that no delay can break.

use serde_json::Value;

use crate::{json, rows, text, with_input};

fn at(row: &Value, histogram: &str, field: &str) -> u64 {
    row["latency"][histogram][field].as_u64().unwrap_or_else(|| panic!("{histogram} in {row}"))
}

#[test]
fn every_barrier_has_three_histograms() {
    let flags = "--barrier all --workload scatter --sources 1 --mutators 2 --stores 64k --rounds 3";
    for row in rows(&format!("{flags} --latency")) {
        // Two rounds time operations, two time lag, and each of the four ends in a root scan.
        assert_eq!((at(&row, "operation_ns", "count"), at(&row, "pause_ns", "count")), (2000, 4));
        assert_eq!(row["samples"].as_array().unwrap().len(), 3);
        if row["barrier"] == "none" {
            assert_eq!(at(&row, "lag_ns", "count"), 0);
            assert_eq!(row["latency"]["lag_ns"]["p50"], Value::Null);
            continue;
        }
        assert!(at(&row, "lag_ns", "count") >= 2 * 2048, "{row}");
        for histogram in ["operation_ns", "lag_ns", "pause_ns"] {
            let times = ["p50", "p99", "p999", "max"].map(|field| at(&row, histogram, field));
            assert!(times[0] > 0 && times.is_sorted(), "{row}");
        }
    }
}

#[test]
fn a_paced_round_is_short_and_times_each_hot_card_once() {
    let flags = "--barrier card,fenceless --workload hot --mutators 1 --rounds 1 --latency";
    for row in rows(&format!("{flags} --rate 100k")) {
        assert_eq!((&row["rate"], &row["stores"]), (&100_000.into(), &20_000.into()));
        assert_eq!(at(&row, "lag_ns", "count"), 32);
        assert!(row["stores_per_sec"].as_f64().unwrap() <= 100_000.0);
    }
}

#[test]
fn copies_and_waiting_mutators_let_refinement_run() {
    let flags = "--barrier dual-table,fenceless --workload scatter,bulk --sources 1 --backlog 0";
    for row in rows(&format!("{flags} --buffer 1 --mutators 2 --rate 20k --rounds 1 --latency")) {
        assert_eq!(row["lost"], 0);
        assert!(at(&row, "lag_ns", "count") > 0, "{row}");
        assert!(row["workload"] == "bulk" || row["handshakes"].as_u64() > Some(0), "{row}");
    }
}

#[test]
fn a_rate_out_of_reach_is_warned_of() {
    let flags = "run --barrier g1 --workload hot --stores 64k --rounds 1 --rate max,1000G";
    let document = json(&with_input(&format!("{flags} --json"), ""));
    assert!(document["warnings"].to_string().contains("--rate was not reached in 1 result:"));
    assert_eq!(document["results"][0]["rate"], Value::Null);
    assert_eq!(document["results"][0].get("latency"), None);
    let table = with_input(&format!("{flags} --latency"), "").stdout;
    assert!(["operation p50", "lag p50", "clock read"].iter().all(|it| text(&table).contains(it)));
}

#[test]
fn stores_beyond_a_share_are_counted() {
    // Each mutator is asked for three or four stores, and builds a twig of 63.
    let flags = "--barrier g1 --workload trees --sources 1 --mutators 3 --stores 10 --rate 1k";
    let document = json(&with_input(&format!("run --json --rounds 1 {flags}"), ""));
    let row = &document["results"][0];
    assert_eq!((&row["stores"], &row["stores_made"]), (&10.into(), &189.into()));
    // Counted as ten, they could not have passed 53 a second.
    let rate = row["stores_per_sec"].as_f64().unwrap();
    assert!((100.0..=1000.0).contains(&rate), "{rate}");
    let is_warned_of = document["warnings"].to_string().contains("--rate was not reached");
    assert!(!is_warned_of || rate < 950.0, "{rate}");
}
