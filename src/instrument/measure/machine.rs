//! The machine and the build behind a result file. Nothing here names a person or a host.

use std::time::Instant;
use std::{fs, hint, thread};

use serde_json::{Value, json};

use crate::ScanPath;

/// Past any machine's CPUs, and short of a range that would take long to list.
const HIGHEST_CPU: usize = 1 << 16;

/// The cores that this process may use, each hardware thread counting as one.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// What the system does not tell is null.
pub(crate) fn describe() -> Value {
    let system = rustix::system::uname();
    json!({
        "cpu": cpu_model(),
        "cores": cores(),
        "threads_per_core": siblings(0).map(|siblings| siblings.len()),
        "numa_nodes": numa_nodes().map(|nodes| nodes.len()),
        "huge_pages": huge_pages(),
        "kernel": kernel(&system.sysname().to_string_lossy(), &system.release().to_string_lossy()),
        "arch": std::env::consts::ARCH,
        "compiler": env!("CARDMARK_COMPILER"),
        "commit": env!("CARDMARK_COMMIT"),
        "version": env!("CARGO_PKG_VERSION"),
        "scan_path": ScanPath::fastest().name(),
        "debug_build": cfg!(debug_assertions),
        "clock_ns": clock_ns(),
    })
}

/// The hardware threads of `cpu`'s core, ascending.
pub(super) fn siblings(cpu: usize) -> Option<Vec<usize>> {
    system_list(&format!("cpu/cpu{cpu}/topology/thread_siblings_list"))
}

/// The CPUs of each node.
pub(super) fn numa_nodes() -> Option<Vec<Vec<usize>>> {
    let cpus = |node| system_list(&format!("node/node{node}/cpulist")).unwrap_or_default();
    Some(system_list("node/online")?.into_iter().map(cpus).collect())
}

fn system_list(path: &str) -> Option<Vec<usize>> {
    cpu_list(&fs::read_to_string(format!("/sys/devices/system/{path}")).ok()?)
}

/// Reads a list such as `0-3,8`, as Linux writes them.
pub(super) fn cpu_list(text: &str) -> Option<Vec<usize>> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let (first, last) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
        (first <= last && last <= HIGHEST_CPU).then_some(first..=last)
    };
    let ranges: Vec<_> = text.split(',').map(range).collect::<Option<_>>()?;
    Some(ranges.into_iter().flatten().collect())
}

pub(crate) fn cpu_model() -> Option<String> {
    let info = fs::read_to_string("/proc/cpuinfo").ok()?;
    let line = info.lines().find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.trim().to_owned())
}

/// The mode of transparent huge pages: the one in brackets.
fn huge_pages() -> Option<String> {
    let modes = fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled").ok()?;
    modes.split(['[', ']']).nth(1).map(str::to_owned)
}

/// Only the release's numbers, since whoever builds a kernel may append a name.
fn kernel(system: &str, release: &str) -> String {
    let numbers = release.split(|c: char| !c.is_ascii_digit() && c != '.').next();
    format!("{system} {}", numbers.unwrap_or_default().trim_end_matches('.'))
}

/// The cost of reading the clock, in the least disturbed of a few batches.
fn clock_ns() -> f64 {
    const READS: u32 = 1000;
    let batch = |_| {
        let start = Instant::now();
        for _ in 0..READS {
            hint::black_box(Instant::now());
        }
        start.elapsed()
    };
    (0..20).map(batch).min().unwrap_or_default().as_nanos() as f64 / f64::from(READS)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_kernel_keeps_only_its_numbers() {
        assert_eq!(super::kernel("Linux", "6.8.0-45-alices-laptop"), "Linux 6.8.0");
        assert_eq!(super::kernel("Linux", "6.1.build7.example"), "Linux 6.1");
    }
}
