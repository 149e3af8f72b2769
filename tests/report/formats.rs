//! Files that earlier builds wrote, in each format.

use serde_json::{Value, json};

use crate::answer::headline;
use crate::{assert_has, diff, file, file_of_format_1, report, row};

const FORMAT_1: &str = include_str!("../data/results/format-1.json");
const FORMAT_2: &str = include_str!("../data/results/format-2.json");

#[test]
fn every_field_of_a_sample_is_exported_and_can_be_plotted() {
    for (sample, field) in
        [(FORMAT_1, "drain_ms"), (FORMAT_1, "use_ms"), (FORMAT_2, "root_scan_ms")]
    {
        let table = report(sample, "o.csv", "");
        let mut reader = csv::Reader::from_reader(table.as_bytes());
        let (names, cells) = (reader.headers().unwrap().clone(), reader.records().next().unwrap());
        let exported = Vec::from_iter(names.iter().zip(cells.as_ref().unwrap()));
        let document: Value = serde_json::from_str(sample).unwrap();
        let stored = document["results"][0].as_object().unwrap();
        for (name, value) in stored.iter().filter(|(_, it)| it.is_number() || it.is_boolean()) {
            assert!(exported.contains(&(name, &value.to_string())), "{name}");
        }
        let figure = report(sample, "o.svg", &format!("--x barrier --y {field}"));
        let rows = document["results"].as_array().unwrap().len();
        assert_eq!(figure.matches("<title>").count(), rows);
    }
}

#[test]
fn drains_are_shown_under_their_own_name_and_bear_no_advice() {
    let page = report(FORMAT_1, "o.html", "");
    assert_has(headline(&page), &["No advice: format 1 timed a drain"]);
    assert_has(&page, &["Longest drain (ms)", "Time to use the sets (ms)", "in 9 of 9 drains"]);
    let figure = report(FORMAT_1, "o.svg", "--trade-off pause");
    assert_has(&figure, &[">Longest drain", "No advice"]);
    for document in [&page, &figure] {
        for word in ["Choose", "frontier", "root scan"] {
            assert!(!document.contains(word), "{word}");
        }
    }
}

#[test]
fn sets_of_format_1_are_chosen_if_their_threads_had_cores() {
    let page = |mutators: u32| {
        let set = |name, time| row(time, json!({"remset": name, "mutators": mutators}));
        let file = file_of_format_1(&[set("x", 1.0), set("y", 2.0)]);
        report(&file.replace(r#""cpu""#, r#""cores":2,"cpu""#), "o.html", "")
    };
    assert_eq!(headline(&page(2)), "Choose x.");
    assert_has(headline(&page(4)), &["No advice: a thread had a core for only 50%"]);
}

#[test]
fn another_system_of_format_1_is_marked_as_leaving_out_its_pause() {
    let peer = row(1.0, json!({"barrier": "jvm", "remset": null, "next_pause_ms": 9}));
    let page = report(&file_of_format_1(&[row(2.0, json!({})), peer]), "o.html", "");
    assert_has(&page, &["next pause left out</text>", "next pause left out</td>"]);
}

#[test]
fn times_do_not_compare_across_formats() {
    let old = file_of_format_1(&[row(1.0, json!({}))]);
    let new = |changes| file(&[row(9.0, changes)]);
    let defaults = new(json!({"track": "young", "group": "young", "scan": "bitmap"}));
    for outcome in [diff(&old, &defaults, ""), diff(&defaults, &old, "--explain")] {
        assert_eq!(outcome.status, 0);
        assert_has(&outcome.stderr, &["times do not compare across formats"]);
        assert!(outcome.stdout.contains("No verdict") && !outcome.stdout.contains('%'));
    }
    assert_eq!(diff(&old, &defaults, "--fail-inconclusive").status, 1);
    assert_eq!(diff(&old, &new(json!({"lost": 1})), "").status, 1);
    let unmatched = diff(&old, &new(json!({"mutators": 2})), "");
    assert_has(&unmatched.stderr, &["no results match", "times do not compare"]);
}
