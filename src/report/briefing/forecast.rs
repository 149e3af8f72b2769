//! Which rows stand for a recorded JVM and its options, and what each would save of its CPU time.

use serde_json::Value;

use crate::barrier::{Barrier, DualTable, G1};
use crate::programs::recording::Jvm;
use crate::report::fields::{PAUSE_GOAL, PROGRAM_SHARE};
use crate::report::results::Row;

/// The first JDK whose G1 has two card tables.
const DUAL_TABLE_RELEASE: u64 = 26;

pub(super) struct Forecast<'a> {
    pub release: u64,
    /// What G1 lets its pending cards add to a pause.
    pub goal_ms: f64,
    /// Whether the recorded pauses were within that, so that G1 would refine nothing.
    pub is_idle: bool,
    /// Whether the program's own flags turn refinement off.
    pub is_turned_off: bool,
    pub in_use: &'a Row,
    /// If not, `in_use` only has the JVM's barrier, and refines as some flag says.
    pub is_faithful: bool,
    pub unrefined: Option<&'a Row>,
    pub dual_table: Option<&'a Row>,
    /// The program's CPU time as it usually runs, over its own as it was timed.
    whole: f64,
}

impl<'a> Forecast<'a> {
    /// `root_scan_ms` is HotSpot's.
    pub fn new(jvm: &Value, root_scan_ms: Option<f64>, rivals: &[&'a Row]) -> Option<Self> {
        let release = jvm["release"].as_u64()?;
        let goal_ms = jvm["pending_goal_ms"].as_f64().unwrap_or(Jvm::USUAL_PENDING_GOAL_MS);
        let find = |barrier: &str, is_wanted: &dyn Fn(&Row) -> bool| {
            rivals.iter().copied().find(|row| *row.get("barrier") == barrier && is_wanted(row))
        };
        let has_goal =
            |row: &Row| row.number(PAUSE_GOAL).is_some_and(|it| (it - goal_ms).abs() < 1e-3);
        let unrefined = find(G1::NAME, &|row| *row.get("backlog") == "unbounded");
        let dual_table = find(DualTable::NAME, &has_goal);

        // G1 spends all of its goal before it refines a card. Our pacer begins at two thirds.
        let was_unrefined = jvm["refines"] != true;
        let is_idle = was_unrefined && root_scan_ms.is_some_and(|ms| ms <= goal_ms);
        let is_turned_off = was_unrefined && jvm["never_refines"] == true;
        let has_queues = release < DUAL_TABLE_RELEASE;
        let (barrier, faithful) = match has_queues {
            true if is_idle || is_turned_off => (G1::NAME, unrefined),
            true => (G1::NAME, find(G1::NAME, &has_goal)),
            false => (DualTable::NAME, dual_table),
        };
        let refines = |row: &Row| *row.get("backlog") != "unbounded";
        let in_use = faithful.or_else(|| find(barrier, &refines))?;
        let timed_as = unrefined.filter(|_| has_queues && was_unrefined).unwrap_or(in_use);
        let whole = 1.0 + (share(in_use) - share(timed_as)).max(0.0);
        let is_faithful = faithful.is_some();
        Some(Self {
            release,
            goal_ms,
            is_idle,
            is_turned_off,
            in_use,
            is_faithful,
            unrefined,
            dual_table,
            whole,
        })
    }

    /// What a barrier that cost nothing would save.
    pub fn most_saving(&self) -> f64 {
        share(self.in_use) / self.whole
    }

    /// As a share of the program's CPU time.
    pub fn saving(&self, row: &Row) -> f64 {
        (share(self.in_use) - share(row)) / self.whole
    }
}

/// Only noise puts a barrier below `none`.
fn share(row: &Row) -> f64 {
    row.figure(PROGRAM_SHARE).unwrap_or(0.0).max(0.0)
}
