//! `report --out x.svg` and `x.pdf`. Every figure here is made up.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

struct Drawn {
    status: i32,
    stderr: String,
    file: String,
}

/// Draws one result file for each list of rows, over a file that holds `old`.
fn draw(runs: &[&[Value]], out: &str, flags: &[&str]) -> Drawn {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_cardmark"));
    command.current_dir(&folder).arg("report");
    for (index, rows) in runs.iter().enumerate() {
        let name = format!("{index}.json");
        fs::write(folder.path().join(&name), json!({"format": 2, "results": rows}).to_string())
            .unwrap();
        command.arg(name);
    }
    fs::write(
        folder.path().join(out),
        if out.to_lowercase().ends_with(".pdf") { "%PDF old" } else { "<svg old" },
    )
    .unwrap();
    let output = command.args(["--out", out]).args(flags).output().unwrap();
    Drawn {
        status: output.status.code().unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
        file: String::from_utf8_lossy(&fs::read(folder.path().join(out)).unwrap()).into(),
    }
}

fn row(workload: &str, barrier: &str, time: f64) -> Value {
    json!({
        "workload": workload, "barrier": barrier, "remset": "s", "lost": 0,
        "wall_ns_per_store": time, "cpu_ns_per_store": time,
    })
}

fn uneven() -> [Value; 4] {
    [row("u", "a", 1.0), row("u", "b", 2.0), row("v", "a", 100.0), row("v", "b", 800.0)]
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[test]
fn workloads_of_very_different_cost_are_relative_with_a_mean() {
    let svg = |flags| draw(&[&uneven()], "o.svg", flags).file;
    assert_has(&svg(&[]), &["b, v: 8.00×", "b, geometric mean: 4.00×"]);
    assert_has(&svg(&["--relative-to", "b"]), &["a, geometric mean: 0.250×"]);
    assert_has(&svg(&["--y", "wall_ns_per_store"]), &["b, v: 800<", "scale"]);
}

#[test]
fn only_rows_of_one_run_and_load_are_divided() {
    let [mut a, mut b, ..] = uneven();
    let flags = ["--relative-to", "a"];
    let two_runs = draw(&[&[a.clone()], &[b.clone()]], "o.svg", &flags);
    (a["sources"], b["sources"]) = (json!(1), json!(64));
    for drawn in [two_runs, draw(&[&[a, b]], "o.svg", &flags)] {
        assert_has(&drawn.stderr, &["left out 1 result"]);
        assert!(!drawn.file.contains("2.00×"));
    }
}

#[test]
fn a_sweep_of_the_pause_goal_is_a_trade_off() {
    let long = "a-barrier-with-a-name-that-is-far-too-long-for-one-line-of-a-legend";
    let at = |barrier, goal: f64, pause: f64| {
        let mut row = row("w", barrier, 10.0 / goal);
        (row["pause_goal_ms"], row["root_scan_ms"]) = (json!(goal), json!(pause));
        row["pause_goal_missed"] = json!(pause > goal);
        row
    };
    let rows = [row("w", "none", 0.5), at("a", 1.0, 0.2), at("a", 10.0, 9.0), at(long, 1.0, 4.0)];
    let svg = draw(&[&rows], "o.svg", &[]).file;
    assert_has(&svg, &[">frontier<", ">none (floor)<", ">missed its pause goal<", "at 200 µs"]);
    assert!(svg.contains("legend<") && !svg.contains('…'));
    assert!(!draw(&[&rows[..3]], "o.svg", &[]).file.contains("missed"));
}

#[test]
fn a_figure_has_the_size_and_words_that_it_is_given() {
    let flags = ["--size", "4x3in", "--title", "<b>&", "--x-label", "X!", "--y-label", "Y!"];
    let svg = draw(&[&uneven()], "o.svg", &flags).file;
    assert_has(&svg, &[r#"width="384" height="288""#, ">&lt;b&gt;&amp;<", ">X!<", ">Y!<"]);
    let pdf = draw(&[&uneven()], "o.PDF", &flags).file;
    assert_has(&pdf, &["%PDF-", "/MediaBox [0 0 288 216]", "/FontFile2", "/ToUnicode"]);
    assert_eq!(draw(&[&uneven()], "o.pdf", &flags).file, pdf);
    assert_has(&draw(&[&uneven()], "o.pdf", &["--title", "漢"]).stderr, &["lacks '漢'"]);
    assert_has(&draw(&[&uneven()], "o.svg", &["--size", "96x96"]).stderr, &["as small as"]);
}

#[test]
fn bad_values_are_named_and_the_old_file_survives() {
    let cases: [(&str, &[&str], &str); 7] = [
        ("o.pdf", &["--size", "big"], "WIDTHxHEIGHT"),
        ("o.pdf", &["--size", "85x60"], "85x60mm"),
        ("o.svg", &["--size", "nanxinf"], "--size"),
        ("o.svg", &["--relative-to", "u"], "there are: a, b"),
        ("o.svg", &["--log", "--y", "lost"], "above zero"),
        ("o.svg", &["--trade-off", "memory"], "no remset_bytes"),
        ("o.html", &["--log"], "FILE.pdf"),
    ];
    for (out, flags, cause) in cases {
        let drawn = draw(&[&uneven()], out, flags);
        assert_eq!((drawn.status, &drawn.file[4..]), (2, " old"), "{flags:?}");
        assert_has(&drawn.stderr, &[cause]);
    }
}
