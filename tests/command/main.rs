//! The command, as a user runs it.

mod allocating;
mod bad_input;
mod compare;
mod docs;
mod dumps;
mod figures;
mod files;
mod goals;
mod hprof;
mod import;
mod inspect;
mod latency;
mod recordings;
mod replay;
mod run;
mod scaling;
mod settings;
mod stress;
mod study;
mod sweep;

use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

/// The command with `arguments`, which are split at spaces.
fn cardmark(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cardmark"));
    command.args(arguments.split_whitespace()).current_dir(env!("CARGO_MANIFEST_DIR"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn with_input(arguments: &str, input: impl AsRef<[u8]>) -> Output {
    let mut child = cardmark(arguments).spawn().unwrap();
    // The command may refuse before it has read everything.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    child.wait_with_output().unwrap()
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// As Windows PowerShell's `>` saves it.
fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

/// The stdout of a command that succeeded.
#[track_caller]
fn json(output: &Output) -> Value {
    assert!(output.status.success(), "{}", text(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// The result rows of `run` with `arguments`.
#[track_caller]
fn rows(arguments: &str) -> Vec<Value> {
    let document = json(&with_input(&format!("run --json {arguments}"), ""));
    document["results"].as_array().unwrap().clone()
}

#[track_caller]
fn assert_refused(output: &Output, cause: &str) {
    let message = text(&output.stderr);
    assert!(
        output.status.code() == Some(2) && message.contains(cause),
        "wanted {cause:?}, got {message:?}"
    );
    assert_eq!(text(&output.stdout), "");
}

/// Runs a command that must succeed and print little, and returns its peak resident bytes.
#[cfg(target_os = "linux")]
fn peak_memory(command: &mut Command) -> u64 {
    // `getrusage` would give at least the peak of this process, from which the child was forked.
    let (mut child, mut peak) = (command.stdout(Stdio::null()).spawn().unwrap(), 0);
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id()));
        let line = status.unwrap_or_default().split_once("VmHWM:").map(|it| it.1.to_owned());
        let kibibytes = line.and_then(|it| it.split_whitespace().next()?.parse::<u64>().ok());
        peak = peak.max(kibibytes.unwrap_or(0) << 10);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    assert!(child.wait().unwrap().success() && peak > 0);
    peak
}
