//! What a page begins with, for whoever brought a JVM's recording.

use serde_json::{Value, json};

use crate::answer::{headline, steady};
use crate::{assert_has, report};

/// Each row is a barrier and its share of the program's CPU time.
fn page(release: u32, rows: &[(&str, f64)], changes: Value) -> String {
    let row = |&(barrier, share): &(&str, f64)| {
        let mut row = steady(barrier, 10.0 + 100.0 * share, 8.0, changes.clone());
        row["program_share"] = json!(share);
        if let Some(barrier) = barrier.strip_suffix(" unrefined") {
            (row["barrier"], row["backlog"]) = (json!(barrier), json!("unbounded"));
            row["pause_goal_ms"] = Value::Null;
        }
        row
    };
    let pause = json!({"ms": 40.0, "root_scan_ms": 20.0, "threads": 2});
    let site = json!({
        "site": "Map.put:3", "cards": 80, "stores": 900, "sole_roots": 77, "root_scan_share": 0.25,
        "callers": [{"site": "<b>Shop.checkout:41", "cards": 60}],
    });
    let program = json!({
        "workload": "w",
        "jvm": {"release": release, "refines": false, "cpu": "y", "cpu_ns_per_store": 100.0},
        "intervals": [{"stores": 1_000_000, "cards": 100, "vm_pause": pause}],
        "sites": [site],
    });
    let rows = Vec::from_iter(rows.iter().map(row));
    let file =
        json!({"format": 2, "machine": {"cpu": "x"}, "results": rows, "programs": [program]});
    report(&file.to_string(), "o.html", "")
}

const ROWS: [(&str, f64); 4] = [("none", 0.0), ("g1", 0.5), ("dual-table", 0.12), ("card", 0.1)];

#[test]
fn gains_are_shares_of_the_program_and_its_lines_come_before_the_designs() {
    let page = page(25, &ROWS, json!({}));
    // With refinement the program takes 1.4 times its own time, of which 0.4 would go.
    assert_has(headline(&page), &["saves 28.6% of this program"]);
    let parts = [
        "100 ms of CPU time for each collection",
        "pause is 40.0 ms, of which the root scan is 20.0 ms",
        "another CPU, y",
        "25.0%, 5.00 ms",
        "from &lt;b&gt;Shop.checkout:41",
        "27.1%",
        "Choose ",
    ];
    assert!(parts.map(|part| page.find(part).expect(part)).is_sorted());
}

#[test]
fn a_gain_under_three_percent_over_the_jdk_in_use_ends_the_answer() {
    let page = page(26, &ROWS, json!({}));
    assert_has(headline(&page), &["The barrier does not matter for this program", "2.0%"]);
    assert!(!page.contains("Choose "));
}

#[test]
fn rows_that_were_short_of_cores_say_nothing_of_the_program() {
    assert_has(headline(&page(26, &ROWS, json!({"core_share": 0.5}))), &["No advice"]);
}

#[test]
fn a_version_or_a_flag_is_advised_only_as_it_was_measured_to_hold() {
    let study = json!({"scan": "objects", "card": 512, "pause_goal_ms": 20.0});
    let page = |release, g1, changes: &Value| {
        page(release, &[("g1", g1), ("g1 unrefined", 0.3), ("dual-table", 0.2)], changes.clone())
    };
    let both = page(25, 1.2, &study);
    assert_has(headline(&both), &[": move to JDK 26, or turn refinement off."]);
    assert!(both.find("-XX:-G1UseConcRefinement").unwrap() < both.find("Your lines").unwrap());
    assert_has(headline(&page(25, 0.7, &study)), &[": move to JDK 26."]);

    let by_bitmap = json!({"scan": "bitmap", "card": 512, "pause_goal_ms": 20.0});
    for page in [page(25, 0.5, &study), page(24, 1.2, &study), page(25, 1.2, &by_bitmap)] {
        assert!(headline(&page).starts_with("In a replay") && !page.contains("-XX:"));
    }
}
