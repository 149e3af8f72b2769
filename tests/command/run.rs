//! What `run` measures and reports. No test here depends on how long anything takes.

use std::fs;

use serde_json::{Value, json};

use crate::{cardmark, json, rows, text, with_input};

fn number(row: &Value, field: &str) -> f64 {
    row[field].as_f64().unwrap_or_else(|| panic!("{field} in {row}"))
}

#[test]
fn rows_carry_their_settings_figures_and_samples() {
    let flags = "--barrier none,g1 --remset bitmap --workload hot --mutators 2 --refiners 1 --stores 100k --rounds 3";
    let [none, g1] = &rows(flags)[..] else { panic!("two rows") };
    let expected = json!({
        "barrier": "g1", "remset": "bitmap", "workload": "hot", "mutators": 2, "refiners": 1, "shards": null,
        "backlog": 4096, "stores": 100_000, "cards_refined": 64, "cards_pending": 64, "handshakes": 0,
        "remset_entries": 64, "lost": 0, "root_scans": 1, "root_scan_cards": 64, "scan": "bitmap",
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&g1[field], value, "{field}");
    }
    let mut samples: Vec<f64> =
        g1["samples"].as_array().unwrap().iter().map(|s| number(s, "wall_ns_per_store")).collect();
    samples.sort_by(f64::total_cmp);
    assert_eq!((samples.len(), samples[1]), (3, number(g1, "wall_ns_per_store")));
    assert!(number(g1, "root_scan_ms") * 1e6 < number(g1, "wall_ns_per_store") * 100_000.0);
    assert!(number(g1, "mutator_ns_per_store") <= number(g1, "cpu_ns_per_store"));
    assert_eq!(g1["last_root_scan_ms"], g1["root_scan_ms"]);
    let cpu_ms = number(g1, "cpu_ns_per_store") / 10.0;
    assert!((number(g1, "cpu_ms_per_collection") / cpu_ms - 1.0).abs() < 1e-9);
    assert!(g1["core_share"].as_f64().is_none_or(|share| (0.0..=1.0).contains(&share)));
    assert_eq!([&none["remset"], &none["group"]], [&Value::Null; 2]);
    assert_eq!(none["baseline"]["name"], "g1");
    assert_eq!(g1["exits"]["marked"], 64.0 / 100_000.0);
    assert_eq!(
        [&none["lost"], &none["remset_entries"], &none["remset_bytes"]],
        [&json!(null), &json!(0), &json!(0)]
    );
}

#[test]
fn every_design_finds_the_same_roots_in_its_own_way() {
    // Three roots in two cards. The other slots end up pointing at an old region, or are young.
    let writes = [[8, 2048], [16, 2056], [24, 2048], [24, 1024], [640, 2048], [2052, 2048]];
    let log = json!({"region_size": 1024, "card": 128, "kinds": ["old", "old", "young"], "writes": writes});
    let run = "run --barrier all --trace - --stores 6 --mutators 1 --rounds 1 --json";
    for row in json(&with_input(run, log.to_string()))["results"].as_array().unwrap() {
        let name = row["barrier"].as_str().unwrap();
        assert_eq!([&row["roots"], &row["root_scans"]], [3, 1], "{name}");
        assert!(number(row, "root_scan_ms") > 0.0, "{name}");
        assert_eq!(number(row, "barrier_bytes") > 0.0, name != "none", "{name}");
        match name {
            "card" | "cond-card" | "g1" | "dual-table" => assert_eq!(row["root_scan_cards"], 2),
            "none" | "field-log" | "slot-bitmap" => assert_eq!(row["root_scan_cards"], 0),
            _ => {}
        }
    }
}

#[test]
fn with_no_young_region_every_tenth_is_collected() {
    // The last is inside the collection set, and the one before it points elsewhere.
    let writes = [[1024, 0], [2048, 10 * 1024], [3072, 1024], [8, 10 * 1024]];
    let log = json!({"region_size": 1024, "card": 128, "kinds": vec!["old"; 12], "writes": writes});
    let run = "run --barrier none,card,g1 --trace - --stores 4 --mutators 1 --rounds 1 --json";
    for row in json(&with_input(run, log.to_string()))["results"].as_array().unwrap() {
        assert_eq!(row["roots"], 2, "{row}");
        assert_eq!(row["remset_entries"], if row["barrier"] == "none" { 0 } else { 4 });
    }
}

#[test]
fn the_table_is_ranked_and_the_file_is_the_json() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.json");
    let mut command = cardmark(
        "--barrier g1,none,fenceless --workload hot --stores 50k --rounds 3 --explain --out",
    );
    let table = command.arg(&path).output().unwrap();
    let saved: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    assert_eq!(saved["format"], 2);
    let time = |index: usize| number(&saved["results"][index], "cpu_ns_per_store");
    let expected =
        if time(0) <= time(2) { ["none", "g1", "fenceless"] } else { ["none", "fenceless", "g1"] };
    let table = text(&table.stdout);
    let names: Vec<_> =
        table.lines().skip(2).take(3).map(|line| line.split_whitespace().next().unwrap()).collect();
    assert_eq!(names, expected, "{table}");
    assert!(table.contains("same region"), "{table}");
}

#[test]
fn workers_refine_most_cards_of_scatter() {
    // The mutator's computation leaves the workers time, however busy this machine is. With every
    // region tracked there is no young set, so `fenceless` has cards to clean.
    let flags =
        "--barrier g1,dual-table,fenceless --workload scatter --stores 300k --work 400 --rounds 1";
    for row in rows(&format!("{flags} --mutators 1 --refiners 2 --defer-young off --track all")) {
        let by_pause = number(&row, "cards_pending") / number(&row, "cards_refined");
        assert!(by_pause + number(&row, "mutator_refined_share") < 0.5, "{row}");
        assert_eq!(number(&row, "handshakes") > 0.0, row["barrier"] != "g1");
    }
}

#[test]
fn the_backlog_bounds_what_is_left_to_the_pause() {
    // A slot that points to a young object would always be left.
    let flags = "--barrier g1,dual-table,field-log,fenceless --workload mesh --sources 16 --stores 100k --rounds 1";
    for row in rows(&format!(
        "{flags} --mutators 1 --refiners 0 --backlog 1000,unbounded --defer-young off"
    )) {
        if row["backlog"] == "unbounded" {
            assert_eq!(row["cards_pending"], row["cards_refined"]);
        } else {
            assert!(number(&row, "cards_pending") <= 4.0 * 1000.0 + 320.0, "{row}");
        }
    }
}

#[test]
fn deferring_young_cards_refines_each_about_twice() {
    let flags = "--barrier g1,g1-handshake,dual-table,fenceless --workload scatter --sources 2 --stores 400k";
    for row in rows(&format!(
        "{flags} --rounds 1 --mutators 1 --refiners 0 --backlog 64 --defer-young off,on --track all,young"
    )) {
        let scans_per_card = number(&row, "cards_refined") / 4096.0;
        // A young set takes the place of the setting.
        let expected = if row["defer_young"] == "off" { 20.0..100.0 } else { 0.0..2.5 };
        assert!(expected.contains(&scans_per_card), "{row}");
    }
}

#[test]
fn a_trace_exits_where_its_recording_says() {
    let [row] = &rows(
        "--barrier g1 --trace data/traces/javac.json.gz --mutators 1 --stores 200k --rounds 1",
    )[..] else {
        panic!("one row")
    };
    let count = |exit: &str| (number(&row["exits"], exit) * 200_000.0).round();
    assert_eq!(row["workload"], "javac");
    assert_eq!((count("null"), count("dirty") + count("marked")), (32_112.0, 11_172.0 + 6_994.0));
    assert_eq!(count("same_region") + count("young"), 53_616.0 + 96_106.0);
}

#[test]
fn shards_are_swept_only_where_there_are_any() {
    let rows = rows(
        "--remset by-target,striped,bitmap --shards 2,64 --workload popular --region 16KiB --stores 20k --rounds 1 --backlog 64 --refiners 0",
    );
    let swept: Vec<_> = rows
        .iter()
        .map(|row| format!("{} {}", row["remset"].as_str().unwrap(), row["shards"]))
        .collect();
    assert_eq!(swept, ["by-target null", "striped 2", "bitmap null", "striped 64"]);
    assert!(
        number(&rows[0], "busiest_shard_share") > 0.7
            && number(&rows[3], "busiest_shard_share") < 0.05
    );
}

#[test]
fn a_sweep_leaves_out_the_shard_counts_that_a_set_refuses() {
    let flags = "--remset striped,dashmap --shards 1,2 --workload hot --stores 1k --rounds 1";
    let output = with_input(&format!("run --json {flags}"), "");
    assert_eq!(json(&output)["results"].as_array().unwrap().len(), 3);
    assert!(text(&output.stderr).contains("left out, since dashmap needs a power of two"));
}

#[test]
fn swapped_tables_count_their_last_marks() {
    let rows = rows("--barrier dual-table --workload hot --mutators 1 --stores 10k --rounds 1");
    assert_eq!(rows[0]["cards_enqueued"], 32);
}

#[cfg(target_os = "linux")]
#[test]
fn sparse_traces_and_coarse_sets_take_little_memory() {
    let writes: Vec<_> = (0..512u64).map(|index| [index << 21, 0]).collect();
    let log =
        json!({"region_size": 1 << 20, "card": 512, "kinds": vec!["old"; 1024], "writes": writes});
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, log.to_string()).unwrap();
    let run = "run --barrier fenceless --rounds 1";
    let sparse =
        crate::peak_memory(cardmark(&format!("{run} --stores 1k --trace")).arg(file.path()));
    // These sets stand for about 20 million entries.
    let coarse = "--workload mesh --sources 100 --stores 150k --remset-budget 1KiB";
    let coarse = crate::peak_memory(&mut cardmark(&format!("{run} {coarse}")));
    assert!(sparse < 200 << 20 && coarse < 200 << 20, "{sparse} and {coarse}");
}

#[test]
fn a_budget_gives_a_superset() {
    let rows = rows(
        "--barrier fenceless --workload mesh --sources 32 --stores 30k --rounds 1 --remset-budget 4KiB,1GiB",
    );
    assert!(number(&rows[0], "remset_entries") > 10.0 * number(&rows[1], "remset_entries"));
    assert!(number(&rows[0], "remset_bytes") < number(&rows[1], "remset_bytes") / 3.0);
    assert_eq!(rows[0]["lost"], 0);
}

#[test]
fn a_setting_without_effect_is_warned_of() {
    let output =
        with_input("run --json --barrier card --workload hot --skew 2 --stores 1k --rounds 1", "");
    assert_eq!(json(&output)["results"][0]["skew"], Value::Null);
    assert!(text(&output.stderr).contains("warning: --skew has no effect"));
}

#[test]
fn groups_share_entries_and_keep_both_bounds() {
    let flags = "--barrier fenceless --group none,young,4 --sources 8 --targets 8 --region 64KiB --stores 50k --rounds 1";
    // Every card of the sources comes to point into every target but its own region.
    for (workload, sets) in [("scatter", [8, 1, 1]), ("mesh", [7, 7, 2])] {
        let rows = rows(&format!("{flags} --workload {workload}"));
        for ((row, group), sets) in rows.iter().zip(["none", "young", "4"]).zip(sets) {
            assert_eq!([&row["group"], &row["lost"]], [&json!(group), &json!(0)]);
            let per_card = number(row, "remset_entries") / (8.0 * 128.0);
            assert_eq!(per_card.round(), f64::from(sets), "{workload} with {group}");
        }
    }
}
