//! The user's word to begin recording.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{process, thread};

use signal_hook::consts::SIGUSR1;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Cue {
    /// cardmark gets SIGUSR1
    Signal,
    /// A line comes on stdin, which the program then does not get
    Enter,
}

impl Cue {
    /// A flag that is raised once it has come.
    pub fn listen(self) -> io::Result<Arc<AtomicBool>> {
        let has_come = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&has_come);
        match self {
            Self::Signal => _ = signal_hook::flag::register(SIGUSR1, flag)?,
            Self::Enter => {
                // With no buffer, what follows the line is left for the program.
                let mut stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
                let mut byte = [0];
                thread::spawn(move || {
                    while byte != *b"\n" && stdin.read_exact(&mut byte).is_ok() {}
                    flag.store(byte == *b"\n", Relaxed);
                });
            }
        }
        Ok(has_come)
    }

    /// What the user does to give it.
    pub fn deed(self) -> String {
        match self {
            Self::Signal => format!("`kill -USR1 {}`", process::id()),
            Self::Enter => "Enter".to_owned(),
        }
    }
}
