//! How much the barrier matters to a recorded JVM, and which of its lines make it matter.

use itertools::Itertools;
use serde_json::Value;

use super::Briefing;
use crate::barrier::{Barrier, DualTable, G1};
use crate::report::fields::{PAUSE_GOAL, PROGRAM_SHARE, ROOT_SCAN};
use crate::report::results::{ResultFile, Row};
use crate::report::table::{Cells, Table};
use crate::report::{causes, group, panel, shortfall};
use crate::support::statistics::median;
use crate::support::text;

/// A gain of less than this share of a program's CPU time is lost among its other costs.
const NEGLIGIBLE: f64 = 0.03;

/// The first JDK whose G1 has two card tables.
const DUAL_TABLE_RELEASE: u64 = 26;

pub(super) fn brief(program: &Value, rows: &[&Row], file: &ResultFile) -> Option<Briefing> {
    let release = program["jvm"]["release"].as_u64()?;
    let is_one_load = panel::loads(rows).len() == 1 && !group::varies(rows, "scan");
    let rivals = group::matching(rows, |row| row.is_rival() && row.figure(PROGRAM_SHARE).is_some());
    let in_use = in_use(&rivals, release);
    let in_use = in_use.filter(|_| is_one_load && shortfall::objection(rows, true).is_none())?;
    let gain = |row: &Row| share(in_use) - share(row);
    let best = rivals.iter().copied().sorted_by(|a, b| share(a).total_cmp(&share(b)));
    let best = best.unique_by(|row| row.show("barrier")).collect_vec();
    let (most, facts) = (gain(best[0]), facts(program, file));

    if most < NEGLIGIBLE {
        let headline = format!(
            "The barrier does not matter for this program: none here would save over {} of its \
             CPU time.",
            text::percentage(most)
        );
        let sections = vec![("", None, facts)];
        return Some(Briefing { headline, sections, is_final: true });
    }
    let headline = format!(
        "The best barrier here would save {} of this program's CPU time.",
        text::percentage(most)
    );
    let pause = typical(program, "ms");
    let designs = Table::new(&best)
        .figures("saves", |row| Some(text::percentage(gain(row))))
        .figures("root scan", |row| row.amount(ROOT_SCAN))
        .figures("of the pause", |row| Some(text::percentage(row.figure(ROOT_SCAN)? / pause?)))
        .words("design", |row| Some(row.describe(&["barrier", PAUSE_GOAL, "backlog"])));
    let base = in_use.describe(&["barrier", PAUSE_GOAL, "backlog"]);
    let base = format!("Savings are against {base}, which stands for JDK {release}'s G1.");
    let sections = vec![
        ("", None, facts),
        ("Your lines", sites(program), vec![causes::WITHOUT.to_owned()]),
        ("Each design", Some(designs.into_cells()), vec![base]),
    ];
    Some(Briefing { headline, sections, is_final: false })
}

fn share(row: &Row) -> f64 {
    row.figure(PROGRAM_SHARE).unwrap_or(0.0)
}

/// The row that is most like that JDK's G1, whose pause goal is the longest that a study has.
fn in_use<'a>(rivals: &[&'a Row], release: u64) -> Option<&'a Row> {
    let name = if release < DUAL_TABLE_RELEASE { G1::NAME } else { DualTable::NAME };
    let own = rivals.iter().copied().filter(|row| *row.get("barrier") == name);
    let goal = |row: &Row| row.number(PAUSE_GOAL).unwrap_or(0.0);
    own.min_by(|a, b| goal(b).total_cmp(&goal(a)))
}

/// The median of a figure of the recorded pauses.
fn typical(program: &Value, figure: &str) -> Option<f64> {
    let intervals = program["intervals"].as_array()?.iter();
    median(&intervals.filter_map(|it| it["vm_pause"][figure].as_f64()).collect_vec())
}

fn facts(program: &Value, file: &ResultFile) -> Vec<String> {
    let intervals = program["intervals"].as_array().into_iter().flatten();
    let stores = median(&intervals.filter_map(|it| it["stores"].as_f64()).collect_vec());
    let own = stores.zip(program["jvm"]["cpu_ns_per_store"].as_f64()).map(|(stores, each)| {
        let time = text::duration(stores * each);
        format!(
            "Unrecorded, and with no refinement, it takes {time} of CPU time for each collection."
        )
    });
    let pause = typical(program, "ms").zip(typical(program, "root_scan_ms")).map(|times| {
        let [pause, scan] = [times.0, times.1].map(text::milliseconds);
        format!("Its recorded pause is {pause} ms, of which the root scan is {scan} ms.")
    });
    let cpu = &program["jvm"]["cpu"];
    let elsewhere = (cpu.is_string() && file.machine.get("cpu") != Some(cpu)).then(|| {
        format!("It was timed on another CPU, {}, so these shares are rough.", text::plain(cpu))
    });
    [own, pause, elsewhere].into_iter().flatten().collect()
}

fn sites(program: &Value) -> Option<Cells> {
    causes::sites(program, typical(program, "root_scan_ms"), 5)
}
