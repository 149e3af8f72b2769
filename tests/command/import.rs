//! From a runtime's text log to a measured recording.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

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
    let row = &rows(&format!("--trace {} --barrier g1 --track all --rounds 1", out.display()))[0];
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
fn a_site_keeps_its_punctuation() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("x.cmr");
    for (log, site) in [
        ("0x1008 0x2000 1 0x1000 map<K,V>::insert\n", "map<K,V>::insert"),
        ("0x1008 0x2000 1 0x1000 operator|(A a, B b)\n", "operator|(A a, B b)"),
        ("thread slot value site\nmain 0x1008 0x2000 f(a,b)\n", "f(a,b)"),
        ("0x1008,0x2000,1,0x1000,map<K, V>::insert\n", "map<K, V>::insert"),
        ("slot,value,location\n0x1008,0x2000,\"say \"\"a,b\"\"\"\n", "say \"a,b\""),
    ] {
        assert!(import("--young 0x2000-0x3000", log, &out).status.success(), "{log}");
        let summary = json(&cardmark("inspect --json").arg(&out).output().unwrap());
        assert_eq!(summary["sites"][0]["site"], site);
    }
}

#[test]
fn a_pipe_that_ends_badly_keeps_its_stores_and_a_file_is_left_to_be_mended() {
    let folder = tempfile::tempdir().unwrap();
    let [file, out] = ["log", "x.cmr"].map(|name| folder.path().join(name));
    let whole = format!("{STORES}collection\n").repeat(2);
    let broken = format!("{whole}0x7f3a10000008,0x7f3a8");
    fs::write(&file, &broken).unwrap();
    let from_file = cardmark(&format!("import {YOUNG} --out")).args([&out, &file]).output();
    assert_refused(&from_file.unwrap(), "line 19, which may be cut off");
    assert!(!out.exists());
    assert_refused(&import(YOUNG, &broken, &out), "line 19, which may be cut off");
    assert_eq!(intervals(&out), [[7, 3]; 2]);
    assert_refused(&import(YOUNG, "8,0\n".repeat(10_000) + "8,x\n", &out), "line 10001");
    assert_eq!(intervals(&out), [[10_000, 0]]);

    for signal in [libc::SIGINT, libc::SIGTERM] {
        fs::remove_file(&out).unwrap();
        let mut child = cardmark(&format!("import - {YOUNG} --out")).arg(&out).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        // The warning about this header shows that it has begun to read.
        pipe.write_all(b"slot,value,unknown\n").unwrap();
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        write!(pipe, "{whole}8,0\n8,").unwrap();
        // SAFETY: the child has not been waited for, so the number is still its own.
        unsafe { libc::kill(child.id() as i32, signal) };
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert_eq!(intervals(&out), [[7, 3], [7, 3], [1, 0]]);
    }
}

#[test]
fn a_pipe_without_a_young_range_is_told_so_while_it_is_open() {
    let mut child = cardmark("import - --out /dev/stdout").spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    pipe.write_all(STORES.as_bytes()).unwrap();
    assert!(lines.next().unwrap().contains("warning: so far, it has no `young` line"));
    pipe.write_all(b"collection\n").unwrap();
    assert!(lines.next().unwrap().contains("line 9: it has no `young` line, so give --young"));
    assert_eq!(child.wait().unwrap().code(), Some(2));
}

#[test]
fn a_runtime_whose_objects_do_not_move_has_its_cards_counted_where_they_are() {
    let folder = tempfile::tempdir().unwrap();
    let [program, out] = ["ages", "app.cmr"].map(|it| folder.path().join(it));
    let flags = "-Wall -Wextra -Werror -pthread -Iinclude tests/data/import/ages.c -o";
    assert!(Command::new("cc").args(flags.split(' ')).arg(&program).status().unwrap().success());
    let log = Command::new(&program).output().unwrap().stdout;
    let output = import("", log, &out);
    assert!(!text(&output.stderr).contains("warning"), "{output:?}");
    assert_eq!(intervals(&out), [[1024, 64], [1024, 32]]);
    let row = &rows(&format!("--trace {} --barrier fenceless --rounds 1", out.display()))[0];
    assert_eq!([&row["roots"], &row["lost"]], [512 + 256, 0]);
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
        // `fenceless` marks a card once it has sampled two null stores there, and later ones then
        // leave at the dirty card. One is sampled in 257, so of a thread's 2,048 in an interval at
        // most 8 are, each with at most 63 after it on its card. The first interval has no repeat.
        let most_dirty = if row["barrier"] == "fenceless" { 2 * 4 * 8 * 63 } else { 0 };
        let nulls = (row["exits"]["null"].as_f64().unwrap() * 49_152.0).round() as u32;
        assert!((24_576 - most_dirty..=24_576).contains(&nulls), "{row}");
        assert!(row["cards_refined"].as_u64().unwrap() >= 3 * 128);
    }

    assert!(Command::new(&program).status().unwrap().success(), "it runs without a log too");
    let full = Command::new(&program).arg("/dev/full").output().unwrap();
    assert!(!full.status.success() && text(&full.stderr).contains("No space left"));
    // Nor does it die of SIGPIPE when the log's reader has left.
    let (reader, writer) = std::io::pipe().unwrap();
    let mut logging = Command::new(&program);
    let child = logging.arg("/dev/stdout").stdout(writer).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(reader).read_line(&mut String::new()).unwrap();
    let orphan = child.wait_with_output().unwrap();
    assert!(orphan.status.code() == Some(1) && text(&orphan.stderr).contains("Broken pipe"));
}
