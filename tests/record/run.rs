//! Records a program, such as one of those in `Stores.java`, with a real JDK, and reads the result.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use flate2::read::GzDecoder;
use serde::Deserialize;
use tempfile::TempDir;

const EXPORT: &str = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED";

/// Lets a program print real addresses, and has the JVM print where its heap starts.
pub const WITNESSED: &str = "-XX:+UnlockDiagnosticVMOptions -XX:+WhiteBoxAPI -Xlog:pagesize";

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let classes = Path::new(env!("CARGO_TARGET_TMPDIR")).join("record classes");
    let boot = ["tests/record/WhiteBox.java"].as_slice();
    let app = ["tests/record/Stores.java", "scripts/programs/Cache.java"].as_slice();
    for (sources, folder) in [(boot, "boot"), (app, "app")] {
        let mut javac = Command::new(tool("javac"));
        javac.args([EXPORT, "-g", "-cp"]).arg(classes.join("boot"));
        javac.arg("-d").arg(classes.join(folder)).args(sources);
        javac.current_dir(env!("CARGO_MANIFEST_DIR"));
        assert!(javac.status().unwrap().success());
    }
    classes
});

pub fn tool(name: &str) -> PathBuf {
    let jdk = std::env::var_os("CARDMARK_JDK").expect("CARDMARK_JDK should name a JDK's folder");
    Path::new(&jdk).join("bin").join(name)
}

pub fn has_compact_headers() -> bool {
    std::env::var_os("CARDMARK_COMPACT_HEADERS").is_some()
}

pub fn java(flags: &str, program: &str) -> Command {
    java_class(flags, &["Stores", program])
}

pub fn java_class(flags: &str, class_and_arguments: &[&str]) -> Command {
    let mut java = Command::new(tool("java"));
    let sign = if has_compact_headers() { '+' } else { '-' };
    java.arg(format!("-XX:{sign}UseCompactObjectHeaders"));
    java.args([EXPORT, "-Xmx256m", "-Xmn64m"]).args(flags.split_whitespace());
    java.arg(format!("-Xbootclasspath/a:{}", CLASSES.join("boot").display()));
    java.arg("-cp").arg(CLASSES.join("app")).args(class_and_arguments);
    java
}

fn cardmark(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cardmark"));
    command.args(arguments.split_whitespace());
    command
}

/// A folder for one recording, which is also its temporary directory.
pub struct Folder(TempDir, &'static str);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("a recording ").unwrap(), "my log.json.gz")
    }

    pub fn for_recording() -> Self {
        Self(Self::new().0, "my recording.CMR")
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    fn log(&self) -> PathBuf {
        self.path().join(self.1)
    }

    pub fn record(self, flags: &str, java: &Command) -> Run {
        let output = self.command(flags, java).output().unwrap();
        self.read(output)
    }

    pub fn command(&self, flags: &str, java: &Command) -> Command {
        let mut command = cardmark(&format!("record {flags} --out"));
        command.arg(self.log()).arg("--").arg(java.get_program()).args(java.get_args());
        command.env("TMPDIR", self.0.path());
        command
    }

    /// Reads what a recording left, which must be its file and nothing else, or nothing.
    pub fn read(self, output: Output) -> Run {
        let stderr = String::from_utf8(output.stderr).unwrap();
        let is_written = self.log().exists();
        let log = File::open(self.log()).ok().filter(|_| self.1.ends_with(".gz"));
        let log: Option<Log> =
            log.map(|file| serde_json::from_reader(GzDecoder::new(file)).unwrap());
        assert_eq!(output.status.code(), Some(if is_written { 0 } else { 2 }), "{stderr}");
        assert_eq!(fs::read_dir(self.0.path()).unwrap().count(), usize::from(is_written));
        Run { stdout: String::from_utf8(output.stdout).unwrap(), stderr, log, folder: self }
    }
}

pub fn record(flags: &str, java: Command) -> Run {
    Folder::new().record(flags, &java)
}

pub struct Run {
    pub stdout: String,
    pub stderr: String,
    pub log: Option<Log>,
    folder: Folder,
}

impl Run {
    #[track_caller]
    pub fn log(&self) -> &Log {
        self.log.as_ref().unwrap_or_else(|| panic!("no log: {}", self.stderr))
    }

    #[track_caller]
    pub fn assert_says(&self, words: &str) {
        assert!(self.stderr.contains(words), "{}", self.stderr);
    }

    /// The JSON from a command that takes the log as its last argument.
    pub fn feed_to(&self, arguments: &str) -> serde_json::Value {
        let output = cardmark(arguments).arg(self.folder.log()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// An address that the program printed, from the start of the heap.
    pub fn address(&self, name: &str) -> u64 {
        let heap = self.stdout.lines().find(|line| line.contains("] Heap: ")).unwrap();
        let start = heap.split_whitespace().find_map(|word| word.strip_prefix("base=0x")).unwrap();
        let prefix = format!("{name}=");
        let printed = self.stdout.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap();
        printed.parse::<u64>().unwrap() - u64::from_str_radix(start, 16).unwrap()
    }
}

/// A slot, a value and a thread.
pub type Write = (u64, Option<u64>, usize);

#[derive(Deserialize)]
pub struct Log {
    pub region_size: u64,
    pub card: u64,
    pub kinds: Vec<String>,
    pub writes: Vec<Write>,
}

impl Log {
    pub fn kind(&self, address: u64) -> &str {
        &self.kinds[(address / self.region_size) as usize]
    }

    pub fn writes_of(&self, value: u64) -> impl Iterator<Item = &Write> {
        self.writes.iter().filter(move |write| write.1 == Some(value))
    }
}
