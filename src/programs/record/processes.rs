//! The user's command, and what it starts. A script may leave its JVM running, and end.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::process::{self, Pid, WaitOptions};

pub(super) struct Processes {
    pub command: Pid,
    /// How the command ended, if it has.
    pub status: Option<ExitStatus>,
    pub adopts_orphans: bool,
}

impl Processes {
    pub fn start(mut command: Command, adopts_orphans: bool) -> Result<Self> {
        if adopts_orphans {
            process::set_child_subreaper(Some(process::getpid()))?;
        }
        let failure = format!("cannot run {}", command.get_program().display());
        let command = Pid::from_child(&command.spawn().context(failure)?);
        Ok(Self { command, status: None, adopts_orphans })
    }

    /// Reaps those that have ended, and says whether any is left.
    pub fn any_left(&mut self) -> Result<bool> {
        loop {
            let ended = match self.adopts_orphans {
                true => process::wait(WaitOptions::NOHANG),
                false => process::waitpid(Some(self.command), WaitOptions::NOHANG),
            };
            match ended {
                Ok(Some((pid, status))) if pid == self.command => {
                    self.status = Some(ExitStatus::from_raw(status.as_raw()));
                }
                Ok(Some(_)) => {}
                Ok(None) => return Ok(true),
                Err(Errno::CHILD) => return Ok(false),
                Err(error) => return Err(error.into()),
            }
        }
    }
}
