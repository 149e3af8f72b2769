//! Recordings, in `inspect`, `run` and `stress`.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::{assert_refused, gzipped, json, rows, text, with_input};

const PATH: &str = "tests/data/recordings/version-1.cmr";
const SAMPLE: &[u8] = include_bytes!("../data/recordings/version-1.cmr");
const WITH_OBJECTS: &str = "tests/data/recordings/version-2.cmr";

fn counts(list: &Value, name: &str) -> Vec<u64> {
    list.as_array().unwrap().iter().map(|item| item[name].as_u64().unwrap()).collect()
}

#[test]
fn sites_are_ranked_by_cards_and_add_up_to_the_intervals() {
    let summary = json(&with_input("inspect - --json", gzipped(SAMPLE)));
    let (intervals, sites) = (&summary["intervals"], &summary["sites"]);
    assert_eq!((&intervals[1]["stores"], &intervals[1]["cards"]), (&json!(4), &json!(2)));
    assert_eq!((&intervals[1]["roots"], &intervals[1]["vm_roots"]), (&json!(3), &json!(null)));
    assert!(counts(sites, "cards").is_sorted_by(|a, b| a >= b));
    for name in ["stores", "cards"] {
        assert_eq!(
            counts(sites, name).iter().sum::<u64>(),
            counts(intervals, name).iter().sum::<u64>()
        );
    }
    let words = with_input(&format!("inspect {PATH}"), "").stdout;
    let first = text(&words).lines().find(|line| line.contains("Test.main")).unwrap();
    assert!(first.ends_with(sites[0]["site"].as_str().unwrap()), "{first}");

    let coarse = json(&with_input("inspect - --json --card 1MiB", SAMPLE));
    assert_eq!(counts(&coarse["intervals"], "cards"), [2, 2]);
    assert_eq!(
        [&intervals[1]["vm_cards"], &coarse["intervals"][1]["vm_cards"]],
        [&json!(2), &json!(null)]
    );
}

#[test]
fn a_sites_cards_are_shared_among_its_callers_by_their_weights() {
    let site = &json(&with_input(&format!("inspect {WITH_OBJECTS} --json"), ""))["sites"][0];
    let callers =
        json!([{"site": "Shop.checkout:41", "cards": 144}, {"site": "Shop.browse:7", "cards": 24}]);
    assert_eq!([&site["cards"], &site["callers"]], [&json!(192), &callers]);
    let words = with_input(&format!("inspect {WITH_OBJECTS}"), "").stdout;
    assert!(text(&words).contains("from Shop.checkout:41"), "{}", text(&words));
}

#[test]
fn a_rows_share_of_the_program_is_its_cpu_time_beyond_the_floors() {
    let [none, g1] = &rows(&format!("--trace {WITH_OBJECTS} --barrier none,g1 --rounds 3"))[..]
    else {
        panic!()
    };
    let number = |row: &Value, field| row[field].as_f64().unwrap();
    let beyond = number(g1, "cpu_ns_per_store") - number(none, "cpu_ns_per_store");
    assert!((number(g1, "program_share") - beyond / 250.0).abs() < 1e-9, "{g1}");
    assert_eq!(none["program_share"], 0.0);
    for (path, barriers) in [(PATH, "none,g1"), (WITH_OBJECTS, "card,g1")] {
        let rows = rows(&format!("--trace {path} --barrier {barriers} --rounds 1"));
        assert!(rows.iter().all(|row| row["program_share"].is_null()));
    }
}

#[test]
fn every_barrier_finds_the_same_roots_by_objects_and_by_the_bitmap() {
    let run = |flags| rows(&format!("--trace {WITH_OBJECTS} --rounds 1 --backlog 8 {flags}"));
    let both = run("--barrier all --scan objects,bitmap");
    assert_eq!(both.iter().map(|row| row["scan"].to_string()).dedup().count(), 2);
    assert!(both.iter().all(|row| row["roots"] == 448 && row["lost"].as_u64().unwrap_or(0) == 0));
    assert_eq!(run("--barrier g1")[0]["scan"], "objects");
    assert_refused(&with_input(&format!("run --trace {PATH} --scan objects"), ""), "has none");
}

#[test]
fn a_round_plays_it_once_under_each_setting() {
    let stores = json(&with_input("inspect - --json", SAMPLE))["stores"].clone();
    let settings = "--track all,young --card 128,512 --site-copies 0,64 --rounds 1 --barrier g1";
    let rows = rows(&format!("--trace {PATH} {settings}"));
    let settings = |row: &Value| ["track", "card", "site_copies"].map(|name| row[name].to_string());
    assert_eq!(rows.iter().map(settings).unique().count(), 8);
    for row in &rows {
        assert_eq!([&row["workload"], &row["stores"]], [&json!("version-1"), &stores]);
        assert_eq!([&row["lost"], &row["spurious"]], [0, 0]);
        assert!(row["root_scan_ms"].as_f64() >= row["mean_root_scan_ms"].as_f64());
        assert_eq!(row["root_scans"], 2);
    }
    let most_entries = |track| {
        let rows = rows.iter().filter(|row| row["track"] == track);
        rows.map(|row| row["remset_entries"].as_u64()).max()
    };
    assert!(most_entries("young") < most_entries("all"));
}

#[test]
fn every_barrier_keeps_both_bounds_while_regions_change_their_kinds() {
    let settings = "--track all,young --mutators 1,4 --backlog 8 --buffer 2 --stores 3k --rounds 1";
    let rows = rows(&format!("--trace {PATH} --barrier all {settings}"));
    let barriers = json(&with_input("list --json", ""))["barriers"].as_array().unwrap().len();
    let verified = rows.iter().filter(|row| row["lost"] == 0 && row["spurious"] == 0);
    assert_eq!(verified.map(|row| row["barrier"].to_string()).unique().count(), barriers - 1);
}

#[test]
fn it_can_be_paced_and_has_a_pause_for_each_interval() {
    let rows = rows(&format!("--trace {PATH} --barrier g1 --rounds 1 --rate 1M --latency"));
    assert_eq!(rows[0]["latency"]["pause_ns"]["count"], 4);
    assert!(rows[0]["wall_ns_per_store"].as_f64().unwrap() >= 990.0);
}

#[test]
fn stress_goes_through_it_and_catches_a_missing_barrier() {
    let stress = |barrier| {
        with_input(
            &format!("stress --trace {PATH} --barrier {barrier} --remset adaptive --seconds 0.3"),
            "",
        )
    };
    assert_eq!(stress("g1,fenceless").status.code(), Some(0));
    assert_eq!(stress("none").status.code(), Some(1));
}

#[test]
fn a_bad_one_exits_2_with_the_cause_and_the_place() {
    let changed = |place: usize, byte| {
        let mut bytes = SAMPLE.to_vec();
        bytes[place] = byte;
        bytes
    };
    let cases = [
        (SAMPLE[..3].to_vec(), "cut off after 3 bytes"),
        (SAMPLE[..1000].to_vec(), "in interval 1, in the chunk at byte"),
        (SAMPLE[..SAMPLE.len() - 1].to_vec(), "cut off"),
        (changed(1000, !SAMPLE[1000]), "the checksum is wrong"),
        (changed(8, 3), "use a newer cardmark"),
        (changed(4, b'\n'), "transfer as text"),
    ];
    for (bytes, cause) in cases {
        for command in ["inspect -", "run --trace -", "stress --trace -"] {
            assert_refused(&with_input(command, &bytes), cause);
        }
    }
    assert_refused(&with_input("replay -", SAMPLE), "it is a recording");
}

#[test]
fn the_embedded_programs_that_dirty_many_cards_agree_with_hotspot() {
    for name in ["cache", "sparse", "concurrent"] {
        let summary = json(&with_input(&format!("inspect data/recordings/{name}.cmr --json"), ""));
        let [ours, hotspots] = ["cards", "vm_cards"].map(|it| counts(&summary["intervals"], it));
        for (ours, hotspots) in ours.into_iter().zip(hotspots) {
            assert!(ours.abs_diff(hotspots) * 50 < hotspots, "{name}: {ours} for {hotspots}");
        }
        let [ours, hotspots] = ["roots", "vm_roots"].map(|it| counts(&summary["intervals"], it));
        assert_eq!(ours.len(), hotspots.len());
        for (ours, hotspots) in ours.into_iter().zip(hotspots) {
            assert!(ours.abs_diff(hotspots) * 1000 < hotspots, "{name}: {ours} for {hotspots}");
        }
    }
}

#[test]
fn on_cache_most_cards_are_refined_before_the_pauses() {
    for row in rows("--workload cache --barrier g1,fenceless --rounds 1 --mutators 1 --refiners 1")
    {
        let [refined, pending] =
            ["cards_refined", "cards_pending"].map(|it| row[it].as_u64().unwrap());
        assert!(refined >= 2 * pending && pending > 0, "{pending} of {refined}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn many_intervals_do_not_each_keep_the_entries_of_all_before_them() {
    // 32,000 entries between old regions outlive 1,000 collections. Copies would take 256 MB.
    let store = |index: u64| {
        let slot = 0x1000_0000 + index / 64 * 512 + index % 64 * 8;
        format!("{slot:#x},{:#x}\n", 0x2000_0000 + index % 64 * 0x10_0000)
    };
    let rest = "gc\n0x10000000,0x70000040\n".repeat(1000);
    let log = format!("young,0x70000000,0x70100000\n{}{rest}", (0..32_000).map(store).join(""));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("many.cmr").display().to_string();
    assert!(with_input(&format!("import - --out {path}"), log).status.success());
    let run = format!("run --trace {path} --barrier none --track all --rounds 1");
    let peak = crate::peak_memory(&mut crate::cardmark(&run));
    assert!(peak < 100 << 20, "{peak}");
}
