//! Recording leaves the program as it was, and tells of whatever it misses.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::run::{Folder, java, java_class, record, tool};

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
    assert!(ours.starts_with("interval 1"), "{ours}");
    run.assert_says("the program ended with exit status: 3");
    assert!(!run.stderr.contains("are missing"), "{}", run.stderr);
}

#[test]
#[ignore = "needs a JDK"]
fn a_halt_keeps_what_there_is() {
    let run = record("--packages @app --skip 30", java("", "halt"));
    assert_eq!(run.stores_by("Stores.fill:"), 70);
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
    assert_eq!(folder.read(cardmark.wait_with_output().unwrap()).stores_by("Stores.fill:"), 100);
}

#[test]
#[ignore = "needs a JDK"]
fn recording_nothing_is_an_error_that_names_the_cause() {
    let causes = [
        ("--packages @app --skip 1k", "", "ended after 100 stores in @app, and --skip is 1000"),
        ("", "-XX:+UseSerialGC", "no collector other than G1"),
        ("", "-XX:-UseG1GC -XX:+UseParallelGC", "recording needs G1"),
        ("", "-Djava.system.class.loader=OwnSystemLoader", "system class loader, OwnSystemLoader,"),
    ];
    for (flags, java_flags, cause) in causes {
        let run = record(flags, java(java_flags, "halt"));
        assert!(!run.is_written);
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
    run.assert_says("could not be rewritten are missing (1 in all): Big (");
}

#[test]
#[ignore = "needs a JDK"]
fn generated_classes_are_recorded_or_run_as_they_were_and_are_named() {
    let run = record("--packages @app --skip 0", java_class("-Xmn200m", &["Generated"]));
    assert_eq!(run.stdout, "done", "no class should be sought that the program does not use");
    let classes = ["Unnamed", "Subroutine", "Ancient", "Overloaded", "Tangled"];
    assert_eq!(classes.map(|class| run.stores_by(class)), [1000, 1000, 1000, 4000, 0]);
    run.assert_says("could not be rewritten are missing (1 in all): Tangled (");
    run.assert_says("an unknown field are missing (1 in all): Generated.adapted");
}

#[test]
#[ignore = "needs a JDK"]
fn a_class_that_is_loaded_as_the_stack_overflows_is_named() {
    let run = record("--packages @app --skip 0", java_class("-Xmn200m", &["Overflow", "load"]));
    assert_eq!(run.stores_by("Overflow.afterwards:"), 100_000);
    run.assert_says("before they could be rewritten are missing (1 in all): Overflow$Late");
}
