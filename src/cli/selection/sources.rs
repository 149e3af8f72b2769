//! The workloads that a selection names, built in each of its shapes.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::{Itertools, iproduct};

use super::{Selection, choose, or, or_none};
use crate::collect::Track;
use crate::instrument::registry::Registry;
use crate::programs::dump::{self, Grid};
use crate::support::input::FileKind;
use crate::support::input::{self, Input};
use crate::workload::{Shape, TraceFile, Workload, WorkloadEntry};

/// What runs when barriers are being compared, and when sets are.
const BARRIER_WORKLOADS: &[&str] = &["cache", "sparse", "compiler", "concurrent", "database"];
const SET_WORKLOADS: &[&str] = &["scatter", "mesh", "popular"];

/// A workload that can be built in any shape.
pub(super) struct Source {
    pub name: String,
    pub is_dump: bool,
    region: Option<u64>,
    card: Option<u64>,
    build: Box<Build>,
}

type Build = dyn Fn(&Shape) -> Result<Workload>;

impl Selection {
    pub(super) fn sources(&self, registry: &Registry) -> Result<Vec<Source>> {
        let defaults = match () {
            () if !self.trace.is_empty() => &[],
            () if self.compares_sets() => SET_WORKLOADS,
            () => BARRIER_WORKLOADS,
        };
        let entries =
            choose(&self.workload, defaults, &registry.workloads, |name| registry.workload(name))?;
        let source = |entry: WorkloadEntry| Source {
            name: entry.recipe.name.to_owned(),
            is_dump: false,
            region: None,
            card: None,
            build: Box::new(move |shape| entry.build(shape)),
        };
        let mut sources: Vec<Source> = entries.into_iter().map(source).collect();
        for path in &self.trace {
            let name = trace_name(path);
            ensure!(
                sources.iter().all(|source| source.name != name),
                "two workloads would be named {name:?}; rename {}",
                path.display()
            );
            let file = Input::with(path, FileKind::TRACES, |input| {
                if self.needs_stores {
                    dump::refuse(input.head())?;
                }
                ensure!(
                    !crate::support::input::is_dump(input.head())
                        || self.track.is_empty()
                        || self.track.contains(&Track::All),
                    "a heap dump does not say which regions are young or candidates, so it takes only --track all"
                );
                TraceFile::read(input, &self.grids())
            })?;
            sources.push(Source {
                name,
                is_dump: matches!(file, TraceFile::Dump(_)),
                region: file.region_size(),
                card: file.card_size(),
                build: Box::new(move |shape| file.build(shape)),
            });
        }
        Ok(sources)
    }

    fn grids(&self) -> Vec<Grid> {
        let sizes = iproduct!(or_none(&self.region), or(&self.card, Shape::DEFAULT.card));
        sizes.map(|(region, card)| Grid { region, card }).unique().collect()
    }

    /// A recording has its own defaults for the card size and the mutators, and a dump for the
    /// region size and the mutators.
    pub(super) fn build(&self, source: &Source, mut shape: Shape) -> Result<Workload> {
        let build =
            |shape| (source.build)(&shape).with_context(|| format!("workload {}", source.name));
        if self.region.is_empty() {
            shape.region = source.region.unwrap_or(shape.region);
        }
        if self.card.is_empty() {
            shape.card = source.card.unwrap_or(shape.card);
        }
        if source.is_dump && self.mutators.is_empty() {
            shape.mutators = self.cores();
        }
        let workload = build(shape)?;
        match workload.recorded().map(|playback| playback.survey().threads.len()) {
            Some(threads) if self.mutators.is_empty() && threads < shape.mutators => {
                build(Shape { mutators: threads, ..shape })
            }
            _ => Ok(workload),
        }
    }
}

/// `runs/app.json.gz` and `app.cmr` are `app`.
fn trace_name(path: &Path) -> String {
    let mut name = Path::new(path.file_name().unwrap_or_default());
    for known in ["gz", "json", "cmr", "hprof"] {
        if name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(known)) {
            name = Path::new(name.file_stem().unwrap_or_default());
        }
    }
    input::name(name)
}
