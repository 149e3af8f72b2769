//! A write log, looped.

use anyhow::{Result, ensure};

use super::log::WriteLog;
use super::stream::Write;
use super::{FAST_PATH_STORES, Plan, Shape, Workload};

/// A shorter table is repeated up to this, so that starting a pass is no cost worth timing.
const SHORTEST_TABLE: usize = 4096;

/// The log keeps its own region and card sizes.
pub(crate) fn build(log: &WriteLog, shape: &Shape) -> Result<Workload> {
    ensure!(!log.writes.is_empty(), "it has no writes to time");
    let geometry = log.geometry;
    Ok(Workload {
        shape: Shape { card: geometry.card_size(), ..shape.for_streams(geometry.region_size())? },
        default_stores: FAST_PATH_STORES.max(log.writes.len() as u64),
        geometry,
        kinds: log.kinds.clone(),
        dense_slots: None,
        initial: Vec::new(),
        plan: Plan::Logged(Threads::new(log, shape.mutators)),
    })
}

/// A log's writes, dealt to mutators by thread.
pub(super) struct Threads {
    /// Each with the number of the log's writes in it.
    tables: Vec<(Vec<Write>, u64)>,
    table_of_mutator: Vec<usize>,
}

impl Threads {
    fn new(log: &WriteLog, mutators: usize) -> Self {
        let mut dealt = vec![Vec::new(); mutators];
        for (&write, thread) in log.writes.iter().zip(&log.threads) {
            dealt[(thread % mutators as u64) as usize].push(write);
        }
        let busy = dealt.iter().filter(|writes| !writes.is_empty()).count();
        // Mutators that were dealt nothing take turns to repeat the others.
        let (mut own, mut repeated) = (0..busy, (0..busy).cycle());
        let table_of_mutator = dealt
            .iter()
            .filter_map(|writes| if writes.is_empty() { repeated.next() } else { own.next() })
            .collect();
        let lengthen = |writes: Vec<Write>| match writes.len() {
            0 => None,
            len @ ..SHORTEST_TABLE => {
                Some((writes.repeat(SHORTEST_TABLE.div_ceil(len)), len as u64))
            }
            len => Some((writes, len as u64)),
        };
        Self { tables: dealt.into_iter().filter_map(lengthen).collect(), table_of_mutator }
    }

    /// A mutator's table, and its weight in the division of a round's stores.
    pub(super) fn of(&self, mutator: usize) -> (&[Write], u64) {
        let (table, weight) = &self.tables[self.table_of_mutator[mutator]];
        (table, *weight)
    }
}
