//! The ranked tables that `run` prints.

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;

use super::fields::{self, WALL_TIME};
use super::ranking::{self, Gap, Ranking};
use super::results::{ResultFile, Row};
use super::{scaling, text};

/// A column's heading, and its cell for a row. It is left out if no row has one.
type Column<'a> = (&'a str, &'a dyn Fn(&Row) -> Option<String>);

/// One table for each load, and with `explain` a second that says what the pipeline did.
pub(crate) fn render(file: &ResultFile, explain: bool) -> String {
    let rows: Vec<&Row> = file.rows.iter().collect();
    let mut sections = Vec::new();
    for ranking in ranking::by_load(&rows) {
        sections.push(format!("{}\n{}", ranking.panel.title(), times(&ranking)));
        if ranking.panel.rows.iter().any(|row| row.get("latency").is_object()) {
            sections.push(latencies(&ranking));
        }
        if explain {
            sections.push(explanation(&ranking));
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
    if ranking::by_load(&rows).iter().any(shows_use) {
        page += "\nUse is reading the sets that a collection would need and scanning their cards, \
                 outside the wall time.";
    }
    if rows.iter().any(|row| row.get("latency").is_object()) {
        page += "\nAn operation is 64 stores, or one copy. Lag runs from dirtying a card to its insert.";
        if let Some(clock) = file.machine.get("clock_ns").and_then(|clock| clock.as_f64()) {
            page += &format!(" Each includes a clock read of {}.", duration(clock));
        }
    }
    if rows.iter().any(|row| row.number("rate").is_some()) {
        page += "\nWith a rate, wall and CPU times include waiting for the schedule.";
    }
    let studies = scaling::studies(&file.scaling.iter().collect_vec());
    if !studies.is_empty() {
        let tables = studies.iter().map(speed_ups).join("\n\n");
        page += &format!("\n\n{tables}\n\n{}", scaling::EXPLANATION.replace(". ", ".\n"));
    }
    page
}

fn times(ranking: &Ranking<'_>) -> String {
    let figure = |field| move |row: &Row| row.number(field).map(text::number);
    let interval =
        |row: &Row| Some(text::range(row.time().and(row.interval(WALL_TIME))?, text::number));
    let bytes =
        |row: &Row| row.number("remset_bytes").filter(|_| !row.is_floor()).map(text::rough_size);
    let baseline = ranking.panel.rows.iter().find_map(|row| row.get("baseline.name").as_str());
    let versus = format!("time ÷ {}", text::printable(baseline.unwrap_or_default()));
    // With one drain to a round, it would only repeat the column before it.
    let longest_drain = |row: &Row| {
        let longest = row.number("longest_drain_ms");
        longest.filter(|_| longest != row.number("drain_ms")).map(text::number)
    };
    let columns: [Column<'_>; 11] = [
        ("wall", &|row| {
            fields::loss(row).or(row.time().map(text::number)).or(Some("FAILED".into()))
        }),
        ("interval", &interval),
        (&versus, &ratio),
        ("CPU", &figure("cpu_ns_per_store")),
        ("drain ms", &figure("drain_ms")),
        ("longest", &longest_drain),
        ("collections", &|row| row.get("collections").as_u64().map(|count| count.to_string())),
        ("pause ms", &figure("pause_ms")),
        ("sets", &bytes),
        ("use ms", &|row| figure("use_ms")(row).filter(|_| shows_use(ranking))),
        ("", &|row| Some(standing(ranking, row))),
    ];
    table(ranking, &ranking.panel.rows, &columns)
}

fn speed_ups(scaling::Study { title, columns, notes }: &scaling::Study) -> String {
    let cells = |index| columns.iter().map(|column| String::clone(&column.cells[index])).collect();
    let headings = columns.iter().map(|column| column.title.as_str()).collect_vec();
    let table = lay_out(&headings, (0..columns[0].cells.len()).map(cells));
    [title, &table].into_iter().chain(notes).join("\n")
}

fn shows_use(ranking: &Ranking<'_>) -> bool {
    ranking.compares_sets() || ranking.panel.rows.iter().any(|row| row.get("barrier").is_null())
}

/// The row's time over its baseline's.
fn ratio(row: &Row) -> Option<String> {
    let [ratio, low, high] =
        ["ratio", "interval.0", "interval.1"].map(|field| row.number(&format!("baseline.{field}")));
    Some(match low.zip(high).filter(|(low, high)| low != high) {
        Some((low, high)) => format!("{:.2} ({low:.2} to {high:.2})", ratio?),
        None => format!("{:.2}", ratio?),
    })
}

fn latencies(ranking: &Ranking<'_>) -> String {
    let at = |field| move |row: &Row| row.number(&format!("latency.{field}")).map(duration);
    let columns: [Column<'_>; 9] = [
        ("operation p50", &at("operation_ns.p50")),
        ("p99", &at("operation_ns.p99")),
        ("p99.9", &at("operation_ns.p999")),
        ("max", &at("operation_ns.max")),
        ("lag p50", &at("lag_ns.p50")),
        ("p99", &at("lag_ns.p99")),
        ("max", &at("lag_ns.max")),
        ("pause p50", &at("pause_ns.p50")),
        ("max", &at("pause_ns.max")),
    ];
    table(ranking, &ranking.panel.rows, &columns)
}

fn duration(nanoseconds: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let unit = units.into_iter().find(|(scale, _)| nanoseconds >= 0.9995 * scale);
    let (scale, unit) = unit.unwrap_or((1.0, "ns"));
    format!("{} {unit}", text::number(nanoseconds / scale))
}

/// The row's place in the ranking, in words.
fn standing(ranking: &Ranking<'_>, row: &Row) -> String {
    let contenders = ranking.contenders();
    let place = match contenders[..] {
        _ if row.is_floor() => Some("floor".to_owned()),
        [fastest, _, ..] if std::ptr::eq(row, fastest) => Some("fastest".to_owned()),
        [fastest, _, ..] => {
            row.time().zip(fastest.time()).map(|(time, best)| match ranking::gap(row, fastest) {
                Gap::Clear(ratio) => format!("{ratio} slower"),
                Gap::Unclear => "no clear difference".to_owned(),
                Gap::TooFewRounds => {
                    format!("{}× (too few rounds to judge)", text::number(time / best))
                }
            })
        }
        _ => None,
    };
    let remark = fields::is_fast_path_only(row).then(|| "fast path only".to_owned());
    place.into_iter().chain(remark).chain(ranking::coarseness(row, &contenders)).join("; ")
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
