//! The memory that this process can count on.

use std::fs;
use std::path::Path;

/// The least of what the machine has available and what each enclosing cgroup allows, if Linux
/// tells any of them.
pub(crate) fn available() -> Option<u64> {
    available_under(Path::new("/"))
}

fn available_under(root: &Path) -> Option<u64> {
    let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap_or_default();
    let kibibytes =
        |line: &str| line.strip_prefix("MemAvailable:")?.trim_end_matches("kB").trim().parse().ok();
    let machine =
        read("proc/meminfo".as_ref()).lines().find_map(kibibytes).map(|size: u64| size << 10);

    let mut limits = Vec::from_iter(machine);
    for line in read("proc/self/cgroup".as_ref()).lines() {
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            limits.extend(read(&Path::new(mount).join(group).join(file)).trim().parse::<u64>());
        }
    }
    limits.into_iter().min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_enclosing_limit_counts() {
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
    }
}
