//! The ranked tables that `run` prints.

use itertools::Itertools;

use super::answer::{self, Answer};
use super::briefing::Briefing;
use super::fields::{self, CPU_TIME, PERCENTILES, WALL_TIME};
use super::gap;
use super::group;
use super::ranking::{self, Ranking, Subject};
use super::results::{ResultFile, Row};
use super::table::Table;
use crate::support::text;

/// Of more loads than this, each gets only its headline.
const MOST_EXPLAINED: usize = 3;

const INDENT: u16 = 2;

/// One table for each load, and with `explain` a second that says what the pipeline did.
pub(crate) fn render(file: &ResultFile, explain: bool) -> String {
    let rows: Vec<&Row> = file.rows.iter().collect();
    let baseline = rows.iter().find_map(|row| row.get("baseline.name").as_str());
    let (rankings, mut sections) = (ranking::by_load(&rows), Vec::new());
    for ranking in &rankings {
        let baseline = baseline.and_then(|name| ranking.baseline(name));
        sections.push(format!("{}\n{}", ranking.panel.title(), times(ranking, baseline)));
        if ranking.panel.rows.iter().any(|row| row.get("latency").is_object()) {
            sections.extend(latencies(ranking));
        }
        if explain {
            sections.push(explanation(ranking));
        }
    }
    sections.push(
        "Medians, with 95% intervals. Wall and CPU times are ns per store, the root scans included."
            .to_owned(),
    );
    let mut page = sections.join("\n\n");
    if rows.iter().any(|row| row.is_of_a_dump()) {
        page += "\nIn a heap dump, a store is one reference.";
    }
    if rows.iter().any(|row| row.number(fields::ROOT_SCAN).is_some()) {
        page += "\nCPU ms is for each collection. The root scan is a round's longest.";
    }
    if rows.iter().any(|row| row.get("latency").is_object()) {
        page += "\nAn operation is 64 stores, or one copy. Lag runs from dirtying a card to its insert.";
        if let Some(clock) = file.machine.get("clock_ns").and_then(|clock| clock.as_f64()) {
            page += &format!(" Each includes a clock read of {}.", text::duration(clock));
        }
        page += "\nA percentile is shown only if ten samples lie above it.";
    }
    if rows.iter().any(|row| row.number("rate").is_some()) {
        page += "\nWith a rate, wall and CPU times include waiting for the schedule.";
    }
    let briefing = Briefing::of(file);
    let is_open = briefing.as_ref().is_none_or(|briefing| !briefing.is_final);
    let conclusion = conclusion(&answer::all(&rows)).filter(|_| is_open);
    // Its first line has scrolled away by now, and the last would be a design that no JVM has.
    let again = briefing.iter().map(|briefing| briefing.headline.clone());
    briefing
        .iter()
        .map(Briefing::terminal)
        .chain([page])
        .chain(conclusion)
        .chain(again)
        .join("\n\n")
}

/// The last lines: what to choose.
fn conclusion(answers: &[Answer]) -> Option<String> {
    let headline = |answer: &Answer| format!("{}: {}", answer.title, answer.verdict.headline);
    let in_full = |answer: &Answer| {
        let reasons = answer.reasons.iter().map(|reason| format!("  {reason}"));
        [headline(answer)].into_iter().chain(reasons).join("\n")
    };
    let each = match answers {
        [] => return None,
        [answer] => return Some(in_full(answer)),
        _ if answers.len() <= MOST_EXPLAINED => answers.iter().map(in_full).join("\n\n"),
        _ => answers.iter().map(|it| format!("{}: {}", it.title, it.brief)).join("\n"),
    };
    Some(format!("{each}\n\n{}", answer::overall(answers)))
}

fn times(ranking: &Ranking<'_>, baseline: Option<&Row>) -> String {
    let latency = ranking.field.filter(|_| ranking.subject == Subject::Latency);
    let percentile = latency.and_then(|field| field.rsplit('.').next()).unwrap_or_default();
    let [(name, time), (other_name, other_time)] = match ranking.field {
        Some(CPU_TIME) => [("CPU", CPU_TIME), ("wall", WALL_TIME)],
        _ => [("wall", WALL_TIME), ("CPU", CPU_TIME)],
    };
    let versus = format!("{name} ÷ {}", baseline.map(|row| ranking.name(row)).unwrap_or_default());
    let milliseconds = |field| move |row: &&Row| row.figure(field).map(text::milliseconds);
    let table = named(ranking, &ranking.panel.rows)
        .figures(&format!("operation {percentile}"), |row| row.latency(latency?))
        .figures(name, |row| {
            row.loss().or(row.figure(time).map(text::number)).or(Some("FAILED".into()))
        })
        .figures("interval", |row| {
            Some(text::range(row.time().and(row.interval(time))?, text::number))
        })
        .figures(&versus, |row| ratio(row, baseline?, time))
        .figures(other_name, |row| row.figure(other_time).map(text::number))
        .figures("CPU ms", milliseconds(fields::CPU_PER_COLLECTION))
        .figures("of the program", |row| row.figure(fields::PROGRAM_SHARE).map(text::percentage))
        .figures("root scan ms", milliseconds(fields::ROOT_SCAN))
        .figures("cards to scan", |row| {
            row.figure(fields::ROOT_SCAN_CARDS).filter(|_| row.is_of_a_dump()).map(count)
        })
        .figures("collections", |row| row.number("collections").map(count))
        .figures("pause ms", milliseconds(fields::MEAN_PAUSE))
        .figures("longest", milliseconds(fields::LONGEST_PAUSE))
        .figures("sets", |row| {
            row.number(fields::MEMORY).filter(|_| !row.is_floor()).map(text::rough_size)
        })
        .figures("busiest lock", |row| {
            let share = row.number(fields::BUSIEST_LOCK);
            let is_scaled = ranking.naming.contains(&"mutators");
            share.filter(|_| ranking.subject == Subject::Sets || is_scaled).map(text::percentage)
        })
        .words("", |row| Some(ranking.remarks(row)));
    table.terminal(INDENT)
}

/// The row's time over its baseline's.
fn ratio(row: &Row, baseline: &Row, field: &str) -> Option<String> {
    let ratio = gap::ratio(row, baseline, field)?;
    Some(match ratio.interval.filter(|it| it.low != it.high) {
        Some(it) => format!("{:.2} ({:.2} to {:.2})", ratio.estimate, it.low, it.high),
        None => format!("{:.2}", ratio.estimate),
    })
}

/// A table for each histogram that has samples.
fn latencies(ranking: &Ranking<'_>) -> impl Iterator<Item = String> {
    ["operation", "lag", "pause"].into_iter().filter_map(|histogram| {
        let field = |key: &str| format!("latency.{histogram}_ns.{key}");
        let samples = |row: &Row| row.number(&field("count")).filter(|&count| count > 0.0);
        let rows = group::matching(&ranking.panel.rows, |row| samples(row).is_some());
        let mut table = named(ranking, &rows);
        for (key, name, _) in PERCENTILES {
            let title = format!("{histogram} {name}");
            table = table.figures(&title, |row| row.latency(&field(key)));
        }
        table = table.figures("samples", |row| samples(row).map(|count| count.to_string()));
        (!rows.is_empty()).then(|| table.terminal(INDENT))
    })
}

fn explanation(ranking: &Ranking<'_>) -> String {
    let share = |field| move |row: &&Row| row.number(field).map(text::percentage);
    let counted = |field| move |row: &&Row| row.number(field).map(count);
    let rows = ranking.contenders();
    let barrier = named(ranking, &rows)
        .figures("null", share("exits.null"))
        .figures("same region", share("exits.same_region"))
        .figures("young", share("exits.young"))
        .figures("dirty", share("exits.dirty"))
        .figures("marked", share(fields::MARKED))
        .figures("enqueued", counted("cards_enqueued"))
        .figures("pending", counted("cards_pending"))
        .figures("scanned", counted(fields::ROOT_SCAN_CARDS))
        .figures("roots", counted("roots"))
        .figures("memory", |row| row.number("barrier_bytes").map(text::rough_size));
    let refinement = named(ranking, &rows)
        .figures("refined", counted("cards_refined"))
        .figures("noted", counted("cards_noted"))
        .figures("by mutators", share("mutator_refined_share"))
        .figures("handshakes", counted("handshakes"))
        .figures("wait ms", |row| row.number("handshake_wait_ms").map(text::milliseconds))
        .figures("inserts", counted("inserts"))
        .figures("repeats", counted("duplicate_inserts"))
        .figures("contended", counted("contended_inserts"))
        .figures("busiest shard", share(fields::BUSIEST_LOCK));
    let barrier = rows.iter().any(|row| !row.is_of_a_dump()).then_some(barrier);
    barrier.into_iter().chain([refinement]).map(|table| table.terminal(INDENT)).join("\n\n")
}

/// A table that starts with the rows' names.
fn named<'a, 'r>(ranking: &Ranking<'_>, rows: &'a [&'r Row]) -> Table<'a, &'r Row> {
    Table::new(rows).words("", |row| Some(ranking.name(row)))
}

fn count(count: f64) -> String {
    if count < 1e3 { count.to_string() } else { text::number(count) }
}
