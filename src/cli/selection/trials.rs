//! Every combination of the settings, with the defaults filled in.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use itertools::{Itertools, iproduct};
use serde_json::Value;

use super::{BACKLOG, BACKLOG_PER_MUTATOR, Selection};
use crate::Options;
use crate::barrier::{Barrier, Fenceless};
use crate::cli::values::{Backlog, Rate, Switch};
use crate::cli::{Registry, output};
use crate::measure::plan::{Load, Trial};
use crate::registry::find;
use crate::workload::allocating::Collected;
use crate::workload::log::{WriteLog, is_gzipped};
use crate::workload::{self, Shape, Workload, trace};

const MAX_COMBINATIONS: usize = 100_000;

/// What runs when barriers are being compared, and when sets are.
const BARRIERS: &[&str] = &["none", "card", "g1", "dual-table", Fenceless::NAME];
const BARRIER_WORKLOADS: &[&str] = &["hot", "mixed", "scatter", "javac", "h2"];
const SET_WORKLOADS: &[&str] = &["scatter", "mesh", "popular"];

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
            barriers.retain(|it| it.properties.remembers || workload.allocating().is_none());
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
