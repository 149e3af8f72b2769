//! Telling a stall from slow progress.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::sync::Counter;
use crate::{Error, Result};

const TICK: Duration = Duration::from_millis(50);

/// Raised by any thread that gets something done.
pub(super) type Progress = Counter;

pub(super) enum Ending<T> {
    Returned(T),
    Panicked,
    Stalled,
    Interrupted,
}

/// Runs `work` on another thread, and abandons it if `progress` stands still for `patience`
/// or `is_interrupted` says so.
///
/// Time is counted in this thread's own wake-ups, so that a process which is suspended and
/// resumed, for however long, loses a single tick.
pub(super) fn watch<T: Send + 'static>(
    progress: &Progress,
    patience: Duration,
    mut is_interrupted: impl FnMut() -> bool,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<Ending<T>> {
    let (sender, receiver) = mpsc::channel();
    let builder = thread::Builder::new().name("stress".to_owned());
    builder.spawn(move || sender.send(work())).map_err(Error::no_thread)?;
    let (mut last, mut still_for) = (progress.get(), Duration::ZERO);
    while still_for < patience {
        match receiver.recv_timeout(TICK) {
            Ok(outcome) => return Ok(Ending::Returned(outcome)),
            Err(RecvTimeoutError::Disconnected) => return Ok(Ending::Panicked),
            Err(RecvTimeoutError::Timeout) if is_interrupted() => return Ok(Ending::Interrupted),
            Err(RecvTimeoutError::Timeout) => {}
        }
        let now = progress.get();
        still_for = if now == last { still_for + TICK } else { Duration::ZERO };
        last = now;
    }
    Ok(Ending::Stalled)
}
