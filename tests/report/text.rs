//! Characters that steer a terminal or reorder text are spelt out wherever they would be shown.

use serde_json::{Value, json};

use crate::{Folder, assert_has, file, row};

const NAME: &str = "a\u{1b}[2J\u{9b}\u{7f}\u{202e}\u{2066}\u{200f}\u{2028}\u{feff}z";
const SPELT_OUT: &str = r"a\u001b[2J\u009b\u007f\u202e\u2066\u200f\u2028\ufeffz";

#[track_caller]
fn assert_harmless(text: &str) {
    let mut unsafe_ones = NAME.chars().filter(|character| !character.is_ascii_graphic());
    assert!(!unsafe_ones.any(|character| text.contains(character)), "{text:?}");
}

#[test]
fn no_document_holds_them() {
    let mut document: Value = serde_json::from_str(&file(&[
        row(1.0, json!({"workload": NAME, "barrier": NAME, NAME: 1})),
        row(2.0, json!({"workload": NAME})),
    ]))
    .unwrap();
    document["machine"] = json!({"cpu": NAME, NAME: NAME});
    document["warnings"] = json!([NAME]);
    document["programs"] = json!([{"workload": NAME, "sites": [{"site": NAME, "cards": 1}]}]);
    let document = document.to_string();
    let folder = Folder::with(&[(NAME, &document), ("b.json", &document)]);
    for out in ["o.html", "o.svg", "o.csv", "o.md"] {
        let outcome = folder.run(&format!("report {NAME} b.json --out {out}"));
        assert_eq!(outcome.status, 0, "{}", outcome.stderr);
        assert_harmless(&folder.read(out));
    }
    assert_has(&folder.read("o.csv"), &[SPELT_OUT]);

    let [table, json] =
        ["", " --json"].map(|flag| folder.run(&format!("diff {NAME} b.json{flag}")));
    [&table.stdout, &table.stderr, &json.stdout].into_iter().for_each(|text| assert_harmless(text));
    let json: Value = serde_json::from_str(&json.stdout).unwrap();
    assert_eq!(json["matched"][0]["new"]["workload"], NAME);
}

#[test]
fn no_message_holds_them() {
    let log = format!("slot,value,site\n0x10000008,0x80000040,{}\n", NAME.replace('\u{2028}', ""));
    let folder = Folder::with(&[("log.csv", &log)]);
    let commands = [
        (format!("import log.csv --young 0x80000000-0x80100000 --out {NAME}.cmr"), 0),
        (format!("inspect {NAME}.cmr"), 0),
        (format!("inspect {NAME}.cmr --json"), 0),
        (format!("run --trace {NAME}.cmr --barrier card --rounds 1 --out o.json --out o.csv"), 0),
        (format!("inspect {NAME}.absent"), 2),
        (format!("report o.json --out {NAME}/o.md"), 2),
        (format!("report o.json --out o.md --where workload={NAME}!"), 2),
        (format!("run --barrier {NAME}"), 2),
        (format!("run --rounds {NAME}"), 2),
        (NAME.to_owned(), 2),
    ];
    for (command, status) in commands {
        let outcome = folder.run(&command);
        let shown = outcome.stdout + &outcome.stderr;
        assert_eq!(outcome.status, status, "{shown}");
        assert_harmless(&shown);
        assert!(shown.contains("202e"), "{command:?}: {shown}");
    }
    for out in ["o.json", "o.csv"] {
        assert_harmless(&folder.read(out));
    }
}
