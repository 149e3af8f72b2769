//! How long threads have run, and waited for a core. Where Linux does not tell, both are zero.

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

#[derive(Clone, Copy, Default)]
pub(super) struct Scheduled {
    pub running: Duration,
    pub waiting: Duration,
}

impl Scheduled {
    pub fn since(self, earlier: Self) -> Self {
        Self {
            running: self.running.saturating_sub(earlier.running),
            waiting: self.waiting.saturating_sub(earlier.waiting),
        }
    }
}

pub(super) fn this_thread() -> Scheduled {
    read("/proc/thread-self/schedstat").unwrap_or_default()
}

/// By each thread's id. A pause's threads are left out: they yield their cores to each other, and
/// that counts as waiting.
pub(super) fn refiners() -> HashMap<u32, Scheduled> {
    let tasks = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let ids = tasks.filter_map(|task| task.file_name().to_str()?.parse().ok());
    let name = |id: &u32| fs::read_to_string(format!("/proc/self/task/{id}/comm"));
    let ids = ids.filter(|id| name(id).is_ok_and(|name| name.starts_with("refiner-")));
    ids.filter_map(|id| Some((id, read(&format!("/proc/self/task/{id}/schedstat"))?))).collect()
}

fn read(path: &str) -> Option<Scheduled> {
    let text = fs::read_to_string(path).ok()?;
    let mut times = text.split(' ').map(|field| field.parse().ok().map(Duration::from_nanos));
    Some(Scheduled { running: times.next()??, waiting: times.next()?? })
}
