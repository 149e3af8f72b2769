//! What `run --scaling` shows beside its times.

use std::fs;

use serde_json::json;

use crate::{cardmark, json, rows, text, with_input};

const RUN: &str = "--scaling --workload popular --stores 20k --sources 8 --mutators 1 --rounds 1";

#[test]
fn the_busiest_lock_follows_from_how_a_set_is_sharded() {
    // With so small a backlog, nearly every store is inserted before the pause.
    let sets = "--remset global,by-target,by-source,striped,bitmap";
    let rows = rows(&format!("{RUN} --card 4 --backlog 64 {sets}"));
    let share = |set: &str| {
        rows.iter().find(|row| row["remset"] == set).unwrap()["busiest_shard_share"].as_f64()
    };
    // Nine values in ten are in the first of 8 regions, whose own slots need no entry for them.
    let expected = [
        ("global", 1.0..=1.0),
        ("by-target", 0.88..=0.93),
        ("by-source", 0.125..=0.16),
        ("striped", 1.0 / 256.0..=0.01),
    ];
    for (set, range) in expected {
        assert!(range.contains(&share(set).unwrap()), "{set}: {:?}", share(set));
    }
    assert_eq!(share("bitmap"), None);
}

#[test]
fn the_table_has_the_busiest_lock_beside_the_time() {
    let output = with_input(&format!("run {RUN} --remset global,bitmap"), "");
    let table = text(&output.stdout);
    let line = table.lines().find(|line| line.trim_start().starts_with("global")).unwrap();
    assert!(table.contains("busiest lock") && line.contains("100.0%"), "{table}");
}

#[test]
fn a_stored_file_with_a_forecast_opens() {
    let mut document = json(&with_input(&format!("run {RUN} --remset global --json"), ""));
    let point = json!({"remset": "global", "workers": 256, "forecast_speed_up": 1.0});
    document["scaling"] = json!({"costs": {"atomic_ns": 2.0}, "points": [point]});
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.json"), document.to_string()).unwrap();
    let report = cardmark("report in.json --out rows.csv").current_dir(&folder).status();
    assert!(report.unwrap().success());
    assert!(fs::read_to_string(folder.path().join("rows.csv")).unwrap().contains("global"));
}
