//! The user's program, running with the agent.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGINT, SIGTERM};
use tempfile::TempDir;

use super::{Jdk, Journal};

const POLL: Duration = Duration::from_millis(20);

/// Which stores to record.
pub(crate) struct Plan {
    pub(crate) packages: Vec<String>,
    pub(crate) skip: u64,
    pub(crate) count: u64,
    /// Whether skipped stores may stand in for a window that the program never reaches.
    pub(crate) keep_skipped: bool,
}

pub(crate) struct Program {
    jvm: Child,
    /// Holds the agent and what it writes.
    folder: TempDir,
    interrupted: Arc<AtomicBool>,
}

impl Program {
    /// The program shares this process's standard streams, environment and working directory.
    pub(crate) fn start(jdk: &Jdk, arguments: &[OsString], plan: &Plan) -> Result<Self> {
        // Outlive Ctrl-C, to keep what there is and remove the folder.
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
        }
        let folder = TempDir::with_prefix("cardmark-").context("cannot make a temporary folder")?;
        let flags = agent_flags(&jdk.build_agent(folder.path())?, folder.path(), plan)?;
        ensure!(!interrupted.load(Relaxed), "interrupted before the program started");
        let jvm = jdk.command().args(flags).args(arguments).spawn().context("cannot start java")?;
        Ok(Self { jvm, folder, interrupted })
    }

    /// Waits until the agent has finished or the program has ended. There is no journal if the
    /// agent never started.
    pub(crate) fn wait_for_window(&mut self) -> Result<Option<Journal>> {
        loop {
            let ended = self.poll()?.is_some();
            let journal = Journal::open(&self.folder.path().join("journal"))?;
            if ended || journal.as_ref().is_some_and(|journal| journal.finished) {
                return Ok(journal);
            }
            thread::sleep(POLL);
        }
    }

    pub(crate) fn wait(&mut self) -> Result<ExitStatus> {
        loop {
            if let Some(status) = self.poll()? {
                return Ok(status);
            }
            thread::sleep(POLL);
        }
    }

    pub(crate) fn is_running(&mut self) -> Result<bool> {
        Ok(self.jvm.try_wait()?.is_none())
    }

    /// Asks the JVM to end, in the way that runs its shutdown hooks.
    pub(crate) fn stop(&mut self) -> Result<()> {
        if self.is_running()? {
            kill_process(Pid::from_child(&self.jvm), Signal::TERM).context("cannot stop java")?;
        }
        Ok(())
    }

    /// Why the agent could not start or, if it did, the classes that it had to leave alone.
    pub(crate) fn problems(&self) -> Vec<String> {
        let text = fs::read_to_string(self.folder.path().join("problems")).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    fn poll(&mut self) -> Result<Option<ExitStatus>> {
        if self.interrupted.swap(false, Relaxed) {
            self.stop()?;
        }
        Ok(self.jvm.try_wait()?)
    }
}

/// These precede the user's flags, which therefore win.
fn agent_flags(jar: &Path, folder: &Path, plan: &Plan) -> Result<[String; 4]> {
    let fits_flag = |path: &&str| !path.contains([':', '=']);
    let folder = folder.to_str().filter(fits_flag).with_context(|| {
        format!("java's flags cannot name {}; set TMPDIR to a plainer path", folder.display())
    })?;
    let Plan { skip, count, keep_skipped, .. } = plan;
    let (jar, packages) = (jar.display(), plan.packages.join(","));
    Ok([
        "-XX:+UseG1GC".to_owned(),
        // Ageing would otherwise shrink the heap, and bring the next collection forward.
        "-XX:MaxHeapFreeRatio=100".to_owned(),
        format!("-Xbootclasspath/a:{jar}"),
        format!("-javaagent:{jar}={skip};{count};{keep_skipped};{packages};{folder}"),
    ])
}
