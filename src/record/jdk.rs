//! The user's JDK: checking its version, and building the agent with it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail, ensure};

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
    "Construction",
    "Description",
    "Elision",
    "Feed",
    "G1Heap",
    "Hooks",
    "Muted",
    "Packages",
    "Recorder",
    "Rewriter",
    "Ring",
    "Site",
    "SpinLock",
    "StoreRewriter",
    "Unsupported",
    "VmStructs",
];

const MANIFEST: &str = "Premain-Class: java.cardmark.Agent\nCan-Retransform-Classes: true\n";

/// A `java` launcher that is new enough.
pub(crate) struct Jdk {
    java: PathBuf,
}

impl Jdk {
    pub(crate) fn find(java: &OsStr) -> Result<Self> {
        let jdk = Self { java: java.into() };
        let name = jdk.java.display();
        let need = format!("recording needs JDK {OLDEST_RELEASE} or later");
        let banner = (jdk.without_user_options().arg("-version").output())
            .with_context(|| format!("{need}, and cannot run {name}"))?;
        let release = release(&messages(&banner)).with_context(|| {
            format!("{need}, and `{name} -version` names no release; put java itself after `--`")
        })?;
        ensure!(
            release >= OLDEST_RELEASE,
            "{need}, and {name} is Java {release}; the same jar runs unchanged on JDK 25, so record \
             it there"
        );
        Ok(jdk)
    }

    pub(super) fn command(&self) -> Command {
        Command::new(&self.java)
    }

    /// Builds the agent in `folder`, and returns its jar.
    pub(super) fn build_agent(&self, folder: &Path) -> Result<PathBuf> {
        let classes = folder.join("classes");
        let mut compile = self.tool("jdk.compiler/com.sun.tools.javac.Main");
        compile.args(["--add-exports", "java.base/jdk.internal.misc=ALL-UNNAMED"]);
        compile.args(["--add-exports", "java.base/jdk.internal.loader=ALL-UNNAMED"]);
        compile.arg("-cp").arg(&classes).arg("-d").arg(&classes);
        for (name, source) in SOURCES {
            fs::write(folder.join(name), source).with_context(temporary_trouble)?;
            compile.arg(folder.join(name));
        }
        self.run(compile)?;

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

    /// These variables, like stdin, are meant for the program.
    fn without_user_options(&self) -> Command {
        let mut command = self.command();
        for variable in ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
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
