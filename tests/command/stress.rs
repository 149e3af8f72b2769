//! `cardmark stress`. `tests/faulty.rs` shows it failing on faulty sets and barriers.

use std::io::{BufRead, BufReader};
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use crate::{assert_refused, cardmark, json, text, with_input};

#[test]
fn every_barrier_with_every_set_loses_nothing() {
    let document = json(&with_input("stress --json --seconds 3", ""));
    let list = json(&with_input("list --json", ""));
    let count = |names: &Value| names.as_array().unwrap().len();
    let barriers = count(&list["barriers"]) - 1;
    assert_eq!(document["combinations"], barriers * count(&list["remsets"]) * 2);
    assert_eq!((&document["lost"], &document["failure"]), (&0.into(), &Value::Null));
    assert!(document["epochs"].as_u64() >= document["covered"].as_u64());
    assert!(document["stores"].as_u64() > document["epochs"].as_u64());
    assert!(document["root_scans"].as_u64() > Some(0));
}

#[test]
fn no_barrier_is_shown_to_lose_and_the_printed_command_loses_again() {
    let output = with_input("stress --barrier none --seed 7", "");
    let message = text(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{message}");
    for part in ["loss with seed 7", "slot ", "(clean) is not in the set of target region"] {
        assert!(message.contains(part), "{message}");
    }
    assert!(text(&output.stdout).contains("losses"));

    let (_, again) = message.rsplit_once(" stress ").unwrap();
    let output = with_input(&format!("stress --json {again}"), "");
    let document: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &document["combinations"]), (Some(1), &1.into()));
    let arguments: Vec<String> =
        serde_json::from_value(document["failure"]["arguments"].clone()).unwrap();
    assert_eq!(arguments[1..].join(" "), again.trim());
}

#[test]
fn given_settings_are_kept() {
    let settings = "--remset striped --shards 5 --mutators 3 --refiners 2 --buffer 7 --backlog 9 \
        --defer-young on --region 4KiB --card 4 --sources 2 --targets 3 --work 1 --track young --pause-threads 3 \
        --group young";
    let output = with_input(&format!("stress --json --barrier none {settings}"), "");
    let document: Value = serde_json::from_slice(&output.stdout).unwrap();
    let expected = serde_json::json!({
        "barrier": "none", "remset": "striped", "shards": 5, "mutators": 3, "refiners": 2,
        "buffer": 7, "backlog": 9, "defer_young": "on", "region": 4096, "card": 4, "sources": 2,
        "targets": 3, "work": 1, "track": "young", "pause_threads": 3, "group": "young",
    });
    assert_eq!(document["failure"]["settings"], expected);
}

#[test]
fn workloads_and_traces_supply_the_stores() {
    let log = r#"{"region_size":1024,"card":128,"kinds":["old","young"],"writes":[[8,1040]]}"#;
    let output = with_input("stress --barrier none --trace -", log);
    assert!(text(&output.stderr).contains("slot 8 points to 1040"), "{}", text(&output.stderr));
    let loads = "--workload hot,bulk,mesh --trace - --barrier g1 --remset bitmap --defer-young off";
    let document = json(&with_input(&format!("stress --json --seconds 0.5 {loads}"), log));
    assert_eq!((&document["combinations"], &document["lost"]), (&8.into(), &0.into()));
}

#[test]
fn drawn_sizes_make_room_for_given_ones() {
    for given in
        ["--sources 30000 --targets 30000", "--sources 8000 --region 1MiB", "--region 2GiB"]
    {
        // `none` loses, and so ends the run, as soon as it has a heap.
        let output = with_input(&format!("stress --barrier none {given}"), "");
        assert_eq!(output.status.code(), Some(1), "{}", text(&output.stderr));
    }
}

#[test]
fn bad_settings_are_refused() {
    for (arguments, cause) in [
        ("--seconds 0", "from 0.001"),
        ("--barrier zgc", "choose from none, card"),
        ("--workload nothing", "unknown workload"),
        ("--shards 3", "dashmap needs a power of two"),
        ("--region 64 --card 128", "larger than the region"),
        ("--region 16GiB", "under 16 GiB"),
        ("--card 2", "smaller than a 4-byte slot"),
    ] {
        assert_refused(&with_input(&format!("stress {arguments}"), ""), cause);
    }
}

#[test]
fn a_suspension_is_no_stall() {
    let mut child =
        cardmark("stress --json --seconds 2 --patience 2 --mutators 1").spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap());
    stderr.read_line(&mut String::new()).unwrap();
    for (delay, signal) in [(500, libc::SIGSTOP), (2500, libc::SIGCONT)] {
        sleep(Duration::from_millis(delay));
        // SAFETY: `kill` touches no memory, and the child keeps its id until it is waited for.
        assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
    }
    assert_eq!(json(&child.wait_with_output().unwrap())["failure"], Value::Null);
}

#[test]
fn an_interruption_prints_the_totals_so_far() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let mut child = cardmark("stress --json --seconds 1000 --mutators 1").spawn().unwrap();
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        // SAFETY: `kill` touches no memory, and the child keeps its id until it is waited for.
        assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(130), "{}", text(&output.stderr));
        let document: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((&document["interrupted"], &document["lost"]), (&true.into(), &0.into()));
        assert!(document["stores"].is_u64() && document["failure"].is_null());
    }
}

#[test]
fn each_flag_without_effect_gets_one_warning() {
    let flags = "--rate 1k --pin spread --skew 1 --heap 8MiB";
    let output =
        with_input(&format!("stress --seconds 0.01 --barrier g1 --workload hot {flags}"), "");
    let message = text(&output.stderr);
    assert!(output.status.success(), "{message}");
    for flag in flags.split(' ').step_by(2) {
        assert_eq!(message.matches(flag).count(), 1, "{message}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_limit_on_address_space_is_refused_with_its_remedy() {
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#"ulimit -v 4000000; exec "$0" stress"#, env!("CARGO_BIN_EXE_cardmark")]);
    assert_refused(&shell.output().unwrap(), "run `ulimit -v unlimited`");
}
