//! One combination of settings, ready to run.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use rustc_hash::FxHashSet;
use serde_json::{Map, Value, json};

use super::registry::Entrant;
use crate::Options;
use crate::heap::{Heap, Ref, Slot};
use crate::remset::Entry;
use crate::verify::required_entry;
use crate::workload::stream::Block;
use crate::workload::{Shape, Workload};

/// One row of the results.
#[derive(Clone)]
pub(crate) struct Trial {
    pub barrier: Entrant,
    pub options: Options,
    pub load: Arc<Load>,
}

/// The stores of a round, which all trials that are compared with each other share.
pub(crate) struct Load {
    pub name: String,
    pub workload: Arc<Workload>,
    pub stores: u64,
    pub work: u32,
    allowed: OnceLock<Vec<Entry>>,
}

impl Load {
    pub fn new(name: &str, workload: Arc<Workload>, stores: Option<u64>, work: u32) -> Self {
        // Fewer stores keep a round about as long when each has computation after it.
        let stores = stores
            .unwrap_or(workload.default_stores.min(100_000_000 / u64::from(work.max(1))).max(1));
        Self { name: name.to_owned(), workload, stores, work, allowed: OnceLock::new() }
    }

    /// The contract's entries for every store of a round, overwritten or not, sorted. No exact
    /// set may hold more. `heap` is any round's.
    pub fn allowed_entries(&self, heap: &Heap) -> &[Entry] {
        self.allowed.get_or_init(|| {
            let mut entries = FxHashSet::default();
            let mut allow = |slot: Slot, value: Ref| {
                let slot = heap.geometry().address_of(slot.0);
                entries.extend(
                    heap.address(value).and_then(|value| required_entry(heap, slot, value)),
                );
            };
            self.workload.for_each_block(self.stores, |block| match block {
                Block::Stores(writes) => {
                    writes.iter().for_each(|write| allow(write.slot, write.value))
                }
                // No workload writes to what it copies from.
                Block::Copy { from, to } => {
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
    /// Fails now on what would fail in the first round.
    pub fn check(&self) -> Result<()> {
        self.options.build_sets(self.load.workload.geometry)?;
        Ok(())
    }

    pub fn is_exact(&self) -> bool {
        self.budget().is_none()
    }

    fn budget(&self) -> Option<usize> {
        self.options.remset_budget.filter(|_| self.options.remset.coarsens())
    }

    /// The settings in force, as a result row has them. One that has no effect here is null.
    pub fn settings(&self) -> Map<String, Value> {
        let Self { barrier, options, load } = self;
        let Shape { mutators, region, card, sources, targets, skew, seed } = load.workload.shape;
        let settings = [
            ("barrier", json!(barrier.name)),
            ("remset", json!(options.remset.name())),
            ("workload", json!(load.name)),
            ("mutators", json!(mutators)),
            ("refiners", json!(options.refiners)),
            ("shards", json!(options.remset.takes_shards().then_some(options.shards))),
            ("backlog", options.backlog.map_or(json!("unbounded"), Value::from)),
            ("defer_young", json!(if options.defer_young { "on" } else { "off" })),
            ("remset_budget", json!(self.budget())),
            ("region", json!(region)),
            ("card", json!(card)),
            ("buffer", json!(options.buffer)),
            ("sources", json!(sources)),
            ("targets", json!(targets)),
            ("skew", json!(skew)),
            ("work", json!(load.work)),
            ("seed", json!(seed)),
            ("stores", json!(load.stores)),
        ];
        settings.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }
}
