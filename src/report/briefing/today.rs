//! The JDK versions and flags that may be advised. `docs/hotspot.md` has the measurements that allow
//! these, and that rule out Parallel and any figure for the saving.

use super::Section;
use crate::barrier::{Barrier, DualTable, G1};
use crate::report::fields::{PAUSE_GOAL, ROOT_SCAN};
use crate::report::results::Row;
use crate::report::table::Table;

/// What the advice was measured with.
const RELEASE: u64 = 25;
const GOAL_MS: f64 = 20.0;
const CARD: f64 = 512.0;

/// Smaller savings in a replay did not show on the JVM.
const LEAST_SAVING: f64 = 1.0 / 3.0;

const FLAGS: &str = "-XX:+UnlockDiagnosticVMOptions -XX:-G1UseConcRefinement";

/// A headline, if there is something to do, and the section that explains.
pub(super) fn advise(
    release: u64,
    rivals: &[&Row],
    saving: impl Fn(&Row) -> f64,
) -> (Option<String>, Section) {
    let section = |table, note: &str| ("What you can do today", table, vec![note.to_owned()]);
    let row = |barrier: &str, goal| {
        rivals.iter().copied().find(|row| {
            (*row.get("barrier") == barrier && *row.get("scan") == "objects")
                && (row.number(PAUSE_GOAL), row.number("card")) == (goal, Some(CARD))
                && row.number("backlog").is_none()
        })
    };
    let Some(now) = row(G1::NAME, Some(GOAL_MS)).filter(|_| release == RELEASE) else {
        let note =
            "Versions and flags are advised only for JDK 25, from a run with --out page.html.";
        return (None, section(None, note));
    };
    let options = [
        ("move to JDK 26", "the same jar and flags", row(DualTable::NAME, Some(GOAL_MS))),
        ("turn refinement off", FLAGS, row(G1::NAME, None)),
    ];
    let mut lines = Vec::from_iter(options.into_iter().filter_map(|(deed, how, row)| {
        Some((deed, how, row.filter(|row| saving(row) >= LEAST_SAVING)?))
    }));
    if lines.is_empty() {
        let note = "Nothing that we can vouch for. JDK 26, or turning refinement off, saves under a \
                    third in this replay, and such savings have not shown on a real JVM.";
        return (None, section(None, note));
    }
    let deeds = Vec::from_iter(lines.iter().map(|line| line.0)).join(", or ");
    lines.push(("stay as you are", "", now));
    let table = Table::new(&lines)
        .words("option", |line| Some(line.0.to_owned()))
        .figures("root scan", |line| line.2.amount(ROOT_SCAN))
        .words("with", |line| Some(line.1.to_owned()));
    let headline = format!("G1's refinement costs this program much of its CPU time: {deeds}.");
    let note = "A longer root scan lengthens the pause. Time your program to learn what you save.";
    (Some(headline), section(Some(table.into_cells()), note))
}
