//! What can be tested with a shell script in place of `java`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Output};

use tempfile::TempDir;

const EARLIER: &[u8] = include_bytes!("../data/recordings/version-1.cmr");

/// Runs a recording that must be refused and leave the earlier one, and returns its output.
fn refused(script: Option<&str>, flags: &[&str], arguments: &[&OsStr]) -> Output {
    let folder = TempDir::with_prefix("a folder ").unwrap();
    let (java, out) = (folder.path().join("java"), folder.path().join("out.cmr"));
    if let Some(script) = script {
        install(script, &java);
    }
    fs::write(&out, EARLIER).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_cardmark"));
    command.arg("record").arg("--out").arg(&out).args(flags).arg("--").arg(java).args(arguments);
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(fs::read(out).unwrap(), EARLIER);
    output
}

/// Another process writes the file. Were it open here as another test forks, it could not be run.
fn install(script: &str, path: &Path) {
    let write = r#"printf '#!/bin/sh\n%s\n' "$1" > "$2" && chmod +x "$2""#;
    assert!(
        Command::new("sh").args(["-c", write, "sh", script]).arg(path).status().unwrap().success()
    );
}

#[track_caller]
fn assert_refused(script: Option<&str>, flags: &[&str], words: &[&str]) {
    let stderr = String::from_utf8(refused(script, flags, &[]).stderr).unwrap();
    assert!(words.iter().all(|word| stderr.contains(word)), "{stderr}");
}

#[test]
fn no_java_is_named_as_the_cause() {
    assert_refused(None, &[], &["needs JDK 24 or later", "cannot run", "/java"]);
}

#[test]
fn an_older_java_is_named_with_its_release() {
    let script = r#"echo 'openjdk version "23.0.2" 2025-01-21' >&2"#;
    assert_refused(
        Some(script),
        &[],
        &["needs JDK 24 or later", "is Java 23", "same jar", "JDK 25"],
    );
}

#[test]
fn a_runtime_without_a_compiler_is_refused() {
    let script = r#"[ "$1" = -version ] && echo 'openjdk version "25"' && exit
        echo 'Module jdk.compiler not found'; exit 1"#;
    assert_refused(Some(script), &[], &["full JDK", "Module jdk.compiler not found"]);
}

#[test]
fn a_full_disk_is_not_blamed_on_the_jdk() {
    let script = r#"[ "$1" = -version ] && echo 'openjdk version "25"' && exit
        echo 'error while writing Agent: No space left on device'; exit 1"#;
    assert_refused(Some(script), &[], &["error: cannot write in the temporary directory"]);
}

#[test]
fn an_interrupt_while_the_agent_builds_is_not_blamed_on_the_jdk() {
    let folder = TempDir::new().unwrap();
    let java = folder.path().join("java");
    let script = r#"[ "$1" = -version ] && echo 'openjdk version "25"' && exit
        kill -INT $PPID; exit 130"#;
    install(script, &java);
    let mut command = Command::new(env!("CARGO_BIN_EXE_cardmark"));
    command.args(["record", "--out", "out.cmr", "--"]).arg(java).current_dir(folder.path());
    let output = command.env("TMPDIR", folder.path()).output().unwrap();
    assert_eq!(str::from_utf8(&output.stderr), Ok("interrupted before the program started\n"));
    assert_eq!(output.status.code(), Some(130));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn bad_flags_are_refused_before_java_is_sought() {
    assert_refused(None, &["--count", "0"], &["--count must be from 1 to 1G"]);
    assert_refused(None, &["--count", "2G"], &["--count must be from 1 to 1G"]);
    assert_refused(None, &["--after", "30"], &["--after", "with its unit"]);
    assert_refused(None, &["--after", "3s", "--skip", "1"], &["cannot be used with"]);
    assert_refused(None, &["--skip", "lots"], &["--skip", "lots"]);
    assert_refused(None, &["--packages", "com.example,a;b"], &["a;b", "such as com.example"]);
}

#[test]
fn arguments_reach_java_untouched() {
    let script = r#"[ "$1" = -version ] && echo 'openjdk version "24"' && exit
        [ "$5" = --add-exports=java.base/jdk.internal.access=ALL-UNNAMED ] && mkdir -p "${12}/java/cardmark" &&
            touch "${12}/java/cardmark/Entry.class" "${12}/java/cardmark/Notes.class"
        printf '%s\0' "$@""#;
    let awkward: [&[u8]; 9] =
        [b"-jar", b"my app.jar", b"", b"$HOME;*", b"'\"", b"--", b"--help", b"a\nb", b"\xff"];
    let flags = ["--skip", "3M", "--count", "2k", "--packages", "com.example.*, @app"];
    let output = refused(Some(script), &flags, &awkward.map(OsStr::from_bytes));

    let received = output.stdout.strip_suffix(b"\0").unwrap().split(|byte| *byte == 0);
    let received: Vec<_> = received.collect();
    let (ours, theirs) = received.split_at(received.len() - awkward.len());
    assert_eq!(theirs, awkward);
    let agent = String::from_utf8_lossy(ours.last().unwrap());
    assert!(agent.ends_with(";true;com.example,@app;"), "{agent}");
    assert!(String::from_utf8_lossy(&output.stderr).contains("before the recorder started"));
}
