//! A heap dump as a workload. It has sets to build, and no stores to make.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::{Plan, Shape, Workload};
use crate::programs::dump::Dump;

/// `dumps` has one for each size of region and card that was asked for.
pub(super) fn build(dumps: &[Arc<Dump>], shape: &Shape) -> Result<Workload> {
    let Shape { mutators, region, card, .. } = *shape;
    let fits = |dump: &&Arc<Dump>| {
        (dump.geometry.region_size(), dump.geometry.card_size()) == (region, card)
    };
    let dump = dumps.iter().find(fits).context("the dump was not read with these sizes")?;
    ensure!(dump.census.references > 0, "the heap dump holds no references");
    Ok(Workload {
        shape: Shape { mutators, region, card, ..Shape::DEFAULT },
        default_stores: dump.census.references,
        geometry: dump.geometry,
        kinds: Vec::new(),
        dense_slots: None,
        initial: Vec::new(),
        plan: Plan::Dumped(Arc::clone(dump)),
    })
}
