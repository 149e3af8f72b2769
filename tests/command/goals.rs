//! `--pause-goal`. The goals here are ones that no machine can meet, or none can miss.

use serde_json::{Value, json};

use crate::{assert_refused, rows, with_input};

#[test]
fn a_long_goal_leaves_the_work_to_the_pause_and_a_missed_one_is_reported() {
    let flags = "--mutators 1 --refiners 0 --workload scatter --stores 100k --rounds 2";
    let rows = rows(&format!("--barrier cond-card,g1 --pause-goal 10us,1h {flags}"));
    let [swept, short, long] = &rows[..] else { panic!("{rows:?}") };
    for setting in ["pause_goal_ms", "refiners", "backlog", "defer_young", "buffer"] {
        assert_eq!(swept[setting], Value::Null, "{setting}");
    }
    assert_eq!(swept["baseline"]["name"], "g1");
    assert_eq!((&long["pause_goal_ms"], &long["backlog"]), (&json!(3.6e6), &Value::Null));
    assert_eq!(
        (&long["root_scans_timed"], &long["root_scans_within_goal"]),
        (&json!(2), &json!(2))
    );
    assert_eq!(long["pause_goal_missed"], false);
    assert_eq!(long["cards_pending"], long["cards_refined"]);
    assert!(short["cards_pending"].as_u64() < Some(1000), "{short}");

    // Scanning the cards of one buffer that never fills takes longer than that.
    let unfilled = crate::rows(&format!("--barrier g1 --pause-goal 10us --buffer 1M {flags}"));
    assert_eq!(unfilled[0]["pause_goal_missed"], true);
}

#[test]
fn a_goal_needs_its_unit_and_excludes_what_it_chooses() {
    for (flags, cause) in [
        ("2", "with its unit"),
        ("0ms", "from 10us to 1h"),
        ("2ms --backlog 64", "--backlog"),
        ("2ms --defer-young on", "--defer-young"),
    ] {
        assert_refused(&with_input(&format!("run --pause-goal {flags}"), ""), cause);
    }
}

#[test]
fn stress_loses_nothing_under_a_goal() {
    let flags = "--remset adaptive --pause-goal 10us,100us --seconds 2";
    let document = crate::json(&with_input(&format!("stress --json {flags}"), ""));
    assert_eq!((&document["lost"], &document["failure"]), (&0.into(), &Value::Null));
}
