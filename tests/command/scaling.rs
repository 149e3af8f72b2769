//! The ceilings and forecasts of `run --scaling`.

use std::fs;

use serde_json::{Value, json};

use crate::{cardmark, json, text, with_input};

const RUN: &str =
    "run --scaling --workload popular --stores 4k --sources 8 --mutators 1 --rounds 1";

#[test]
fn each_set_has_a_ceiling_that_follows_from_its_locks() {
    let sets = "--remset global,by-target,striped,bitmap";
    let document = json(&with_input(&format!("{RUN} {sets} --json"), ""));
    let points = document["scaling"]["points"].as_array().unwrap();
    let at = |set: &str, workers: u64, field: &str| {
        let point = points.iter().find(|it| it["remset"] == set && it["workers"] == workers);
        point.unwrap()[field].as_f64()
    };
    // How much of a batch's time is under its locks is timed. How that divides is counted.
    for (set, most) in [("global", 1.0), ("by-target", 0.97), ("striped", 0.1), ("bitmap", 0.0)] {
        assert!(at(set, 256, "busiest_lock_share").unwrap() <= most + 1e-9, "{set}");
        assert!((at(set, 1, "ceiling_speed_up").unwrap() - 1.0).abs() < 1e-9, "{set}");
        assert_eq!(
            (at(set, 1, "measured_speed_up"), at(set, 256, "workers")),
            (Some(1.0), Some(256.0))
        );
    }
    let cores = document["machine"]["cores"].as_u64();
    for point in points {
        assert_eq!(point["measured_speed_up"].is_number(), point["workers"].as_u64() <= cores);
        assert_eq!(point["forecast_speed_up"].is_null(), point["forecast_withheld"].is_string());
        let limit = 1.0 / point["busiest_lock_share"].as_f64().unwrap();
        assert!(point["ceiling_speed_up"].as_f64().unwrap() <= limit.max(1.0) * 1.5, "{point}");
    }
}

#[test]
fn a_forecast_is_called_one_and_a_withheld_one_is_explained() {
    let output = with_input(&format!("{RUN} --remset global"), "");
    let terminal = text(&output.stdout);
    assert!(terminal.contains("forecast") && terminal.contains("ceiling"), "{terminal}");

    let mut document = json(&with_input(&format!("{RUN} --remset global,bitmap --json"), ""));
    for point in document["scaling"]["points"].as_array_mut().unwrap() {
        (point["forecast_speed_up"], point["forecast_withheld"]) = match point["remset"] == "bitmap"
        {
            true => (json!(123.0), Value::Null),
            false => (Value::Null, json!("<it missed>")),
        };
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.json"), document.to_string()).unwrap();
    let report = cardmark("report in.json --out page.html").current_dir(&folder).status();
    assert!(report.unwrap().success());
    let page = fs::read_to_string(folder.path().join("page.html")).unwrap();
    let note = "Only a ceiling for global, and no forecast: &lt;it missed&gt;.";
    for wanted in ["Forecast speed-up (a model)", "forecast\nfor 256", "123×", note] {
        assert!(page.contains(wanted), "{wanted}");
    }
}
