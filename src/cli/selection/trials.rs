//! Every combination of the settings, with the defaults filled in.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use itertools::{Itertools, iproduct};
use serde_json::Value;

use super::sources::Source;
use super::{BACKLOG, BACKLOG_PER_MUTATOR, Selection, or, or_none};
use crate::Options;
use crate::barrier::{Barrier, Fenceless};
use crate::cli::values::{Backlog, Rate, Scan, Switch};
use crate::cli::{Registry, output};
use crate::collect::Track;
use crate::instrument::measure::plan::{Load, Trial};
use crate::instrument::measure::{BarrierEntry, footprint, machine};
use crate::remset::{Group, Strategy};
use crate::workload::allocating::Collected;
use crate::workload::{Shape, Workload};

const MAX_COMBINATIONS: usize = 100_000;

/// What runs when barriers are being compared.
const BARRIERS: &[&str] = &["none", "card", "cond-card", "g1", "dual-table", Fenceless::NAME];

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
        let sources = self.sources(registry)?;
        self.check_size(barriers.len() * remsets.len() * sources.len())?;

        let placeholder = vec![BarrierEntry::of::<Fenceless>()];
        let (mut trials, mut seen) = (Vec::new(), HashSet::new());
        let barriers = self.able_to_track(barriers)?;
        let mut tracked = Vec::new();
        for source in &sources {
            let tracks = self.tracks(&barriers, self.default_track(source, seed)?);
            tracked.extend(tracks.into_iter().map(|(track, barriers)| (source, track, barriers)));
        }
        for (source, track, barriers) in tracked {
            // Only sets can be compared on a dump. Its trials have a barrier that they never run.
            let (barriers, remsets) = match source.is_dump {
                true if self.remset.is_empty() => (&placeholder, &registry.remsets),
                true => (&placeholder, &remsets),
                false => (&barriers, &remsets),
            };
            for shape in self.shapes(track, seed) {
                let workload = Arc::new(self.build(source, shape)?);
                ensure!(
                    shape.walks_objects != Some(true) || workload.shape.walks_objects == Some(true),
                    "--scan objects needs a recording that has its objects, and workload {} has none",
                    source.name
                );
                // A collector would lose objects behind a barrier that remembers nothing.
                let mut barriers = barriers.clone();
                barriers.retain(|it| it.properties.remembers || workload.allocating().is_none());
                ensure!(
                    !barriers.is_empty(),
                    "workload {} collects garbage, so it needs a barrier that remembers",
                    source.name
                );
                for load in self.loads(&source.name, &workload, stores) {
                    let combined = self.combine(&load, remsets, &barriers);
                    // Combinations that differ only in a setting that has no effect run once.
                    let is_new =
                        |trial: &Trial| seen.insert(Value::Object(trial.settings()).to_string());
                    trials.extend(combined.into_iter().filter(is_new));
                }
            }
        }
        self.without_refused(trials)
    }

    /// What a collector would track: its candidates if it is ours, or else the young regions if there
    /// are any.
    fn default_track(&self, source: &Source, seed: u64) -> Result<Track> {
        if !self.track.is_empty() || self.keeps_every_set() || source.is_dump {
            return Ok(Track::All);
        }
        Ok(match self.build(source, self.shapes(Track::All, seed)[0])? {
            workload if workload.allocating().is_some() => Track::Candidates,
            workload if workload.has_young_regions() => Track::Young,
            _ => Track::All,
        })
    }

    fn names_barriers(&self) -> bool {
        !self.barrier.iter().any(|name| is_all(name))
    }

    /// Leaves out those that remember only young targets, if `--track` rules them out.
    fn able_to_track(&self, barriers: Vec<BarrierEntry>) -> Result<Vec<BarrierEntry>> {
        let allows_young = self.track.is_empty() || self.track.contains(&Track::Young);
        let (able, unable): (Vec<_>, Vec<_>) =
            barriers.into_iter().partition(|it| allows_young || !it.properties.young_only);
        if !unable.is_empty() {
            let names = unable.iter().map(|barrier| barrier.name).join(" and ");
            let reason = format!("{names} can remember only young targets, with --track young");
            if self.names_barriers() || able.is_empty() {
                bail!(reason);
            }
            output::note(format_args!("warning: left out, since {reason}"));
        }
        Ok(able)
    }

    /// Each way of tracking, with the barriers that run under it. One that remembers only young
    /// targets brings `young` as the default: for all if it was named, or else for its own kind.
    fn tracks(&self, barriers: &[BarrierEntry], default: Track) -> Vec<(Track, Vec<BarrierEntry>)> {
        let (young_only, others): (Vec<BarrierEntry>, Vec<_>) =
            barriers.iter().partition(|barrier| barrier.properties.young_only);
        let under =
            |track| (track, if track == Track::Young { barriers.to_vec() } else { others.clone() });
        let mut tracks = if !self.track.is_empty() || young_only.is_empty() {
            or(&self.track, default).into_iter().map(under).collect()
        } else if self.names_barriers() || default == Track::Young {
            vec![under(Track::Young)]
        } else {
            vec![under(default), (Track::Young, young_only)]
        };
        tracks.retain(|(_, barriers)| !barriers.is_empty());
        tracks
    }

    fn combine(
        &self,
        load: &Arc<Load>,
        remsets: &[Strategy],
        barriers: &[BarrierEntry],
    ) -> Vec<Trial> {
        let trial =
            |(options, deferral, &remset, &barrier): (_, Option<Switch>, _, &BarrierEntry)| {
                let defer_young =
                    deferral.map_or(barrier.properties.defers_young, |it| it == Switch::On);
                let mut options = Options { remset, defer_young, ..options };
                options
                    .backlog
                    .take_if(|_| barrier.properties.ships_unrefined && self.backlog.is_empty());
                Trial::new(barrier, options, Arc::clone(load))
            };
        iproduct!(self.options(load), or_none(&self.defer_young), remsets, barriers)
            .map(trial)
            .collect()
    }

    /// Leaves out a set at a count of shards that it refuses, if the sweep has one that it takes,
    /// and a set that cannot hold a dump, if another can.
    fn without_refused(&self, trials: Vec<Trial>) -> Result<Vec<Trial>> {
        let (trials, refusals): (Vec<Trial>, Vec<_>) = trials
            .into_iter()
            .map(|trial| {
                let (name, load) = (trial.options.remset.name(), Arc::clone(&trial.load));
                footprint::check_sets(&trial).map_err(|error| (name, load, error)).map(|()| trial)
            })
            .partition_result();
        for (name, load, error) in refusals.into_iter().unique_by(|(.., error)| error.to_string()) {
            let has_other_shards = self.shards.len() > 1
                && trials.iter().any(|trial| trial.options.remset.name() == name);
            let has_other_sets = load.workload.dumped().is_some()
                && trials.iter().any(|trial| Arc::ptr_eq(&trial.load, &load));
            if !(has_other_shards || has_other_sets) {
                return Err(error);
            }
            output::note(format_args!("warning: left out, since {error}"));
        }
        Ok(trials)
    }

    /// Whether a flag says when cards are to be refined.
    pub fn sets_refinement(&self) -> bool {
        !(self.backlog.is_empty() && self.defer_young.is_empty() && self.pause_goal.is_empty())
    }

    pub fn compares_sets(&self) -> bool {
        self.remset.len() > 1
            || self.shards.len() > 1
            || self.remset.iter().any(|name| is_all(name))
    }

    /// Whether the sets are by default the contract's, with one for every region.
    fn keeps_every_set(&self) -> bool {
        self.studies_sets || self.compares_sets()
    }

    fn check_size(&self, named: usize) -> Result<()> {
        let lists = [
            self.mutators.len(),
            self.refiners.len(),
            self.shards.len(),
            self.backlog.len(),
            self.defer_young.len(),
            self.pause_goal.len(),
            self.remset_budget.len(),
            self.group.len(),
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
            self.pause_threads.len(),
            self.object.len(),
            self.site_copies.len(),
            self.scan.len(),
        ];
        let combinations =
            lists.into_iter().fold(named, |product, len| product.saturating_mul(len.max(1)));
        ensure!(
            combinations <= MAX_COMBINATIONS,
            "{combinations} combinations are past the limit of 100,000"
        );
        Ok(())
    }

    fn shapes(&self, track: Track, seed: u64) -> Vec<Shape> {
        let refiners = self.refiners.iter().copied().max().unwrap_or(self.cores().div_ceil(4));
        let collected = iproduct!(or_none(&self.heap), or_none(&self.young));
        let shapes = iproduct!(
            or(&self.mutators, self.cores().saturating_sub(refiners).max(1)),
            or(&self.region, Shape::DEFAULT.region),
            or(&self.card, Shape::DEFAULT.card),
            or_none(&self.sources),
            or_none(&self.targets),
            or_none(&self.skew),
            or_none(&self.object),
            or_none(&self.site_copies),
            collected.map(|(heap, young)| Collected { heap, young }),
            or_none(&self.scan)
        );
        let shape = |(
            mutators,
            region,
            card,
            sources,
            targets,
            skew,
            object,
            site_copies,
            collected,
            scan,
        ): (_, _, _, _, _, _, _, _, _, Option<Scan>)| {
            Shape {
                mutators,
                region,
                card,
                sources,
                targets,
                skew,
                object,
                collected,
                track,
                site_copies,
                walks_objects: scan.map(|scan| scan == Scan::Objects),
                seed,
            }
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
            if workload.dumped().is_some() {
                (load.stores, load.work, load.rate) = (workload.default_stores, 0, None);
            }
            Arc::new(load)
        };
        let settings = iproduct!(or(&self.work, 0), or(&self.rate, Rate(None)), or_none(&self.pin));
        settings.map(load).collect()
    }

    fn options(&self, load: &Load) -> Vec<Options> {
        let (defaults, mutators) = (Options::default(), load.workload.shape.mutators);
        // A sweep of the mutators keeps the refiners fixed.
        let left = self.mutators.iter().max().map(|&most| self.cores().saturating_sub(most).max(1));
        let pinned = load.placement.iter().map(|pin| pin.cpus.iter().unique().count());
        let recorded = recorded_pause_threads(&load.workload);
        let combinations = iproduct!(
            or(&self.refiners, left.unwrap_or(self.cores().div_ceil(4))),
            or(&self.pause_threads, pinned.chain(recorded).fold(machine::cores(), usize::min)),
            or(&self.backlog, Backlog(Some(BACKLOG.max(BACKLOG_PER_MUTATOR * mutators)))),
            or(&self.buffer, defaults.buffer),
            or_none(&self.remset_budget),
            or(&self.shards, defaults.shards as u64)
        );
        let options = |(refiners, pause_threads, Backlog(backlog), buffer, budget, shards): (
            _,
            _,
            _,
            _,
            Option<u64>,
            u64,
        )| Options {
            refiners,
            pause_threads: Some(pause_threads),
            backlog,
            buffer,
            remset_budget: budget.map(|bytes| bytes as usize),
            shards: shards as usize,
            ..defaults
        };
        let is_like_g1 = !self.keeps_every_set() && load.workload.shape.track != Track::All;
        iproduct!(
            combinations.map(options),
            or(&self.group, if is_like_g1 { Group::Young } else { Group::None }),
            or_none(&self.pause_goal)
        )
        .map(|(options, group, pause_goal)| Options { group, pause_goal, ..options })
        .collect()
    }
}

/// The things that `names` name, or that `defaults` do if there are none.
pub fn choose<T: Clone>(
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

/// Those of a JVM's recording that has the program's own time, and so gets a forecast.
fn recorded_pause_threads(workload: &Workload) -> Option<usize> {
    let survey = workload.recorded()?.survey();
    survey.closing.jvm.as_ref()?.cpu_ns_per_store?;
    survey.intervals.iter().filter_map(|it| Some(it.vm_pause?.threads.max(1) as usize)).max()
}
