//! The ranked tables that `run` prints.

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;

use super::answer::{self, Answer};
use super::fields::{self, WALL_TIME, WITH_PAUSE};
use super::gap::{self, Gap};
use super::percentile::PERCENTILES;
use super::ranking::{self, Ranking};
use super::results::{ResultFile, Row};
use super::text;

/// Of more loads than this, each gets only its headline.
const MOST_EXPLAINED: usize = 3;

/// A column's heading, and its cell for a row. It is left out if no row has one.
type Column<'a> = (&'a str, &'a dyn Fn(&Row) -> Option<String>);

/// One table for each load, and with `explain` a second that says what the pipeline did.
pub(crate) fn render(file: &ResultFile, explain: bool) -> String {
    let rows: Vec<&Row> = file.rows.iter().collect();
    let baseline = rows.iter().find_map(|row| row.get("baseline.name").as_str());
    let (rankings, mut sections) = (ranking::by_load(&rows), Vec::new());
    for ranking in &rankings {
        let baseline = baseline.and_then(|name| ranking.baseline(name, &rows));
        sections.push(format!("{}\n{}", ranking.panel.title(), times(ranking, baseline)));
        if ranking.panel.rows.iter().any(|row| row.get("latency").is_object()) {
            sections.extend(latencies(ranking));
        }
        if explain {
            sections.push(explanation(ranking));
        }
    }
    sections.push(
        "Medians, with 95% intervals. Wall and CPU times are ns per store, the final drain included."
            .to_owned(),
    );
    let mut page = sections.join("\n\n");
    if rows.iter().any(|row| row.get("barrier").is_null()) {
        page += "\nIn a heap dump, a store is one reference.";
    }
    if rankings.iter().any(shows_use) {
        page += "\nUse is reading the sets that a collection would need and scanning their cards, \
                 outside the wall time.";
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
    [page].into_iter().chain(conclusion(&answer::all(&rows))).join("\n\n")
}

/// The last lines: what to choose.
fn conclusion(answers: &[Answer]) -> Option<String> {
    let headline = |answer: &Answer| format!("{}: {}", answer.title, answer.headline);
    let in_full = |answer: &Answer| {
        let reasons = answer.reasons.iter().map(|reason| format!("  {reason}"));
        [headline(answer)].into_iter().chain(reasons).join("\n")
    };
    let each = match answers {
        [] => return None,
        [answer] => return Some(in_full(answer)),
        _ if answers.len() <= MOST_EXPLAINED => answers.iter().map(in_full).join("\n\n"),
        _ => answers.iter().map(headline).join("\n"),
    };
    Some(format!("{each}\n\n{}", answer::overall(answers)))
}

fn times(ranking: &Ranking<'_>, baseline: Option<&Row>) -> String {
    let figure = |field| move |row: &Row| row.number(field).map(text::number);
    let interval =
        |row: &Row| Some(text::range(row.time().and(row.interval(WALL_TIME))?, text::number));
    let bytes =
        |row: &Row| row.number("remset_bytes").filter(|_| !row.is_floor()).map(text::rough_size);
    let versus = format!("time ÷ {}", baseline.map(|row| ranking.name(row)).unwrap_or_default());
    let latency = ranking.field.filter(|&field| field != WALL_TIME);
    let ranked_by = latency.and_then(|field| field.rsplit('.').next()).unwrap_or_default();
    // With one drain to a round, it would only repeat the column before it.
    let longest_drain = |row: &Row| {
        let longest = row.number("longest_drain_ms");
        longest.filter(|_| longest != row.number("drain_ms")).map(text::number)
    };
    let columns: [Column<'_>; 14] = [
        (&format!("operation {ranked_by}"), &|row| percentile(row, latency?)),
        ("wall", &|row| {
            fields::loss(row).or(row.time().map(text::number)).or(Some("FAILED".into()))
        }),
        ("interval", &interval),
        (&versus, &|row| ratio(row, baseline?)),
        ("with pause", &figure(WITH_PAUSE)),
        ("CPU", &figure("cpu_ns_per_store")),
        ("drain ms", &figure("drain_ms")),
        ("longest", &longest_drain),
        ("collections", &|row| row.get("collections").as_u64().map(|count| count.to_string())),
        ("pause ms", &figure("pause_ms")),
        ("sets", &bytes),
        ("busiest lock", &|row| {
            let share = row.number("busiest_shard_share").filter(|_| ranking.compares_sets())?;
            Some(format!("{:.1}%", 100.0 * share))
        }),
        ("use ms", &|row| figure("use_ms")(row).filter(|_| shows_use(ranking))),
        ("", &|row| Some(standing(ranking, row))),
    ];
    table(ranking, &ranking.panel.rows, &columns)
}

fn shows_use(ranking: &Ranking<'_>) -> bool {
    ranking.compares_sets() || ranking.panel.rows.iter().any(|row| row.get("barrier").is_null())
}

/// The row's time over its baseline's.
fn ratio(row: &Row, baseline: &Row) -> Option<String> {
    let ratio = gap::ratio(row, baseline, WALL_TIME)?;
    Some(match ratio.interval.filter(|it| it.low != it.high) {
        Some(it) => format!("{:.2} ({:.2} to {:.2})", ratio.estimate, it.low, it.high),
        None => format!("{:.2}", ratio.estimate),
    })
}

/// A table for each histogram that has samples.
fn latencies(ranking: &Ranking<'_>) -> impl Iterator<Item = String> {
    ["operation", "lag", "pause"].into_iter().filter_map(|histogram| {
        let field = |key: &str| format!("latency.{histogram}_ns.{key}");
        let count = |row: &Row| row.number(&field("count")).filter(|&count| count > 0.0);
        let rows = ranking.panel.rows.iter().copied().filter(|row| count(row).is_some());
        let keys =
            PERCENTILES.map(|(key, name, _)| (key, name)).into_iter().chain([("max", "max")]);
        let cells = keys.map(|(key, name)| {
            let field = field(key);
            (format!("{histogram} {name}"), move |row: &Row| percentile(row, &field))
        });
        let (cells, rows) = (cells.collect_vec(), rows.collect_vec());
        let samples = |row: &Row| count(row).map(|count| count.to_string());
        let columns = cells.iter().map(|(heading, cell)| -> Column<'_> { (heading, cell) });
        let columns = columns.chain([("samples", &samples as _)]).collect_vec();
        (!rows.is_empty()).then(|| table(ranking, &rows, &columns))
    })
}

fn percentile(row: &Row, field: &str) -> Option<String> {
    Some(text::duration_within(row.figure(field)?, row.interval(field)))
}

/// The row's place in the ranking, in words.
fn standing(ranking: &Ranking<'_>, row: &Row) -> String {
    let (first, worse) = match ranking.field {
        Some(WALL_TIME) => ("fastest", "slower"),
        _ => ("lowest latency", "the latency"),
    };
    let place = match ranking.gap(row) {
        _ if row.is_floor() => Some("floor".to_owned()),
        Some(Gap::Clear(ratio)) => Some(format!("{ratio} {worse}")),
        Some(Gap::Unclear) => Some("no clear difference".to_owned()),
        Some(Gap::TooFewRounds) => {
            let ratio = ranking.best().zip(ranking.field);
            let ratio = ratio.and_then(|(best, field)| gap::ratio(row, best, field));
            ratio.map(|it| format!("{}× (too few rounds to judge)", text::number(it.estimate)))
        }
        None => ranking.best().filter(|it| it.identity() == row.identity()).map(|_| first.into()),
    };
    place.into_iter().chain(ranking.remarks(row)).join("; ")
}

fn explanation(ranking: &Ranking<'_>) -> String {
    let share =
        |field| move |row: &Row| row.number(field).map(|share| format!("{:.1}%", 100.0 * share));
    let count = |field| {
        move |row: &Row| {
            row.number(field)
                .map(|count| if count < 1e3 { count.to_string() } else { text::number(count) })
        }
    };
    let barrier: [Column<'_>; 6] = [
        ("null", &share("exits.null")),
        ("same region", &share("exits.same_region")),
        ("young", &share("exits.young")),
        ("dirty", &share("exits.dirty")),
        ("marked", &share("exits.marked")),
        ("enqueued", &count("cards_enqueued")),
    ];
    let refinement: [Column<'_>; 10] = [
        ("refined", &count("cards_refined")),
        ("noted", &count("cards_noted")),
        ("by mutators", &share("mutator_refined_share")),
        ("drained", &count("cards_drained")),
        ("handshakes", &count("handshakes")),
        ("wait ms", &|row| row.number("handshake_wait_ms").map(text::number)),
        ("inserts", &count("inserts")),
        ("repeats", &count("duplicate_inserts")),
        ("contended", &count("contended_inserts")),
        ("busiest shard", &share("busiest_shard_share")),
    ];
    let rows = ranking.contenders();
    let has_barrier = rows.iter().any(|row| !row.get("barrier").is_null());
    let barrier = has_barrier.then(|| table(ranking, &rows, &barrier));
    barrier.into_iter().chain([table(ranking, &rows, &refinement)]).join("\n\n")
}

fn table(ranking: &Ranking<'_>, rows: &[&Row], columns: &[Column<'_>]) -> String {
    let columns: Vec<_> =
        columns.iter().filter(|(_, cell)| rows.iter().any(|row| cell(row).is_some())).collect();
    let headings = [""].into_iter().chain(columns.iter().map(|column| column.0)).collect_vec();
    let cells = |row: &&Row| {
        let cells = columns.iter().map(|(_, cell)| cell(row).unwrap_or_default());
        [ranking.name(row)].into_iter().chain(cells).collect()
    };
    lay_out(&headings, rows.iter().map(cells))
}

fn lay_out(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(headings).add_rows(rows);
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((2, 0));
        // Columns of figures have headings, and columns of words do not.
        if !heading.is_empty() {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}
