//! Tells the command which compiler and commit it was built from.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// What a result depends on.
const SOURCES: [&str; 4] = ["src", "data", "Cargo.toml", "Cargo.lock"];

fn main() {
    watch("build.rs");
    if env::var_os("CARGO_FEATURE_CLI").is_none() {
        return;
    }
    for (name, value) in [("COMPILER", compiler()), ("COMMIT", packaged_commit().or_else(commit))] {
        println!("cargo::rustc-env=CARDMARK_{name}={}", value.as_deref().unwrap_or("unknown"));
    }
}

/// Only the name and the number: a vendor may append anything.
fn compiler() -> Option<String> {
    let version = output(&env::var("RUSTC").ok()?, &["--version"])?;
    Some(version.split(' ').take(2).collect::<Vec<_>>().join(" "))
}

/// `cargo package` leaves the commit in a file.
fn packaged_commit() -> Option<String> {
    let info = fs::read_to_string(".cargo_vcs_info.json").ok()?;
    let hash = info.split('"').skip_while(|&word| word != "sha1").nth(2)?;
    Some(label(hash, info.contains("\"dirty\": true")))
}

/// A debug build has none, since keeping it true would mean a rebuild after every commit.
fn commit() -> Option<String> {
    // Without a `.git` here, git would answer for whatever repository this folder lies in.
    if env::var("PROFILE").ok()? != "release" || !Path::new(".git").exists() {
        return None;
    }
    let branch = git(&["symbolic-ref", "--quiet", "HEAD"]);
    for file in ["HEAD", "logs/HEAD"].into_iter().chain(branch.as_deref()) {
        watch(&git(&["rev-parse", "--git-path", file])?);
    }
    SOURCES.into_iter().for_each(watch);
    let changes = git(&[&["status", "--porcelain", "--"][..], &SOURCES].concat())?;
    Some(label(&git(&["rev-parse", "HEAD"])?, !changes.is_empty()))
}

fn label(hash: &str, is_dirty: bool) -> String {
    format!("{hash:.12}{}", if is_dirty { "-dirty" } else { "" })
}

/// Cargo would rebuild every time for a path that does not exist.
fn watch(path: &str) {
    if Path::new(path).exists() {
        println!("cargo::rerun-if-changed={path}");
    }
}

fn git(arguments: &[&str]) -> Option<String> {
    output("git", &[&["--no-optional-locks"], arguments].concat())
}

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
