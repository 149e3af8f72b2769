//! The user's program, running with the agent.

use std::process::ExitStatus;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use tempfile::TempDir;

use super::alone::{Alone, Stopwatch};
use super::feed::{Feed, Sink};
use super::jdk::Jdk;
use super::processes::Processes;
use super::ring::Word;
use super::{Launch, Signals, temporary_trouble};

const POLL: Duration = Duration::from_millis(2);
/// How long the program gets to end after a signal.
const GRACE: Duration = Duration::from_secs(3);
/// Java's integers are signed. No program gets as far.
const NEVER: u64 = i64::MAX as u64;

/// When the agent begins to send stores.
pub(crate) enum Start {
    AtStore(u64),
    After(Duration),
    /// Once this is raised.
    On(Arc<AtomicBool>),
}

pub(crate) struct Program {
    pub feed: Feed,
    pub signals: Rc<Signals>,
    processes: Processes,
    /// Once it has, its number may be another process's.
    has_jvm_ended: bool,
    start: Start,
    launched: Instant,
    /// Holds the agent's jar.
    folder: TempDir,
}

impl Program {
    /// The program shares this process's standard streams, environment and working directory.
    /// There is none if a signal came first.
    pub fn start(
        jdk: &Jdk,
        launch: &Launch,
        start: Start,
        signals: Rc<Signals>,
    ) -> Result<Option<Self>> {
        let folder = TempDir::with_prefix("cardmark-").with_context(temporary_trouble)?;
        let jar = jdk.build_agent(folder.path());
        // Ctrl-C reaches the compiler too, whose failure is then nobody's fault.
        if signals.have_come() {
            return Ok(None);
        }
        let feed = Feed::new().context("cannot make the memory to share with the JVM")?;
        let skip = if let Start::AtStore(skip) = start { skip.min(NEVER) } else { NEVER };
        feed.ring.set(Word::Skip, skip);
        let processes = Processes::start(launch.command(&jar?, &feed)?, !launch.is_direct())?;
        let launched = Instant::now();
        Ok(Some(Self { feed, signals, processes, has_jvm_ended: false, start, launched, folder }))
    }

    /// Feeds `sink` until it has enough, the JVM ends or a signal comes, and calls `tick` often
    /// meanwhile. Whatever the outcome, the program then runs on unhindered.
    pub fn record<S: Sink>(&mut self, sink: &mut S, mut tick: impl FnMut(&S, &Feed)) -> Result<()> {
        let mut feed_sink = || {
            while !sink.has_enough() && !self.signals.have_come() && self.may_store()? {
                if self.feed.is_skipping() && self.is_due() {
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

    /// Times the JVM as it runs on unrecorded, for at most `patience`.
    pub fn time_alone(&mut self, patience: Duration) -> Result<Option<Alone>> {
        let (start, mut stopwatch) = (Instant::now(), Stopwatch::default());
        while !stopwatch.has_enough() && start.elapsed() < patience {
            if self.signals.have_come() || !self.may_store()? {
                break;
            }
            stopwatch.watch(&mut self.feed)?;
            thread::sleep(POLL);
        }
        Ok(stopwatch.best)
    }

    /// Waits for the command and the recorded JVM to end. After a signal they are asked to, and
    /// have only a few seconds. Returns the process that outlasted those.
    pub fn wait(&mut self) -> Result<Option<Pid>> {
        self.feed.ring.set(Word::Leave, 1);
        let mut deadline = None;
        loop {
            let running = self.running()?.pop();
            if running.is_none() || deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return Ok(running);
            }
            if deadline.is_none() && self.signals.have_come() {
                self.stop()?;
                deadline = Some(Instant::now() + GRACE);
            }
            thread::sleep(10 * POLL);
        }
    }

    /// How the command ended, if it has been seen to.
    pub fn status(&self) -> Option<ExitStatus> {
        self.processes.status
    }

    pub fn is_running(&mut self) -> Result<bool> {
        Ok(!self.running()?.is_empty())
    }

    /// Asks the command and the JVM to end, in the way that runs shutdown hooks.
    pub fn stop(&mut self) -> Result<()> {
        for process in self.running()? {
            match kill_process(process, Signal::TERM) {
                Ok(()) | Err(Errno::SRCH) => {}
                Err(error) => return Err(error).context("cannot stop the program"),
            }
        }
        Ok(())
    }

    /// Whether the clock or the user has ended the skip.
    fn is_due(&self) -> bool {
        match &self.start {
            Start::AtStore(_) => false,
            Start::After(delay) => self.launched.elapsed() >= *delay,
            Start::On(cue) => cue.load(Relaxed),
        }
    }

    /// Whether the recorded JVM is running, or is still to come.
    fn may_store(&mut self) -> Result<bool> {
        let any_left = self.processes.any_left()?;
        self.has_jvm_ended |= self.feed.jvm().is_some_and(|jvm| test_kill_process(jvm).is_err());
        Ok(any_left && !self.has_jvm_ended)
    }

    /// Of the command and the recorded JVM.
    fn running(&mut self) -> Result<Vec<Pid>> {
        let has_jvm = self.may_store()?;
        let command = self.status().is_none().then_some(self.processes.command);
        let jvm = self.feed.jvm().filter(|jvm| has_jvm && Some(*jvm) != command);
        Ok(command.into_iter().chain(jvm).collect())
    }
}

impl Drop for Program {
    /// What a script has left running may yet start a JVM, which would fail without the jar.
    fn drop(&mut self) {
        let is_needed = self.processes.adopts_orphans && self.processes.any_left().unwrap_or(true);
        self.folder.disable_cleanup(is_needed);
    }
}
