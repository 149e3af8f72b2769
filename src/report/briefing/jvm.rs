//! How much the barrier matters to a recorded JVM, and which of its lines make it matter.

use itertools::Itertools;
use serde_json::Value;

use super::forecast::Forecast;
use super::{Briefing, Section, today};
use crate::barrier::{Barrier, DualTable, G1};
use crate::programs::recording::{CARDS_APART, FEW_CARDS};
use crate::report::fields::{PAUSE_GOAL, PROGRAM_SHARE, ROOT_SCAN};
use crate::report::results::{ResultFile, Row};
use crate::report::table::Table;
use crate::report::{causes, group, panel, shortfall};
use crate::support::statistics::median;
use crate::support::text;

/// A gain of less than this share of a program's CPU time is lost among its other costs.
const NEGLIGIBLE: f64 = 0.03;

const SITES: usize = 5;

const UNTIMED: &str = "The recording lacks the program's own CPU time, so it cannot say how much the \
                       barrier matters.";
const HOW_TO_TIME: &str =
    "Record it again, and let it run on for some collections after the last interval.";

pub(super) fn brief(program: &Value, rows: &[&Row], file: &ResultFile) -> Option<Briefing> {
    let is_one_load = panel::loads(rows).len() == 1 && !group::varies(rows, "scan");
    let (rivals, root_scan) =
        (group::matching(rows, Row::is_rival), typical(program, "root_scan_ms"));
    let forecast = Forecast::new(&program["jvm"], root_scan, &rivals).filter(|_| is_one_load)?;
    let facts = facts(program, &forecast, file);
    let sites = causes::sites(program, root_scan, SITES);
    let lines = sites.map_or(Section::default(), |sites| {
        ("Your lines", Some(sites), causes::NOTES.map(str::to_owned).into())
    });
    if program["jvm"]["cpu_ns_per_store"].is_null() {
        let sections = vec![("", None, [vec![HOW_TO_TIME.to_owned()], facts].concat()), lines];
        let briefing = Briefing { headline: UNTIMED.to_owned(), sections, is_final: false };
        return Some(briefing).filter(|_| forecast.is_faithful);
    }
    let is_timed = rivals.iter().all(|row| row.figure(PROGRAM_SHARE).is_some());
    if !is_timed || shortfall::objection(rows, true).is_some() {
        return None;
    }

    let best = rivals.iter().sorted_by(|a, b| forecast.saving(b).total_cmp(&forecast.saving(a)));
    let best = best.copied().unique_by(|row| row.show("barrier")).collect_vec();
    let (most, facts) = (forecast.saving(best[0]), ("", None, facts));
    // Rivals that are all as dear would show nothing, and none is much cheaper than a card mark.
    let has_card_mark = best.iter().any(|row| is_card_mark(row));
    if most < NEGLIGIBLE && (has_card_mark || forecast.most_saving() < NEGLIGIBLE) {
        let headline = format!(
            "The barrier does not matter for this program: the best here saves {} of its CPU time.",
            text::percentage(most)
        );
        return Some(Briefing { headline, sections: vec![facts], is_final: true });
    }
    let (headline, today) = today::advise(&forecast, program["intervals"][0]["stores"].as_f64());
    let sections = vec![facts, today, lines, designs(&forecast, &best)];
    Some(Briefing { headline, sections, is_final: false }).filter(|_| forecast.is_faithful)
}

fn designs(forecast: &Forecast<'_>, best: &[&Row]) -> Section {
    let name = |row: &Row| row.describe(&["barrier", PAUSE_GOAL, "backlog"]);
    let in_hotspot = |row: &Row| match row.get("barrier").as_str() {
        Some(G1::NAME) => "G1 up to JDK 25",
        Some(DualTable::NAME) => "G1 from JDK 26",
        _ if is_card_mark(row) => "only with another collector",
        _ => "no",
    };
    let table = Table::new(best)
        .words("design", |row| Some(name(row)))
        .figures("CPU time saved", |row| Some(text::percentage(forecast.saving(row))))
        .figures("root scan", |row| row.amount(ROOT_SCAN))
        .words("in HotSpot", |row| Some(in_hotspot(row).to_owned()));
    let notes = vec![
        format!(
            "Each barrier is at its cheapest in the replay, where {} stands for JDK {}'s G1.",
            name(forecast.in_use).replacen(", ", " with ", 1),
            forecast.release
        ),
        "What follows chooses among these designs, and not among JVM flags.".to_owned(),
    ];
    ("For whoever builds a collector", Some(table.into_cells()), notes)
}

fn is_card_mark(row: &Row) -> bool {
    matches!(row.get("barrier").as_str(), Some("card" | "cond-card"))
}

/// The median of a figure of the recorded pauses.
fn typical(program: &Value, figure: &str) -> Option<f64> {
    let intervals = program["intervals"].as_array()?.iter();
    median(&intervals.filter_map(|it| it["vm_pause"][figure].as_f64()).collect_vec())
}

fn facts(program: &Value, forecast: &Forecast<'_>, file: &ResultFile) -> Vec<String> {
    let counts = |field| causes::items(&program["intervals"]).iter().map(move |it| &it[field]);
    let counts = |field| counts(field).filter_map(Value::as_f64);
    let stores = counts("stores").sum1::<f64>().map(|all| all / counts("stores").count() as f64);
    let cards = counts("cards").minmax().into_option();
    let cards = cards.filter(|&(least, most)| most > (FEW_CARDS as f64).max(CARDS_APART * least));
    let unsteady = cards.map(|(least, most)| {
        format!("Its intervals dirty from {least} to {most} cards, so it may not have been steady.")
    });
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
    let idle = forecast.is_idle.then(|| {
        let goal = text::milliseconds(forecast.goal_ms);
        format!("That is within the {goal} ms that G1 allows, so G1 need refine nothing.")
    });
    let cpu = &program["jvm"]["cpu"];
    let elsewhere = (own.is_some() && cpu.is_string() && file.machine.get("cpu") != Some(cpu))
        .then(|| {
            format!("It was timed on another CPU, {}, so these shares are rough.", text::plain(cpu))
        });
    let source = program["source"].as_str();
    let source = source.map(|source| format!("This is {}.", text::printable(source)));
    [source, unsteady, own, pause, idle, elsewhere].into_iter().flatten().collect()
}
