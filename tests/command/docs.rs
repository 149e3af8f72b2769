//! The commands in the docs and in `--help` run, with short rounds, and the docs' links lead
//! somewhere.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Output;

use crate::{cardmark, text, with_input};

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.chain(
        ["README.md", "CHANGELOG.md", "data/README.md", "results/README.md"].map(PathBuf::from),
    );
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// Every line of a `sh` block or a help text that runs cardmark, without the program's name.
fn documented_commands() -> Vec<String> {
    let mut scripts: Vec<String> = Vec::new();
    for (_, page) in pages() {
        let blocks = page.split("```sh\n").skip(1);
        scripts.extend(blocks.map(|block| block.split("```").next().unwrap().to_owned()));
    }
    let commands = "run replay stress report diff compare record import inspect completions";
    for command in commands.split(' ').chain([""]) {
        let help = with_input(&format!("{command} --help"), "").stdout;
        scripts.push(text(&help).split_once("\nExample").expect(command).1.to_owned());
    }
    let lines = scripts.iter().flat_map(|script| script.lines());
    let lines = lines.map(|line| line.split(['#', '>']).next().unwrap().trim());
    let mut commands: Vec<String> = lines
        .map(|line| {
            if line == "cargo run --release" {
                "cardmark".to_owned()
            } else {
                line.replace("cargo run --release -- ", "cardmark ")
            }
        })
        .filter(|line| line.split(' ').next() == Some("cardmark"))
        .collect();
    commands.sort();
    commands.dedup();
    commands
}

/// The same command, with little to do.
fn shortened(command: &str) -> Vec<String> {
    let mut words: Vec<String> = command.split_whitespace().skip(1).map(str::to_owned).collect();
    let small: &[(&str, &str)] = match words.first().map(String::as_str) {
        None | Some("run" | "compare") => {
            &[("--stores", "2k"), ("--rounds", "1"), ("--sources", "2")]
        }
        Some("stress") => &[("--seconds", "0.2")],
        _ => &[],
    };
    for &(flag, value) in small {
        match words.iter().position(|word| word == flag) {
            Some(position) => words[position + 1] = value.to_owned(),
            None => words.extend([flag.to_owned(), value.to_owned()]),
        }
    }
    words
}

/// Runs it in a folder that has the files it reads.
fn run_in(folder: &Path, words: &[String], results: &[u8]) -> Output {
    for (index, word) in words.iter().enumerate().filter(|(_, word)| !folder.join(word).exists()) {
        let path = folder.join(word);
        if index > 0 && words[index - 1] == "--out" {
            continue;
        } else if word.starts_with("results/") {
            symlink(fs::canonicalize("results").unwrap(), folder.join("results")).ok();
        } else if word.ends_with(".json.gz") {
            fs::copy("data/traces/h2.json.gz", path).unwrap();
        } else if word.ends_with(".cmr") {
            fs::copy("tests/data/recordings/version-1.cmr", path).unwrap();
        } else if word.ends_with(".hprof") {
            fs::write(path, crate::hprof::ring(12, 1 << 20, 20).file(None)).unwrap();
        } else if word.ends_with(".csv") {
            fs::copy("tests/data/import/stores.csv", path).unwrap();
        } else if word.ends_with(".json") {
            fs::write(path, results).unwrap();
        } else if word.starts_with("./") && !word.ends_with(".sh") {
            symlink(env!("CARGO_BIN_EXE_cardmark"), path).unwrap();
        }
    }
    // With no Java to find, `record` gets as far as looking for it. tests/record.rs does the rest.
    cardmark("").args(words).current_dir(folder).env("PATH", "").output().unwrap()
}

#[test]
fn every_documented_command_runs() {
    let sweep =
        "run --json --remset striped,adaptive --shards 2,4 --workload hot --stores 2k --rounds 3";
    let results = with_input(sweep, "").stdout;
    let commands = documented_commands();
    assert!(commands.len() > 25, "{commands:?}");
    for line in commands {
        let folder = tempfile::tempdir().unwrap();
        for words in line.split(" && ").map(shortened) {
            let output = run_in(folder.path(), &words, &results);
            let message = text(&output.stderr);
            let program = words.iter().skip_while(|word| *word != "--").nth(1);
            let lacks_java =
                program.is_some_and(|it| message.contains("JDK 24") || message.contains(it));
            let shows_a_loss = line.ends_with("stress --barrier none") && message.contains("lost");
            assert!(output.status.success() || lacks_java || shows_a_loss, "{line}: {message}");
        }
    }
}

#[test]
fn every_relative_link_has_a_target() {
    for (path, page) in pages() {
        let targets = page.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(
                path.with_file_name(target).exists() || target.is_empty(),
                "{path:?} links to {target}"
            );
        }
    }
}
