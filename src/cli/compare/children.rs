//! The processes that `compare` starts, none of which outlives it.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{
    Pid, Signal, kill_process_group, set_parent_process_death_signal, test_kill_process_group,
};

use crate::cli::{INTERRUPTED, output, signals};

/// How long a child has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

/// More than this from a binary's stdout is not a result file.
const LONGEST_OUTPUT: u64 = 256 << 20;

/// Runs one child at a time. A signal ends that child, and then this process.
pub struct Children {
    /// The child's process group, which also holds whatever a wrapper script starts.
    running: Arc<Mutex<Option<Pid>>>,
}

impl Children {
    pub fn new() -> io::Result<Self> {
        let (mut signals, running) = (signals::catch()?, Arc::new(Mutex::new(None)));
        let shared = Arc::clone(&running);
        thread::Builder::new().name("signals".to_owned()).spawn(move || {
            signals.forever().next();
            // Held to the end, so that no other child starts and this one's death is not reported.
            let running = shared.lock();
            running.iter().copied().for_each(end_group);
            output::note("\ninterrupted: there is no verdict");
            process::exit(INTERRUPTED.into())
        })?;
        Ok(Self { running })
    }

    /// Runs `command` to its end, and returns its stdout.
    pub fn run(&self, command: &mut Command) -> io::Result<(Vec<u8>, ExitStatus)> {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).process_group(0);
        command.env(crate::cli::run::ROWS_ONLY, "1");
        // For the signals that this process cannot catch.
        let die_with_parent = || Ok(set_parent_process_death_signal(Some(Signal::KILL))?);
        // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
        unsafe { command.pre_exec(die_with_parent) };
        let mut child = {
            let mut running = self.running.lock();
            let child = command.spawn()?;
            *running = Some(Pid::from_child(&child));
            child
        };
        let mut stdout = Vec::new();
        let pipe = child.stdout.take().expect("it is piped");
        let read = pipe.take(LONGEST_OUTPUT).read_to_end(&mut stdout);
        let status = child.wait();
        *self.running.lock() = None;
        read.and(status).map(|status| (stdout, status))
    }
}

fn end_group(group: Pid) {
    // Each call fails only if the group has gone.
    let _ = kill_process_group(group, Signal::TERM);
    let start = Instant::now();
    while test_kill_process_group(group).is_ok() {
        if start.elapsed() > GRACE {
            let _ = kill_process_group(group, Signal::KILL);
            return;
        }
        thread::sleep(Duration::from_millis(5));
    }
}
