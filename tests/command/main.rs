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
#[expect(clippy::zombie_processes, reason = "wait4 reaps it")]
fn peak_memory(command: &mut Command) -> u64 {
    let child = command.stdout(Stdio::null()).spawn().unwrap();
    // SAFETY: all zeros are a valid `rusage`, and `wait4` writes only to the two places given.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        (status, usage)
    };
    assert_eq!(status, 0);
    usage.ru_maxrss as u64 * 1024
}
