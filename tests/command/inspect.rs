//! `inspect`, and the other commands that only describe.

use serde_json::json;

use crate::{json, text, with_input};

#[test]
fn a_trace_has_the_mix_that_was_recorded() {
    let summary = json(&with_input("inspect data/traces/h2.json.gz --json", ""));
    let mix = json!({"null": 57_000, "same_region": 98_523, "young_source": 34_216, "to_young": 7739, "to_old": 2522});
    assert_eq!((&summary["mix"], &summary["threads"]), (&mix, &json!(4)));
}

#[test]
fn the_busiest_come_first() {
    let log = r#"{"region_size":64,"card":16,"kinds":["old","young","humongous","hcont"],
        "writes":[[0,64,7],[20,200,9],[24,128,9],[64,0,9]]}"#;
    let summary = json(&with_input("inspect - --json", log));
    assert_eq!(summary["busiest_threads"], json!([{"id": 9, "writes": 3}, {"id": 7, "writes": 1}]));
    assert_eq!(summary["hottest_cards"][0], json!({"id": 1, "writes": 2, "kind": "old"}));
    assert_eq!(summary["popular_targets"][0], json!({"id": 2, "writes": 2, "kind": "humongous"}));
    let words = with_input("inspect -", log).stdout;
    assert!(
        text(&words).contains("region 2 (humongous)                2   66.7%"),
        "{}",
        text(&words)
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_log_takes_under_32_bytes_a_write() {
    use std::io::Write;

    // The file is written in pieces, since a child's peak starts from this process's.
    let peak_with = |thousands: usize| {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        write!(file, r#"{{"region_size":64,"card":16,"kinds":["old","young"],"writes":["#).unwrap();
        let piece = "[8,64,1],".repeat(1000);
        (0..thousands).for_each(|_| file.write_all(piece.as_bytes()).unwrap());
        write!(file, "[0,0]]}}").unwrap();
        crate::peak_memory(crate::cardmark("inspect").arg(file.path()))
    };
    let growth = peak_with(3000).saturating_sub(peak_with(0));
    assert!(growth < 32 * 3_000_000, "{growth}");
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = with_input(&format!("completions {shell}"), "").stdout;
        assert!(text(&script).contains("defer-young"), "{shell}");
    }
}
