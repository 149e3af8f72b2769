//! Commands other than `java` itself.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};

use crate::run::{CLASSES, Folder, record, tool};

/// A shell script, whose `$1` is `java`.
fn script(text: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", text, "sh"]).arg(tool("java")).env("CLASSPATH", &*CLASSES);
    shell
}

#[test]
#[ignore = "needs a JDK"]
fn a_script_runs_once_and_its_first_jvm_that_can_be_is_recorded() {
    let mut script = script(
        r#"echo started; "$1" -version; "$1" -XX:+UseSerialGC OwnSystemLoader
        "$1" -XX:+UseG1GC Stores short; "$1" Overflow none; echo "$JAVA_TOOL_OPTIONS" | grep -o -e '-Dmine$'"#,
    );
    script.env("JAVA_TOOL_OPTIONS", "-Dmine");
    let run = record("--packages @app", script);
    assert_eq!(run.stdout, "started\ndone\ndone\n-Dmine\n");
    assert_eq!(run.stores_by("Stores.fill:"), 4000);
    run.assert_says("took the JVM of Stores; --jvm NAME");
    run.assert_says("Stores was recorded, and the command started other JVMs (2 in all): Overflow");
    run.assert_says("OwnSystemLoader: recording needs G1");
}

#[test]
#[ignore = "needs a JDK"]
fn a_chosen_jvm_is_recorded_though_the_script_leaves_it_behind() {
    let script = script(r#""$1" Overflow none; (sleep 1; exec "$1" -XX:+UseG1GC Stores short) &"#);
    let run = record("--packages @app --jvm Sto", script);
    assert_eq!(run.stores_by("Stores.fill:"), 4000);
}

#[test]
#[ignore = "needs a JDK"]
fn a_command_with_no_jvm_to_record_is_told_why() {
    record("", script("true")).assert_says("check that it starts a JVM");
    let run = record("--jvm Absent", script(r#""$1" Overflow none"#));
    run.assert_says("--jvm Absent matches none of the command's JVMs (1 in all): Overflow");
}

#[test]
#[ignore = "needs a JDK"]
fn a_signal_or_a_line_begins_the_recording() {
    for (cue, left) in [("signal", "\nrest\n"), ("enter", "rest\n")] {
        let (folder, elsewhere) = (Folder::new(), tempfile::tempdir().unwrap());
        let go = elsewhere.path().join("go");
        let mut script = script(r#"exec "$1" -XX:+UseG1GC Stores cued "$2""#);
        let flags = format!("--packages @app --collections 1 --stop --time-alone 0s --on {cue}");
        let mut command = folder.command(&flags, script.arg(&go));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut cardmark = command.spawn().unwrap();
        let mut stdout = BufReader::new(cardmark.stdout.take().unwrap());
        stdout.read_line(&mut String::new()).unwrap();
        if cue == "signal" {
            kill_process(Pid::from_child(&cardmark), Signal::USR1).unwrap();
        }
        let mut stdin = cardmark.stdin.take().unwrap();
        stdin.write_all(b"\n").unwrap();
        while cue == "enter" && rustix::io::ioctl_fionread(&stdin).unwrap() > 0 {
            thread::sleep(Duration::from_millis(10));
        }
        stdin.write_all(b"rest").unwrap();
        drop(stdin);
        fs::write(go, "").unwrap();

        let mut echoed = String::new();
        stdout.read_to_string(&mut echoed).unwrap();
        let run = folder.read(cardmark.wait_with_output().unwrap());
        assert_eq!(echoed, left);
        assert_eq!([run.stores_by("Stores.fill:"), run.stores_by("Stores.cued:")], [0, 1]);
    }
}
