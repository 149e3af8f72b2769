//! `report` and `diff`, run as users run them. Every figure here is made up, but for the samples of
//! each format.

#![cfg(feature = "cli")]

mod answer;
mod briefing;
mod formats;
mod text;

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const SYNTHETIC: &str = include_str!("../data/results/synthetic.json");
const MINIMAL: &str = include_str!("../data/results/minimal.json");

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            fs::write(folder.path().join(name), text).unwrap();
        }
        Self(folder)
    }

    fn run(&self, arguments: &str) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cardmark"));
        let output = command.args(arguments.split(' ')).current_dir(&self.0).output().unwrap();
        Outcome {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

/// What `report` writes to `out`.
fn report(input: &str, out: &str, flags: &str) -> String {
    let folder = Folder::with(&[("in.json", input)]);
    let outcome = folder.run(format!("report in.json --out {out} {flags}").trim_end());
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    folder.read(out)
}

fn diff(old: &str, new: &str, flags: &str) -> Outcome {
    let folder = Folder::with(&[("old.json", old), ("new.json", new)]);
    folder.run(format!("diff old.json new.json {flags}").trim_end())
}

/// A row with five rounds within 2% of `time`, and then `changes`.
fn row(time: f64, changes: Value) -> Value {
    let samples = [1.0, 0.98, 1.02, 0.99, 1.01].map(|by| json!({"wall_ns_per_store": time * by}));
    let mut row = json!({
        "workload": "w", "barrier": "b", "remset": "s", "mutators": 1,
        "wall_ns_per_store": time, "lost": 0, "samples": samples,
    });
    row.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    row
}

fn file(rows: &[Value]) -> String {
    json!({"format": 2, "machine": {"cpu": "x", "commit": "1"}, "results": rows}).to_string()
}

fn file_of_format_1(rows: &[Value]) -> String {
    file(rows).replacen('2', "1", 1)
}

fn timed(time: f64) -> String {
    file(&[row(time, json!({}))])
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[test]
fn diff_fails_only_for_a_clear_slowdown_beyond_the_threshold() {
    let cases = [
        (10.0, "", 0, "equivalent"),
        (10.6, "", 0, "equivalent"),
        (10.6, "--threshold 5%", 1, "slower"),
        (12.0, "", 1, "slower"),
        (12.0, "--threshold 30", 0, "equivalent"),
        (5.0, "", 0, "faster"),
    ];
    for (time, flags, status, verdict) in cases {
        let outcome = diff(&timed(10.0), &timed(time), &format!("--json {flags}"));
        let document: Value = serde_json::from_str(&outcome.stdout).unwrap();
        let pair = &document["matched"][0];
        assert_eq!((outcome.status, &pair["verdict"]), (status, &json!(verdict)), "{time} {flags}");
        assert!((pair["ratio"].as_f64().unwrap() - time / 10.0).abs() < 1e-9);
        assert_eq!(outcome.stderr, "");
    }
    for threshold in ["0.1", "-5%", "nan", "inf", "five"] {
        assert_eq!(diff(&timed(1.0), &timed(1.0), &format!("--threshold={threshold}")).status, 2);
    }
}

#[test]
fn diff_does_not_convict_on_noise_or_too_few_rounds() {
    for (times, warned) in [(&[8.0, 9.0, 13.0, 20.0, 30.0][..], false), (&[13.0, 13.0], true)] {
        let samples = Vec::from_iter(times.iter().map(|time| json!({"wall_ns_per_store": time})));
        let outcome = diff(&timed(10.0), &file(&[row(13.0, json!({"samples": samples}))]), "");
        assert_eq!((outcome.status, outcome.stderr.contains("too few rounds")), (0, warned));
        assert_has(&outcome.stdout, &["+30.0%", "1 inconclusive"]);
    }
}

#[test]
fn diff_fails_for_a_new_loss_even_unmatched() {
    let lossy =
        |barrier| row(1.0, json!({"barrier": barrier, "lost": 3, "wall_ns_per_store": null}));
    for new in [file(&[lossy("b")]), file(&[row(1.0, json!({})), lossy("extra")])] {
        let outcome = diff(&timed(1.0), &new, "");
        assert_eq!(outcome.status, 1);
        assert_has(&outcome.stdout, &["LOST 3 entries"]);
        assert_eq!(diff(&new, &timed(1.0), "").status, 0);
    }
}

#[test]
fn diff_fails_for_spurious_entries() {
    let outcome = diff(&timed(1.0), &file(&[row(1.0, json!({"spurious": 2}))]), "");
    assert_eq!(outcome.status, 1);
    assert_has(&outcome.stdout, &["ADDED 2 entries"]);
}

#[test]
fn diff_matches_by_settings_and_lists_the_rest() {
    let old = [
        row(1.0, json!({"shards": 4, "skew": 1, "seed": 1, "stores": 10})),
        row(5.0, json!({"shards": 8, "rate": null})),
        row(1.0, json!({"shards": 16})),
    ];
    let new = [
        row(9.0, json!({"shards": 32})),
        row(5.0, json!({"shards": 8})),
        row(1.0, json!({"shards": 4, "skew": 1.0, "seed": 2, "stores": 20})),
    ];
    let outcome = diff(&file(&old), &file(&new), "");
    assert_eq!(outcome.status, 0);
    let unmatched =
        ["only in old.json:\n  w, b, 16 shards", "only in new.json:\n  w, b, 32 shards"];
    assert_has(&outcome.stdout, &unmatched);
    assert_has(&outcome.stdout, &["2 equivalent"]);
    assert_has(&outcome.stderr, &["1 pair ran different numbers of stores"]);

    let outcome = diff(&file(&old[2..]), &file(&new[..1]), "");
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.stderr, &["no results match", "in shards"]);
}

#[test]
fn older_rows_find_their_partners() {
    let on_two_cores =
        |rows: &[Value]| file_of_format_1(rows).replace(r#""cpu""#, r#""cores":2,"cpu""#);
    let old = on_two_cores(&[row(1.0, json!({"track": null}))]);
    let with = |track, threads| {
        row(1.0, json!({"track": track, "pause_threads": threads, "site_copies": null}))
    };
    let new = on_two_cores(&[with("young", 2), with("all", 1), with("all", 2)]);
    for (outcome, side) in
        [(diff(&old, &new, "--json"), "new"), (diff(&new, &old, "--json"), "old")]
    {
        let document: Value = serde_json::from_str(&outcome.stdout).unwrap();
        let partner = &document["matched"][0][side];
        assert_eq!((&partner["track"], &partner["pause_threads"]), (&json!("all"), &json!(2)));
        assert_eq!(outcome.stderr, "");
    }
    let deferring = |it, threads| row(1.0, json!({"defer_young": it, "pause_threads": threads}));
    let before = on_two_cores(&[row(1.0, json!({})), deferring("off", None)]);
    let after = on_two_cores(&[with("all", 2), deferring("on", Some(2))]);
    let unmatched = ["old.json:\n  w, b, defer-young off\n", "new.json:\n  w, b, defer-young on\n"];
    assert_has(&diff(&before, &after, "").stdout, &unmatched);

    let [one, two] = [1, 2].map(|threads| on_two_cores(&[with("all", threads)]));
    let guessed = diff(&old, &one, "");
    assert_eq!(guessed.status, 0);
    assert_has(&guessed.stderr, &["1 pair had different pause threads"]);
    assert_has(&diff(&one, &two, "").stderr, &["no results match", "in pause_threads"]);
}

#[test]
fn rows_that_track_different_regions_are_told_apart() {
    let older = row(1.0, json!({"track": "all"}));
    let rows = [older, row(2.0, json!({"barrier": "c", "track": "young", "root_scan_ms": 7}))];
    let sweep = report(&file(&rows), "o.html", "");
    assert_has(&sweep, &["Choose b.", "b (track all), at 1.00 ns", "c (track young), takes 2.00×"]);
    let rival = row(3.0, json!({"barrier": "d", "track": "young"}));
    let page = report(&file(&[&rows[..], &[rival]].concat()), "o.html", "");
    assert_has(
        &page,
        &["track young</p><h2 class=\"headline\">Choose c.", "Longest root scan (ms)"],
    );
    let older = file_of_format_1(&[row(1.0, json!({"track": null})), rows[1].clone()]);
    assert_eq!(report(&older, "o.csv", "--where track=all").lines().count(), 2);
}

#[test]
fn diff_can_fail_for_want_of_a_verdict() {
    let unsampled = file(&[row(13.0, json!({"samples": []}))]);
    let outcome = diff(&timed(10.0), &unsampled, "--fail-inconclusive");
    assert_eq!(outcome.status, 1);
    assert_has(&outcome.stdout, &["No verdict at a threshold of 10%: 1 inconclusive."]);
    assert_eq!(diff(&timed(10.0), &timed(10.0), "--fail-inconclusive").status, 0);
}

#[test]
fn diff_warns_of_another_machine_but_not_another_commit() {
    let old = timed(1.0);
    let warning = diff(&old, &old.replace(r#""x""#, r#""y""#), "").stderr;
    assert_has(&warning, &["different machines", "cpu was x and is y"]);
    assert_eq!(diff(&old, &old.replace(r#""1""#, r#""2""#), "").stderr, "");
}

#[test]
fn diff_warns_of_two_programs_that_share_a_name() {
    let warns = |old: &Value, new: &Value, stores: u64| {
        let with = |program: &Value, stores| {
            let mut program = program.clone();
            program["workload"] = json!("w");
            let rows = [row(1.0, json!({"stores": stores}))];
            json!({"format": 2, "results": rows, "programs": [program]}).to_string()
        };
        diff(&with(old, 9), &with(new, stores), "").stderr.contains("under the same name")
    };
    let recording = |stores, crossings| json!({"intervals": [{"stores": stores}], "map": {"entries": [[crossings]]}});
    let dump = |entries| json!({"entries": entries});
    let log = |crossings| json!({"map": {"entries": [[crossings]]}});
    let pairs = [
        (recording(9, 1), recording(8, 1)),
        (recording(9, 1), recording(9, 2)),
        (dump(1), dump(2)),
        (log(1), log(2)),
    ];
    for (one, other) in &pairs {
        assert!(warns(one, other, 9) && !warns(one, one, 9), "{one} {other}");
    }
    assert!(!warns(&log(1), &log(2), 18));
}

#[test]
fn a_page_draws_only_so_much_and_lists_every_row() {
    let page = |loads: usize| {
        let rivals = |work| ["a", "b"].map(|it| row(1.0, json!({"barrier": it, "work": work})));
        report(&file(&Vec::from_iter((0..loads).flat_map(rivals))), "o.html", "")
    };
    let (whole, larger) = (page(500), page(1_000));
    assert!(!whole.contains("the charts show"));
    assert_has(&larger, &["the charts show 1000 of 2000 results", "work 999"]);
    assert_eq!(larger.matches("<svg").count(), whole.matches("<svg").count());
    assert_eq!(larger.matches("<tr").count(), whole.matches("<tr").count() + 1_000);
}

#[test]
fn a_bad_file_is_named_and_the_old_output_survives() {
    let cases = [
        (MINIMAL.replace(r#""format": 1"#, r#""format": 3"#), "format is 3"),
        (MINIMAL[..80].to_owned(), "line 2"),
        ("[]".to_owned(), "\"format\" is not"),
        ("[".repeat(100_000), "recursion limit"),
        (file(&[json!(3)]), "results[0]"),
        (file(&[row(1.0, json!({"lost": "many"}))]), "results[0]: \"lost\""),
        (file(&[row(1.0, json!({"samples": [{"wall_ns_per_store": -1}]}))]), "samples[0]"),
        (file(&[]), "results"),
    ];
    let kept = report(MINIMAL, "o.html", "");
    for (text, cause) in cases {
        let folder =
            Folder::with(&[("bad.json", &text), ("good.json", MINIMAL), ("o.html", &kept)]);
        for command in ["report bad.json --out o.html", "diff good.json bad.json"] {
            let outcome = folder.run(command);
            assert_eq!((outcome.status, outcome.stdout.as_str()), (2, ""), "{command}: {cause}");
            assert_has(&outcome.stderr, &["bad.json", cause]);
        }
        assert_eq!(folder.read("o.html"), kept);
    }
}

#[test]
fn bad_flags_say_what_is_valid() {
    let folder = Folder::with(&[("in.json", SYNTHETIC), ("in.md", SYNTHETIC)]);
    let cases = [
        ("--out o.png", ".html, .svg, .csv or .md"),
        ("--out o.html --x shards", "FILE.svg"),
        ("--out o.svg --y speed", "latency.lag_ns.p99"),
        ("--out o.svg --y barrier", "not a number"),
        ("--out o.md --where mutators=3", "there are: 1, 2, 4"),
        ("--out missing/o.md", "cannot write"),
        ("in.md --out in.md", "would replace"),
    ];
    for (flags, advice) in cases {
        let outcome = folder.run(&format!("report in.json {flags}"));
        assert_eq!(outcome.status, 2, "{flags}");
        assert_has(&outcome.stderr, &[advice]);
    }
}

#[test]
fn a_minimal_file_works_however_it_was_saved() {
    let windows = format!("\u{feff}{}", MINIMAL.replace('\n', "\r\n").replace(": 1,", ": 1.0,"));
    for out in ["o.html", "o.SVG", "o.csv", "o.md"] {
        let document = report(MINIMAL, out, "");
        assert!(document.contains("made-up") && !document.contains("NaN"), "{document}");
        assert_eq!(report(&windows, out, ""), document);
    }
    assert_eq!(diff(MINIMAL, &windows, "").status, 0);
}

#[test]
fn a_lossy_row_is_never_given_a_time() {
    let input = file(&[row(2.0, json!({})), row(1.23, json!({"barrier": "leaky", "lost": 1}))]);
    for out in ["o.html", "o.svg", "o.md"] {
        let document = report(&input, out, "");
        assert!(document.contains("LOST") && !document.contains("1.23"), "{document}");
    }
}

#[test]
fn a_figure_gives_each_row_a_mark_of_its_own() {
    let rows = [
        row(1.0, json!({"shards": 4, "card": 128, "backlog": 4})),
        row(2.0, json!({"shards": 8, "card": 128, "backlog": 8})),
        row(3.0, json!({"shards": 4, "card": 512})),
        row(4.0, json!({"shards": 4, "card": 512})),
        row(5.0, json!({"remset": "flat", "card": 128})),
    ];
    let figure = report(&file(&rows), "o.svg", "--x shards --series remset");
    assert_has(
        &figure,
        &["card 128 B<", "card 512 B, repeat 2<", "Not held fixed: backlog (4, 8)"],
    );
    assert_has(&figure, &["4 shards: 1.00", "8 shards: 2.00", ": 3.00", ": 4.00", "flat: 5.00"]);
    assert_has(&figure, &["Wall time (ns per store)"]);
    assert_eq!(figure.matches("<title>").count(), rows.len());

    let selected = report(&file(&rows), "o.svg", "--x shards --series remset --where card=128B");
    assert_eq!(selected.matches("<title>").count(), 3);
    let nested = report(SYNTHETIC, "o.svg", "--x barrier --y latency.operation_ns.p99");
    assert_has(&nested, &["Latency operation p99", "gamma: 768 ns"]);
}

#[test]
fn a_page_of_several_studies_compares_barriers_in_one_and_sets_in_another() {
    let page = report(SYNTHETIC, "o.html", "");
    assert_has(&page, &["<title>set-b, 4 mutators: ", "<title>gamma, backlog unbounded: "]);
    assert!(!page.contains("<title>alpha, 4 mutators: "));
}

#[test]
fn a_row_is_divided_by_the_baseline_at_its_own_place() {
    let at = |barrier, time, backlog| row(time, json!({"barrier": barrier, "backlog": backlog}));
    let rows = [
        at("base", 1.0, Some(4)),
        at("base", 2.0, Some(8)),
        at("rival", 3.0, Some(4)),
        at("rival", 8.0, Some(8)),
        at("rival", 9.0, Some(16)),
        at("level", 10.0, None),
    ];
    let figure = |to| report(&file(&rows), "o.svg", &format!("--x backlog --relative-to {to}"));
    assert_has(&figure("base"), &["rival, backlog 4: 3.00×", "rival, backlog 8: 4.00×"]);
    assert_eq!(figure("base").matches("<title>").count(), 4);
    assert_has(&figure("level"), &["base, backlog 8: 0.200×", "rival, backlog 16: 0.900×"]);
}

#[test]
fn a_page_has_the_busiest_lock_beside_a_sweep_of_the_mutators() {
    let at = |(set, mutators, share): (&str, u32, f64)| {
        let changes = json!({
            "remset": set, "mutators": mutators, "stores_per_sec": 1e6, "busiest_shard_share": share,
        });
        row(1.0, changes)
    };
    let rows = [("x", 1, 1.0), ("x", 2, 1.0), ("y", 1, 0.5), ("y", 2, 0.25)].map(at);
    let page = report(&file(&rows), "o.html", "");
    assert_has(&page, &["busiest lock: x 100.0%, y 25.0%.", ">50.0%</td>"]);
}

#[test]
fn an_amount_has_one_prefix() {
    let set = |name, time, kib: u64| row(time, json!({"remset": name, "remset_bytes": kib << 10}));
    let page = report(&file(&[set("x", 1.0, 1010), set("y", 2.0, 9)]), "o.html", "");
    assert!(page.contains(", at 0.986 MiB<") && !page.contains("k KiB"));
}

#[test]
fn too_many_panels_say_what_to_select() {
    let rows: Vec<Value> = (0..40).map(|work| row(1.0, json!({"work": work}))).collect();
    let outcome = Folder::with(&[("in.json", &file(&rows))]).run("report in.json --out o.svg");
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.stderr, &["40 panels", "--where", "work: 0, 1, 2"]);
}

#[test]
fn two_runs_are_never_ranked_together_and_stand_side_by_side_only_if_alike() {
    let page = |other: Value| {
        let folder =
            Folder::with(&[("a.json", &timed(1.0)), ("b.json", &file(&[row(2.0, other)]))]);
        assert_eq!(folder.run("report a.json b.json --out o.html").status, 0);
        folder.read("o.html")
    };
    assert_has(&page(json!({})), &["b.json against a.json", "+100.0%"]);
    for other in [json!({"barrier": "c"}), json!({"sources": 64}), json!({"stores": 5})] {
        let page = page(other);
        assert_has(&page, &["nothing to choose", "No two of these files"]);
        assert!(!page.contains("2.00×") && !page.contains("+100.0%"));
    }
}

#[test]
fn two_loads_are_never_ranked_together() {
    let page = report(&file(&[1, 64].map(|n| row(n.into(), json!({"sources": n})))), "o.html", "");
    assert!(page.contains("nothing to choose") && !page.contains("64.0×"));
}

#[test]
fn a_row_finds_its_partner_though_one_carries_settings_with_no_effect() {
    let card = |backlog| row(1.0, json!({"barrier": "card", "refiners": 1, "backlog": backlog}));
    let old = file(&[card(256), card(4096), row(1.0, json!({"backlog": 4096}))]);
    let new = file(&[row(1.0, json!({"barrier": "card"})), row(1.0, json!({"pause_goal_ms": 2}))]);
    for outcome in [diff(&old, &new, ""), diff(&new, &old, "")] {
        assert_has(
            &outcome.stdout,
            &["1 equivalent", "\n  w, card, ", "  w, b, pause goal 2 ms\n"],
        );
    }
}

#[test]
fn the_size_of_objects_is_not_offered_as_a_choice() {
    let of_objects = |time, size| row(time, json!({"barrier": "objects", "object": size}));
    let rows =
        [row(10.0, json!({"barrier": "cards"})), of_objects(90.0, 32), of_objects(5.0, 4096)];
    let page = report(&file(&rows), "out.html", "");
    assert_has(&page, &["Choose cards.", "Choose objects.", "It depends on the load."]);
}

#[test]
fn paced_rows_are_ranked_by_a_percentile_that_has_enough_samples() {
    let page = |count: u64| {
        let paced = |name, time, latency: f64| {
            let around = [0.9 * latency, 1.1 * latency];
            let histogram = json!({
                "p50": latency, "p99": latency, "count": count,
                "intervals": {"p50": around, "p99": around},
            });
            row(time, json!({"barrier": name, "rate": 1e6, "latency": {"operation_ns": histogram}}))
        };
        let rows = [paced("x", 1e3, 9e3), paced("y", 1001.0, 2e3), paced("behind", 2e3, 1e3)];
        report(&file(&rows), "o.html", "")
    };
    assert_has(&page(1000), &["Choose y.", "a p99 of 2.00 µs", "missed the rate: behind"]);
    assert_has(&page(999), &["a p50 of 2.00 µs"]);
    assert!(!page(999).contains("Operation p99"));
}

#[test]
fn warnings_are_merged_by_kind() {
    let crowded = |threads| {
        let warning = format!(r#"{{"warnings":["up to {threads} threads share 2 cores"],"#);
        timed(1.0).replacen('{', &warning, 1)
    };
    let folder = Folder::with(&[("a.json", &crowded(3)), ("b.json", &crowded(9))]);
    folder.run("report a.json b.json --out o.html");
    for text in [folder.read("o.html"), folder.run("diff a.json b.json").stderr] {
        assert_eq!(text.matches("threads share").count(), 1, "{text}");
    }
}

#[test]
fn users_text_stays_text() {
    for out in ["o.html", "o.svg", "o.md"] {
        let document = report(SYNTHETIC, out, "");
        assert_has(&document, &["&lt;script&gt;"]);
        assert!(!document.contains("<script") && !document.contains("<img"));
    }
    assert_has(&report(SYNTHETIC, "o.md", ""), &[r#"| =1+1\|"a,b" |"#]);

    let names = ["=1+1", "+1", "-1", "@a", " =1", "\t1", "a,\"b\"\nc\u{1b}"];
    let input = file(&names.map(|name| row(0.125, json!({"workload": name, "new": {"a": -1}}))));
    let table = report(&input, "o.csv", "");
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    assert_eq!(reader.headers().unwrap().iter().nth(6), Some("new.a"));
    let records: Vec<_> = reader.records().map(Result::unwrap).collect();
    let workloads: Vec<&str> = records.iter().map(|record| &record[0]).collect();
    assert_eq!(workloads, ["'=1+1", "'+1", "'-1", "'@a", "' =1", "'\t1", "a,\"b\"\nc\\u001b"]);
    assert_eq!((&records[0][4], &records[0][6]), ("0.125", "-1"));
    assert_eq!(report(&input, "o.md", "").lines().filter(|line| line.ends_with('|')).count(), 9);
    assert!(!report(&input, "o.svg", "").contains('\u{1b}'));
    assert!(!diff(&input, &input, "").stdout.contains('\u{1b}'));
}
