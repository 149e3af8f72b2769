//! Gets the agent into the JVMs of the user's command, which runs once and as it was typed.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::feed::Feed;
use super::jdk::{Jdk, is_launcher};

/// Every JVM reads its first flags here, however it is started.
const VARIABLE: &str = "JAVA_TOOL_OPTIONS";

pub(crate) struct Launch {
    pub words: Vec<OsString>,
    /// Part of the name of the program whose JVM is wanted.
    pub jvm: Option<String>,
    /// Whose stores are wanted.
    pub packages: Vec<String>,
    /// Whose lines are wanted as callers, if the user says.
    pub own: Vec<String>,
}

impl Launch {
    /// Whether the command is itself the JVM to record, and so can take flags.
    pub fn is_direct(&self) -> bool {
        self.jvm.is_none() && is_launcher(&self.words[0])
    }

    /// The JDK that is to build the agent.
    pub fn jdk(&self) -> Result<Jdk> {
        if self.is_direct() { Jdk::at(&self.words[0]) } else { Jdk::likely_in(&self.words) }
    }

    /// Our flags precede the user's, which therefore win.
    pub(super) fn command(&self, jar: &Path, feed: &Feed) -> Result<Command> {
        let fits_flag = |path: &&str| !path.contains([':', '=', '"']);
        let jar = jar.to_str().filter(fits_flag).with_context(|| {
            format!("java's flags cannot name {}; set TMPDIR to a plainer path", jar.display())
        })?;
        let options = [
            feed.ring.file.path(),
            feed.notes.path(),
            feed.gc_log.file.path(),
            self.own.join(","),
            self.is_direct().to_string(),
            self.packages.join(","),
            self.jvm.clone().unwrap_or_default(),
        ];
        let flags = [
            // A refined card is dirtied, and counted, again. Without refinement the counts compare.
            "-XX:+UnlockDiagnosticVMOptions",
            "-XX:-G1UseConcRefinement",
            &format!("-Xbootclasspath/a:{jar}"),
            &format!("-javaagent:{jar}={}", options.join(";")),
        ];
        let mut command = Command::new(&self.words[0]);
        if self.is_direct() {
            command.arg("-XX:+UseG1GC").args(flags);
        } else {
            // These must not stop a JVM that is old, or that chooses another collector.
            let quoted = flags.map(|flag| format!("\"{flag}\" ")).concat();
            let mut all = OsString::from(format!("-XX:+IgnoreUnrecognizedVMOptions {quoted}"));
            all.push(env::var_os(VARIABLE).unwrap_or_default());
            command.env(VARIABLE, all);
        }
        command.args(&self.words[1..]);
        Ok(command)
    }

    /// The system class loader that the command's own words and the environment name, if they do.
    pub fn system_loader(&self) -> Option<String> {
        let variables = super::jdk::USER_OPTIONS.iter().filter_map(env::var_os);
        self.words.iter().cloned().chain(variables).find_map(|word| {
            let word = word.into_string().ok()?;
            let (_, rest) = word.split_once("-Djava.system.class.loader=")?;
            rest.split_whitespace().next().map(str::to_owned)
        })
    }
}
