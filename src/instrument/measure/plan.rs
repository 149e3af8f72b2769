//! One combination of settings, ready to run.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Map, Value, json};

use super::BarrierEntry;
use super::clocks::milliseconds;
use super::placement::{self, Placement};
use crate::collect::Track;
use crate::heap::{Heap, Slot};
use crate::pipeline::refine::Costs;
use crate::remset::{Entry, RemSet};
use crate::support::text;
use crate::workload::stream::Block;
use crate::workload::{Pages, Shape, Workload, entry_for};
use crate::{Options, Pause};

/// A paced round lasts at most a second divided by this, unless `--stores` says otherwise.
const PACED_ROUNDS_PER_SECOND: u64 = 5;

/// The settings that have an effect on a heap dump, which has no stores, barriers or queues.
const DUMP_SETTINGS: &[&str] = &[
    "remset",
    "workload",
    "mutators",
    "shards",
    "remset_budget",
    "group",
    "region",
    "card",
    "track",
    "pin",
    "stores",
];

/// One row of the results.
#[derive(Clone)]
pub(crate) struct Trial {
    pub barrier: BarrierEntry,
    pub options: Options,
    pub load: Arc<Load>,
    pub(super) learnt: Arc<Mutex<Learnt>>,
}

/// What a trial's rounds hand on to the next.
#[derive(Default)]
pub(super) struct Learnt {
    /// Under a pause goal, rounds follow one another as the intervals of one program do.
    pub costs: Option<Costs>,
    /// The most roots that one scan has handed over.
    pub most_visits: usize,
    /// For barrier `none`, the roots of each span, by its interval and its count of stores.
    pub true_roots: FxHashMap<(usize, u64), Vec<Slot>>,
}

/// The stores of a round, which all trials that are compared with each other share.
pub(crate) struct Load {
    pub name: String,
    pub workload: Arc<Workload>,
    pub stores: u64,
    pub work: u32,
    /// Stores a second, all mutators together. `None` is flat out.
    pub rate: Option<u64>,
    pub placement: Option<Placement>,
    pages: OnceLock<Pages>,
    allowed: OnceLock<Vec<Entry>>,
}

impl Load {
    pub fn new(name: &str, workload: Arc<Workload>, stores: Option<u64>, work: u32) -> Self {
        // Fewer stores keep a round about as long when each has computation after it.
        let stores = stores
            .unwrap_or(workload.default_stores.min(100_000_000 / u64::from(work.max(1))).max(1));
        Self {
            name: name.to_owned(),
            workload,
            stores,
            work,
            rate: None,
            placement: None,
            pages: OnceLock::new(),
            allowed: OnceLock::new(),
        }
    }

    /// The most stores that a round at `rate` has by default.
    pub fn most_stores_at(rate: u64) -> u64 {
        rate.div_ceil(PACED_ROUNDS_PER_SECOND)
    }

    pub fn pages(&self) -> Pages {
        *self.pages.get_or_init(|| self.workload.pages(self.stores))
    }

    pub fn new_heap(&self) -> Result<Heap> {
        self.workload.new_heap(self.stores, self.pages())
    }

    /// The contract's entries for every store of a round, overwritten or not, sorted. No exact
    /// set may hold more. `heap` is any round's.
    pub fn allowed_entries(&self, heap: &Heap) -> &[Entry] {
        self.allowed.get_or_init(|| {
            let mut entries = FxHashSet::default();
            let mut allow = |slot, value| entries.extend(entry_for(heap, slot, value));
            self.workload.for_each_block(self.stores, |block| match block {
                Block::Stores(writes) => {
                    writes.iter().for_each(|write| allow(write.slot, write.value))
                }
                // No workload writes to what it copies from.
                Block::Copy { from, to, .. } => {
                    from.iter().zip(to.iter()).for_each(|(from, to)| allow(to, heap.load(from)))
                }
            });
            let mut entries = Vec::from_iter(entries);
            entries.sort_unstable();
            entries
        })
    }
}

impl Trial {
    pub fn new(barrier: BarrierEntry, options: Options, load: Arc<Load>) -> Self {
        Self { barrier, options, load, learnt: Arc::default() }
    }

    /// The pause goal, if the barrier can do anything about it.
    pub fn goal(&self) -> Option<Duration> {
        self.options.pause_goal.filter(|_| self.has_refinement())
    }

    /// Has a pipeline go on from what the last round learnt.
    pub(super) fn teach<'a>(&self, mut pause: Pause<'a>) -> Pause<'a> {
        self.learnt.lock().costs.iter().for_each(|costs| pause.assume(costs.clone()));
        pause
    }

    fn has_refinement(&self) -> bool {
        self.barrier.properties.is_concurrent && self.load.workload.dumped().is_none()
    }

    /// What messages call it.
    pub fn label(&self) -> String {
        let (workload, sets) = (text::printable(&self.load.name), self.options.remset.name());
        match self.load.workload.dumped() {
            Some(_) => format!("{sets} on {workload}"),
            None => format!("{} with {sets} on {workload}", self.barrier.name),
        }
    }

    /// Empty sets for a round.
    pub(super) fn new_sets(&self) -> Result<Box<dyn RemSet>> {
        Ok(self.options.build_sets(self.load.workload.geometry)?)
    }

    /// The mutators, and the refiners if the barrier starts any.
    pub fn threads(&self) -> usize {
        let refiners = if self.has_refinement() { self.options.refiners } else { 0 };
        self.load.workload.shape.mutators + refiners
    }

    /// The CPU of each mutator, and of each refiner. Both are empty unless threads are pinned.
    pub fn cpus(&self) -> [Vec<usize>; 2] {
        let mutators = self.load.workload.shape.mutators;
        let Some(placement) = &self.load.placement else { return Default::default() };
        [0..mutators, mutators..self.threads()]
            .map(|threads| threads.map(|index| placement.cpu(index)).collect())
    }

    /// The CPUs that each mutator may use, and each refiner. Both are empty if any will do.
    pub(super) fn cpu_sets(&self) -> [Vec<Vec<usize>>; 2] {
        let mutators = self.load.workload.shape.mutators;
        match self.load.placement {
            Some(_) => self.cpus().map(|cpus| cpus.into_iter().map(|cpu| vec![cpu]).collect()),
            None => placement::apart(mutators, self.threads() - mutators),
        }
    }

    /// Whether the sets have an upper bound, which lapses when they coarsen or objects move.
    pub fn is_exact(&self) -> bool {
        self.budget().is_none() && self.load.workload.allocating().is_none()
    }

    fn budget(&self) -> Option<usize> {
        self.options.remset_budget.filter(|_| self.options.remset.coarsens())
    }

    /// The settings in force, as a result row has them. One that has no effect here is null.
    pub fn settings(&self) -> Map<String, Value> {
        let Self { barrier, options, load, .. } = self;
        let (has_sets, refines) = (barrier.properties.remembers, self.has_refinement());
        let has_fixed_backlog = refines && options.pause_goal.is_none();
        let backlog = options.backlog.map_or(json!("unbounded"), Value::from);
        let has_young_set =
            barrier.properties.has_exact_slots && load.workload.shape.track != Track::All;
        // The designs on slots and objects always leave young targets to the pause.
        let may_defer = has_fixed_backlog && !barrier.properties.ships_unrefined && !has_young_set;
        let deferral = if options.defer_young { "on" } else { "off" };
        let Shape { mutators, region, card, sources, targets, skew, collected, seed, .. } =
            load.workload.shape;
        let Shape { object, track, site_copies, walks_objects, .. } = load.workload.shape;
        let settings = [
            ("barrier", json!(barrier.name)),
            ("remset", json!(has_sets.then_some(options.remset.name()))),
            ("workload", json!(load.name)),
            ("mutators", json!(mutators)),
            ("refiners", json!(refines.then_some(options.refiners))),
            ("pause_threads", json!(options.pause_thread_count())),
            (
                "shards",
                json!((has_sets && options.remset.takes_shards()).then_some(options.shards)),
            ),
            ("backlog", json!(has_fixed_backlog.then_some(backlog))),
            ("defer_young", json!(may_defer.then_some(deferral))),
            ("pause_goal_ms", json!(self.goal().map(milliseconds))),
            ("remset_budget", json!(self.budget().filter(|_| has_sets))),
            ("group", json!(has_sets.then(|| options.group.to_string()))),
            ("region", json!(region)),
            ("card", json!(card)),
            ("buffer", json!(refines.then_some(options.buffer))),
            ("sources", json!(sources)),
            ("targets", json!(targets)),
            ("skew", json!(skew)),
            ("work", json!(load.work)),
            ("rate", json!(load.rate)),
            ("heap", json!(collected.heap)),
            ("young", json!(collected.young)),
            ("track", json!(track.to_string())),
            ("scan", json!(if walks_objects == Some(true) { "objects" } else { "bitmap" })),
            ("object", json!(object.filter(|_| barrier.properties.uses_holder))),
            ("site_copies", json!(site_copies)),
            ("pin", json!(load.placement.as_ref().map(|placement| &placement.name))),
            ("seed", json!(seed)),
            ("stores", json!(load.stores)),
        ];
        let mut settings =
            settings.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        if load.workload.dumped().is_some() {
            keep_only(DUMP_SETTINGS, &mut settings);
        }
        settings
    }
}

/// Makes all other fields null.
pub(super) fn keep_only(names: &[&str], fields: &mut Map<String, Value>) {
    let others = fields.iter_mut().filter(|(name, _)| !names.contains(&name.as_str()));
    others.for_each(|(_, value)| *value = Value::Null);
}
