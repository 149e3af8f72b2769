//! The user's JDK: checking its version, and building the agent with it.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::temporary_trouble;

/// The first release with the class-file API, by which the agent rewrites code.
const OLDEST_RELEASE: u32 = 24;

macro_rules! sources {
    ($($class:literal),* $(,)?) => {
        [$((concat!($class, ".java"), include_str!(concat!("agent/", $class, ".java")))),*]
    };
}

const SOURCES: &[(&str, &str)] = &sources![
    "Agent",
    "CallRewriter",
    "Callers",
    "Construction",
    "Description",
    "Elision",
    "Entry",
    "Feed",
    "Fields",
    "G1Heap",
    "GcLog",
    "Handles",
    "Hooks",
    "Muted",
    "Notes",
    "Offered",
    "Packages",
    "Recorder",
    "Rewriter",
    "Ring",
    "Sampler",
    "Site",
    "SpinLock",
    "StoreRewriter",
    "Sweeper",
    "VmStructs",
];

const MANIFEST: &str = "Premain-Class: java.cardmark.Entry\nCan-Retransform-Classes: true\n";

/// The classes that any JVM must be able to load, and the version that marks them as Java 8's.
const ENTRY_CLASSES: [&str; 2] = ["Entry", "Notes"];
const JAVA_8: u16 = 52;
const VERSION_AT: u64 = 6;

/// These variables, like stdin, are meant for the program.
pub(super) const USER_OPTIONS: [&str; 3] =
    ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];
const INSTALLED_JDKS: &str = "/usr/lib/jvm";

/// It goes by the name, since to run a script and see would start the user's program.
pub(super) fn is_launcher(word: &OsStr) -> bool {
    let is_java = |path: &Path| path.file_name().is_some_and(|name| name == "java");
    is_java(word.as_ref()) || fs::canonicalize(word).is_ok_and(|path| is_java(&path))
}

/// A `java` launcher that is new enough.
pub(crate) struct Jdk {
    java: PathBuf,
}

impl Jdk {
    pub(super) fn at(java: &OsStr) -> Result<Self> {
        let jdk = Self { java: java.into() };
        let name = jdk.java.display();
        let need = format!("recording needs JDK {OLDEST_RELEASE} or later");
        let banner = (jdk.without_user_options().arg("-version").output())
            .with_context(|| format!("{need}, and cannot run {name}"))?;
        let release = release(&messages(&banner))
            .with_context(|| format!("{need}, and `{name} -version` names no release"))?;
        ensure!(
            release >= OLDEST_RELEASE,
            "{need}, and {name} is Java {release}; the same jar runs unchanged on JDK 25, so record \
             it there"
        );
        Ok(jdk)
    }

    /// The first that is new enough, of those that a command of these words is likely to run.
    pub(super) fn likely_in(words: &[OsString]) -> Result<Self> {
        let named = words.iter().filter(|word| is_launcher(word)).map(PathBuf::from);
        let home = env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin/java"));
        let installed = fs::read_dir(INSTALLED_JDKS).into_iter().flatten().flatten();
        let installed = installed.map(|jdk| jdk.path().join("bin/java")).sorted();
        let mut launchers = named.chain(home).chain(["java".into()]).chain(installed);
        launchers.find_map(|java| Self::at(java.as_os_str()).ok()).with_context(|| {
            format!(
                "recording needs JDK {OLDEST_RELEASE} or later, and there is none in JAVA_HOME, on \
                 the PATH or in {INSTALLED_JDKS}; set JAVA_HOME to the one that the command runs"
            )
        })
    }

    /// Builds the agent in `folder`, and returns its jar.
    pub(super) fn build_agent(&self, folder: &Path) -> Result<PathBuf> {
        let classes = folder.join("classes");
        let mut compile = self.tool("jdk.compiler/com.sun.tools.javac.Main");
        for package in ["access", "loader", "misc", "module"] {
            compile.arg(format!("--add-exports=java.base/jdk.internal.{package}=ALL-UNNAMED"));
        }
        compile.arg("-cp").arg(&classes).arg("-d").arg(&classes);
        for (name, source) in SOURCES {
            fs::write(folder.join(name), source).with_context(temporary_trouble)?;
            compile.arg(folder.join(name));
        }
        self.run(compile)?;
        for class in ENTRY_CLASSES {
            let path = classes.join(format!("java/cardmark/{class}.class"));
            let file = fs::File::options().write(true).open(path);
            file.and_then(|file| file.write_all_at(&JAVA_8.to_be_bytes(), VERSION_AT))
                .with_context(|| format!("{} did not build the recorder", self.java.display()))?;
        }

        let (jar, manifest) = (folder.join("agent.jar"), folder.join("manifest"));
        fs::write(&manifest, MANIFEST).with_context(temporary_trouble)?;
        let mut pack = self.tool("jdk.jartool/sun.tools.jar.Main");
        pack.arg("cfm").args([&jar, &manifest]).arg("-C").arg(&classes).arg(".");
        self.run(pack)?;
        Ok(jar)
    }

    /// Runs a tool by its module, since the `javac` on the path may belong to another JDK.
    fn tool(&self, main: &str) -> Command {
        let mut command = self.without_user_options();
        command.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-m", main]);
        command.env("LC_MESSAGES", "C");
        command
    }

    fn run(&self, mut tool: Command) -> Result<()> {
        let output = tool.output()?;
        if output.status.success() {
            return Ok(());
        }
        let (java, messages) = (self.java.display(), messages(&output));
        let messages = messages.trim();
        // Java passes on the C library's words, and the tools are run in its plain locale.
        let lacks_room = ["No space left", "quota exceeded", "File too large"];
        if lacks_room.iter().any(|words| messages.contains(words)) {
            bail!("{}:\n{messages}", temporary_trouble());
        }
        bail!("{java} could not build the recorder, which takes a full JDK:\n{messages}")
    }

    fn without_user_options(&self) -> Command {
        let mut command = Command::new(&self.java);
        for variable in USER_OPTIONS {
            command.env_remove(variable);
        }
        command.stdin(Stdio::null());
        command
    }
}

fn messages(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// The feature release in the output of `java -version`. Java 8 calls itself 1.8.
fn release(banner: &str) -> Option<u32> {
    let (_, version) = banner.split_once(" version \"")?;
    let version = version.strip_prefix("1.").unwrap_or(version);
    version.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::release;

    #[test]
    fn reads_each_style_of_version() {
        assert_eq!(release("openjdk version \"25.0.1\" 2025-10-21\nOpenJDK Runtime"), Some(25));
        assert_eq!(release("openjdk version \"26-ea\" 2026-03-17"), Some(26));
        assert_eq!(release("java version \"24\" 2025-03-18"), Some(24));
        assert_eq!(release("java version \"1.8.0_392\""), Some(8));
        assert_eq!(release("Apache Maven 3.9.6"), None);
    }
}
