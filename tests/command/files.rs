//! Inputs are read however they were saved, and `--out` destroys nothing, in every command.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{assert_refused, gzipped, json, text, utf16, with_input};

const LOG: &str = r#"{"region_size":1024,"card":128,"kinds":["old","young"],"writes":[[8,1.04e3],[132,1028,17]]}"#;
const RESULTS: &str = include_str!("../data/results/minimal.json");

/// Each command that writes a file, and the start of what it writes.
const WRITERS: [(&str, &str); 3] = [
    ("run --barrier g1 --trace log.json --stores 1k --rounds 1", "{\"format\":2"),
    ("report results.json", "<!DOCTYPE html>"),
    ("compare \"$0\" \"$0\" --barrier g1 --trace log.json --stores 1k --rounds 1", "{\n"),
];

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [("log.json", LOG), ("results.json", RESULTS), ("out", RESULTS)] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        Self(folder)
    }

    /// Runs cardmark with arguments and redirections, as typed into a shell.
    fn shell(&self, line: &str) -> Output {
        let script = ["-c", &format!("\"$0\" {line}"), env!("CARGO_BIN_EXE_cardmark")];
        Command::new("sh")
            .args(script)
            .env("TMPDIR", self.0.path())
            .current_dir(&self.0)
            .output()
            .unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn logs_and_results_are_told_by_their_bytes() {
    let forms: [fn(&str) -> Vec<u8>; 4] = [
        |text| gzipped(text.as_bytes()),
        utf16,
        |text| gzipped(&utf16(text)),
        |text| format!("\u{feff}{text}").into_bytes(),
    ];
    let folder = Folder::new();
    for (form, name) in forms.into_iter().zip(["a.json", "b.gz", "c", "d.json.gz"]) {
        let save = |text| fs::File::create(folder.0.path().join(name))?.write_all(&form(text));
        for input in [name.to_owned(), format!("- <{name}")] {
            save(LOG).unwrap();
            let sets = json(&folder.shell(&format!("replay --json {input}")));
            assert_eq!(sets, json!({"1": [0, 1]}), "{input}");
            save(RESULTS).unwrap();
            let diff = json(&folder.shell(&format!("diff --json results.json {input}")));
            assert_eq!(diff["matched"][0]["new"]["barrier"], "made-up", "{input}");
        }
    }
}

#[test]
fn a_file_that_is_cut_anywhere_says_so() {
    for length in 1..LOG.len() {
        assert_refused(&with_input("inspect -", &LOG[..length]), "the JSON is cut off");
    }
    assert_refused(&with_input("diff - absent", &RESULTS[..99]), "stdin: the JSON is cut off");
    let gzipped = gzipped(RESULTS.as_bytes());
    assert_refused(&with_input("diff - absent", &gzipped[..99]), "gzip data: it is cut off");
}

#[test]
fn a_run_that_breaks_replaces_nothing() {
    let folder = Folder::new();
    let run = "run --barrier g1 --stores 1k --rounds 1 --out out";
    assert_refused(&folder.shell(&format!("{run} --workload hot,churn --heap 2MiB")), "--heap");
    assert_eq!(folder.read("out"), RESULTS);
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 3);
}

#[test]
fn an_output_that_fails_costs_no_other_and_is_itself_rescued() {
    for (command, start) in [WRITERS[0], WRITERS[2]] {
        let folder = Folder::new();
        assert_refused(&folder.shell(&format!("{command} --out new >/dev/full")), "stdout");
        assert!(folder.read("new").starts_with(start));
    }
    let (folder, (run, start)) = (Folder::new(), WRITERS[0]);
    let output =
        folder.shell(&format!("{run} --out /dev/fd/3 --out b.json 3>/dev/full >/dev/null"));
    assert_refused(&output, "cannot write /dev/fd/3: No space left");
    assert!(folder.read("b.json").starts_with(start));
    let rescued =
        text(&output.stderr).split("; it is in ").nth(1).unwrap().split(" instead").next();
    assert_eq!(folder.read(rescued.unwrap()), folder.read("b.json"));
}

#[test]
fn a_file_is_replaced_only_by_one_of_its_kind() {
    let folder = Folder::new();
    let path = |name: &str| folder.0.path().join(name);
    let stores = include_str!("../data/import/stores.csv");
    fs::write(path("stores"), stores).unwrap();
    let writers = [
        (WRITERS[0].0, "x.json"),
        (WRITERS[2].0, "x.cmp"),
        ("import stores --young 4-8", "x.cmr"),
        (WRITERS[1].0, "x.html"),
        (WRITERS[1].0, "x.csv"),
        (WRITERS[1].0, "x.md"),
        (WRITERS[1].0, "x.svg"),
        (WRITERS[1].0, "x.pdf"),
    ];
    let mut files = Vec::from_iter(writers.map(|(command, out)| {
        for _ in 0..2 {
            let output = folder.shell(&format!("{command} --out {out}"));
            assert!(output.status.success(), "{out}: {}", text(&output.stderr));
        }
        fs::read(path(out)).unwrap()
    }));
    let dump = crate::hprof::ring(3, 1 << 20, 1).file(None);
    files.extend([gzipped(LOG.as_bytes()), gzipped(&dump), dump, utf16(stores), b"# Notes".into()]);
    let record = (2, ("record --out x.cmr -- absent-java #", "x.cmr"));
    for (own, (command, out)) in writers.into_iter().enumerate().chain([record]) {
        for (kind, file) in files.iter().enumerate().filter(|&(kind, _)| kind != own) {
            fs::write(path(out), file).unwrap();
            assert_refused(
                &folder.shell(&format!("{command} --out {out}")),
                "would replace it with",
            );
            assert!(fs::read(path(out)).unwrap() == *file, "{out} replaced kind {kind}");
        }
    }
    assert_refused(&folder.shell("record --out x.cmr -- absent-java"), "another kind of file");
    assert_refused(&folder.shell("record --out new.JSON -- absent-java"), "end --out in .cmr");
}

#[test]
fn a_file_for_another_command_is_called_what_it_is() {
    let stores = include_bytes!("../data/import/stores.csv");
    let recording = include_bytes!("../data/recordings/version-1.cmr");
    let commented = concat!("// Mine\n", include_str!("../data/results/format-1.json"));
    let cases: [(&str, &[u8], &str); 8] = [
        ("diff - absent", commented.as_bytes(), "not valid JSON: expected value at line 1"),
        ("run --trace -", stores, "it is an import log, not a recording or a heap dump"),
        ("inspect -", &utf16(text(stores)), "`cardmark import` makes a recording of it"),
        ("inspect -", b"8,16\n", "`cardmark import` takes a log of addresses"),
        ("run --trace -", RESULTS.as_bytes(), "it is a result file"),
        ("diff - absent", LOG.as_bytes(), "it is a write log, not a result file"),
        ("diff - absent", recording, "it is a recording, not a result file"),
        ("import - --out /dev/stdout", recording, "it is a recording, not an import log"),
    ];
    for (command, file, cause) in cases {
        assert_refused(&with_input(command, file), cause);
    }
}

#[test]
fn an_open_file_is_added_to() {
    let streams = ["/dev/stdout >>out", "out >>out", "/dev/stderr 2>>out", "/dev/fd/3 3>>out"];
    for ((command, start), stream) in itertools::iproduct!(WRITERS, streams) {
        let folder = Folder::new();
        assert!(folder.shell(&format!("{command} --out {stream}")).status.success());
        let out = folder.read("out");
        assert!(
            out.strip_prefix(RESULTS).is_some_and(|new| new.contains(start)),
            "{command} {stream}: {out}"
        );
    }
}

#[test]
fn a_file_on_stdout_is_alone_there() {
    for (command, _) in [WRITERS[0], WRITERS[2]] {
        let output = Folder::new().shell(&format!("{command} --out /dev/stdout"));
        assert!(serde_json::from_slice::<Value>(&output.stdout).is_ok(), "{command}");
    }
}

#[test]
fn an_input_is_spared_under_any_name() {
    let folder = Folder::new();
    symlink("log.json", folder.0.path().join("link")).unwrap();
    for line in [
        "run --trace - --out log.json <log.json",
        "run --trace /dev/stdin --out link <log.json",
        "run --trace link --out /dev/stdout >>log.json",
        "report - --out /dev/stdin <results.json",
    ] {
        assert_refused(&folder.shell(line), "--out would replace the input");
    }
    assert_eq!(
        (folder.read("log.json"), folder.read("results.json")),
        (LOG.into(), RESULTS.into())
    );
}

#[test]
fn what_may_not_be_written_is_not_replaced() {
    let folder = Folder::new();
    let out = folder.0.path().join("out");
    for (command, _) in WRITERS {
        assert_refused(
            &folder.shell(&format!("{command} --out /dev/fd/3 3<out")),
            "only for reading",
        );
    }
    fs::set_permissions(&out, Permissions::from_mode(0o444)).unwrap();
    for (command, _) in WRITERS {
        assert_refused(&folder.shell(&format!("{command} --out out")), "out: it is read-only");
    }
    assert_refused(&folder.shell("record --out out -- java"), "out: it is read-only");
    assert_eq!(folder.read("out"), RESULTS);
}

#[test]
fn a_replaced_file_keeps_its_mode_and_its_links() {
    let folder = Folder::new();
    let path = |name| folder.0.path().join(name);
    fs::write(path("out"), "").unwrap();
    fs::set_permissions(path("out"), Permissions::from_mode(0o666)).unwrap();
    for (link, target) in [("a", "b"), ("b", "out"), ("c", "d"), ("d", "new"), ("e", "e")] {
        symlink(target, path(link)).unwrap();
    }
    for (link, file) in [("a", "out"), ("c", "new")] {
        let output = folder.shell(&format!("report results.json --out {link}"));
        assert!(folder.read(file).starts_with("<!DOCTYPE"), "{}", text(&output.stderr));
    }
    assert_eq!(path("out").metadata().unwrap().permissions().mode() & 0o777, 0o666);
    assert_refused(&folder.shell("report results.json --out e"), "in a circle");
}
