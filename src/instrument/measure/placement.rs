//! `--pin`: which CPU each mutator and refiner runs on.
//!
//! A thread inherits the CPUs of the one that starts it, so threads are pinned by starting them
//! from inside [`confined`].

use std::io;
use std::str::FromStr;

use anyhow::{Context, ensure};
use itertools::Itertools;

use super::machine::{self, cpu_list};
use crate::{Error, Result};

/// CPUs in the order that threads take them: mutators, then refiners, and round again.
#[derive(Clone)]
pub(crate) struct Placement {
    pub name: String,
    pub cpus: Vec<usize>,
}

impl Placement {
    /// The CPU of the thread at `index`, counting the mutators first.
    pub fn cpu(&self, index: usize) -> usize {
        self.cpus[index % self.cpus.len()]
    }
}

impl FromStr for Placement {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let available = affinity::get().context("cannot pin threads on this system")?;
        let name = text.trim().to_ascii_lowercase();
        match name.as_str() {
            "compact" => return Ok(Self { name, cpus: compact(locate(&available)) }),
            "spread" => return Ok(Self { name, cpus: spread(locate(&available)) }),
            _ => {}
        }
        let cpus = cpu_list(&name).context("expected compact, spread, or CPUs such as 0-3,8")?;
        for cpu in &cpus {
            ensure!(
                available.contains(cpu),
                "CPU {cpu} is not available; this process may use {}",
                show(available)
            );
        }
        Ok(Self { name: show(cpus.iter().copied()), cpus })
    }
}

/// The inverse of [`cpu_list`].
pub(super) fn show(cpus: impl IntoIterator<Item = usize>) -> String {
    let runs = cpus.into_iter().map(|cpu| (cpu, cpu)).coalesce(|run, next| {
        if run.1 + 1 == next.0 { Ok((run.0, next.1)) } else { Err((run, next)) }
    });
    let show_run = |(first, last): (usize, usize)| {
        if first == last { first.to_string() } else { format!("{first}-{last}") }
    };
    runs.map(show_run).join(",")
}

/// Where a CPU is.
#[derive(Clone, Copy)]
struct Site {
    cpu: usize,
    node: usize,
    /// The lowest CPU of its core.
    core: usize,
}

fn locate(cpus: &[usize]) -> Vec<Site> {
    let nodes = machine::numa_nodes().unwrap_or_default();
    let site = |&cpu: &usize| Site {
        cpu,
        node: nodes.iter().position(|node| node.contains(&cpu)).unwrap_or(0),
        core: machine::siblings(cpu).map_or(cpu, |siblings| siblings[0]),
    };
    let sites = cpus.iter().map(site);
    sites.sorted_by_key(|site| (site.node, site.core, site.cpu)).collect()
}

/// Fills each core before the next, and each node before the next.
fn compact(sorted: Vec<Site>) -> Vec<usize> {
    sorted.into_iter().map(|site| site.cpu).collect()
}

/// Takes the nodes in turn, and a second thread of any core only when every core has one.
fn spread(sorted: Vec<Site>) -> Vec<usize> {
    let mut ranked = Vec::new();
    for node in sorted.chunk_by(|a, b| a.node == b.node) {
        for (core_rank, core) in node.chunk_by(|a, b| a.core == b.core).enumerate() {
            let threads = core.iter().enumerate();
            ranked.extend(threads.map(|(rank, site)| ((rank, core_rank, site.node), site.cpu)));
        }
    }
    ranked.into_iter().sorted().map(|(_, cpu)| cpu).collect()
}

/// The CPUs for each of some unpinned mutators and refiners. If all fit, the two kinds get CPUs of
/// their own. A scheduler may otherwise wake a refiner on the mutator's core, while another idles.
pub(super) fn apart(mutators: usize, refiners: usize) -> [Vec<Vec<usize>>; 2] {
    let cpus = affinity::get().unwrap_or_default();
    if refiners == 0 || mutators + refiners > cpus.len() {
        return Default::default();
    }
    let (first, rest) = cpus.split_at(cpus.len() * mutators / (mutators + refiners));
    [vec![first.to_vec(); mutators], vec![rest.to_vec(); refiners]]
}

/// Runs `work` with this thread, and any that it starts, kept to `cpus`. With none, it just runs.
pub(super) fn confined<T>(cpus: &[usize], work: impl FnOnce() -> T) -> Result<T> {
    if cpus.is_empty() {
        return Ok(work());
    }
    let refusal = |source: io::Error| Error::System { action: "pin a thread".to_owned(), source };
    let before = affinity::get().map_err(refusal)?;
    affinity::set(cpus).map_err(refusal)?;
    let outcome = work();
    affinity::set(&before).map_err(refusal)?;
    Ok(outcome)
}

#[cfg(target_os = "linux")]
mod affinity {
    use std::io;

    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    pub fn get() -> io::Result<Vec<usize>> {
        let set = sched_getaffinity(None)?;
        Ok((0..CpuSet::MAX_CPU).filter(|&cpu| set.is_set(cpu)).collect())
    }

    pub fn set(cpus: &[usize]) -> io::Result<()> {
        let mut set = CpuSet::new();
        cpus.iter().for_each(|&cpu| set.set(cpu));
        Ok(sched_setaffinity(None, &set)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod affinity {
    use std::io;

    pub fn get() -> io::Result<Vec<usize>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn set(_: &[usize]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_nodes_of_two_cores_of_two_threads() {
        let sites =
            [0, 4, 1, 5, 2, 6, 3, 7].map(|cpu| Site { cpu, node: cpu % 4 / 2, core: cpu % 4 });
        assert_eq!(compact(sites.to_vec()), [0, 4, 1, 5, 2, 6, 3, 7]);
        assert_eq!(spread(sites.to_vec()), [0, 2, 1, 3, 4, 6, 5, 7]);
    }

    #[test]
    fn lists_keep_their_order() {
        assert_eq!(cpu_list("8, 0-2,3\n"), Some(vec![8, 0, 1, 2, 3]));
        assert_eq!(show([8, 0, 1, 2, 3]), "8,0-3");
        for bad in ["", "1,", "3-1", "-1", "0-99999999999", "a"] {
            assert_eq!(cpu_list(bad), None, "{bad}");
        }
    }
}
