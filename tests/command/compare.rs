//! `compare`, on the real binary and on shell scripts that stand in for one.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{assert_refused, cardmark, json, text};

/// A folder with the scripts `old` and `new`. Each also logs its name and its arguments.
fn binaries(old: &str, new: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, body) in [("old", old), ("new", new)] {
        let script =
            format!("#!/bin/sh\necho {name} >>order\nprintf '%s\\n' \"$@\" >flags\n{body}");
        // A file that this process wrote could still be open in another test's fork, and not run.
        let write = ["-c", "printf %s \"$1\" >$0 && chmod +x $0", name, &script];
        assert!(Command::new("sh").args(write).current_dir(&folder).status().unwrap().success());
    }
    folder
}

fn prints(time: f64, lost: u64) -> String {
    let row = json!({"barrier": "g1", "workload": "hot", "wall_ns_per_store": time, "lost": lost});
    format!("echo '{}'; exit {}", json!({"format": 1, "results": [row]}), lost.min(1))
}

fn compare(folder: &TempDir, flags: &str) -> Output {
    cardmark(&format!("compare old new {flags}")).current_dir(folder).output().unwrap()
}

#[test]
fn verdicts_set_the_exit_status() {
    let cases = [
        (1.0, 0, "equivalent", 0),
        (1.08, 0, "slower", 1),
        (0.9, 0, "faster", 0),
        (1.0, 2, "lost", 1),
    ];
    for (time, lost, verdict, status) in cases {
        let folder = binaries(&prints(1.0, 0), &prints(time, lost));
        let output = compare(&folder, "--rounds 4 --threshold 5% --json --out saved.json");
        let document: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(document["matched"][0]["verdict"], verdict);
        assert_eq!(output.status.code(), Some(status));
        assert_eq!(fs::read(folder.path().join("saved.json")).unwrap(), output.stdout);
    }
}

#[test]
fn the_order_is_balanced_and_flags_pass_as_typed() {
    let folder = binaries(&prints(1.0, 0), &prints(1.0, 0));
    let mut command =
        cardmark("compare old new --rounds 4 --barrier g1,novel --scaling --trace=-x");
    let output = command.args(["--trace", "a b;$(c).json"]).current_dir(&folder).output().unwrap();
    assert!(text(&output.stdout).contains("equivalent (could see 0.0%)"));
    let log = |name| fs::read_to_string(folder.path().join(name)).unwrap().replace('\n', "|");
    assert_eq!(log("order"), "old|new|new|old|old|new|new|old|");
    assert_eq!(
        log("flags"),
        "run|--json|--rounds|1|--scaling|--barrier|g1,novel|--trace=-x|--trace|a b;$(c).json|"
    );
}

#[test]
fn a_binary_that_misbehaves_is_named() {
    let cases = [
        ("echo rubbish", "cannot run new: it did not print a result file"),
        ("echo '{\"format\": 3}'", "use a newer cardmark"),
        ("echo '{\"format\": 1, \"results\": []}'", "new holds none"),
        ("kill -KILL $$", "cannot run new: it ended with signal: 9"),
        ("echo 'no such flag' >&2; exit 1", "exit status: 1\n  no such flag"),
    ];
    for (script, cause) in cases {
        assert_refused(&compare(&binaries(&prints(1.0, 0), script), "--rounds 3"), cause);
    }
    let folder = binaries(&prints(1.0, 0), "");
    assert_refused(&compare(&folder, "--trace -"), "must be a file");
    assert_refused(&compare(&folder, "--out old"), "would replace the input");
    assert_refused(&cardmark("compare ./absent ./absent").output().unwrap(), "./absent: No such");
}

#[test]
fn binaries_of_two_formats_are_run_once_and_get_no_verdict() {
    let folder = binaries(&prints(1.0, 0), &prints(9.0, 0).replace("\"format\":1", "\"format\":2"));
    let output = compare(&folder, "");
    assert!(
        output.status.success() && text(&output.stdout).contains("do not compare"),
        "{output:?}"
    );
    assert_eq!(fs::read_to_string(folder.path().join("order")).unwrap(), "old\nnew\n");
}

#[test]
fn the_real_binary_is_understood() {
    let flags =
        "compare --json --rounds 3 --threshold 1e9 --barrier none,g1 --workload hot --stores 9k";
    let document =
        json(&cardmark(flags).args([env!("CARGO_BIN_EXE_cardmark"); 2]).output().unwrap());
    assert_eq!(document["matched"].as_array().unwrap().len(), 2);
    assert_eq!(document["matched"][1]["new"]["stores"], 9000);
    assert!(document["matched"][1]["smallest_visible_change"].as_f64().unwrap() > 0.0);
}

/// Its times run from 1 to 1.1, in an order that repeats.
const NOISY: &str = r#"n=$(($(wc -l <order) / 2 * 37 % 100 + 1000))
echo '{"format": 1, "results": [{"barrier": "g1", "workload": "hot", "wall_ns_per_store": '$n'e-3}]}'"#;

#[test]
fn looking_several_times_widens_the_interval() {
    let interval = |flags| {
        let folder = binaries(&prints(1.0, 0), NOISY);
        let document = json(&compare(&folder, &format!("--json --threshold 50% {flags}")));
        let order = fs::read_to_string(folder.path().join("order")).unwrap();
        assert_eq!(order.lines().count(), 100);
        [0, 1].map(|end| document["matched"][0]["interval"][end].as_f64().unwrap())
    };
    let (once, by_default) = (interval("--rounds 50"), interval(""));
    assert!(by_default[0] < once[0] && once[1] < by_default[1], "{once:?} {by_default:?}");
}

#[test]
fn inconclusive_rows_can_fail_and_changes_are_explained() {
    let with = |figures: &str| prints(1.0, 0).replace("\"lost\"", &format!("{figures},\"lost\""));
    let old = with(r#""inserts":100,"exits":{"young":0.5},"track":null"#);
    let new = with(r#""inserts":150,"exits":{"young":0.25},"track":"all","pause_threads":2"#);
    let folder = binaries(&old, &new);
    let status = |flags| compare(&folder, flags).status.code().unwrap();
    assert_eq!(status("--rounds 2"), 0);
    assert_eq!(status("--rounds 2 --fail-inconclusive"), 1);
    assert_eq!(status("--rounds 3 --fail-inconclusive"), 0);

    let output = compare(&folder, "--rounds 3 --explain");
    let line =
        |start| text(&output.stdout).lines().find(|it| it.trim().starts_with(start)).unwrap();
    assert!(line("Inserts").ends_with("+50.0%") && line("Exits young").ends_with("50.0%"));
    assert_refused(&compare(&folder, "--baseline g1"), "baseline here is its partner in OLD");
}

/// A wrapper that starts a process of its own, which ignores SIGTERM.
const WRAPPER: &str =
    "sh -c 'trap \"\" TERM; echo $$ >pid.tmp; mv pid.tmp pid; exec sleep 60' & wait";

#[track_caller]
fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Some(found) => return found,
            None => assert!(start.elapsed() < Duration::from_secs(30)),
        }
        thread::sleep(Duration::from_millis(5));
    }
}

fn send(signal: i32, child: &Child) {
    // SAFETY: the child has not been waited for, so the number is still its own.
    unsafe { libc::kill(child.id() as i32, signal) };
}

#[test]
fn no_child_outlives_a_signal() {
    let direct = "echo $$ >pid.tmp; mv pid.tmp pid; exec sleep 60";
    let cases = [
        (libc::SIGTERM, WRAPPER, Some(130)),
        (libc::SIGINT, direct, Some(130)),
        (libc::SIGHUP, direct, Some(130)),
        (libc::SIGKILL, direct, None),
    ];
    for (signal, script, status) in cases {
        let folder = binaries(script, script);
        let mut command = cardmark("compare old new --out saved.json");
        // SAFETY: `signal` may be called between fork and exec. The tests may run under `nohup`.
        unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGHUP, libc::SIG_DFL))) };
        let mut compare = command.current_dir(&folder).spawn().unwrap();
        let pid = eventually(|| fs::read_to_string(folder.path().join("pid")).ok());
        send(signal, &compare);
        assert_eq!(compare.wait().unwrap().code(), status);
        // A process that has ended has no command line, even before it is reaped.
        let command_line = || fs::read(format!("/proc/{}/cmdline", pid.trim())).unwrap_or_default();
        eventually(|| command_line().is_empty().then_some(()));
        assert!(!folder.path().join("saved.json").exists());
    }
}

#[test]
fn under_nohup_a_hangup_changes_nothing() {
    let folder = binaries(&format!("kill -HUP $PPID; {}", prints(1.0, 0)), &prints(1.0, 0));
    let arguments = [env!("CARGO_BIN_EXE_cardmark"), "compare", "old", "new", "--rounds", "3"];
    let output = Command::new("nohup").args(arguments).current_dir(&folder).output().unwrap();
    assert!(text(&output.stdout).contains("1 equivalent"), "{output:?}");
}
