//! The settings that choose what runs.

mod sources;
mod trials;

use std::path::PathBuf;
use std::time::Duration;

pub use trials::choose;

use super::units;
use super::values::{self, Backlog, Rate, Scan, Switch};
use crate::collect::Track;
use crate::instrument::measure::machine;
use crate::instrument::measure::placement::Placement;
use crate::instrument::measure::plan::Trial;
use crate::workload::Shape;

/// The default backlog, and its least for each mutator.
const BACKLOG: usize = 4096;
const BACKLOG_PER_MUTATOR: usize = 1024;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Settings (each takes a comma-separated list)")]
pub struct Selection {
    /// Barriers, or `all` [default: none,card,cond-card,g1,dual-table,fenceless; fenceless when sets are compared]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    pub barrier: Vec<String>,
    /// Remembered sets, or `all` [default: adaptive; all for a heap dump]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    pub remset: Vec<String>,
    /// Workloads, or `all` [default: cache,sparse,compiler,concurrent,database; scatter,mesh,popular when sets are compared]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    pub workload: Vec<String>,
    /// A recording, a heap dump or a write log, as a workload named after the file; may be repeated
    #[arg(long, value_name = "FILE")]
    pub trace: Vec<PathBuf>,
    /// Mutator threads, or those that build a dump's sets [default: the cores that refiners leave]
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", value_parser = values::mutators)]
    pub mutators: Vec<usize>,
    /// Refinement threads [default: a quarter of the cores, or those that mutators leave]
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", value_parser = values::refiners)]
    pub refiners: Vec<usize>,
    /// Threads for root scans and for collections [default: the cores]
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", value_parser = values::pause_threads)]
    pub pause_threads: Vec<usize>,
    /// Shards, for the sets that have a count [default: 256]
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", value_parser = values::shards)]
    pub shards: Vec<u64>,
    /// Queued cards that wake the refiners, or `unbounded` [default: 4096, or 1024 a mutator; unbounded for a barrier that ships with no refinement]
    #[arg(long, value_delimiter = ',', value_name = "CARDS", value_parser = values::backlog)]
    pub backlog: Vec<Backlog>,
    /// Leave cards that point into young regions to the root scan [default: on for both dual-table barriers, else off; slots and objects are always left]
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "off|on",
        ignore_case = true,
        hide_possible_values = true
    )]
    pub defer_young: Vec<Switch>,
    /// The most that pending work should add to a pause, as in 2ms; the pipeline then chooses its backlog and deferral
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "DURATIONS",
        value_parser = values::pause_goal,
        conflicts_with_all = ["backlog", "defer_young"]
    )]
    pub pause_goal: Vec<Duration>,
    /// Memory past which adaptive and card-set coarsen [default: exact sets]
    #[arg(long, value_delimiter = ',', value_name = "SIZES", value_parser = units::size)]
    pub remset_budget: Vec<u64>,
    /// Regions that share one set: all young ones, and with N also each N old ones [default: young; none with --track all, or when sets are compared]
    #[arg(long, value_delimiter = ',', value_name = "none|young|N")]
    pub group: Vec<crate::remset::Group>,
    /// Region size; a recording or a write log keeps its own [default: 1MiB, or what a dump's addresses show]
    #[arg(long, value_delimiter = ',', value_name = "SIZES", value_parser = values::power_of_two)]
    pub region: Vec<u64>,
    /// Card size; a write log keeps its own [default: 512, or a recording's own]
    #[arg(long, value_delimiter = ',', value_name = "SIZES", value_parser = values::power_of_two)]
    pub card: Vec<u64>,
    /// Cards in a mutator's buffer [default: 256]
    #[arg(long, value_delimiter = ',', value_name = "CARDS", value_parser = values::buffer)]
    pub buffer: Vec<usize>,
    /// Regions that hold a synthetic workload's shared slots, or the live data of trees or lru
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", value_parser = values::regions)]
    pub sources: Vec<u64>,
    /// Regions that hold a synthetic workload's values
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", value_parser = values::regions)]
    pub targets: Vec<u64>,
    /// The exponent of zipf [default: 0.99]
    #[arg(long, value_delimiter = ',', value_name = "EXPONENTS", value_parser = values::skew)]
    pub skew: Vec<f64>,
    /// The size of a stream's objects, for barriers that log objects [default: 32]
    #[arg(long, value_delimiter = ',', value_name = "SIZES", value_parser = values::power_of_two)]
    pub object: Vec<u64>,
    /// A recording's busiest sites that get their own copy of the barrier's code [default: 64]
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", value_parser = values::site_copies)]
    pub site_copies: Vec<usize>,
    /// Steps of computation after each store, of about five cycles each [default: 0]
    #[arg(long, value_delimiter = ',', value_name = "STEPS", value_parser = values::work)]
    pub work: Vec<u32>,
    /// Stores a second on a fixed schedule, all mutators together, or `max` [default: max]
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", value_parser = values::rate)]
    pub rate: Vec<Rate>,
    /// The heap of an allocating workload [default: 256MiB, or more to suit its live data]
    #[arg(long, value_delimiter = ',', value_name = "SIZES", value_parser = units::size)]
    pub heap: Vec<u64>,
    /// The young regions' part of that heap [default: 64MiB, or a quarter of it]
    #[arg(long, value_delimiter = ',', value_name = "SIZES", value_parser = units::size)]
    pub young: Vec<u64>,
    /// The regions that have sets: all; young and humongous ones; or also a collector's candidates [default: young; candidates on the collector; all with no young region, or when sets are compared]
    #[arg(long, value_delimiter = ',', value_name = "all|young|candidates")]
    pub track: Vec<Track>,
    /// How a card's slots are found; `objects` needs a recording that has them [default: objects if it has]
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "bitmap|objects",
        ignore_case = true,
        hide_possible_values = true
    )]
    pub scan: Vec<Scan>,
    /// Give each mutator, then each refiner, a CPU, as in 0-3,8; repeat the flag to sweep it
    #[arg(long, value_name = "compact|spread|CPULIST")]
    pub pin: Vec<Placement>,
    /// Whether a heap dump is refused.
    #[arg(skip)]
    pub needs_stores: bool,
    /// Whether the sets are under study, even if only one is named.
    #[arg(skip)]
    pub studies_sets: bool,
}

impl Selection {
    /// Sets up the scaling study, in whichever of its settings were not given. With no refiners,
    /// the threads that insert are just the mutators, and the sweep can reach every core.
    pub fn default_to_scaling(&mut self) {
        fn fill<T>(setting: &mut Vec<T>, default: Vec<T>) {
            if setting.is_empty() {
                *setting = default;
            }
        }
        self.studies_sets = true;
        fill(&mut self.remset, vec!["all".to_owned()]);
        fill(&mut self.refiners, vec![0]);
        // The usual default grows with the mutators, until it leaves everything to the pause.
        fill(&mut self.backlog, vec![Backlog(Some(BACKLOG))]);
        let refiners = self.refiners.iter().copied().max().unwrap_or(0);
        let most = self.cores().saturating_sub(refiners).max(1);
        fill(&mut self.mutators, doubling_to(most));
    }

    /// The flags that were given, but that none of `trials` heeds.
    pub fn unheeded(&self, trials: &[Trial]) -> Vec<&'static str> {
        let any_shape = |heeds: &dyn Fn(&Shape) -> bool| {
            trials.iter().any(|trial| heeds(&trial.load.workload.shape))
        };
        let any_set = |heeds: fn(&crate::remset::Strategy) -> bool| {
            trials.iter().any(|trial| heeds(&trial.options.remset))
        };
        let any_collects = any_shape(&|shape| shape.collected.heap.is_some());
        let any_has = |setting| trials.iter().any(|trial| !trial.settings()[setting].is_null());
        let any_stores = trials.iter().any(|trial| trial.load.workload.dumped().is_none());
        let flags = [
            ("--barrier", self.barrier.is_empty() || any_stores),
            ("--refiners", self.refiners.iter().all(|&count| count == 0) || any_stores),
            ("--pause-threads", self.pause_threads.is_empty() || any_stores),
            ("--backlog", self.backlog.iter().all(|it| it.0 == Some(BACKLOG)) || any_stores),
            ("--defer-young", self.defer_young.is_empty() || any_has("defer_young")),
            (
                "--pause-goal",
                self.pause_goal.is_empty() || trials.iter().any(|it| it.goal().is_some()),
            ),
            ("--buffer", self.buffer.is_empty() || any_stores),
            ("--scan", self.scan.is_empty() || any_stores),
            ("--work", self.work.is_empty() || any_stores),
            ("--rate", self.rate.is_empty() || any_stores),
            ("--shards", self.shards.is_empty() || any_set(|set| set.takes_shards())),
            ("--remset-budget", self.remset_budget.is_empty() || any_set(|set| set.coarsens())),
            ("--region", self.region.iter().all(|&size| any_shape(&|shape| shape.region == size))),
            ("--card", self.card.iter().all(|&size| any_shape(&|shape| shape.card == size))),
            ("--sources", self.sources.is_empty() || any_shape(&|shape| shape.sources.is_some())),
            ("--targets", self.targets.is_empty() || any_shape(&|shape| shape.targets.is_some())),
            ("--skew", self.skew.is_empty() || any_shape(&|shape| shape.skew.is_some())),
            ("--heap", self.heap.is_empty() || any_collects),
            ("--young", self.young.is_empty() || any_collects),
            ("--track", self.track.iter().all(|&track| any_shape(&|shape| shape.track == track))),
            ("--object", self.object.is_empty() || any_has("object")),
            (
                "--site-copies",
                self.site_copies.is_empty() || any_shape(&|it| it.site_copies.is_some()),
            ),
        ];
        flags.into_iter().filter(|(_, is_heeded)| !is_heeded).map(|(flag, _)| flag).collect()
    }

    /// The cores that threads fill by default.
    fn cores(&self) -> usize {
        self.pin.iter().map(|pin| pin.cpus.len()).fold(machine::cores(), usize::min)
    }
}

/// 1, 2, 4 and so on, and then `most`.
fn doubling_to(most: usize) -> Vec<usize> {
    (0..).map(|power| 1 << power).take_while(|&count| count < most).chain([most]).collect()
}

fn or<T: Clone>(given: &[T], default: T) -> Vec<T> {
    if given.is_empty() { vec![default] } else { given.to_vec() }
}

fn or_none<T: Clone>(given: &[T]) -> Vec<Option<T>> {
    or(&given.iter().cloned().map(Some).collect::<Vec<_>>(), None)
}

#[cfg(test)]
mod tests {
    use super::doubling_to;

    #[test]
    fn the_scaling_study_ends_at_the_cores() {
        assert_eq!(doubling_to(1), [1]);
        assert_eq!(doubling_to(6), [1, 2, 4, 6]);
        assert_eq!(doubling_to(128), [1, 2, 4, 8, 16, 32, 64, 128]);
    }
}
