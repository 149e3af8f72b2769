//! Records a program, such as one of those in `Stores.java`, with a real JDK, and reads the result.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

pub static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let classes = Path::new(env!("CARGO_TARGET_TMPDIR")).join("record classes");
    let ours = ["Generated", "Overflow", "OwnSystemLoader", "Shop", "Stores"];
    let mut javac = Command::new(tool("javac"));
    javac
        .args(["-g", "-d"])
        .arg(&classes)
        .args(ours.map(|name| format!("tests/record/{name}.java")));
    javac.arg("scripts/programs/Cache.java").current_dir(env!("CARGO_MANIFEST_DIR"));
    assert!(javac.status().unwrap().success());
    classes
});

pub fn tool(name: &str) -> PathBuf {
    let jdk = std::env::var_os("CARDMARK_JDK").expect("CARDMARK_JDK should name a JDK's folder");
    Path::new(&jdk).join("bin").join(name)
}

pub fn java(flags: &str, program: &str) -> Command {
    java_class(flags, &["Stores", program])
}

pub fn java_class(flags: &str, class_and_arguments: &[&str]) -> Command {
    let mut java = Command::new(tool("java"));
    let sign = if std::env::var_os("CARDMARK_COMPACT_HEADERS").is_some() { '+' } else { '-' };
    java.arg(format!("-XX:{sign}UseCompactObjectHeaders"));
    java.args(["-Xmx256m", "-Xmn64m"]).args(flags.split_whitespace());
    java.arg("-cp").arg(&*CLASSES).args(class_and_arguments);
    java
}

fn cardmark(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cardmark"));
    command.args(arguments.split_whitespace());
    command
}

/// A folder for one recording, which is also its temporary directory.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("a recording ").unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    fn out(&self) -> PathBuf {
        self.path().join("my recording.CMR")
    }

    pub fn record(self, flags: &str, java: &Command) -> Run {
        let output = self.command(flags, java).output().unwrap();
        self.read(output)
    }

    pub fn command(&self, flags: &str, java: &Command) -> Command {
        let mut command = cardmark(&format!("record {flags} --out"));
        command.arg(self.out()).arg("--").arg(java.get_program()).args(java.get_args());
        command.envs(java.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.env("TMPDIR", self.0.path());
        command
    }

    /// Reads what a recording left, which must be its file and nothing else, or nothing.
    pub fn read(self, output: Output) -> Run {
        let stderr = String::from_utf8(output.stderr).unwrap();
        let is_written = self.out().exists();
        assert_eq!(output.status.code(), Some(if is_written { 0 } else { 2 }), "{stderr}");
        assert_eq!(fs::read_dir(self.0.path()).unwrap().count(), usize::from(is_written));
        Run { stdout: String::from_utf8(output.stdout).unwrap(), stderr, is_written, folder: self }
    }
}

pub fn record(flags: &str, java: Command) -> Run {
    Folder::new().record(flags, &java)
}

pub struct Run {
    pub stdout: String,
    pub stderr: String,
    pub is_written: bool,
    folder: Folder,
}

impl Run {
    #[track_caller]
    pub fn assert_says(&self, words: &str) {
        assert!(self.stderr.contains(words), "{}", self.stderr);
    }

    /// The JSON from a command that takes the recording as its last argument.
    pub fn feed_to(&self, arguments: &str) -> Value {
        let output = cardmark(arguments).arg(self.folder.out()).output().unwrap();
        assert!(output.status.success(), "{}", self.stderr);
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// The stores at the sites whose names start so.
    pub fn stores_by(&self, method: &str) -> u64 {
        let inspected = self.feed_to("inspect --json");
        let sites = inspected["sites"].as_array().unwrap().iter();
        let sites = sites.filter(|site| site["site"].as_str().unwrap().starts_with(method));
        sites.map(|site| site["stores"].as_u64().unwrap()).sum()
    }
}
