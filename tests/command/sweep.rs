//! Sweeps, their statistics and provenance, and where they leave their results.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Child;

use serde_json::{Value, json};

use crate::{assert_refused, cardmark, json, rows, text, with_input};

const QUICK: &str = "--workload hot --stores 10k";

fn wall_times(row: &Value) -> Vec<f64> {
    let samples = row["samples"].as_array().unwrap().iter();
    samples.map(|sample| sample["wall_ns_per_store"].as_f64().unwrap()).collect()
}

fn holds(interval: &Value, value: &Value) -> bool {
    [&interval[0], value, &interval[1]].map(|number| number.as_f64().unwrap()).is_sorted()
}

#[test]
fn figures_and_ratios_have_intervals() {
    let rows = rows(&format!("{QUICK} --barrier card,g1 --mutators 1,2 --rounds 3"));
    for pair in rows.chunks(2) {
        let [card, g1] = pair else { panic!("two barriers") };
        for figure in ["wall_ns_per_store", "stores_per_sec", "root_scan_ms", "remset_bytes"] {
            assert!(holds(&card["intervals"][figure], &card[figure]), "{figure} in {card}");
        }
        let mut ratios: Vec<f64> =
            wall_times(card).iter().zip(wall_times(g1)).map(|(card, g1)| card / g1).collect();
        ratios.sort_by(f64::total_cmp);
        let baseline = &card["baseline"];
        assert!((baseline["ratio"].as_f64().unwrap() / ratios[1] - 1.0).abs() < 1e-9);
        assert!(holds(&baseline["interval"], &baseline["ratio"]));
        assert_eq!(g1["baseline"], json!({"name": "g1", "ratio": 1.0, "interval": [1.0, 1.0]}));
    }
}

#[test]
fn a_set_without_shards_is_the_baseline_of_every_count() {
    let flags = format!("{QUICK} --remset striped,bitmap --shards 2,4 --rounds 1 --baseline");
    let rows = rows(&format!("{flags} Bitmap"));
    assert_eq!(rows.len(), 3);
    for row in &rows {
        assert_eq!(row["baseline"]["name"], "bitmap");
        assert_eq!(row["baseline"]["interval"], Value::Null);
    }
    assert_refused(&with_input(&format!("{flags} g1"), ""), "fenceless, striped, bitmap");
}

#[test]
fn a_set_with_shards_is_the_baseline_at_its_first_count_only() {
    let rows = rows(&format!("{QUICK} --remset striped,by-source --shards 2,4 --rounds 1"));
    for row in &rows {
        let ratio = wall_times(row)[0] / wall_times(&rows[0])[0];
        assert!((row["baseline"]["ratio"].as_f64().unwrap() / ratio - 1.0).abs() < 1e-9, "{row}");
    }
}

#[test]
fn provenance_names_no_place() {
    let flags = "run --json --barrier g1 --stores 1k --rounds 2 --seed 9 --trace";
    let folder = env!("CARGO_MANIFEST_DIR");
    let trace = Path::new(folder).join("data/traces/h2.json.gz");
    let document = json(&cardmark(flags).arg(trace).output().unwrap());
    let machine = &document["machine"];
    let keys = "cpu cores threads_per_core numa_nodes huge_pages kernel arch compiler commit version \
        scan_path debug_build clock_ns placement";
    assert!(keys.split(' ').all(|key| machine.get(key).is_some()), "{machine}");
    assert!(machine["compiler"].as_str().unwrap().starts_with("rustc 1."));
    assert!(machine["clock_ns"].as_f64().unwrap() > 0.0);
    assert_eq!((&machine["seed"], &machine["rounds"]), (&json!(9), &json!(2)));
    assert_eq!(document["interrupted"], false);
    assert!(!document.to_string().contains('/'), "{document}");
}

#[test]
fn the_scaling_study_takes_every_set_to_every_core() {
    let cores = std::thread::available_parallelism().unwrap().get();
    let rows = rows(&format!("--scaling {QUICK} --rounds 1"));
    let with = |mutators: usize| rows.iter().filter(|row| row["mutators"] == mutators).count();
    assert_eq!([with(1), with(cores)], [cardmark::remset::ALL.len(); 2]);
    assert!(rows.iter().all(|row| row["refiners"] == 0 && row["backlog"] == 4096));
}

#[test]
fn out_exports_tables_and_spares_the_trace() {
    let folder = tempfile::tempdir().unwrap();
    let log = r#"{"region_size":1024,"card":128,"kinds":["old","young"],"writes":[[8,1040]]}"#;
    fs::write(folder.path().join("=log.json"), log).unwrap();
    let run = |out: &str| {
        let flags =
            format!("--barrier g1,card --trace =log.json --stores 1k --rounds 1 --out {out}");
        let output = cardmark(&flags).current_dir(&folder).output().unwrap();
        (output, fs::read_to_string(folder.path().join(out)).unwrap())
    };
    assert!(run("table.CSV").1.lines().nth(1).unwrap().starts_with("g1,adaptive,'=log,"));
    assert!(run("table.md").1.contains("| g1 |"));
    let (output, trace) = run("./=log.json");
    assert_refused(&output, "--out would replace the input");
    assert_eq!(trace, log);
}

/// Starts a run, and waits for a line on its stderr that has `sign` in it.
fn start(flags: &str, out: &Path, sign: &str) -> Child {
    let mut child = cardmark(flags).arg("--out").arg(out).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(sign)), "it never said {sign:?}");
    child
}

fn interrupt(child: Child) -> String {
    // SAFETY: the child has not been waited for, so the number is still its own.
    unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    text(&output.stdout).to_owned()
}

#[test]
fn an_interruption_keeps_what_finished_and_waits_for_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.json");
    // The second combination takes 5 s a round, and then the first line of progress is due.
    let flags = "--barrier g1 --workload hot --stores 5k --rate max,1k,1";
    assert!(interrupt(start(flags, &out, "of 24 rounds done, about")).contains("g1"));
    let saved = fs::read(&out).unwrap();
    let document: Value = serde_json::from_slice(&saved).unwrap();
    assert_eq!(document["interrupted"], true);
    assert_eq!(wall_times(&document["results"][0]).len(), 1);

    // A round of this would take days. With no result, the earlier file stays.
    interrupt(start("--workload hot --stores 1M --rate 1", &out, "measuring"));
    assert_eq!(fs::read(&out).unwrap(), saved);
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;

    fn allowed_cpus(task: &Path) -> Option<String> {
        let status = fs::read_to_string(task.join("status")).ok()?;
        let cpus = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"))?;
        Some(cpus.trim().to_owned())
    }

    #[test]
    fn threads_run_where_the_row_says() {
        let flags = "--barrier g1 --workload hot --mutators 1 --refiners 1 --pin spread";
        let row = &rows(&format!("{flags} --stores 1k --rounds 1"))[0];
        assert_eq!(row["pin"], "spread");
        let folder = tempfile::tempdir().unwrap();
        let child =
            start(&format!("{flags} --stores 1M --rate 1"), &folder.path().join("o"), "measuring");
        let cpus_of = |thread: &str| loop {
            let tasks = fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().flatten();
            let is_named = |task: &_| {
                fs::read_to_string(Path::join(task, "comm")).is_ok_and(|name| name.trim() == thread)
            };
            match tasks.map(|task| task.path()).find(|task| is_named(task)) {
                Some(task) => break allowed_cpus(&task),
                None => std::thread::yield_now(),
            }
        };
        let seen = json!({"mutators": cpus_of("mutator-0"), "refiners": cpus_of("refiner-0")});
        interrupt(child);
        assert_eq!(seen, row["cpus"]);
    }

    #[test]
    fn bad_cpus_are_refused() {
        assert_refused(&with_input("--pin 60000", ""), "CPU 60000 is not available; this process");
        assert_refused(&with_input("--pin 3-1", ""), "expected compact, spread, or CPUs");
    }

    #[test]
    fn memory_is_flat_as_the_stores_grow_tenfold() {
        // The roots are listed, so the slots must be few enough for both rounds to fill.
        for flags in ["--workload hot", "--workload scatter --sources 1 --latency"] {
            let peak = |stores: &str| {
                let flags = format!("{flags} --barrier fenceless --rounds 1 --stores {stores}");
                crate::peak_memory(&mut cardmark(&flags))
            };
            let (few, many) = (peak("200k"), peak("2M"));
            assert!(many < few + (6 << 20), "{flags}: {few} bytes, then {many}");
        }
    }
}
