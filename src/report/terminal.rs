//! The ranked tables that `run` prints.

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;

use super::fields::{self, WALL_TIME};
use super::ranking::{self, Gap, Ranking};
use super::results::{ResultFile, Row};
use super::text;

/// A column's heading, and its cell for a row. It is left out if no row has one.
type Column<'a> = (&'a str, &'a dyn Fn(&Row) -> Option<String>);

/// One table for each load, and with `explain` a second that says what the pipeline did.
pub(crate) fn render(file: &ResultFile, explain: bool) -> String {
    let rows: Vec<&Row> = file.rows.iter().collect();
    let mut sections = Vec::new();
    for ranking in ranking::by_load(&rows) {
        sections.push(format!("{}\n{}", ranking.panel.title(), times(&ranking)));
        if explain {
            sections.push(explanation(&ranking));
        }
    }
    sections.push(
        "Medians, with 95% intervals. Wall and CPU times are ns per store, the final drain included."
            .to_owned(),
    );
    sections.join("\n\n")
}

fn times(ranking: &Ranking<'_>) -> String {
    let figure = |field| move |row: &Row| row.number(field).map(text::number);
    let interval =
        |row: &Row| Some(text::range(row.time().and(row.interval(WALL_TIME))?, text::number));
    let bytes =
        |row: &Row| row.number("remset_bytes").filter(|_| !row.is_floor()).map(text::rough_size);
    let columns: [Column<'_>; 7] = [
        ("wall", &|row| {
            fields::loss(row).or(row.time().map(text::number)).or(Some("FAILED".into()))
        }),
        ("interval", &interval),
        ("CPU", &figure("cpu_ns_per_store")),
        ("drain ms", &figure("drain_ms")),
        ("pause ms", &figure("pause_ms")),
        ("sets", &bytes),
        ("", &|row| Some(standing(ranking, row))),
    ];
    table(ranking, &ranking.panel.rows, &columns)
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
    place.into_iter().chain(remark).join("; ")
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
    let refinement: [Column<'_>; 9] = [
        ("refined", &count("cards_refined")),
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
    format!("{}\n\n{}", table(ranking, &rows, &barrier), table(ranking, &rows, &refinement))
}

fn table(ranking: &Ranking<'_>, rows: &[&Row], columns: &[Column<'_>]) -> String {
    let columns: Vec<_> =
        columns.iter().filter(|(_, cell)| rows.iter().any(|row| cell(row).is_some())).collect();
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table.set_header([""].into_iter().chain(columns.iter().map(|column| column.0)));
    for row in rows {
        let cells = columns.iter().map(|(_, cell)| cell(row).unwrap_or_default());
        table.add_row([ranking.name(row)].into_iter().chain(cells));
    }
    let headings = [""].into_iter().chain(columns.iter().map(|column| column.0));
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((2, 0));
        // Columns of figures have headings, and columns of words do not.
        if !heading.is_empty() {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}
