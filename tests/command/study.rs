//! `run --trace FILE --out page.html`, and the tables that lead to its answer.

use std::fs;

use serde_json::Value;

use crate::{cardmark, rows, text, with_input};

/// The page and the result file of a study, after checking that the second makes the first.
fn study(trace: &[u8], flags: &str) -> (String, Value) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("app"), trace).unwrap();
    let study = format!("run --trace app --out page.html --out rows.json {flags}");
    for command in [&study, "report rows.json --out again.html"] {
        let output = cardmark(command).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
    }
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    for page in [read("page.html"), read("again.html")] {
        assert!(page.contains("Which regions point into which") && !page.contains("<script"));
    }
    (read("page.html"), serde_json::from_str(&read("rows.json")).unwrap())
}

#[test]
fn a_recording_gets_its_barriers_sites_and_intervals() {
    let recording = fs::read("tests/data/recordings/version-1.cmr").unwrap();
    let (page, mut file) = study(&recording, "--rounds 1");
    let rows = file["results"].as_array().unwrap();
    assert_eq!(rows.iter().filter(|row| row["barrier"] == "fenceless").count(), 3);
    let site = &mut file["programs"][0]["sites"][0]["site"];
    assert!(page.contains("Cards in each interval") && page.contains("Where the cards come from"));

    *site = "<script>.<init>:1".into();
    let page = with_input("report - --out /dev/stdout", file.to_string()).stdout;
    assert!(text(&page).contains("&lt;script&gt;.&lt;init&gt;:1"));
}

#[test]
fn a_jvms_recording_also_gets_g1_with_no_refinement() {
    let (_, file) = study(&fs::read("tests/data/recordings/version-2.cmr").unwrap(), "--rounds 1");
    let g1 = file["results"].as_array().unwrap().iter().filter(|row| row["barrier"] == "g1");
    assert_eq!(g1.filter(|row| row["backlog"] == "unbounded").count(), 1);
    assert_eq!(file["programs"][0]["sites"][0]["callers"][0]["site"], "Shop.checkout:41");
}

#[test]
fn a_timed_jvms_barriers_take_its_goal_unless_flags_choose() {
    let settings = |flags| {
        let rows = rows(&format!("--trace tests/data/recordings/version-2.cmr --rounds 1 {flags}"));
        let g1 = rows.iter().filter(|row| row["barrier"] == "g1");
        Vec::from_iter(g1.map(|row| format!("{} {}", row["pause_goal_ms"], row["backlog"])))
    };
    assert_eq!(settings(""), ["20.0 null", "null \"unbounded\""]);
    let table = with_input("run --trace tests/data/recordings/version-2.cmr --rounds 1", "").stdout;
    assert!(text(&table).contains("\n  g1, backlog unbounded "), "{}", text(&table));
    assert_eq!(settings("--backlog 64"), ["null 64"]);
    assert_eq!(settings("--barrier g1 --mutators 1"), ["null 4096"]);
}

#[test]
fn a_dump_gets_every_set_and_a_log_its_barriers() {
    let (page, file) = study(&crate::hprof::ring(12, 1 << 20, 20).file(None), "");
    assert!(page.contains("Where the entries come from") && !page.contains("no effect"));
    assert_eq!(file["machine"]["rounds"], 7);
    assert!(file["results"].as_array().unwrap().len() > 10);

    let log = fs::read("data/traces/h2.json.gz").unwrap();
    assert!(study(&log, "--rounds 1 --stores 5k").0.contains("cond-card"));
}

#[test]
fn a_missed_goal_is_warned_of_and_a_row_with_none_stands_in_every_table() {
    let flags = "--barrier card,g1 --workload bulk --sources 1 --pause-goal 10us,1s --stores 20k";
    let output = with_input(&format!("run {flags} --rounds 1"), "");
    let (table, warnings) = (text(&output.stdout), text(&output.stderr));
    assert!(warnings.contains("--pause-goal was not met"), "{warnings}");
    assert!(table.contains("missed its goal"), "{table}");
    assert_eq!(table.matches("\n  card ").count(), 2, "{table}");
}

#[test]
fn a_table_has_one_baseline_and_its_ratios_rise() {
    let flags = "--remset striped,by-source --shards 2,4,8 --workload mesh --sources 4 --stores 5k";
    let output = with_input(&format!("run {flags} --rounds 1"), "");
    let table = text(&output.stdout);
    assert!(table.contains("wall ÷ striped, 2 shards"), "{table}");
    let ratio = |line: &str| line.split_whitespace().nth(4).unwrap().parse::<f64>().unwrap();
    assert!(table.lines().skip(2).take(6).map(ratio).is_sorted(), "{table}");
}

#[test]
fn barriers_are_ranked_by_the_cpu_time_that_the_answer_weighs() {
    let folder = tempfile::tempdir().unwrap();
    let flags = "--barrier card,g1,fenceless --workload scatter --sources 4 --stores 9k --rounds 1";
    let mut command = cardmark(&format!("run {flags} --out rows.json"));
    let output = command.current_dir(&folder).output().unwrap();
    let file = fs::read(folder.path().join("rows.json")).unwrap();
    let file: Value = serde_json::from_slice(&file).unwrap();
    let table = text(&output.stdout);
    let cpu_time = |line: &str| {
        let name = line.split_whitespace().next().unwrap();
        let row = file["results"].as_array().unwrap().iter().find(|row| row["barrier"] == name);
        row.unwrap()["cpu_ns_per_store"].as_f64().unwrap()
    };
    assert!(table.lines().nth(1).unwrap().trim().starts_with("CPU"), "{table}");
    assert!(table.lines().skip(2).take(3).map(cpu_time).is_sorted(), "{table}");
}

#[test]
fn a_timed_program_gets_no_more_mutators_than_it_had_threads_unless_asked() {
    let flags = "--trace tests/data/recordings/version-2.cmr --rounds 1 --barrier g1 --refiners 0";
    assert_eq!(rows(flags)[0]["mutators"], 1);
    assert_eq!(rows(&format!("{flags} --mutators 2"))[0]["mutators"], 2);
}
