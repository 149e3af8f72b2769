//! The user's program, running with the agent.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::rc::Rc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::feed::{Feed, Sink};
use super::ring::Word;
use super::{Jdk, Signals, temporary_trouble};

const POLL: Duration = Duration::from_millis(2);
/// How long the program gets to end after a signal.
const GRACE: Duration = Duration::from_secs(3);
/// Java's integers are signed. No program gets as far.
const NEVER: u64 = i64::MAX as u64;

/// When the agent begins to send stores.
#[derive(Clone, Copy)]
pub(crate) enum Start {
    AtStore(u64),
    After(Duration),
}

/// Which stores to record.
pub(crate) struct Plan {
    pub packages: Vec<String>,
    pub start: Start,
    /// The store before which to make every live object old.
    pub age_at: Option<u64>,
    /// Whether it is for a recording, rather than a write log.
    pub spans_collections: bool,
}

pub(crate) struct Program {
    pub feed: Feed,
    pub signals: Rc<Signals>,
    jvm: Child,
    /// When to end the skip, if the clock decides.
    starts_at: Option<Instant>,
    /// Holds the agent's jar.
    _folder: TempDir,
}

impl Program {
    /// The program shares this process's standard streams, environment and working directory.
    /// There is none if a signal came first.
    pub fn start(
        jdk: &Jdk,
        arguments: &[OsString],
        plan: &Plan,
        signals: Rc<Signals>,
    ) -> Result<Option<Self>> {
        let folder = TempDir::with_prefix("cardmark-").with_context(temporary_trouble)?;
        let jar = jdk.build_agent(folder.path());
        // Ctrl-C reaches the compiler too, whose failure is then nobody's fault.
        if signals.have_come() {
            return Ok(None);
        }
        let feed = Feed::new().context("cannot make the memory to share with the JVM")?;
        let (skip, starts_at) = match plan.start {
            Start::AtStore(skip) => (skip.min(NEVER), None),
            Start::After(delay) => (NEVER, Instant::now().checked_add(delay)),
        };
        feed.ring.set(Word::Skip, skip);
        let flags = agent_flags(&jar?, &feed, plan)?;
        let jvm = jdk.command().args(flags).args(arguments).spawn().context("cannot start java")?;
        Ok(Some(Self { feed, signals, jvm, starts_at, _folder: folder }))
    }

    /// Feeds `sink` until it has enough, the program ends or a signal comes, and calls `tick` often
    /// meanwhile. Whatever the outcome, the program then runs on unhindered.
    pub fn record<S: Sink>(&mut self, sink: &mut S, mut tick: impl FnMut(&S, &Feed)) -> Result<()> {
        let mut feed_sink = || {
            while !sink.has_enough() && !self.signals.have_come() && self.is_running()? {
                if self.starts_at.take_if(|start| *start <= Instant::now()).is_some() {
                    self.feed.ring.set(Word::Skip, 0);
                }
                if !self.feed.pass_on(sink)? {
                    thread::sleep(POLL);
                }
                tick(sink, &self.feed);
            }
            anyhow::Ok(())
        };
        let outcome = feed_sink();
        self.feed.ring.set(Word::Stop, 1);
        outcome?;
        while self.feed.pass_on(sink)? {}
        Ok(())
    }

    /// Waits for the program to end. After a signal it is asked to, and has only a few seconds.
    pub fn wait(&mut self) -> Result<Option<ExitStatus>> {
        let mut deadline = None;
        loop {
            let status = self.jvm.try_wait()?;
            if status.is_some() || deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return Ok(status);
            }
            if deadline.is_none() && self.signals.have_come() {
                self.stop()?;
                deadline = Some(Instant::now() + GRACE);
            }
            thread::sleep(10 * POLL);
        }
    }

    /// How the program ended, if it has.
    pub fn status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.jvm.try_wait()?)
    }

    pub fn is_running(&mut self) -> Result<bool> {
        Ok(self.status()?.is_none())
    }

    pub fn id(&self) -> u32 {
        self.jvm.id()
    }

    /// Asks the JVM to end, in the way that runs its shutdown hooks.
    pub fn stop(&mut self) -> Result<()> {
        if self.is_running()? {
            kill_process(Pid::from_child(&self.jvm), Signal::TERM).context("cannot stop java")?;
        }
        Ok(())
    }
}

/// These precede the user's flags, which therefore win.
fn agent_flags(jar: &Path, feed: &Feed, plan: &Plan) -> Result<Vec<String>> {
    let fits_flag = |path: &&str| !path.contains([':', '=']);
    let jar = jar.to_str().filter(fits_flag).with_context(|| {
        format!("java's flags cannot name {}; set TMPDIR to a plainer path", jar.display())
    })?;
    let mut flags = vec!["-XX:+UseG1GC".to_owned()];
    if plan.spans_collections {
        // A refined card is dirtied, and counted, again. Without refinement the counts compare.
        let no_refinement = ["-XX:+UnlockDiagnosticVMOptions", "-XX:-G1UseConcRefinement"];
        flags.extend(no_refinement.map(str::to_owned));
        flags.push(feed.gc_log.flag());
    } else {
        // Ageing would otherwise shrink the heap, and bring the next collection forward.
        flags.push("-XX:MaxHeapFreeRatio=100".to_owned());
    }
    let age_at = plan.age_at.map_or(NEVER, |store| store.min(NEVER));
    let (ring, spans, packages) =
        (feed.ring.file.path(), plan.spans_collections, plan.packages.join(","));
    flags.push(format!("-Xbootclasspath/a:{jar}"));
    flags.push(format!("-javaagent:{jar}={ring};{age_at};{spans};{packages}"));
    Ok(flags)
}
