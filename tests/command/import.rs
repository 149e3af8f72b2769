//! From a runtime's text log to a measured recording.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::{assert_refused, cardmark, gzipped, json, rows, text, utf16, with_input};

const STORES: &str = include_str!("../data/import/stores.csv");
const YOUNG: &str = "--young 0x7f3a80000000-0x7f3a80100000 --young 0x7f3a80100000-0x7f3a80200000";

fn import(flags: &str, log: impl AsRef<[u8]>, out: &Path) -> Output {
    with_input(&format!("import - {flags} --out {}", out.display()), log)
}

/// The stores and cards of each interval.
fn intervals(recording: &Path) -> Vec<[Value; 2]> {
    let summary = json(&cardmark("inspect --json").arg(recording).output().unwrap());
    let intervals = summary["intervals"].as_array().unwrap().iter();
    intervals.map(|interval| ["stores", "cards"].map(|key| interval[key].clone())).collect()
}

#[test]
fn a_sparse_log_is_imported_however_it_is_encoded() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("x.cmr");
    let output = import(YOUNG, STORES, &out);
    let summary =
        "7 stores from 2 threads in 1 interval, which dirty 3 cards; regions: 2 old, 2 young";
    assert!(text(&output.stderr).contains(summary), "{output:?}");
    assert_eq!(intervals(&out), [[7, 3]]);
    let row = &rows(&format!("--trace {} --barrier g1 --rounds 1", out.display()))[0];
    assert_eq!([&row["stores"], &row["remset_entries"], &row["lost"]], [7, 3, 0]);

    let recording = fs::read(&out).unwrap();
    let windows = STORES.to_uppercase().replace('\n', "\r\n").replace(',', ";");
    for log in [gzipped(STORES.as_bytes()), utf16(&windows), format!("\u{feff}{STORES}").into()] {
        fs::remove_file(&out).unwrap();
        assert!(import(YOUNG, log, &out).status.success());
        assert_eq!(fs::read(&out).unwrap(), recording);
    }

    assert!(import(&format!("{YOUNG} --card 4KiB"), STORES, &out).status.success());
    assert_eq!(intervals(&out), [[7, 2]]);
    // The store from 0x7f3a10002000 now leaves its region.
    assert!(import(&format!("{YOUNG} --region 4KiB"), STORES, &out).status.success());
    assert_eq!(intervals(&out), [[7, 4]]);
}

#[test]
fn a_bad_import_is_named_and_replaces_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("x.cmr");
    assert!(import(YOUNG, STORES, &out).status.success());
    let kept = fs::read(&out).unwrap();
    let whole = gzipped(STORES.as_bytes());
    let cases: [(&str, &[u8], &str); 9] = [
        (YOUNG, b"8,8\n\n8,x\n", "cannot import stdin: line 3: the value: \"x\" is not"),
        (YOUNG, &whole[..whole.len() - 1], "line 9: bad gzip data: it is cut off"),
        (YOUNG, b"", "it is empty"),
        ("", b"8,8\n", "give --young LOW-HIGH"),
        ("--young 0x1000", b"8,8\n", "--young 0x1000: expected LOW-HIGH"),
        ("--young 0x2000-0x1000", b"8,8\n", "is empty"),
        ("--young 4-8 --region 256", b"8,8\n", "larger than the region size"),
        ("--young 4-8 --region 8GiB", b"8,8\n", "past 4 GiB"),
        ("--young 4-8 --tag-mask 0b11 --pointer-tags 4", b"8,8\n", "outside --tag-mask 0x3"),
    ];
    for (flags, log, cause) in cases {
        assert_refused(&import(flags, log, &out), cause);
    }
    assert_refused(&import(YOUNG, STORES, &out.with_extension("json")), "end --out in .cmr");
    let onto_itself =
        cardmark("import x.cmr --young 4-8 --out x.cmr").current_dir(&folder).output();
    assert_refused(&onto_itself.unwrap(), "would replace the input");
    assert_eq!(fs::read(&out).unwrap(), kept);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);

    let astray = import("--young 0x1000-0x2000", STORES, &out);
    assert!(
        text(&astray.stderr).contains("warning: no address is young; the log's lie within 0x55d0")
    );
}

#[test]
fn a_runtime_in_c_or_cpp_is_logged_imported_and_measured() {
    let folder = tempfile::tempdir().unwrap();
    let [program, log, out] = ["runtime", "app.log", "app.cmr"].map(|it| folder.path().join(it));
    for (compiler, language) in [("cc", "-std=c99"), ("c++", "-xc++")] {
        let flags = "-O2 -Wall -Wextra -Wpedantic -Werror -pthread -Iinclude tests/data/import/runtime.c -o";
        let mut compile = Command::new(compiler);
        assert!(
            compile.arg(language).args(flags.split(' ')).arg(&program).status().unwrap().success()
        );
        assert!(Command::new(&program).arg(&log).status().unwrap().success());
        let output = cardmark("import").arg(&log).arg("--out").arg(&out).output().unwrap();
        assert!(text(&output.stderr).contains("from 4 threads in 3 intervals"), "{output:?}");

        // Four arrays of 4,096 slots, whose first halves fill 32 cards each.
        assert_eq!(intervals(&out), [[16_384, 128]; 3]);
        let summary = json(&cardmark("inspect --json").arg(&out).output().unwrap());
        assert_eq!(summary["sites"][0]["site"], json!("put(key_ _value_)"));
        assert_eq!(summary["sites"][1]["site"], json!("tests/data/import/runtime.c:30"));
    }
    let flags = "--barrier g1,fenceless --mutators 4 --rounds 1";
    for row in rows(&format!("{flags} --trace {}", out.display())) {
        assert_eq!([&row["stores"], &row["lost"], &row["spurious"]], [49_152, 0, 0]);
        // `fenceless` comes to mark a card that keeps being given null.
        assert!(row["exits"]["null"] == 0.5 || row["barrier"] == "fenceless", "{row}");
        assert!(row["cards_refined"].as_u64().unwrap() >= 3 * 128);
    }

    assert!(Command::new(&program).status().unwrap().success(), "it runs without a log too");
    let full = Command::new(&program).arg("/dev/full").output().unwrap();
    assert!(!full.status.success() && text(&full.stderr).contains("No space left"));
}
