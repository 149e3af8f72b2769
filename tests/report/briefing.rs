//! What a page begins with, for whoever brought a JVM's recording.

use serde_json::{Value, json};

use crate::answer::{headline, steady};
use crate::{assert_has, report};

/// Each row is a barrier and its share of the program's CPU time.
fn file(jvm: Value, rows: &[(&str, f64)], changes: Value) -> Value {
    let usual = json!({"scan": "objects", "card": 512, "pause_goal_ms": 20.0, "stores": 1_000_000});
    let changes = merged(usual, changes);
    let row = |&(barrier, share): &(&str, f64)| {
        let mut row = steady(barrier, 10.0 + 100.0 * share, 8.0, changes.clone());
        row["program_share"] = json!(share);
        if let Some(barrier) = barrier.strip_suffix(" unrefined") {
            (row["barrier"], row["backlog"]) = (json!(barrier), json!("unbounded"));
            row["pause_goal_ms"] = Value::Null;
        }
        row
    };
    let pause = json!({"ms": 40.0, "root_scan_ms": 30.0, "threads": 2});
    let site = json!({
        "site": "Map.put:3", "cards": 80, "stores": 900, "sole_roots": 77, "root_scan_share": 0.25,
        "callers": [{"site": "<b>Shop.checkout:41", "cards": 60}],
    });
    let usual = json!({"release": 25, "refines": false, "cpu": "y", "cpu_ns_per_store": 100.0});
    let program = json!({
        "workload": "w",
        "source": "Shop on JDK 25",
        "jvm": merged(usual, jvm),
        "intervals": [{"stores": 1_000_000, "cards": 100, "vm_pause": pause}],
        "sites": [site],
    });
    let rows = Vec::from_iter(rows.iter().map(row));
    json!({"format": 2, "machine": {"cpu": "x"}, "results": rows, "programs": [program]})
}

fn page(jvm: Value, rows: &[(&str, f64)], changes: Value) -> String {
    report(&file(jvm, rows, changes).to_string(), "o.html", "")
}

fn merged(mut value: Value, changes: Value) -> Value {
    value.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    value
}

const ROWS: [(&str, f64); 5] =
    [("none", 0.0), ("g1", 0.7), ("g1 unrefined", 0.3), ("dual-table", 0.12), ("card", 0.1)];

#[test]
fn versions_and_flags_come_first_then_the_lines_and_then_the_designs() {
    let page = page(json!({}), &ROWS, json!({}));
    // With refinement the program takes 1.4 times its own time, of which 0.4 or 0.58 would go.
    let parts = [
        "To save about 29% of this program's CPU time, move to JDK 26 or turn refinement off.",
        "This is Shop on JDK 25.",
        "100 ms of CPU time for each collection",
        "pause is 40.0 ms, of which the root scan is 30.0 ms",
        "another CPU, y",
        ">41%<",
        "-XX:-G1UseConcRefinement",
        "Map.put:3",
        "25.0%, 7.50 ms",
        "from &lt;b&gt;Shop.checkout:41",
        "42.9%",
        "only with another collector",
        "Choose ",
    ];
    assert!(parts.map(|part| page.find(part).expect(part)).is_sorted());
}

#[test]
fn a_gain_under_three_percent_over_the_jdk_in_use_ends_the_answer() {
    let page = page(json!({"release": 26}), &ROWS, json!({}));
    assert_has(headline(&page), &["The barrier does not matter for this program", "2.0%"]);
    assert!(!page.contains("Choose "));
}

#[test]
fn rivals_that_are_all_dear_do_not_show_that_the_barrier_does_not_matter() {
    let page = page(json!({"release": 26}), &[("dual-table", 0.5), ("g1", 0.7)], json!({}));
    assert!(!page.contains("does not matter"));
}

#[test]
fn whoever_has_turned_refinement_off_is_not_told_to() {
    let page = page(json!({"never_refines": true}), &ROWS, json!({}));
    assert_has(headline(&page), &["To save about 18% of this program's CPU time, move to JDK 26."]);
    assert!(!page.contains("-XX:"));
}

#[test]
fn an_option_with_no_row_is_not_spoken_of() {
    let page = page(json!({}), &[("g1", 0.35), ("g1 unrefined", 0.3), ("card", 0.1)], json!({}));
    assert!(headline(&page).starts_with("Stay as you are") && !headline(&page).contains("26"));
}

#[test]
fn a_barrier_that_noise_puts_below_the_floor_saves_no_more_than_the_floor() {
    let page = page(json!({"release": 26}), &[("dual-table", 0.015), ("card", -0.05)], json!({}));
    assert_has(headline(&page), &["does not matter", "1.5%"]);
}

#[test]
fn intervals_that_are_far_apart_are_told() {
    let mut file = file(json!({}), &ROWS, json!({}));
    let says =
        |file: &Value| report(&file.to_string(), "o.html", "").contains("not have been steady");
    assert!(!says(&file));
    let intervals = file["programs"][0]["intervals"].as_array_mut().unwrap();
    intervals.push(json!({"stores": 1_000_000, "cards": 6000}));
    assert!(says(&file));
}

#[test]
fn a_warning_that_is_a_sentence_has_one_full_stop() {
    let mut file = file(json!({}), &ROWS, json!({}));
    file["warnings"] = json!(["app: It is a bound."]);
    assert_has(&report(&file.to_string(), "o.html", ""), &["It is a bound.</li>"]);
}

#[test]
fn rows_that_were_short_of_cores_say_nothing_of_the_program() {
    assert_has(headline(&page(json!({}), &ROWS, json!({"core_share": 0.5}))), &["No advice"]);
}

#[test]
fn a_root_scan_within_the_jvms_goal_has_no_refinement_to_save() {
    let (jvm, goal) = (json!({"pending_goal_ms": 30.0}), json!({"pause_goal_ms": 30.0}));
    let idle = page(jvm.clone(), &ROWS, goal.clone());
    assert_has(headline(&idle), &["To save about 18% of this program's CPU time, move to JDK 26."]);
    assert_has(&idle, &["within the 30.0 ms that G1 allows"]);
    let rows = [("g1", 0.7), ("g1 unrefined", 0.3), ("dual-table", 0.21)];
    assert_has(headline(&page(jvm, &rows, goal)), &["Stay as you are"]);
}

#[test]
fn a_version_or_a_flag_is_advised_only_as_it_was_measured_to_hold() {
    let nothing = json!({});
    for (jvm, changes) in [
        (json!({"release": 24}), nothing.clone()),
        (nothing.clone(), json!({"scan": "bitmap"})),
        (nothing.clone(), json!({"card": 1024})),
        (nothing.clone(), json!({"stores": 999_999})),
    ] {
        let page = page(jvm, &ROWS, changes);
        assert!(headline(&page).starts_with("There is no JDK") && !page.contains("-XX:"));
    }
    // No row refines as that JVM does.
    assert_has(headline(&page(nothing, &ROWS, json!({"pause_goal_ms": 2.0}))), &["Choose "]);
}

#[test]
fn a_program_that_was_not_timed_still_gets_its_lines_first() {
    let page = page(json!({"cpu_ns_per_store": null}), &ROWS, json!({}));
    let parts = ["lacks the program's own CPU time", "Record it again", "Map.put:3", "Choose "];
    assert!(parts.map(|part| page.find(part).expect(part)).is_sorted());
    assert!(!page.contains("CPU time saved"));
}
