//! The command's exit status when a registered set or barrier is faulty.
//!
//! This program is both the test and, in its children, the command with those registered.

#[allow(dead_code)]
#[path = "command/hprof.rs"]
mod hprof;

use std::process::{Command, ExitCode, Output};
use std::{env, thread};

use cardmark::Options;
use cardmark::barrier::{Barrier, ExactSlots, Exit, Fenceless, Marker};
use cardmark::cli::{self, Registry};
use cardmark::heap::{Card, Ref, Slot, Slots};
use cardmark::remset::{Config, Entry, RegionSet, RemSet, Strategy, Tally};

const AS_COMMAND: &str = "CARDMARK_TEST_AS_COMMAND";

/// Arguments, and what the command must say as it exits with 1.
const CASES: &[(&str, &str)] = &[
    ("stress --barrier g1 --remset forgets", "(clean) is not in the set of target region"),
    ("stress --barrier g1 --remset invents", "more often than stores called for"),
    ("stress --barrier strands --remset bitmap", "is marked but in no queue"),
    (
        "stress --barrier g1 --remset hangs --patience 0.5",
        "stall with seed 1: no thread made progress",
    ),
    ("stress --remset panics --barrier card", "panic with seed 1: refinement panicked"),
    ("stress --remset panics --barrier g1 --backlog 0", "panic with seed 1: refinement panicked"),
    ("stress --barrier g1 --remset unreadable", "panic with seed 1"),
    ("stress --barrier panics --remset bitmap", "panic with seed 1: a mutator panicked"),
    ("run --workload hot --stores 1k --barrier g1 --remset panics", "refinement panicked"),
    ("run --workload hot --stores 1k --barrier g1 --remset unreadable", "panicked"),
    ("run --workload hot --stores 9k --barrier overlooks", "the root scan missed"),
    (
        "run --trace tests/data/recordings/version-1.cmr --barrier overlooks",
        "in interval 1: the root scan missed",
    ),
    (
        "run --workload scatter --sources 1 --stores 9k --barrier g1 --backlog 0 --refiners 0 --remset forgets",
        "the root scan missed",
    ),
    ("run --workload hot --stores 1k --barrier panics", "a mutator panicked"),
    (
        "run --workload churn --stores 400k --young 2MiB --barrier g1 --remset forgets",
        "error: g1 with forgets on churn",
    ),
    ("stress --workload lru --barrier g1 --remset forgets", "with seed 1"),
    ("run --trace DUMP --remset forgets", "372 entries that the sets lack"),
    ("run --trace DUMP --remset invents", "entries that no reference calls for"),
    ("run --trace DUMP --remset panics", "refinement panicked"),
    ("replay data/traces/h2.json.gz --remset panics", "refinement panicked"),
    ("replay data/traces/h2.json.gz --barrier panics", "panicked"),
];

fn main() -> ExitCode {
    if env::var_os(AS_COMMAND).is_some() {
        return cli::main(&registry());
    }
    let dump = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&dump, hprof::ring(12, 1 << 20, 20).file(None)).unwrap();
    for (arguments, cause) in CASES {
        let arguments = arguments.replace("DUMP", dump.path().to_str().unwrap());
        let output = run(&arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        let status = output.status;
        assert!(
            status.code() == Some(1) && message.contains(cause),
            "{arguments}: {status}\n{message}"
        );
        println!("{arguments} ... fails as it should");
    }
    let output = run("run --workload hot --stores 9k --barrier overlooks --rounds 1 --json");
    let row = &serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["results"][0];
    assert!(row["lost"].as_u64() > Some(0), "{row}");
    assert!(row["root_scan_ms"].is_null() && row["cpu_ns_per_store"].is_null(), "{row}");
    ExitCode::SUCCESS
}

fn run(arguments: &str) -> Output {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(arguments.split(' ')).env(AS_COMMAND, "1").env("RUST_BACKTRACE", "0");
    command.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap()
}

fn registry() -> Registry {
    let sets = [
        Strategy::new("forgets", "", |config| Faulty::build(config, |batch| batch.truncate(9))),
        Strategy::new("invents", "", |config| {
            Faulty::build(config, |batch| batch.push(Entry { card: Card(0), ..batch[0] }))
        }),
        Strategy::new("hangs", "", |config| Faulty::build(config, |_| hang())),
        Strategy::new("panics", "", |config| Faulty::build(config, |_| panic!("planted"))),
        Strategy::new("unreadable", "", |_| Ok(Box::new(Faulty { sets: None, tamper: |_| () }))),
    ];
    let registry =
        Registry::builtin().with_barrier::<Flawed<true>>().with_barrier::<Flawed<false>>();
    sets.into_iter().fold(registry.with_barrier::<Overlooking>(), Registry::with_remset)
}

fn hang() {
    loop {
        thread::park();
    }
}

/// The default sets, with each batch tampered with first. Without them, reading panics.
struct Faulty {
    sets: Option<Box<dyn RemSet>>,
    tamper: fn(&mut Vec<Entry>),
}

impl Faulty {
    fn build(config: &Config, tamper: fn(&mut Vec<Entry>)) -> cardmark::Result<Box<dyn RemSet>> {
        Ok(Box::new(Self { sets: Some(Options::default().build_sets(config.geometry)?), tamper }))
    }
}

impl RemSet for Faulty {
    fn insert(&self, entries: &[Entry]) -> Tally {
        let mut batch = entries.to_vec();
        (self.tamper)(&mut batch);
        self.sets.as_ref().map(|sets| sets.insert(&batch)).unwrap_or_default()
    }

    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry)) {
        self.sets.as_ref().expect("planted").read(targets, visit);
    }

    fn clear(&mut self, targets: &RegionSet) {
        self.sets.iter_mut().for_each(|sets| sets.clear(targets));
    }

    fn bytes(&self) -> usize {
        0
    }
}

/// `fenceless`, but it panics, or else marks the card of a null without queueing it.
struct Flawed<const PANICS: bool>;

impl<const PANICS: bool> Barrier for Flawed<PANICS> {
    const NAME: &'static str = if PANICS { "panics" } else { "strands" };
    const DESCRIPTION: &'static str = "";
    type Protocol = ExactSlots;

    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, value: Ref) -> Exit {
        assert!(!PANICS, "planted");
        if value.is_null() {
            marker.mark(slot);
        }
        Fenceless::after_store(marker, slot, value)
    }

    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        Fenceless::after_copy(marker, slots);
    }
}

/// `fenceless`, but it overlooks every store of a reference that is not null.
struct Overlooking;

impl Barrier for Overlooking {
    const NAME: &'static str = "overlooks";
    const DESCRIPTION: &'static str = "";
    type Protocol = ExactSlots;

    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, _: Ref) -> Exit {
        Fenceless::after_store(marker, slot, Ref::NULL)
    }

    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        Fenceless::after_copy(marker, slots);
    }
}
