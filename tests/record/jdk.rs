//! Recordings of real programs, checked against addresses that HotSpot gives by another route.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::run::{Folder, Run, WITNESSED, Write, has_compact_headers, java, record, tool};

const MIB: u64 = 1 << 20;
const HUGE_LENGTH: u64 = 3 << 20;

/// Where an array's elements start, given their size.
fn array_header(reference: u64) -> u64 {
    if has_compact_headers() { 12u64.next_multiple_of(reference) } else { 16 }
}

/// Thread 0's writes of `value` to the first elements of an array of 4-byte references.
fn filled(array: u64, elements: u64, value: u64) -> Vec<Write> {
    (0..elements).map(|index| (array + array_header(4) + 4 * index, Some(value), 0)).collect()
}

fn record_addresses(flags: &str) -> Run {
    let java = java(&format!("{WITNESSED} {flags}"), "addresses");
    record("--packages @app --skip 2 --count 1003", java)
}

/// The writes of the `addresses` program, given the size of a reference.
fn expected_addresses(run: &Run, reference: u64) -> Vec<Write> {
    let [old, mark, young, huge] = ["old", "mark", "young", "huge"].map(|name| run.address(name));
    let element = |array, index| array + array_header(reference) + reference * index;
    let mut writes: Vec<_> = (0..1000).map(|index| (element(old, index), Some(mark), 0)).collect();
    writes.push((element(huge, 0), Some(young), 0));
    writes.push((element(huge, HUGE_LENGTH - 1), None, 0));
    writes.push((element(old, 0), Some(huge), 0));
    writes
}

#[track_caller]
fn assert_kinds(run: &Run) {
    let log = run.log();
    let kinds = |(slot, value, _): Write| (log.kind(slot), value.map(|value| log.kind(value)));
    let last: Vec<_> = log.writes[999..].iter().copied().map(kinds).collect();
    let expected = [
        ("old", Some("old")),
        ("humongous", Some("young")),
        ("hcont", None),
        ("old", Some("humongous")),
    ];
    assert_eq!(last, expected);
}

#[test]
#[ignore = "needs a JDK"]
fn addresses_and_kinds_are_real_in_each_kind_of_heap() {
    // Flags; then the heap, the region, the card and a reference, in bytes.
    let heaps = [
        ("-XX:+DisableExplicitGC", 256 * MIB, MIB, 512, 4),
        ("-Xmx8g -XX:G1HeapRegionSize=8m -XX:GCCardSizeInBytes=1024", 8192 * MIB, 8 * MIB, 1024, 4),
        ("-XX:HeapBaseMinAddress=65g -XX:ObjectAlignmentInBytes=16", 256 * MIB, MIB, 512, 4),
        ("-XX:-UseCompressedOops -XX:G1HeapRegionSize=2m", 256 * MIB, 2 * MIB, 512, 8),
    ];
    for (flags, heap, region, card, reference) in heaps {
        let run = record_addresses(flags);
        let log = run.log();
        let sizes = (log.kinds.len() as u64 * log.region_size, log.region_size, log.card);
        assert_eq!(sizes, (heap, region, card), "{flags}");
        assert_eq!(log.writes, expected_addresses(&run, reference), "{flags}");
        assert_kinds(&run);
        assert!(!run.stderr.contains("warning:"), "{}", run.stderr);
    }
}

#[test]
#[ignore = "needs a JDK"]
fn a_recording_replays_and_runs() {
    // The largest heap that a log holds whole.
    let run = record_addresses("-Xmx16380m -XX:G1HeapRegionSize=4m");
    let region = |address| address / (4 * MIB);
    let mut sets = BTreeMap::<u64, BTreeSet<u64>>::new();
    for (slot, value, _) in expected_addresses(&run, 4) {
        if let Some(target) = value.map(region).filter(|target| *target != region(slot)) {
            sets.entry(target).or_default().insert(slot / 512);
        }
    }
    assert!(sets.len() >= 2, "the young and the humongous object each have a set");
    assert_eq!(run.feed_to("replay --json"), serde_json::json!(sets));

    let measured = run.feed_to("run --json --barrier fenceless --stores 100k --rounds 1 --trace");
    let entries: usize = sets.values().map(BTreeSet::len).sum();
    assert_eq!(measured["results"][0]["lost"], 0);
    // The log loops, so only the reference to the young object is never overwritten.
    let found = measured["results"][0]["remset_entries"].as_f64().unwrap();
    assert!((1.0..=entries as f64).contains(&found), "{found} of {entries} entries");
}

#[test]
#[ignore = "needs a JDK"]
fn a_heap_past_the_limit_keeps_its_touched_regions() {
    let run = record_addresses("-Xmx20g -XX:G1HeapRegionSize=4m");
    run.assert_says("only the regions that the window touched");
    assert!(!run.log().kinds.contains(&"free".to_owned()));
    assert_kinds(&run);
    let offsets = |writes: &[Write]| -> Vec<_> {
        let offset = |address| address % (4 * MIB);
        writes.iter().map(|(slot, value, _)| (offset(*slot), value.map(offset))).collect()
    };
    assert_eq!(offsets(&run.log().writes), offsets(&expected_addresses(&run, 4)));
}

#[test]
#[ignore = "needs a JDK"]
fn each_operation_is_recorded_once_if_it_stores() {
    let run = record("--packages Stores --skip 0", java(WITNESSED, "operations"));
    let mark = run.address("mark");
    let expected = [
        filled(run.address("old"), 13, mark),
        vec![(run.address("first"), Some(mark), 0); 2],
        filled(run.address("shorter"), 3, mark),
        filled(run.address("padded"), 2, mark),
        filled(run.address("cloned"), 3, mark),
    ];
    assert_eq!(run.log().writes, expected.concat());
    run.assert_says("ended early; the log holds 23 of 200000 stores");
}

#[test]
#[ignore = "needs a JDK"]
fn java_util_is_recorded_by_default() {
    let run = record("--skip 0", java(WITNESSED, "library"));
    assert_eq!(run.log().writes_of(run.address("mark")).count(), 400);
    assert_eq!(run.log().writes_of(run.address("old")).count(), 0);
    let bins = run.address("table") + array_header(4);
    let bins = bins..bins + 4 * 100;
    let slots = run.log().writes.iter().map(|write| write.0).filter(|slot| bins.contains(slot));
    assert!(slots.eq(bins.clone().step_by(4)), "each key should fill its own bin");
}

#[test]
#[ignore = "needs a JDK"]
fn platform_and_virtual_threads_are_told_apart() {
    let run = record("--skip 0", java(WITNESSED, "threads"));
    let mut stores = BTreeMap::new();
    for (_, _, thread) in run.log().writes_of(run.address("mark")) {
        *stores.entry(thread).or_insert(0) += 1;
    }
    assert_eq!(stores.into_values().collect::<Vec<_>>(), [4000; 4]);
}

#[test]
#[ignore = "needs a JDK"]
fn collections_leave_the_longest_stretch_with_its_own_addresses() {
    let run = record("--packages @app --skip 0", java(WITNESSED, "collections"));
    assert_ne!(run.address("stale"), run.address("moved"));
    assert_eq!(run.log().writes, filled(run.address("moved"), 3000, run.address("mark")));
    assert_eq!(run.log().kind(run.address("moved")), "old");
    run.assert_says("collections fell in the window (2 in all)");
}

#[test]
#[ignore = "needs a JDK"]
fn a_program_that_never_stops_collecting_still_yields_a_window() {
    let run = record("--packages @app --skip 100 --stop", java("-Xmn8m", "littering"));
    run.assert_says("collections fell in the window (20 in all)");
    let mut values: Vec<_> = run.log().writes.iter().map(|write| write.1.unwrap()).collect();
    assert!(values.iter().all(|value| run.log().kind(*value) == "young"));
    // Eden is reused after each collection, so a window that spanned one would repeat addresses.
    values.sort_unstable();
    assert!(values.len() > 400 && values.windows(2).all(|pair| pair[1] - pair[0] > 10_000));
}

#[test]
#[ignore = "needs a JDK"]
fn the_program_behaves_as_it_does_alone() {
    let input = || File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/rustfmt.toml")).unwrap();
    let mut program = java("-Xverify:all", "behaviour");
    program.args(["two words", "", "$HOME"]);
    let alone = program.stdin(input()).output().unwrap();
    assert_eq!(alone.status.code(), Some(3));

    let folder = Folder::new();
    let output = folder.command("", &program).stdin(input()).output().unwrap();
    let run = folder.read(output);
    assert_eq!(run.stdout.as_bytes(), alone.stdout);
    let lines = run.stderr.split_inclusive('\n').filter(|line| !line.starts_with("progress: "));
    let stderr: String = lines.collect();
    let ours = stderr.strip_prefix(str::from_utf8(&alone.stderr).unwrap()).expect(&stderr);
    assert!(ours.starts_with("warning: the program ended early"), "{ours}");
    run.assert_says("the program ended with exit status: 3");

    // A recording rewrites more of the JDK, and the verifier checks it all.
    let folder = Folder::for_recording();
    let output = folder.command("", &program).stdin(input()).output().unwrap();
    let run = folder.read(output);
    assert_eq!(run.stdout.as_bytes(), alone.stdout);
    run.assert_says(str::from_utf8(&alone.stderr).unwrap().lines().next().unwrap());
    assert!(!run.stderr.contains("are missing"), "{}", run.stderr);
}

#[test]
#[ignore = "needs a JDK"]
fn a_halt_keeps_what_there_is() {
    let run = record("--packages @app --skip 30", java("", "halt"));
    assert_eq!(run.log().writes.len(), 70);
    run.assert_says("the program ended with exit status: 7");
}

#[test]
#[ignore = "needs a JDK"]
fn an_interrupt_keeps_what_there_is_and_runs_shutdown_hooks() {
    let folder = Folder::new();
    let mut command = folder.command("--packages @app --skip 0", &java("", "idle"));
    let mut cardmark = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdout = BufReader::new(cardmark.stdout.take().unwrap());
    let mut printed = String::new();
    stdout.read_line(&mut printed).unwrap();
    kill_process(Pid::from_child(&cardmark), Signal::INT).unwrap();
    stdout.read_to_string(&mut printed).unwrap();
    assert_eq!(printed, "idle\nshut down\n");
    assert_eq!(folder.read(cardmark.wait_with_output().unwrap()).log().writes.len(), 100);
}

#[test]
#[ignore = "needs a JDK"]
fn recording_nothing_is_an_error_that_names_the_cause() {
    let causes = [
        ("--packages @app --skip 1k", "", "ended after 100 stores in @app, and --skip is 1000"),
        ("", "-XX:+UseSerialGC", "a collector other than G1"),
        ("", "-XX:-UseG1GC -XX:+UseParallelGC", "recording needs G1"),
    ];
    for (flags, java_flags, cause) in causes {
        let run = record(flags, java(java_flags, "halt"));
        assert!(run.log.is_none());
        run.assert_says(cause);
    }
}

#[test]
#[ignore = "needs a JDK"]
fn a_class_with_no_room_for_hooks_still_runs_and_is_named() {
    let stores = "array[0] = array;".repeat(12_000);
    let source = format!(
        "class Big {{ public static void main(String[] none) {{ \
         var array = new Object[1]; {stores} System.out.print(array[0] == array); }} }}"
    );
    let file = tempfile::NamedTempFile::with_suffix(".java").unwrap();
    std::fs::write(&file, source).unwrap();
    let mut java = Command::new(tool("java"));
    java.arg(file.path());
    let run = record("--packages @app", java);
    assert_eq!(run.stdout, "true");
    run.assert_says("Big could not be rewritten");
}
