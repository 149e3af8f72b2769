//! The settings that choose what runs, and every combination of them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use itertools::{Itertools, iproduct};
use serde_json::Value;

use super::values::{self, Backlog, Rate, Switch};
use super::{Registry, output, units};
use crate::Options;
use crate::barrier::{Barrier, Fenceless, Protocol};
use crate::collect::Track;
use crate::measure::machine;
use crate::measure::placement::Placement;
use crate::measure::plan::{Load, Trial};
use crate::measure::registry::find;
use crate::workload::allocating::Collected;
use crate::workload::log::{WriteLog, is_gzipped};
use crate::workload::{self, Shape, Workload, trace};

const MAX_COMBINATIONS: usize = 100_000;

/// What runs when barriers are being compared, and when sets are.
const BARRIERS: &[&str] = &["none", "card", "g1", "dual-table", Fenceless::NAME];
const BARRIER_WORKLOADS: &[&str] = &["hot", "mixed", "scatter", "javac", "h2"];
const SET_WORKLOADS: &[&str] = &["scatter", "mesh", "popular"];

/// The default backlog, and its least for each mutator.
const BACKLOG: usize = 4096;
const BACKLOG_PER_MUTATOR: usize = 1024;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Settings (each takes a comma-separated list)")]
pub struct Selection {
    /// Barriers, or `all` [default: none,card,g1,dual-table,fenceless; fenceless when sets are compared]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    pub barrier: Vec<String>,
    /// Remembered sets, or `all` [default: adaptive]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    pub remset: Vec<String>,
    /// Workloads, or `all` [default: hot,mixed,scatter,javac,h2; scatter,mesh,popular when sets are compared]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    pub workload: Vec<String>,
    /// A write log, as a workload named after the file; may be repeated
    #[arg(long, value_name = "FILE")]
    pub trace: Vec<PathBuf>,
    /// Mutator threads [default: the cores that refiners leave]
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", value_parser = values::mutators)]
    pub mutators: Vec<usize>,
    /// Refinement threads [default: a quarter of the cores, or those that mutators leave]
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", value_parser = values::refiners)]
    pub refiners: Vec<usize>,
    /// Shards, for the sets that have a count [default: 256]
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", value_parser = values::up_to_65536)]
    pub shards: Vec<u64>,
    /// Queued cards that wake the refiners, or `unbounded` [default: 4096, or 1024 a mutator]
    #[arg(long, value_delimiter = ',', value_name = "CARDS", value_parser = values::backlog)]
    pub backlog: Vec<Backlog>,
    /// Leave cards that point into young regions to the drain [default: off]
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "off|on",
        ignore_case = true,
        hide_possible_values = true
    )]
    pub defer_young: Vec<Switch>,
    /// Memory past which adaptive coarsens to whole source regions [default: exact sets]
    #[arg(long, value_delimiter = ',', value_name = "SIZES", value_parser = units::size)]
    pub remset_budget: Vec<u64>,
    /// Region size; a trace keeps its own [default: 1MiB]
    #[arg(long, value_delimiter = ',', value_name = "SIZES", value_parser = values::power_of_two)]
    pub region: Vec<u64>,
    /// Card size; a trace keeps its own [default: 512]
    #[arg(long, value_delimiter = ',', value_name = "SIZES", value_parser = values::power_of_two)]
    pub card: Vec<u64>,
    /// Cards in a mutator's buffer [default: 256]
    #[arg(long, value_delimiter = ',', value_name = "CARDS", value_parser = values::buffer)]
    pub buffer: Vec<usize>,
    /// Regions that hold a synthetic workload's shared slots
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", value_parser = values::up_to_65536)]
    pub sources: Vec<u64>,
    /// Regions that hold a synthetic workload's values
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", value_parser = values::up_to_65536)]
    pub targets: Vec<u64>,
    /// The exponent of zipf [default: 0.99]
    #[arg(long, value_delimiter = ',', value_name = "EXPONENTS", value_parser = values::skew)]
    pub skew: Vec<f64>,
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
    /// Keep sets for all of its regions, or only for young and humongous ones [default: all]
    #[arg(long, value_delimiter = ',', value_name = "all|young")]
    pub track: Vec<Track>,
    /// Give each mutator, then each refiner, a CPU, as in 0-3,8; repeat the flag to sweep it
    #[arg(long, value_name = "compact|spread|CPULIST")]
    pub pin: Vec<Placement>,
}

/// A workload that can be built in any shape.
struct Source {
    name: String,
    build: Box<Build>,
}

type Build = dyn Fn(&Shape) -> Result<Workload>;

impl Selection {
    /// Every distinct combination. Those that share a load are adjacent, and so run close in time.
    pub fn trials(
        &self,
        registry: &Registry,
        stores: Option<u64>,
        seed: u64,
    ) -> Result<Vec<Trial>> {
        let default_barriers = if self.compares_sets() { &[Fenceless::NAME] } else { BARRIERS };
        let barriers = choose(&self.barrier, default_barriers, &registry.barriers, |name| {
            registry.barrier(name)
        })?;
        let default_set = Options::default().remset.name();
        let remsets =
            choose(&self.remset, &[default_set], &registry.remsets, |name| registry.remset(name))?;
        let sources = self.sources()?;
        self.check_size(barriers.len() * remsets.len() * sources.len())?;

        let (mut trials, mut seen) = (Vec::new(), HashSet::new());
        for (source, shape) in iproduct!(&sources, self.shapes(seed)) {
            let workload =
                (source.build)(&shape).with_context(|| format!("workload {}", source.name))?;
            // A collector would lose objects behind a barrier that remembers nothing.
            let mut barriers = barriers.clone();
            barriers.retain(|it| it.protocol != Protocol::Off || workload.allocating().is_none());
            ensure!(
                !barriers.is_empty(),
                "workload {} collects garbage, so it needs a barrier that remembers",
                source.name
            );
            for load in self.loads(&source.name, &Arc::new(workload), stores) {
                for (options, &remset, &barrier) in
                    iproduct!(self.options(shape.mutators), &remsets, &barriers)
                {
                    let trial = Trial {
                        barrier,
                        options: Options { remset, ..options },
                        load: Arc::clone(&load),
                    };
                    // Combinations that differ only in a setting that has no effect run once.
                    if seen.insert(Value::Object(trial.settings()).to_string()) {
                        trials.push(trial);
                    }
                }
            }
        }
        self.without_refused(trials)
    }

    /// Leaves out a set at a count of shards that it refuses, if the sweep has one that it takes.
    fn without_refused(&self, trials: Vec<Trial>) -> Result<Vec<Trial>> {
        let (trials, refusals): (Vec<Trial>, Vec<_>) = trials
            .into_iter()
            .map(|trial| {
                trial.check().map_err(|error| (trial.options.remset.name(), error)).map(|()| trial)
            })
            .partition_result();
        for (name, error) in refusals.into_iter().unique_by(|(_, error)| error.to_string()) {
            if self.shards.len() < 2
                || trials.iter().all(|trial| trial.options.remset.name() != name)
            {
                return Err(error);
            }
            output::note(format_args!("warning: left out, since {error}"));
        }
        Ok(trials)
    }

    /// Sets up the scaling study, in whichever of its settings were not given. With no refiners,
    /// the threads that insert are just the mutators, and the sweep can reach every core.
    pub fn default_to_scaling(&mut self) {
        fn fill<T>(setting: &mut Vec<T>, default: Vec<T>) {
            if setting.is_empty() {
                *setting = default;
            }
        }
        fill(&mut self.remset, vec!["all".to_owned()]);
        fill(&mut self.refiners, vec![0]);
        // The usual default grows with the mutators, until it leaves everything to the drain.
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
        let flags = [
            ("--shards", self.shards.is_empty() || any_set(|set| set.takes_shards())),
            ("--remset-budget", self.remset_budget.is_empty() || any_set(|set| set.coarsens())),
            ("--region", self.region.iter().all(|&size| any_shape(&|shape| shape.region == size))),
            ("--card", self.card.iter().all(|&size| any_shape(&|shape| shape.card == size))),
            ("--sources", self.sources.is_empty() || any_shape(&|shape| shape.sources.is_some())),
            ("--targets", self.targets.is_empty() || any_shape(&|shape| shape.targets.is_some())),
            ("--skew", self.skew.is_empty() || any_shape(&|shape| shape.skew.is_some())),
            ("--heap", self.heap.is_empty() || any_collects),
            ("--young", self.young.is_empty() || any_collects),
            ("--track", self.track.is_empty() || any_collects),
        ];
        flags.into_iter().filter(|(_, is_heeded)| !is_heeded).map(|(flag, _)| flag).collect()
    }

    /// The cores that threads fill by default.
    fn cores(&self) -> usize {
        self.pin.iter().map(|pin| pin.cpus.len()).fold(machine::cores(), usize::min)
    }

    fn compares_sets(&self) -> bool {
        self.remset.len() > 1
            || self.shards.len() > 1
            || self.remset.iter().any(|name| is_all(name))
    }

    fn check_size(&self, named: usize) -> Result<()> {
        let lists = [
            self.mutators.len(),
            self.refiners.len(),
            self.shards.len(),
            self.backlog.len(),
            self.defer_young.len(),
            self.remset_budget.len(),
            self.region.len(),
            self.card.len(),
            self.buffer.len(),
            self.sources.len(),
            self.targets.len(),
            self.skew.len(),
            self.work.len(),
            self.rate.len(),
            self.heap.len(),
            self.young.len(),
            self.track.len(),
            self.pin.len(),
        ];
        let combinations =
            lists.into_iter().fold(named, |product, len| product.saturating_mul(len.max(1)));
        ensure!(
            combinations <= MAX_COMBINATIONS,
            "{combinations} combinations are past the limit of 100,000"
        );
        Ok(())
    }

    fn sources(&self) -> Result<Vec<Source>> {
        let defaults = match () {
            () if !self.trace.is_empty() => &[],
            () if self.compares_sets() => SET_WORKLOADS,
            () => BARRIER_WORKLOADS,
        };
        let every = workload::every();
        let recipes = choose(&self.workload, defaults, &every, |name| {
            find("workload", name, &every, |recipe| recipe.name)
        })?;
        let mut sources: Vec<Source> = recipes
            .iter()
            .map(|recipe| Source { name: recipe.name.to_owned(), build: Box::new(recipe.build) })
            .collect();
        for path in &self.trace {
            let name = trace_name(path);
            ensure!(
                sources.iter().all(|source| source.name != name),
                "two workloads would be named {name:?}; rename {}",
                path.display()
            );
            let log = WriteLog::open(path)?;
            sources.push(Source { name, build: Box::new(move |shape| trace::build(&log, shape)) });
        }
        Ok(sources)
    }

    fn shapes(&self, seed: u64) -> Vec<Shape> {
        let refiners = self.refiners.iter().copied().max().unwrap_or(self.cores().div_ceil(4));
        let collected = iproduct!(or_none(&self.heap), or_none(&self.young), or_none(&self.track));
        let shapes = iproduct!(
            or(&self.mutators, self.cores().saturating_sub(refiners).max(1)),
            or(&self.region, 1 << 20),
            or(&self.card, 512),
            or_none(&self.sources),
            or_none(&self.targets),
            or_none(&self.skew),
            collected.map(|(heap, young, track)| Collected { heap, young, track })
        );
        let shape = |(mutators, region, card, sources, targets, skew, collected)| Shape {
            mutators,
            region,
            card,
            sources,
            targets,
            skew,
            collected,
            seed,
        };
        shapes.map(shape).collect()
    }

    fn loads(&self, name: &str, workload: &Arc<Workload>, stores: Option<u64>) -> Vec<Arc<Load>> {
        let load = |(work, Rate(rate), placement)| {
            let mut load = Load::new(name, Arc::clone(workload), stores, work);
            if let (None, Some(rate)) = (stores, rate) {
                load.stores = load.stores.min(Load::most_stores_at(rate));
            }
            (load.rate, load.placement) = (rate, placement);
            Arc::new(load)
        };
        let settings = iproduct!(or(&self.work, 0), or(&self.rate, Rate(None)), or_none(&self.pin));
        settings.map(load).collect()
    }

    fn options(&self, mutators: usize) -> Vec<Options> {
        let defaults = Options::default();
        // A sweep of the mutators keeps the refiners fixed.
        let most_mutators = self.mutators.iter().copied().max().unwrap_or(mutators);
        let combinations = iproduct!(
            or(&self.refiners, self.cores().saturating_sub(most_mutators).max(1)),
            or(&self.backlog, Backlog(Some(BACKLOG.max(BACKLOG_PER_MUTATOR * mutators)))),
            or(&self.defer_young, Switch::Off),
            or(&self.buffer, defaults.buffer),
            or_none(&self.remset_budget),
            or(&self.shards, defaults.shards as u64)
        );
        let options = |(refiners, Backlog(backlog), defer_young, buffer, budget, shards): (
            _,
            _,
            _,
            _,
            Option<u64>,
            u64,
        )| Options {
            refiners,
            backlog,
            buffer,
            defer_young: defer_young == Switch::On,
            remset_budget: budget.map(|bytes| bytes as usize),
            shards: shards as usize,
            ..defaults
        };
        combinations.map(options).collect()
    }
}

/// The things that `names` name, or that `defaults` do if there are none.
pub fn choose<T: Copy>(
    names: &[String],
    defaults: &[&str],
    all: &[T],
    find: impl Fn(&str) -> Result<T>,
) -> Result<Vec<T>> {
    if names.is_empty() {
        return defaults.iter().map(|name| find(name)).collect();
    }
    let named = |name: &String| {
        if is_all(name) { Ok(all.to_vec()) } else { find(name).map(|found| vec![found]) }
    };
    Ok(names.iter().map(named).collect::<Result<Vec<_>>>()?.concat())
}

fn is_all(name: &str) -> bool {
    name.eq_ignore_ascii_case("all")
}

fn or<T: Clone>(given: &[T], default: T) -> Vec<T> {
    if given.is_empty() { vec![default] } else { given.to_vec() }
}

fn or_none<T: Clone>(given: &[T]) -> Vec<Option<T>> {
    or(&given.iter().cloned().map(Some).collect::<Vec<_>>(), None)
}

/// 1, 2, 4 and so on, and then `most`.
fn doubling_to(most: usize) -> Vec<usize> {
    (0..).map(|power| 1 << power).take_while(|&count| count < most).chain([most]).collect()
}

/// `runs/app.json.gz` is `app`.
fn trace_name(path: &Path) -> String {
    let mut name = Path::new(path.file_name().unwrap_or_default());
    if is_gzipped(name) {
        name = Path::new(name.file_stem().unwrap_or_default());
    }
    if name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        name = Path::new(name.file_stem().unwrap_or_default());
    }
    if name == Path::new("-") { "stdin".to_owned() } else { name.to_string_lossy().into_owned() }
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
