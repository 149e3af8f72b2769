//! The signals that ask a command to stop.

use std::fs::{self, File};
use std::io::{self, Read};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionread};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::support::input::Stopped;

/// How long a signal that just misses the wait for input goes unnoticed.
const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

/// Catches Ctrl-C, SIGTERM and, unless under `nohup`, the loss of the terminal.
pub fn catch() -> io::Result<Signals> {
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup))
}

/// A pipe that fails with [`Stopped`] after a signal, once what it held by then has been read.
pub struct UntilSignal {
    pipe: File,
    signals: Signals,
    /// The bytes still to read, once a signal has come.
    left: Option<u64>,
}

impl UntilSignal {
    pub fn new(pipe: File) -> io::Result<Self> {
        Ok(Self { pipe, signals: catch()?, left: None })
    }
}

impl Read for UntilSignal {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        loop {
            if self.left.is_none() && self.signals.pending().next().is_some() {
                self.left = Some(ioctl_fionread(&self.pipe).unwrap_or(0));
            }
            match &mut self.left {
                Some(0) => return Err(io::Error::other(Stopped)),
                Some(left) => {
                    let read = (&self.pipe).take(*left).read(bytes);
                    return read.inspect(|&count| *left -= count as u64);
                }
                None => {
                    match poll(&mut [PollFd::new(&self.pipe, PollFlags::IN)], Some(&PATIENCE)) {
                        Ok(0) | Err(Errno::INTR) => {}
                        _ => return self.pipe.read(bytes),
                    }
                }
            }
        }
    }
}

fn is_ignored(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}
