//! `compare`, on the real binary and on shell scripts that stand in for one.

use std::fs;
use std::process::{Command, Output};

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
        ("echo '{\"format\": 2}'", "use a newer cardmark"),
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
fn the_real_binary_is_understood() {
    let flags =
        "compare --json --rounds 3 --threshold 1e9 --barrier none,g1 --workload hot --stores 9k";
    let document =
        json(&cardmark(flags).args([env!("CARGO_BIN_EXE_cardmark"); 2]).output().unwrap());
    assert_eq!(document["matched"].as_array().unwrap().len(), 2);
    assert_eq!(document["matched"][1]["new"]["stores"], 9000);
    assert!(document["matched"][1]["smallest_visible_change"].as_f64().unwrap() > 0.0);
}
