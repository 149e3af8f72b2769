//! Recordings of real programs, checked against HotSpot's own log, and ended in every way.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use itertools::Itertools;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::run::{Folder, java, java_class, record};

fn cache(flags: &str, lookups: &str) -> Command {
    java_class(&format!("-Xms256m -Xmn3m {flags}"), &["Cache", "20000", lookups])
}

fn each(inspected: &Value, field: &str) -> Vec<Value> {
    inspected["intervals"].as_array().unwrap().iter().map(|it| it[field].clone()).collect()
}

/// Starts to record, and waits for the program's first line.
fn start(folder: &Folder, flags: &str, java: &Command) -> (Child, BufReader<ChildStdout>) {
    let mut command = folder.command(flags, java);
    let mut cardmark = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdout = BufReader::new(cardmark.stdout.take().unwrap());
    stdout.read_line(&mut String::new()).unwrap();
    (cardmark, stdout)
}

#[test]
#[ignore = "needs a JDK"]
fn cards_agree_with_hotspots_log_and_name_their_lines() {
    let flags = "-XX:MaxTenuringThreshold=0 -Xlog:gc+ergo+refine=debug";
    let run = record("--stop --time-alone 0s", cache(flags, "1000000000"));
    assert!(!run.stderr.contains("warning:"), "{}", run.stderr);
    let inspected = run.feed_to("inspect --json");
    assert_eq!(each(&inspected, "is_whole"), [true; 3]);

    // The cards pending at each pause, from a line that the recorder does not read.
    let pending = |line: &str| line.split_once("actual: ")?.1.split(' ').next()?.parse().ok();
    let logged: Vec<f64> = run.stdout.lines().filter_map(pending).collect();
    for (field, tolerance) in [("cards", 0.02), ("vm_cards", 0.002)] {
        let ours: Vec<f64> = each(&inspected, field).iter().filter_map(Value::as_f64).collect();
        let agrees = |theirs: &[f64]| {
            ours.iter().zip(theirs).all(|(ours, theirs)| (ours / theirs - 1.0).abs() < tolerance)
        };
        assert!(ours.len() == 3 && ours[0] > 3000.0, "{ours:?}");
        assert!(logged.windows(3).any(agrees), "{field}: {ours:?} in {logged:?}");
    }
    let busiest = inspected["sites"][0]["site"].as_str().unwrap();
    assert!(busiest.starts_with("java.util.LinkedHashMap.afterNodeAccess:3"), "{busiest}");
    let measured = run.feed_to("run --json --barrier g1 --rounds 1 --trace");
    assert_eq!(measured["results"][0]["lost"], 0);
    let row = &measured["results"][0];
    assert!(row["scan"] == "objects" && row["unwalked_cards"].as_u64().unwrap() < 30, "{row}");
}

#[test]
#[ignore = "needs a JDK"]
fn roots_agree_with_hotspots_however_the_program_logs() {
    let flags = "-Xlog:disable -Xlog:async -Xlog:gc+phases=debug";
    let run = record("--stop --time-alone 0s", cache(flags, "1000000000"));
    assert!(!run.stderr.contains("warning:"), "{}", run.stderr);
    let inspected = run.feed_to("inspect --json");
    assert!(each(&inspected, "vm_cards").iter().all(Value::is_u64));
    assert!(inspected["jvm"]["never_refines"].is_null());
    for (ours, theirs) in each(&inspected, "roots").iter().zip(each(&inspected, "vm_roots")) {
        let (ours, theirs) = (ours.as_u64().unwrap(), theirs.as_u64().unwrap());
        assert!(ours > 3000 && ours.abs_diff(theirs) * 50 < theirs, "{ours} for {theirs}");
        run.assert_says(&format!("{ours} roots (HotSpot: {theirs})"));
        let sum = format!("Sum: {theirs},");
        assert!(run.stdout.lines().any(|it| it.contains("Found Roots") && it.contains(&sum)));
    }
}

#[test]
#[ignore = "needs a JDK"]
fn marking_neither_ends_an_interval_nor_loses_the_log() {
    let flags = "-XX:-G1UseAdaptiveIHOP -XX:InitiatingHeapOccupancyPercent=0 -Xlog:gc \
                 -XX:MaxGCPauseMillis=50 -XX:-G1UseConcRefinement";
    let run = record("--collections 6 --stop --time-alone 0s", cache(flags, "1000000000"));
    assert!(run.stdout.contains("Pause Cleanup") && !run.stderr.contains("log was turned off"));
    let inspected = run.feed_to("inspect --json");
    assert!(each(&inspected, "vm_cards").iter().all(Value::is_u64), "{}", run.stderr);
    assert_eq!(inspected["jvm"]["pending_goal_ms"], 5.0);
    assert_eq!(inspected["jvm"]["never_refines"], true);
}

#[test]
#[ignore = "needs a JDK"]
fn a_cache_that_is_still_filling_draws_a_warning() {
    let filling = java_class("-Xms256m -Xmn8m", &["Cache", "300000", "1000000000"]);
    record("--stop --time-alone 0s", filling)
        .assert_says("if the program was still filling its heap");
}

#[test]
#[ignore = "needs a JDK"]
fn stores_outside_the_packages_are_measured() {
    let run = record("--packages @app --after 1s --collections 2 --stop", cache("", "1000000000"));
    run.assert_says("stores that the recorder cannot see dirtied");
    run.assert_says("roots where HotSpot found");
    assert_eq!(each(&run.feed_to("inspect --json"), "is_whole"), [true; 2]);
}

#[test]
#[ignore = "needs a JDK"]
fn a_short_program_leaves_its_start_up_with_a_warning() {
    let run = record("", java("", "short"));
    run.assert_says("caught only start-up");
    run.assert_says("holds 0 of 3 whole intervals");
    assert_eq!(run.stores_by("Stores.fill:"), 4000);
}

#[test]
#[ignore = "needs a JDK"]
fn a_signal_keeps_what_there_is_though_the_program_will_not_end() {
    let folder = Folder::new();
    let (mut cardmark, mut stdout) = start(&folder, "--packages @app", &java("", "stubborn"));
    let signalled = Instant::now();
    kill_process(Pid::from_child(&cardmark), Signal::TERM).unwrap();
    assert!(cardmark.wait().unwrap().success());
    assert!(signalled.elapsed() < Duration::from_secs(60), "it waited for the shutdown hook");

    let mut pid = String::new();
    stdout.read_line(&mut pid).unwrap();
    kill_process(Pid::from_raw(pid.trim().parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    let run = folder.read(cardmark.wait_with_output().unwrap());
    run.assert_says(&format!("process {}, is still shutting down", pid.trim()));
    assert_eq!(each(&run.feed_to("inspect --json"), "is_whole"), [false]);
}

#[test]
#[ignore = "needs a JDK"]
fn the_program_outlives_a_killed_recorder() {
    let folder = Folder::new();
    let (mut cardmark, mut stdout) = start(&folder, "--packages @app", &java("", "busy"));
    cardmark.kill().unwrap();
    cardmark.wait().unwrap();
    let mut rest = String::new();
    stdout.read_to_string(&mut rest).unwrap();
    assert_eq!(rest, "done\n");
}

#[test]
#[ignore = "needs a JDK"]
fn a_temporary_directory_with_no_room_spares_the_program() {
    let folder = Folder::new();
    let unlimited = folder.command("--packages @app --skip 0 --count 5M", &java("", "busy"));
    // No file may pass 6 MiB.
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -f 12288 && exec "$@""#, "sh"]).env("TMPDIR", folder.path());
    let output = limited.arg(unlimited.get_program()).args(unlimited.get_args()).output();
    let run = folder.read(output.unwrap());
    run.assert_says("error: cannot write in the temporary directory");
    assert_eq!(run.stdout, "busy\ndone\n");
}

#[test]
#[ignore = "needs a JDK"]
fn a_program_that_fails_at_once_leaves_no_file() {
    let run = record("", java_class("", &["Mistyped"]));
    run.assert_says("error: the program failed (exit status: 1) before any store of its own");
}

#[test]
#[ignore = "needs a JDK"]
fn callers_share_a_librarys_cards_and_the_program_is_timed_alone() {
    let shop = || java_class("-Xms256m -Xmn8m", &["Shop"]);
    let run = record("--skip 300k --time-alone 5m --stop", shop());
    let inspected = run.feed_to("inspect --json");
    let site = &inspected["sites"][0];
    assert!(site["site"].as_str().unwrap().contains("AtomicReferenceArray.set:"), "{site}");
    let callers = site["callers"].as_array().unwrap().iter();
    for (caller, (name, share)) in
        callers.zip_eq([("Shop.checkout:23", 0.75), ("Shop.browse:19", 0.25)])
    {
        let found = caller["cards"].as_f64().unwrap() / site["cards"].as_f64().unwrap();
        assert!(caller["site"] == name && (found - share).abs() < 0.12, "{site}");
    }
    assert!(inspected["jvm"]["cpu_ns_per_store"].is_f64(), "{}", run.stderr);
    for pause in each(&inspected, "vm_pause") {
        assert!(pause["root_scan_ms"].as_f64().unwrap() < pause["ms"].as_f64().unwrap());
    }

    // Code that the user calls their own has no callers.
    let run = record("--skip 300k --time-alone 0s --own java.util --stop", shop());
    let inspected = run.feed_to("inspect --json");
    assert_eq!(inspected["sites"][0]["callers"], serde_json::json!([]));
    assert!(inspected["jvm"]["cpu_ns_per_store"].is_null());
}
