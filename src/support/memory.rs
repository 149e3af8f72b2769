//! The memory that this process can count on.

use std::fs;
use std::path::Path;

/// Where a version of cgroups keeps its figures.
struct Controller {
    mount: &'static str,
    /// Past `memory.high` a process is throttled, which would spoil its times.
    limits: &'static [&'static str],
    usage: &'static str,
    /// The lines of `memory.stat` that count cached files, which the kernel drops to make room.
    cache: [&'static str; 2],
}

const VERSION_1: Controller = Controller {
    mount: "sys/fs/cgroup/memory",
    limits: &["memory.limit_in_bytes"],
    usage: "memory.usage_in_bytes",
    cache: ["total_active_file", "total_inactive_file"],
};

const VERSION_2: Controller = Controller {
    mount: "sys/fs/cgroup",
    limits: &["memory.max", "memory.high"],
    usage: "memory.current",
    cache: ["active_file", "inactive_file"],
};

/// The least of what the machine has available and what each enclosing cgroup has left, if Linux
/// tells any of them.
pub(crate) fn available() -> Option<u64> {
    available_under(Path::new("/"))
}

fn available_under(root: &Path) -> Option<u64> {
    let machine = figure(&read(&root.join("proc/meminfo")), "MemAvailable:").map(|size| size << 10);
    let mut rooms = Vec::from_iter(machine);
    for line in read(&root.join("proc/self/cgroup")).lines() {
        let (controller, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => (VERSION_2, group),
            [_, names, group] if names.split(',').any(|it| it == "memory") => (VERSION_1, group),
            _ => continue,
        };
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            rooms.extend(controller.room(&root.join(controller.mount).join(group)));
        }
    }
    rooms.into_iter().min()
}

impl Controller {
    fn room(&self, group: &Path) -> Option<u64> {
        let number = |file: &str| read(&group.join(file)).trim().parse::<u64>().ok();
        let limit = self.limits.iter().filter_map(|file| number(file)).min()?;
        let statistics = read(&group.join("memory.stat"));
        let cache = self.cache.iter().filter_map(|name| figure(&statistics, name)).sum();
        Some(limit.saturating_sub(number(self.usage).unwrap_or(0).saturating_sub(cache)))
    }
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

/// The number after `name`, on the line that begins with it.
fn figure(table: &str, name: &str) -> Option<u64> {
    table.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_enclosing_group_with_least_left_counts() {
        let root = tempfile::tempdir().unwrap();
        let put = |path: &str, text: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
            available_under(root.path())
        };
        assert_eq!(put("proc/self/cgroup", "4:memory:/job\n0::/user/job\n"), None);
        assert_eq!(put("proc/meminfo", "MemTotal: 9 kB\nMemAvailable:   8 kB\n"), Some(8192));
        assert_eq!(put("sys/fs/cgroup/user/job/memory.max", "max\n"), Some(8192));
        assert_eq!(put("sys/fs/cgroup/user/memory.max", "5000\n"), Some(5000));
        assert_eq!(put("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "4000\n"), Some(4000));
        assert_eq!(put("sys/fs/cgroup/user/job/memory.high", "3500\n"), Some(3500));
        assert_eq!(put("sys/fs/cgroup/user/memory.current", "3000\n"), Some(2000));
        let statistics = "anon 2300\nfile 700\ninactive_file 400\nactive_file 200\n";
        assert_eq!(put("sys/fs/cgroup/user/memory.stat", statistics), Some(2600));
        assert_eq!(put("sys/fs/cgroup/memory/job/memory.usage_in_bytes", "4100\n"), Some(0));
        assert_eq!(
            put("sys/fs/cgroup/memory/job/memory.stat", "total_active_file 600\n"),
            Some(500)
        );
    }
}
