//! How much the barrier matters to a recorded JVM, and which of its lines make it matter.

use itertools::Itertools;
use serde_json::Value;

use super::{Briefing, today};
use crate::barrier::{Barrier, DualTable, G1};
use crate::report::fields::{PAUSE_GOAL, PROGRAM_SHARE, ROOT_SCAN};
use crate::report::results::{ResultFile, Row};
use crate::report::table::Table;
use crate::report::{causes, group, panel, shortfall};
use crate::support::statistics::median;
use crate::support::text;

/// A gain of less than this share of a program's CPU time is lost among its other costs.
const NEGLIGIBLE: f64 = 0.03;

const SITES: usize = 5;

/// The first JDK whose G1 has two card tables.
const DUAL_TABLE_RELEASE: u64 = 26;

pub(super) fn brief(program: &Value, rows: &[&Row], file: &ResultFile) -> Option<Briefing> {
    let release = program["jvm"]["release"].as_u64()?;
    let is_one_load = panel::loads(rows).len() == 1 && !group::varies(rows, "scan");
    let rivals = group::matching(rows, |row| row.is_rival() && row.figure(PROGRAM_SHARE).is_some());
    let in_use = in_use(&rivals, release);
    let in_use = in_use.filter(|_| is_one_load && shortfall::objection(rows, true).is_none())?;
    let best = rivals.iter().copied().sorted_by(|a, b| share(a).total_cmp(&share(b)));
    let best = best.unique_by(|row| row.show("barrier")).collect_vec();

    // The program's own time lacks the refinement that it would usually have.
    let is_unrefined = |row: &&&Row| {
        row.get("barrier") == in_use.get("barrier") && *row.get("backlog") == "unbounded"
    };
    let refinement = share(in_use) - share(rivals.iter().find(is_unrefined).unwrap_or(&best[0]));
    let whole = if program["jvm"]["refines"] == true { 1.0 } else { 1.0 + refinement.max(0.0) };
    let saving = |row: &Row| (share(in_use) - share(row)) / whole;
    let (most, facts) = (text::percentage(saving(best[0])), ("", None, facts(program, file)));
    if saving(best[0]) < NEGLIGIBLE {
        let headline = format!(
            "The barrier does not matter for this program: the best here saves {most} of its CPU time."
        );
        return Some(Briefing { headline, sections: vec![facts], is_final: true });
    }

    let (headline, today) = today::advise(release, &rivals, saving);
    let headline = headline.unwrap_or_else(|| {
        format!("In a replay, the best barrier saves {most} of this program's CPU time.")
    });
    let name = |row: &Row| row.describe(&["barrier", PAUSE_GOAL, "backlog"]);
    let designs = Table::new(&best)
        .figures("saves", |row| Some(text::percentage(saving(row))))
        .figures("root scan", |row| row.amount(ROOT_SCAN))
        .words("design", |row| Some(name(row)));
    let base = format!(
        "Savings are shares of the program's CPU time under JDK {release}'s G1, for which {} stands. \
         They are a replay's, and a real JVM's have often been 10 to 20 points less.",
        name(in_use).replacen(", ", " at ", 1)
    );
    let sites = causes::sites(program, typical(program, "root_scan_ms"), SITES);
    let sections = vec![
        facts,
        today,
        ("Your lines", sites, vec![causes::WITHOUT.to_owned()]),
        ("The designs", Some(designs.into_cells()), vec![base]),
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
        let refinement =
            if program["jvm"]["refines"] == true { "" } else { " and with no refinement" };
        format!("Unrecorded{refinement}, it takes {time} of CPU time for each collection.")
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
